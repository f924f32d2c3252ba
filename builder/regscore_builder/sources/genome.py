"""The genome: its contigs, reference bases and cytobands."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.genome.assembly import match_lengths
from regscore.genome.contigs import POSITION_BITS, Contigs
from regscore.genome.intervals import Int64s, Intervals
from regscore.io.placing import Placer
from regscore.io.tables import CHROM, END, START, Column, read_table, refuse_rows
from regscore.io.tables.columns import CHROM_NAMES
from regscore_builder.formats.sequences import read_sequences
from regscore_builder.recipe.section import suggestion
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.sources.files import File, cached_from

_SIZES = {
    "chrom": Column("text", 1, (*CHROM_NAMES, "name")),
    "length": Column("integer", 2, ("length", "size")),
}
_CYTOBANDS = {
    "chrom": CHROM,
    "start": START,
    "end": END,
    "band": Column("text", 4, ("band", "name", "cytoband"), nullable=True),
}


@dataclass(frozen=True, eq=False)
class Reference:
    """Every base as one byte of a file in the work folder. A contig that it lacks has no length."""

    path: Path | None
    offsets: Int64s
    lengths: Int64s

    @staticmethod
    def unknown(contigs: Contigs) -> "Reference":
        return Reference(None, *np.zeros((2, len(contigs)), np.int64))

    @property
    def known(self) -> NDArray[np.bool_]:
        """Whether the reference has each contig."""
        return self.lengths > 0

    def bases(self, intervals: Intervals) -> NDArray[np.uint8]:
        """Upper-case ASCII for intervals in any order; N where unknown or beyond a contig."""
        out = np.full(intervals.size, ord("N"), np.uint8)
        if self.path and self.known.any():
            genome = np.asarray(np.memmap(self.path, np.uint8, "r"))
            _copy(genome, self.offsets, self.lengths, intervals.starts, intervals.ends, out)
        return out


@numba.njit(cache=True, nogil=True)
def _copy(
    genome: NDArray[np.uint8],
    offsets: Int64s,
    lengths: Int64s,
    starts: Int64s,
    ends: Int64s,
    out: NDArray[np.uint8],
) -> None:
    written = 0
    for interval in range(len(starts)):
        start, end = starts[interval], ends[interval]
        contig = (end - 1) >> POSITION_BITS  # a flank may begin before its contig does
        if 0 <= contig < len(lengths):
            origin = contig << POSITION_BITS
            first, stop = max(start, origin), min(end, origin + lengths[contig])
            source, target = (
                genome[offsets[contig] + first - origin :],
                out[written + first - start :],
            )
            for base in range(stop - first):
                target[base] = source[base]
        written += end - start


def contigs_key(contigs: Contigs) -> str:
    return key_of(__name__, contigs.names, contigs.lengths.tolist())


def read_genome(
    sizes: File | None, fastas: Sequence[File], chosen: Sequence[str] | None, work: Work
) -> tuple[Contigs, Reference]:
    """Contigs in the order of `sizes`, or else of the sequences."""
    contigs = _read_sizes(sizes) if sizes else None
    if not fastas:
        assert contigs is not None
        contigs = _choose(contigs, chosen)
        return contigs, Reference.unknown(contigs)
    key = key_of(__name__, [file.sha256 for file in fastas])
    folder = cached_from(fastas, work, "reference", key, partial(_unpack, fastas))
    sequenced = Contigs(*json.loads((folder / "contigs.json").read_text()))
    contigs = _choose(sequenced if contigs is None else contigs, chosen)
    advice = "The sizes and the sequences must be of one assembly"
    if (match_lengths(sequenced, contigs, fastas[0].name, advice) < 0).all():
        message = f"none of its contigs, such as {sequenced.names[0]!r}, is in the genome. {advice}"
        raise InputError(message, fastas[0].name)
    found = sequenced.indices(contigs.names)
    known = (found >= 0) & (sequenced.lengths[found] == contigs.lengths)
    offsets = (np.cumsum(sequenced.lengths) - sequenced.lengths)[found]
    return contigs, Reference(folder / "bases", offsets, contigs.lengths * known)


def _read_sizes(file: File) -> Contigs:
    rows = read_table(file.path, _SIZES, name=file.name)
    if rows.is_empty():
        raise InputError("it lists no contigs", file.name)
    message = "{chrom} has the length {length}. Expected rows of a contig's name and its length"
    refuse_rows(rows, pl.col("length") <= 0, message, file.name)
    total = pl.col("chrom").str.to_lowercase() == "total"
    refuse_rows(rows, total, "{chrom} is not a contig. Remove this row", file.name)
    rows = rows.unique(list(_SIZES), keep="first", maintain_order=True)
    twice = ~pl.col("chrom").is_first_distinct()
    refuse_rows(rows, twice, "{chrom} is listed again with another length", file.name)
    return Contigs(rows["chrom"].to_list(), rows["length"].to_numpy())


def _choose(contigs: Contigs, names: Sequence[str] | None) -> Contigs:
    if names is None:
        return contigs
    for name in names:
        if contigs.index(name) < 0:
            advice = suggestion(name, contigs.names[:100])
            raise InputError(f"genome.contigs: the genome has no contig {name!r}. {advice}")
    indices = np.unique(contigs.indices(names))
    return Contigs([contigs.names[index] for index in indices], contigs.lengths[indices])


def _unpack(fastas: Sequence[File], folder: Path) -> None:
    lengths: Counter[str] = Counter()
    with (folder / "bases").open("wb") as bases:
        for file in fastas:
            name = None
            for item in read_sequences(file):
                if isinstance(item, str):
                    if item in lengths:
                        raise InputError(f"two sequences are named {item!r}", file.name)
                    name, lengths[item] = item, 0
                elif name:
                    lengths[name] += bases.write(item)
            if not name or not lengths[name]:
                raise InputError("it is empty, or ends with a name that has no bases", file.name)
    filled = +lengths
    (folder / "contigs.json").write_text(json.dumps([list(filled), list(filled.values())]))


def read_cytobands(file: File, contigs: Contigs) -> pl.DataFrame:
    """Sorted `start`, `end` and `band`."""
    placer = Placer(contigs, file.name)
    rows = placer.place(read_table(file.path, _CYTOBANDS, name=file.name))
    placer.require_any(len(rows))
    rows = rows.unique(["start", "end"], keep="first").sort("start")
    overlapping = pl.col("start") < pl.col("end").shift()
    refuse_rows(rows, overlapping, "the band {band} overlaps another", file.name)
    return rows.select("start", "end", "band")
