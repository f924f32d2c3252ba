"""The zoom levels of bigWig and bigBed files: exact summaries of ever larger bins.

A record is trimmed to the first and last covered base of its bin, so no level shows data in a gap.
A bin that two parts share gets a record from each.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import Contigs, contig_of, position_of
from regscore.genome.intervals import Int64s
from regscore_builder.formats.bbi.writing import ITEMS_PER_BLOCK, Blocks, Summary, compress_blocks

MOST_LEVELS = 10
RECORD = ["<u4"] * 4 + ["<f4"] * 4


def bin_sizes(smallest: int, contigs: Contigs) -> tuple[int, ...]:
    """Powers of two, each four times the last, from the first that reaches `smallest`."""
    first = 1 << (smallest - 1).bit_length()
    larger = (first << 2 * level for level in range(1, MOST_LEVELS))
    return first, *(size for size in larger if size < contigs.lengths.max() // 4)


def summarise(
    starts: Int64s,
    ends: Int64s,
    values: NDArray[np.float32],
    sizes: tuple[int, ...],
    ids: Int64s | None = None,
) -> tuple[list[Blocks], Summary]:
    """The zoom blocks of sorted, disjoint runs at each bin size, and the summary of them all.

    `ids` are the contigs' ids in the file, where those are not their indices.
    """
    starts, ends, sums = _bin_runs(starts, ends, values, sizes[0].bit_length() - 1)
    bases, lowest, highest, total, squares = sums.T
    levels = []
    for size in sizes:
        firsts = np.flatnonzero(np.diff(starts // size, prepend=-1))
        starts, ends = starts[firsts], np.maximum.reduceat(ends, firsts)
        lowest, highest = np.minimum.reduceat(lowest, firsts), np.maximum.reduceat(highest, firsts)
        bases, total, squares = (np.add.reduceat(x, firsts) for x in (bases, total, squares))
        contigs = contig_of(starts)
        cuts = np.append(np.arange(0, len(starts), ITEMS_PER_BLOCK), len(starts))
        if ids is not None:
            contigs, cuts = ids[contigs], np.union1d(cuts, np.flatnonzero(np.diff(contigs)) + 1)
        place = contigs, position_of(starts), position_of(ends)
        records = np.rec.fromarrays(
            [*place, bases, lowest, highest, total, squares], formats=RECORD
        )
        raw = np.frombuffer(records, np.uint8)
        extent = starts[cuts[:-1]], ends[cuts[1:] - 1]
        levels.append(compress_blocks(raw, cuts * records.itemsize, *extent, len(records)))
    whole = Summary(int(bases.sum()), lowest.min(), highest.max(), total.sum(), squares.sum())
    return levels, whole


@numba.njit(cache=True)
def _bin_runs(
    starts: Int64s, ends: Int64s, values: NDArray[np.float32], bits: int
) -> tuple[Int64s, Int64s, NDArray[np.float64]]:
    count, last = 0, -1
    for run in range(len(starts)):
        final = (ends[run] - 1) >> bits
        count += final - max(last, (starts[run] >> bits) - 1)
        last = final
    firsts, stops = np.empty(count, np.int64), np.empty(count, np.int64)
    sums = np.empty((count, 5))
    record, bin_end = -1, -1
    bases = lowest = highest = total = squares = 0.0
    for run in range(len(starts)):
        start, value = starts[run], np.float64(values[run])
        while start < ends[run]:
            if start >= bin_end:
                record += 1
                firsts[record], bin_end = start, ((start >> bits) + 1) << bits
                bases, lowest, highest, total, squares = 0.0, value, value, 0.0, 0.0
            stop = min(ends[run], bin_end)
            bases += stop - start
            lowest, highest = min(lowest, value), max(highest, value)
            total += value * (stop - start)
            squares += value * value * (stop - start)
            sums[record, 0], sums[record, 1], sums[record, 2] = bases, lowest, highest
            sums[record, 3], sums[record, 4] = total, squares
            stops[record] = start = stop
    return firsts, stops, sums
