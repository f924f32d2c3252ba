"""Write a store: shards first, then Zarr's metadata, and last the manifest."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import Contigs, contig_of, position_of
from regscore.genome.intervals import Intervals, Regions
from regscore.io.atomic import link_or_copy
from regscore.io.checksums import sha256_of
from regscore.store.arrays import shard_name
from regscore.store.flanks import FLANK_BASES
from regscore.store.histogram import Histogram
from regscore.store.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    STORE_FOLDER,
    ArrayLayout,
    DatabaseInfo,
    FileRecord,
    Manifest,
    dump_manifest,
)
from regscore.store.schema import POSITION, spec_of
from regscore.store.scores import SCORE_ARRAYS
from regscore.store.shards import (
    CHUNK_LENGTH,
    SHARD_LENGTH,
    compression_for,
    dtype_name,
    encode_shard,
    fill_value,
)
from regscore.version import VERSION


def software_versions(*packages: str) -> dict[str, str]:
    return {"regscore": VERSION} | {name: version(name) for name in ("numpy", "zarr", *packages)}


class StoreWriter:
    """Writes `release/scores.zarr`. Values are stored in the type that they come in."""

    def __init__(
        self, release: Path, shard_length: int = SHARD_LENGTH, chunk_length: int = CHUNK_LENGTH
    ) -> None:
        self.folder = release / STORE_FOLDER
        self.chunk_length = min(chunk_length, shard_length)
        self.chunks_per_shard = shard_length // self.chunk_length
        self.shard_length = self.chunk_length * self.chunks_per_shard
        self._dtypes: dict[str, str] = {}
        self._lengths: dict[str, int] = defaultdict(int)
        self._pending: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._files: dict[str, FileRecord] = {}
        self._directories: dict[str, list[int]] = {}
        self._histogram = Histogram.total([])

    def append(self, name: str, values: NDArray[Any]) -> None:
        """Add values to the end of an array. At most one shard of them is held in memory."""
        if self._dtypes.setdefault(name, dtype_name(values)) != dtype_name(values):
            raise TypeError(f"{name} holds {self._dtypes[name]}, not {values.dtype}")
        if name in SCORE_ARRAYS:
            self._histogram += Histogram.of(values)
        while len(values):
            room = self.shard_length - self._lengths[name] % self.shard_length
            part, values = values[:room].copy(), values[room:]
            self._pending[name].append(part)
            self._lengths[name] += len(part)
            if len(part) == room:
                self._write_shard(name)

    def adopt(
        self,
        name: str,
        length: int,
        shards: Sequence[tuple[Path, FileRecord]],
        dtype: str | None = None,
    ) -> None:
        """Make an array of shards that are already encoded, without copying them."""
        self._dtypes[name], self._lengths[name] = dtype or spec_of(name).dtypes[0], length
        for number, (path, record) in enumerate(shards):
            link_or_copy(path, self.folder / shard_name(name, number))
            self._files[shard_name(name, number)] = record

    def add_table(self, table: str, columns: Mapping[str, NDArray[Any]]) -> None:
        """Text comes as objects: NumPy's own strings would all be as wide as the longest."""
        for column, values in columns.items():
            self.append(f"{table}/{column}", values)

    def add_intervals(self, table: str, intervals: Intervals) -> None:
        starts = intervals.starts
        columns = {"start": position_of(starts), "end": position_of(intervals.ends)}
        self.add_table(table, {"contig": contig_of(starts).astype(np.int32), **columns})
        if isinstance(intervals, Regions):
            self.add_table(table, {"offset": intervals.offsets})
        self._directories[table] = starts[:: self.chunk_length].tolist()

    def add_flanks(
        self, flanks: Intervals, bases: Callable[[Intervals], NDArray[np.uint8]] | None = None
    ) -> None:
        """Store `flanks_of` the regions. Without `bases`, their shards must have been adopted."""
        if not flanks:
            return
        placed = Regions.of(flanks)
        self.add_intervals("flanks", placed)
        if bases:
            for first in range(0, flanks.size, self.shard_length):
                self.append(FLANK_BASES, bases(placed.slice(first, first + self.shard_length)))
        if self._lengths[FLANK_BASES] != flanks.size:
            raise ValueError(f"{self._lengths[FLANK_BASES]} bases for flanks of {flanks.size}")

    def finish(
        self,
        about: DatabaseInfo,
        contigs: Contigs,
        regions: Intervals,
        coding: Intervals | None = None,
        histogram: Histogram | None = None,
    ) -> None:
        """Complete the store. The histogram is that of the appended scores, unless given."""
        for name, length in self._lengths.items():
            if spec_of(name).dimension == POSITION and length != regions.size:
                raise ValueError(f"{name} has {length} values for {regions.size} positions")
        names = np.array(contigs.names, object)
        self.add_table("contigs", {"name": names, "length": contigs.lengths})
        self.add_intervals("regions", Regions.of(regions))
        if coding:
            self.add_intervals("coding", Intervals(coding.starts, coding.ends))
        histogram = histogram or self._histogram
        self.add_table("histogram", {"code": histogram.codes, "count": histogram.counts})
        for name in list(self._pending):
            self._write_shard(name)
        arrays = {name: self._layout(name) for name in sorted(self._dtypes)}
        _write_zarr_metadata(self.folder, arrays, about)
        for path in self.folder.rglob("zarr.json"):
            record = FileRecord(path.stat().st_size, sha256_of(path))
            self._files[path.relative_to(self.folder).as_posix()] = record
        manifest = Manifest(
            positions=regions.size,
            about=about,
            arrays=arrays,
            directories=self._directories,
            files=dict(sorted(self._files.items())),
        )
        (self.folder / MANIFEST).write_bytes(dump_manifest(manifest))

    def _layout(self, name: str) -> ArrayLayout:
        return ArrayLayout.model_validate(
            {
                "dtype": self._dtypes[name],
                "length": self._lengths[name],
                "chunk_length": self.chunk_length,
                "chunks_per_shard": self.chunks_per_shard,
            }
        )

    def _write_shard(self, name: str) -> None:
        values = np.concatenate(self._pending.pop(name))
        file = shard_name(name, (self._lengths[name] - 1) // self.shard_length)
        data, self._files[file] = encode_shard(
            values, self.chunk_length, self.chunks_per_shard, name
        )
        (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / file).write_bytes(data)


def _write_zarr_metadata(
    folder: Path, arrays: Mapping[str, ArrayLayout], about: DatabaseInfo
) -> None:
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    title = {"name": about.name, "assembly": about.assembly, "simulated": about.simulated}
    root = zarr.create_group(folder, attributes={"regscore_format": FORMAT_VERSION, **title})
    for name, layout in arrays.items():
        codec, level, shuffle = compression_for(layout.dtype, name)
        blosc = BloscCodec.from_dict(
            {
                "name": "blosc",
                "configuration": {"cname": codec, "clevel": level, "shuffle": shuffle},
            }
        )
        fill = fill_value(layout.dtype, name)
        # xarray masks this attribute, not Zarr's own fill value.
        scaled = {"scale_factor": 1 / about.scale.factor, "_FillValue": fill}
        root.create_array(
            name,
            shape=(layout.length,),
            dtype=str if layout.dtype == "str" else layout.dtype,
            chunks=(layout.chunk_length,),
            shards=(layout.shard_length,),
            compressors=[blosc, Crc32cCodec()],
            fill_value=fill,
            dimension_names=[spec_of(name).dimension],
            attributes=dict(scaled) if name in SCORE_ARRAYS else {},
        )
    with warnings.catch_warnings():
        # Outside the v3 specification, but a plain web server cannot be listed without it.
        warnings.filterwarnings("ignore", "Consolidated metadata|Object at")
        zarr.consolidate_metadata(folder)
