"""Bgzipped text with a tabix index that is gathered as the rows are made, not by a second pass.

The layouts of the .tbi and .csi files are those of the hts-specs documents tabix and CSIv1.
"""

import os
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pysam

from regscore.genome.contigs import Contigs, contig_of, position_of
from regscore.genome.intervals import Int64s
from regscore.io import bgzf
from regscore_builder.formats.appending import append, confirm
from regscore_builder.formats.text import TextRows

# Tabix's format code, then its columns for the contig, the start and the end.
Preset = tuple[int, int, int, int]
BED: Preset = (0x10000, 1, 2, 3)
VCF: Preset = (2, 1, 2, 0)
POSITIONS: Preset = (0, 1, 2, 2)

WINDOW_BITS = 14
TBI_DEPTH = 5
# The low bits of a virtual offset count bytes within a block; the rest place the block.
BLOCK_BITS = 16


@dataclass(frozen=True)
class TextPart:
    """Compressed rows. A group is a stretch of rows that start and end in the same windows.

    `groups` has a row for each: first locus, last locus, number of rows, and the virtual offsets
    of its two ends. `probes` are lines, with their loci, to look up in the finished file.
    """

    data: bytes
    groups: Int64s
    probes: list[tuple[int, bytes]]


def encode_rows(batches: Iterable[TextRows]) -> TextPart | None:
    pieces, groups, probes, size = [], [], [], 0
    for rows in batches:
        if not len(rows.starts):
            continue
        pieces.append(bgzf.compress(rows.text.data))
        changes = np.diff(rows.starts >> WINDOW_BITS) | np.diff((rows.ends - 1) >> WINDOW_BITS)
        cuts = np.r_[0, np.flatnonzero(changes) + 1, len(rows.starts)]
        offsets = _virtual_offsets(pieces[-1], rows.offsets[cuts]) + (size << BLOCK_BITS)
        extent = rows.starts[cuts[:-1]], rows.ends[cuts[:-1]] - 1
        groups.append(np.column_stack([*extent, np.diff(cuts), offsets[:-1], offsets[1:]]))
        probes += [(int(rows.starts[row]), rows.line(row)) for row in (0, len(rows.starts) - 1)]
        size += len(pieces[-1])
    if not pieces:
        return None
    return TextPart(b"".join(pieces), np.concatenate(groups), [probes[0], probes[-1]])


def _virtual_offsets(blocks: bytes, text_offsets: Int64s) -> Int64s:
    starts = [0]
    while starts[-1] < len(blocks):
        (last_byte,) = struct.unpack_from("<H", blocks, starts[-1] + bgzf.HEADER_SIZE - 2)
        starts.append(starts[-1] + last_byte + 1)
    block, within = np.divmod(text_offsets, bgzf.BLOCK_SIZE)
    # The end of the text is the start of whatever block comes next.
    block[-1], within[-1] = len(starts) - 1, 0
    offsets: Int64s = np.array(starts)[block] << BLOCK_BITS | within
    return offsets


@dataclass
class _ContigIndex:
    begin: int
    end: int = 0
    rows: int = 0
    # For each bin, the begin and end offsets of its chunks, one after another.
    bins: dict[int, list[int]] = field(default_factory=dict)
    # For each window, the offset of the first row that reaches it or lies beyond it.
    windows: list[int] = field(default_factory=list)


class TabixWriter:
    """Appends parts, in order, to `file`; `finish` writes the index beside it."""

    def __init__(self, file: BinaryIO, contigs: Contigs, preset: Preset, header: str) -> None:
        self._file, self._contigs, self._preset = file, contigs, preset
        longest = int(max(contigs.lengths))
        self._depth = max(TBI_DEPTH, -((WINDOW_BITS - (longest - 1).bit_length()) // 3))
        self._indexes: dict[int, _ContigIndex] = {}
        self._probes: list[tuple[int, bytes]] = []
        append(file, bgzf.compress(header.encode()))

    def add(self, part: TextPart) -> None:
        shift = append(self._file, part.data) << BLOCK_BITS
        self._probes += part.probes
        contigs = contig_of(part.groups[:, 0])
        windows = position_of(part.groups[:, :2]) >> WINDOW_BITS
        groups = np.column_stack([contigs, windows, part.groups[:, 2], part.groups[:, 3:] + shift])
        for contig, first, last, rows, begin, end in groups.tolist():
            if contig not in self._indexes:
                self._indexes[contig] = _ContigIndex(begin)
            index = self._indexes[contig]
            index.end, index.rows = end, index.rows + rows
            index.windows += [begin] * (last + 1 - len(index.windows))
            chunks = index.bins.setdefault(self._bin(first, last), [])
            if chunks and chunks[-1] >> BLOCK_BITS == begin >> BLOCK_BITS:
                chunks[-1] = end
            else:
                chunks += [begin, end]

    def finish(self) -> None:
        append(self._file, bgzf.EOF)
        path = Path(self._file.name)
        index = path.with_name(path.name + (".tbi" if self._depth == TBI_DEPTH else ".csi"))
        index.unlink(missing_ok=True)  # an earlier run's may be linked into a release
        with index.open("w+b") as file:
            append(file, bgzf.compress(b"".join(self._index_fields())) + bgzf.EOF)
        with pysam.TabixFile(os.fspath(path), index=os.fspath(index), encoding="utf-8") as table:
            for locus, line in self._probes:
                contig, position = self._contigs.names[contig_of(locus)], position_of(locus)
                confirm(line.decode() in table.fetch(contig, position, position + 1))

    def _bin(self, first: int, last: int) -> int:
        """The smallest bin that holds both windows."""
        climb = -(-(first ^ last).bit_length() // 3)
        return _first_bin(self._depth - climb) + (first >> 3 * climb)

    def _first_window(self, number: int) -> int:
        level = ((7 * number + 1).bit_length() - 1) // 3
        return (number - _first_bin(level)) << 3 * (self._depth - level)

    def _index_fields(self) -> Iterator[bytes]:
        names = b"".join(self._contigs.names[contig].encode() + b"\0" for contig in self._indexes)
        layout = struct.pack("<7i", *self._preset, ord("#"), 0, len(names)) + names
        count = struct.pack("<i", len(self._indexes))
        csi = self._depth > TBI_DEPTH
        if csi:
            yield b"CSI\1" + struct.pack("<3i", WINDOW_BITS, self._depth, len(layout))
            yield layout + count
        else:
            yield b"TBI\1" + count + layout
        totals = _first_bin(self._depth + 1) + 1
        for index in self._indexes.values():
            bins = index.bins | {totals: [index.begin, index.end, index.rows, 0]}
            yield struct.pack("<i", len(bins))
            for number, chunks in sorted(bins.items()):
                yield struct.pack("<I", number)
                if csi:
                    lowest = 0 if number == totals else index.windows[self._first_window(number)]
                    yield struct.pack("<Q", lowest)
                yield struct.pack(f"<i{len(chunks)}Q", len(chunks) // 2, *chunks)
            if not csi:
                yield struct.pack(f"<i{len(index.windows)}Q", len(index.windows), *index.windows)


def _first_bin(level: int) -> int:
    return ((1 << 3 * level) - 1) // 7
