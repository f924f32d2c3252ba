"""The 2bit file that a hub needs for an assembly that UCSC does not host.

A database knows the reference only where it has scores, so the rest is N.
"""

import struct
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import BinaryIO

import numpy as np

from regscore.contigs import Contigs, contig_of, position_of, to_loci
from regscore.intervals import Int64s, Intervals, expand
from regscore.store import Store
from regscore_builder.export.formats.appending import append
from regscore_builder.export.layout import Layout
from regscore_builder.export.spans import Span, contig_cuts, runs_of

SIGNATURE = 0x1A412743
BASES = b"TCAG"
IS_BASE = np.array([byte in BASES for byte in range(256)])
CODES = np.array([max(BASES.find(byte), 0) for byte in range(256)], np.uint8)


@dataclass(frozen=True)
class _Records:
    """The records of some contigs, end to end, and the size of each by its contig."""

    data: bytes
    sizes: dict[int, int]

    def with_data(self, data: bytes) -> "_Records":
        return replace(self, data=data)


@dataclass(frozen=True)
class TwoBit(Layout):
    def cuts(self, store: Store) -> Int64s:
        return contig_cuts(store)

    def encode(self, span: Span, contigs: Contigs) -> _Records:
        """The record of each contig that has positions in the span."""
        numbers = np.unique(contig_of(span.regions.starts))
        sizes = -(-contigs.lengths[numbers] // 4)
        firsts = np.zeros(len(contigs), np.int64)
        firsts[numbers] = np.cumsum(sizes) - sizes
        packed = np.zeros(sizes.sum(), np.uint8)
        known = []
        for piece in span.pieces():
            regions = piece.regions
            starts = 4 * firsts[contig_of(regions.starts)] + position_of(regions.starts)
            slots = expand(starts, regions.lengths)
            shifts = 6 - 2 * (slots.astype(np.uint8) & 3)
            np.add.at(packed, slots >> 2, CODES.take(piece["ref"]) << shifts)
            runs = runs_of(piece, [lambda each: IS_BASE.take(each["ref"])])
            known.append(Intervals(runs.starts[runs.values[0]], runs.ends[runs.values[0]]))
        whole = Intervals(to_loci(numbers, 0), to_loci(numbers, contigs.lengths[numbers]))
        gaps = whole.subtract(Intervals.union(known))
        table = np.stack([position_of(gaps.starts), gaps.lengths]).astype("<u4")
        tables = np.split(table, np.searchsorted(gaps.starts, whole.starts[1:]), axis=1)
        bases = np.split(packed, firsts[numbers[1:]])
        records = {
            number: _record(contigs.lengths[number], own_gaps.tobytes(), own_bases.data)
            for number, own_gaps, own_bases in zip(numbers.tolist(), tables, bases, strict=True)
        }
        return _Records(b"".join(records.values()), {n: len(each) for n, each in records.items()})

    def writer(self, file: BinaryIO, store: Store, contigs: Contigs) -> "_Writer":
        return _Writer(file, contigs)


def _record(length: int, gaps: bytes, bases: bytes | memoryview) -> bytes:
    """`gaps` has the start of each run of N, then the length of each."""
    # The zeros say that nothing is masked, and fill a reserved field.
    return b"".join([struct.pack("<2I", length, len(gaps) // 8), gaps, bytes(8), bases])


class _Writer:
    def __init__(self, file: BinaryIO, contigs: Contigs) -> None:
        self._file, self._contigs = file, contigs
        self._offsets: dict[int, int] = {}
        # Version 1 has 64-bit offsets. It is newer, so only a genome that needs it gets it.
        self._version = int(contigs.lengths.sum() > 1 << 32)
        append(file, self._index())

    def add(self, part: _Records) -> None:
        starts = accumulate(part.sizes.values(), initial=append(self._file, part.data))
        self._offsets |= zip(part.sizes, starts, strict=False)

    def finish(self) -> None:
        for number, length in enumerate(self._contigs.lengths.tolist()):
            if number not in self._offsets:
                all_n = _record(length, struct.pack("<2I", 0, length), bytes(-(-length // 4)))
                self._offsets[number] = append(self._file, all_n)
        self._file.seek(0)
        append(self._file, self._index())

    def _index(self) -> bytes:
        fields = [struct.pack("<4I", SIGNATURE, self._version, len(self._contigs), 0)]
        for number, name in enumerate(name.encode() for name in self._contigs.names):
            offset = self._offsets.get(number, 0).to_bytes(4 << self._version, "little")
            fields += [bytes([len(name)]), name, offset]
        return b"".join(fields)
