"""The 2bit file that a hub needs for an assembly that UCSC does not host.

A database knows the reference only where it has scores, so the rest is N.
"""

import struct
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from regscore.contigs import Contigs, contig_of, position_of, to_loci
from regscore.intervals import Int64s, Intervals
from regscore.store import Store
from regscore_builder.export.formats.appending import append
from regscore_builder.export.layout import Layout
from regscore_builder.export.spans import Span, contig_cuts, runs_of

SIGNATURE = 0x1A412743
BASES = b"TCAG"
IS_BASE = np.array([byte in BASES for byte in range(256)])
CODES = np.array([max(BASES.find(byte), 0) for byte in range(256)], np.uint8)


@dataclass(frozen=True)
class TwoBit(Layout):
    def cuts(self, store: Store) -> Int64s:
        return contig_cuts(store)

    def encode(self, span: Span, contigs: Contigs) -> dict[int, bytes]:
        """The record of each contig that has positions in the span."""
        numbers = np.unique(contig_of(span.regions.starts))
        bounds = [*span.regions.rank(to_loci(numbers, 0)).tolist(), span.stop]
        return {
            number: _record(Span(span.store, first, stop), int(contigs.lengths[number]))
            for number, first, stop in zip(numbers.tolist(), bounds, bounds[1:], strict=False)
        }

    def writer(self, file: BinaryIO, store: Store, contigs: Contigs) -> "_Writer":
        return _Writer(file, contigs)


def _record(span: Span | None, length: int) -> bytes:
    packed = np.zeros(-(-length // 4), np.uint8)
    known = []
    for piece in span.pieces() if span else ():
        positions = position_of(piece.regions.loci())
        shifts = 6 - 2 * (positions.astype(np.uint8) & 3)
        np.add.at(packed, positions >> 2, CODES.take(piece["ref"]) << shifts)
        runs = runs_of(piece, [lambda each: IS_BASE.take(each["ref"])])
        (kept,) = runs.values
        known.append(Intervals(position_of(runs.starts[kept]), position_of(runs.ends[kept])))
    gaps = Intervals(np.array([0]), np.array([length])).subtract(Intervals.union(known))
    # The two zeros say that nothing is masked, and fill a reserved field.
    header = np.concatenate([[length, len(gaps)], gaps.starts, gaps.lengths, [0, 0]])
    return b"".join([header.astype("<u4").data, packed.data])


class _Writer:
    def __init__(self, file: BinaryIO, contigs: Contigs) -> None:
        self._file, self._contigs = file, contigs
        self._offsets: dict[int, int] = {}
        # Version 1 has 64-bit offsets. It is newer, so only a genome that needs it gets it.
        self._version = int(contigs.lengths.sum() > 1 << 32)
        append(file, self._index())

    def add(self, part: dict[int, bytes]) -> None:
        self._offsets |= {number: append(self._file, record) for number, record in part.items()}

    def finish(self) -> None:
        for number, length in enumerate(self._contigs.lengths.tolist()):
            if number not in self._offsets:
                self.add({number: _record(None, length)})
        self._file.seek(0)
        append(self._file, self._index())

    def _index(self) -> bytes:
        fields = [struct.pack("<4I", SIGNATURE, self._version, len(self._contigs), 0)]
        for number, name in enumerate(name.encode() for name in self._contigs.names):
            offset = self._offsets.get(number, 0).to_bytes(4 << self._version, "little")
            fields += [bytes([len(name)]), name, offset]
        return b"".join(fields)
