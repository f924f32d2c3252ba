"""A database's arrays and tables, local or remote."""

from __future__ import annotations

import os
from bisect import bisect_right
from dataclasses import fields
from functools import cached_property, partial
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from regscore.errors import StoreError
from regscore.genome.bases import BASES, IS_SNV
from regscore.genome.contigs import Contigs, to_loci
from regscore.genome.intervals import Int64s, Intervals, Regions
from regscore.model import Model
from regscore.model.trees import check_size
from regscore.store.arrays import Array
from regscore.store.files import Files, MissingFileError, RefusedError, files_at
from regscore.store.flanks import FLANK_BASES
from regscore.store.histogram import Histogram
from regscore.store.manifest import MANIFEST, STORE_FOLDER, Manifest, parse_manifest
from regscore.store.schema import bounds_of, check_layouts, score_arrays_of
from regscore.store.scores import NO_SCORE, PER_ALT_ARRAYS, SUBSTITUTION, Codes

IntervalTable = TypeVar("IntervalTable", bound=Intervals)
# The tables whose intervals lie end to end along an array of bases.
_BASES_OF = {"regions": "ref", "flanks": FLANK_BASES}


def _find_store(location: str | os.PathLike[str]) -> tuple[Files, Manifest]:
    given = files_at(location)
    candidates = [given.below(STORE_FOLDER), given]
    if given.describe(MANIFEST).endswith(f".zarr/{MANIFEST}"):
        candidates.reverse()
    errors = []
    for files in candidates:
        try:
            data = b"".join(files.stream(MANIFEST))
        except MissingFileError as error:
            errors.append(error)
        else:
            manifest = parse_manifest(data, files.describe(MANIFEST))
            check_layouts(manifest, files.describe(MANIFEST))
            return files, manifest
    if refused := [error for error in errors if isinstance(error, RefusedError)]:
        raise refused[0]
    raise StoreError(
        f"there is no regscore database here ({errors[0]}). "
        f"Give a build's output folder, its {STORE_FOLDER}, or the URL of either"
    )


def _joined(kind: type[IntervalTable], parts: list[Intervals]) -> IntervalTable:
    if len(parts) == 1:
        return cast(IntervalTable, parts[0])
    columns = ([getattr(part, column.name) for part in parts] for column in fields(kind))
    return kind(*(np.concatenate([np.empty(0, np.int64), *column]) for column in columns))


class Store:
    """One build of a database. Safe to share between threads; a pickled copy is the same build."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.__setstate__(_find_store(location))

    def __getstate__(self) -> tuple[Files, Manifest]:
        return self.files, self.manifest

    def __setstate__(self, state: tuple[Files, Manifest]) -> None:
        self.files, self.manifest = state
        self.about = self.manifest.about
        self.positions = self.manifest.positions
        self.scale = self.about.scale
        self.score_arrays = score_arrays_of(self.manifest)
        self.per_alt = self.score_arrays == PER_ALT_ARRAYS
        # The array that scores each of a base's three substitutions, in `SUBSTITUTION`'s order.
        self.substitution_arrays = (*self.score_arrays[:2], self.score_arrays[-1])
        bounds = bounds_of(self.manifest)
        self._arrays = {
            name: Array(self.files, name, layout, self.manifest.files, bounds.get(name))
            for name, layout in self.manifest.arrays.items()
        }
        self._intervals: dict[tuple[str, int | None], Intervals] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> Array:
        if name not in self._arrays:
            raise StoreError(f"the database holds no {name}", self.files.describe(MANIFEST))
        return self._arrays[name]

    def class_codes(self, offsets: Int64s) -> tuple[Codes, Codes]:
        """At each offset, the code of the transition and of the worse transversion."""
        codes = self._substitution_codes(offsets)
        return codes[0], np.maximum(codes[1], codes[2])

    def worst_codes(self, offsets: Int64s) -> Codes:
        return np.maximum(*self.class_codes(offsets))

    def alt_codes(self, offsets: Int64s) -> Codes:
        """A row for each offset, with the codes of A, C, G and T; NO_SCORE where that is no SNV."""
        pairs = self["ref"].take(offsets)[:, None], np.frombuffer(BASES.encode(), np.uint8)
        codes = np.column_stack(self._substitution_codes(offsets))
        return np.where(IS_SNV[pairs], np.take_along_axis(codes, SUBSTITUTION[pairs], 1), NO_SCORE)

    def _substitution_codes(self, offsets: Int64s) -> list[Codes]:
        names = set(self.score_arrays)
        codes = {name: self[name].take(offsets).astype(np.int32, copy=False) for name in names}
        return [codes[name] for name in self.substitution_arrays]

    @cached_property
    def contigs(self) -> Contigs:
        names = self["contigs/name"].read().tolist()
        if len(set(names)) < len(names):
            raise StoreError("two contigs have one name", self.files.describe("contigs/name"))
        return Contigs(names, self["contigs/length"].read())

    @cached_property
    def distribution(self) -> Histogram:
        """How often each code occurs; a subset holds its parent's."""
        counts = self["histogram/count"].read().astype(np.int64)
        codes = np.arange(len(counts))
        if "histogram/code" in self:
            codes = self["histogram/code"].read().astype(np.int64)
        if not counts.any():
            raise StoreError("it counts no score", self.files.describe("histogram/count"))
        if (codes[1:] <= codes[:-1]).any():
            raise StoreError("its codes are out of order", self.files.describe("histogram/code"))
        return Histogram(codes[counts > 0], counts[counts > 0])

    def percentiles(self, codes: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.float64]:
        """The percentiles of the codes found at these offsets; NaN without a score."""
        if "percentile" in self:
            found = self["percentile"].take(offsets)
        else:
            found = self.distribution.percentiles(codes)
        if codes.dtype.kind == "i":
            found[codes == NO_SCORE] = np.nan
        return found

    def percentile(self, code: int, offset: int) -> float:
        """`percentiles` for one score."""
        if "percentile" in self._arrays:
            return float(self["percentile"].item(offset))
        return self.distribution.percentile(code)

    def table(self, name: str) -> dict[str, NDArray[Any]]:
        """Every column of a table; none if the database lacks it."""
        prefix = f"{name}/"
        return {
            column.removeprefix(prefix): array.read()
            for column, array in self._arrays.items()
            if column.startswith(prefix)
        }

    def genes(self) -> dict[str, NDArray[Any]]:
        """The table of gene loci; empty if the database has no gene model."""
        genes = self.table("genes")
        if genes:
            start, end, contig = (
                self[f"genes/{name}"].read() for name in ("start", "end", "contig")
            )
            if not np.all((start >= 0) & (start < end) & (end <= self.contigs.lengths[contig])):
                raise StoreError("a gene lies outside its contig", self.files.describe("genes"))
        return genes

    def load_model(self) -> Model:
        if self.about.model is None:
            raise StoreError(
                f"{self.about.name} is a published score, so it holds no features or model"
            )
        for name, array in self._arrays.items():
            if name.startswith("model/"):
                check_size(len(array))  # before anything is allocated
        return Model.from_arrays(self.about.model, self.table("model"))

    def regions(self) -> Regions:
        """The scored regions."""
        return cast(Regions, self._chunk("regions", None))

    def coding(self) -> Intervals:
        """The excluded CDS and splice-site bases."""
        return self._chunk("coding", None)

    def omitted(self) -> Intervals:
        """The stretches in which a subset lacks regions of the whole database."""
        return self._chunk("omitted", None)

    def regions_at(self, locus: int) -> Regions:
        """`regions_near` one locus, at a fraction of its cost."""
        return cast(Regions, self._chunk_at("regions", locus))

    def coding_at(self, locus: int) -> Intervals:
        return self._chunk_at("coding", locus)

    def regions_near(self, starts: Int64s, ends: Int64s) -> Regions:
        """At least the regions that overlap these spans of loci, which may be in any order."""
        return _joined(Regions, self._chunks_near("regions", starts, ends))

    def coding_near(self, starts: Int64s, ends: Int64s) -> Intervals:
        """The excluded bases, as `regions_near` gives the scored ones."""
        return _joined(Intervals, self._chunks_near("coding", starts, ends))

    def holds_bases(self, loci: Int64s) -> NDArray[np.bool_]:
        """Which loci lie in the regions or their flanks. No base is read."""
        regions, flanks = (self._offsets_in(table, loci) for table in _BASES_OF)
        return np.maximum(regions, flanks) >= 0

    def bases_at(self, loci: Int64s) -> NDArray[np.uint8]:
        """The reference at loci in any order; N outside the regions and their flanks."""
        bases = np.full(len(loci), ord("N"), np.uint8)
        rows = np.arange(len(loci))
        for table, array in _BASES_OF.items():
            offsets = self._offsets_in(table, loci)
            found = offsets >= 0
            if found.any():
                bases[rows[found]] = self[array].take(offsets[found])
                rows, loci = rows[~found], loci[~found]
        return bases

    def _offsets_in(self, table: str, loci: Int64s) -> Int64s:
        return _joined(Regions, self._chunks_near(table, loci, loci + 1)).locate(loci)

    def _chunks_near(self, table: str, starts: Int64s, ends: Int64s) -> list[Intervals]:
        return list(self.files.map(partial(self._chunk, table), self._touched(table, starts, ends)))

    def _touched(self, table: str, starts: Int64s, ends: Int64s) -> list[int | None]:
        """The chunks of a table that hold the spans; None for all of it, if that is near enough."""
        directory = self.manifest.directories.get(table)
        if not directory or not len(starts):
            return []
        low, high = np.searchsorted(directory[1:], [starts.min(), ends.max() - 1], "right")
        chunks = np.arange(low, high + 1)
        if len(chunks) > 2:
            first, last = (np.searchsorted(directory[1:], at, "right") for at in (starts, ends - 1))
            chunks = Intervals(first, last + 1).merged().loci()
        return [None] if len(chunks) > len(directory) // 2 else list(chunks.tolist())

    def _chunk_at(self, table: str, locus: int) -> Intervals:
        directory = self.manifest.directories.get(table)
        return self._chunk(table, bisect_right(directory, locus, 1) - 1 if directory else None)

    def _chunk(self, table: str, chunk: int | None) -> Intervals:
        if (table, chunk) not in self._intervals:
            self._intervals[table, chunk] = self._read_intervals(table, chunk)
        return self._intervals[table, chunk]

    def _read_intervals(self, table: str, chunk: int | None) -> Intervals:
        if table in ("coding", "omitted") and f"{table}/start" not in self:
            return Intervals.at([])
        layout = self[f"{table}/start"].layout
        rows = (0, layout.length)
        if chunk is not None:
            first = chunk * layout.chunk_length
            rows = (first, min(first + layout.chunk_length, layout.length))
        contig = self[f"{table}/contig"].read(*rows)
        starts = to_loci(contig, self[f"{table}/start"].read(*rows))
        ends = to_loci(contig, self[f"{table}/end"].read(*rows))
        # Checksums do not vouch for a stranger's table, and the exports' kernels rely on it.
        is_sound = np.all(
            (to_loci(contig, 0) <= starts)
            & (starts < ends)
            & (ends <= to_loci(contig, self.contigs.lengths[contig]))
            & (starts >= np.append(0, ends[:-1]))
        )
        intervals = Intervals(starts, ends)
        if table in _BASES_OF:
            offsets = self[f"{table}/offset"].read(*rows)
            size = self.positions if table == "regions" else len(self[FLANK_BASES])
            is_sound &= np.array_equal(np.diff(offsets), intervals.lengths[:-1])
            if len(offsets):
                is_sound &= rows[0] > 0 or offsets[0] == 0
                last = offsets[-1] + intervals.lengths[-1]
                is_sound &= last == size or (rows[1] < layout.length and last < size)
            intervals = Regions(starts, ends, offsets)
        if not is_sound:
            message = "the table's intervals are out of order or outside their contigs"
            raise StoreError(message, self.files.describe(table))
        return intervals
