"""Write the container: compressed blocks, zoom levels and their indexes."""

import os
import struct
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import deflate
import numpy as np
import pyBigWig

from regscore.genome.contigs import Contigs, contig_of, position_of, to_loci
from regscore.genome.intervals import Int64s
from regscore_builder.formats.appending import append, confirm
from regscore_builder.formats.bbi.layout import (
    BIGBED,
    BIGWIG,
    BLOCK_TREE,
    BLOCK_TREE_HEADER_BYTES,
    CONTIG_TREE,
    CONTIG_TREE_HEADER_BYTES,
    HEADER,
    NODE,
    SUMMARY,
    ZOOM_HEADER,
)
from regscore_builder.formats.text import Bytes

FANOUT = 256
ITEMS_PER_BLOCK = 1024


@dataclass(frozen=True)
class Blocks:
    """Compressed blocks; `table` has the first locus, end locus and size of each."""

    data: bytes
    table: Int64s
    items: int
    largest: int


def compress_blocks(
    raw: Bytes, cuts: Int64s, starts: Int64s, ends: Int64s, items: int, shortest: int = 0
) -> Blocks:
    """Blocks of fewer than `shortest` bytes are only wrapped."""
    view = raw.data
    packed = [
        deflate.zlib_compress(view[a:b], int(b - a >= shortest)) for a, b in pairwise(cuts.tolist())
    ]
    table = np.column_stack([starts, ends, list(map(len, packed))])
    return Blocks(b"".join(packed), table, items, int(np.diff(cuts).max()))


@dataclass(frozen=True)
class Summary:
    bases: int = 0
    lowest: float = np.inf
    highest: float = -np.inf
    total: float = 0
    squares: float = 0

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(
            self.bases + other.bases,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            self.total + other.total,
            self.squares + other.squares,
        )


@dataclass(frozen=True)
class BigPart:
    """`probes` are values or rows, with their loci, to look up in the finished file."""

    blocks: Blocks
    zooms: list[Blocks]
    summary: Summary
    probes: Sequence[tuple[int, float | str]]


@dataclass(frozen=True)
class Schema:
    """A bigBed's fields: their autoSql, how many there are, and how many are BED's own."""

    autosql: str = ""
    fields: int = 0
    bed_fields: int = 0


@lru_cache(2)
def bigbed_ids(contigs: Contigs) -> Int64s:
    """Each contig's id in a bigBed: its rank by name, as UCSC's bbiCachedChromLookup assumes.

    Blocks stay in the genome's order, so each must hold one contig only.
    """
    return np.argsort(np.argsort([name.encode() for name in contigs.names]))


class _Level:
    """The blocks of one resolution, which follow each other in `file`."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.tables: list[Int64s] = []
        self.items = self.largest = 0

    def add(self, blocks: Blocks) -> None:
        append(self.file, blocks.data)
        self.tables.append(blocks.table)
        self.items += blocks.items
        self.largest = max(self.largest, blocks.largest)


class BigWriter:
    """Appends parts, in order, to `file`: a bigBed if there is a schema, or else a bigWig."""

    def __init__(
        self, file: BinaryIO, contigs: Contigs, bin_sizes: Sequence[int], schema: Schema
    ) -> None:
        self._file, self._contigs, self._bin_sizes, self._schema = file, contigs, bin_sizes, schema
        self._ids = bigbed_ids(contigs) if schema.fields else np.arange(len(contigs))
        self._summary = Summary()
        self._probes: list[tuple[int, float | str]] = []
        file.seek(HEADER.size + ZOOM_HEADER.size * len(bin_sizes))
        self._autosql_at = append(file, schema.autosql.encode() + b"\0")
        self._summary_at = append(file, bytes(SUMMARY.size))
        self._contigs_at = append(file, b"".join(_contig_tree(contigs, self._ids, file.tell())))
        self._data_at = append(file, bytes(8))
        self._data = _Level(file)
        # Zoom levels follow the data, so they wait on disk, in files that vanish when closed.
        folder = Path(file.name).parent
        self._zooms = [_Level(tempfile.TemporaryFile(dir=folder)) for _ in bin_sizes]  # noqa: SIM115

    def add(self, part: BigPart) -> None:
        self._data.add(part.blocks)
        for level, blocks in zip(self._zooms, part.zooms, strict=True):
            level.add(blocks)
        self._summary += part.summary
        self._probes += part.probes

    def finish(self) -> None:
        file, schema = self._file, self._schema
        index_at = self._append_index(self._data, self._data_at + 8)
        zoom_headers = b""
        for bin_size, level in zip(self._bin_sizes, self._zooms, strict=True):
            at = append(file, struct.pack("<I", level.items))
            with level.file as waiting:
                waiting.seek(0)
                while data := waiting.read(1 << 22):
                    append(file, data)
            zoom_headers += ZOOM_HEADER.pack(bin_size, 0, at, self._append_index(level, at + 4))
        magic = BIGBED if schema.fields else BIGWIG
        append(file, struct.pack("<I", magic))
        header = HEADER.pack(
            *(magic, 4, len(self._zooms), self._contigs_at, self._data_at, index_at),
            *(schema.fields, schema.bed_fields, self._autosql_at if schema.fields else 0),
            *(self._summary_at, max(level.largest for level in [self._data, *self._zooms]), 0),
        )
        for offset, data in [
            (self._data_at, struct.pack("<Q", self._data.items)),
            (self._summary_at, SUMMARY.pack(*vars(self._summary).values())),
            (0, header + zoom_headers),
        ]:
            file.seek(offset)
            append(file, data)
        self._look_up_probes()

    def _append_index(self, level: _Level, first_block: int) -> int:
        *extents, sizes = np.concatenate(level.tables).T
        starts, ends = (to_loci(self._ids[contig_of(loci)], position_of(loci)) for loci in extents)
        table = np.column_stack([starts, ends, first_block + np.cumsum(sizes) - sizes, sizes])
        table = table[np.argsort(contig_of(starts), kind="stable")]
        return append(self._file, b"".join(_block_tree(table, self._file.tell())))

    def _look_up_probes(self) -> None:
        with pyBigWig.open(os.fspath(self._file.name)) as big:
            for locus, expected in self._probes:
                position = int(position_of(locus))
                place = self._contigs.names[contig_of(locus)], position, position + 1
                found = big.entries(*place) if self._schema.fields else big.intervals(*place)
                confirm(expected in [value for _, _, value in found or ()])


def _contig_tree(contigs: Contigs, ids: Int64s, at: int) -> Iterator[bytes]:
    """A B+ tree from names to ids and lengths."""
    names = np.array([name.encode() for name in contigs.names])
    order = np.argsort(names)
    leaves = np.rec.fromarrays(
        [names[order], ids[order], np.asarray(contigs.lengths)[order]],
        formats=[names.dtype, "<u4", "<u4"],
    )
    levels = [leaves]
    while len(levels[0]) > FANOUT:
        keys = levels[0]["f0"][::FANOUT]
        levels.insert(0, np.rec.fromarrays([keys, np.zeros(len(keys), "<u8")]))
    fanout = min(FANOUT, len(names))
    yield struct.pack("<4I2Q", CONTIG_TREE, fanout, names.itemsize, 8, len(names), 0)
    yield from _nodes(levels, at + CONTIG_TREE_HEADER_BYTES)


def _block_tree(table: Int64s, at: int) -> Iterator[bytes]:
    """An R-tree from extents to blocks. `table` has the two ends, offset and size of each."""

    def items(starts: Int64s, ends: Int64s, *more: Int64s) -> np.recarray:
        extent = [contig_of(starts), position_of(starts), contig_of(ends), position_of(ends)]
        return np.rec.fromarrays([*extent, *more], formats=["<u4"] * 4 + ["<u8"] * len(more))

    starts, ends, offsets, sizes = table.T
    levels = [items(starts, ends, offsets, sizes)]
    while len(starts) > FANOUT:
        firsts = np.arange(0, len(starts), FANOUT)
        starts, ends = starts[firsts], np.maximum.reduceat(ends, firsts)
        levels.insert(0, items(starts, ends, np.zeros_like(starts)))
    yield struct.pack("<IIQ", BLOCK_TREE, FANOUT, len(table))
    yield items(starts[:1], ends.max(keepdims=True)).tobytes()
    yield struct.pack("<QII", at, 1, 0)
    yield from _nodes(levels, at + BLOCK_TREE_HEADER_BYTES)


def _nodes(levels: list[np.recarray], at: int) -> Iterator[bytes]:
    """A tree's levels, root first, cut into nodes. A branch's last field points to its child."""
    for level, below in pairwise([*levels, None]):
        assert level is not None
        firsts = range(0, len(level), FANOUT)
        at += level.nbytes + 4 * len(firsts)
        if below is not None:
            children = at + np.arange(len(level)) * (4 + FANOUT * below.itemsize)
            *_, last = level.dtype.names or ()
            level[last] = children
        for first in firsts:
            node = level[first : first + FANOUT]
            yield NODE.pack(below is None, len(node)) + node.tobytes()
