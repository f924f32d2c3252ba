"""The 2bit file that a hub needs for an assembly that UCSC does not host.

A database knows the reference only where it has scores, so the rest is N.
"""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from regscore.genome.bases import IS_BASE
from regscore.genome.contigs import Contigs, contig_of, position_of, to_loci
from regscore.genome.intervals import Int64s, Intervals, expand
from regscore.store import Store
from regscore_builder.export.exporter import Encoder
from regscore_builder.export.spans import Span, contig_cuts, runs_of
from regscore_builder.formats.twobit import CODES, TwoBitRecords, TwoBitWriter, encode_record


@dataclass(frozen=True)
class TwoBit(Encoder):
    def cuts(self, store: Store) -> Int64s:
        return contig_cuts(store)

    def encode(self, span: Span, contigs: Contigs) -> TwoBitRecords:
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
            number: encode_record(contigs.lengths[number], own_gaps.tobytes(), own_bases.data)
            for number, own_gaps, own_bases in zip(numbers.tolist(), tables, bases, strict=True)
        }
        return TwoBitRecords(
            b"".join(records.values()), {n: len(each) for n, each in records.items()}
        )

    def writer(self, file: BinaryIO, store: Store, contigs: Contigs) -> TwoBitWriter:
        return TwoBitWriter(file, contigs)
