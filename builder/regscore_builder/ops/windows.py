"""The mean or the maximum of a signal within a flank of each position."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numba
import numpy as np

from regscore.genome.contigs import Contigs, position_of
from regscore.genome.intervals import Int64s, Intervals, Regions
from regscore_builder.ops.flanks import read_with_flanks
from regscore_builder.steps.across import SignalReader, Values
from regscore_builder.steps.function import run_starts

WindowKind = Literal["mean", "max"]
# Scattered positions with wide flanks would otherwise need gigabytes.
BASES_AT_ONCE = 1 << 22


class Window(NamedTuple):
    """A flank of 0 gives each base's own value."""

    flank: int
    kind: WindowKind
    out: Values


def fill_windows(
    signal: SignalReader, windows: Sequence[Window], contigs: Contigs, intervals: Intervals
) -> None:
    """Fill each window's `out` from one reading of the signal. Missing values are left out."""

    def read(inside: Intervals) -> Values:
        signal(inside, values := np.empty(inside.size, np.float32))
        return values

    widest, offsets = max(window.flank for window in windows), Regions.of(intervals).offsets
    gaps = np.diff(intervals.starts, prepend=intervals.starts[0]) - np.roll(intervals.lengths, 1)
    held = np.cumsum(intervals.lengths + gaps.clip(0, 2 * widest))
    for first, stop in pairwise([*run_starts(held // BASES_AT_ONCE), len(intervals)]):
        part = Intervals(intervals.starts[first:stop], intervals.ends[first:stop])
        wide, values = read_with_flanks(read, np.nan, contigs, part, widest)
        where = (wide.locate(part.starts), position_of(part.starts), part.lengths)
        for flank, kind, out in windows:
            _slide(values, *where, flank, kind == "max", out[offsets[first] :][: part.size])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _slide(
    values: Values,
    origins: Int64s,
    positions: Int64s,
    lengths: Int64s,
    flank: int,
    highest: bool,
    out: Values,
) -> None:
    """Each interval starts at an index `origins` of `values`, and at `positions` on its contig.

    A contig is cut into blocks as wide as a window, so that each window is the tail of one block
    and the head of the next. A running sum would be as quick, but its rounding would depend on
    where it began, and a position must get the same value in training as in any partition.
    """
    width, nothing = 2 * flank + 1, -np.inf if highest else 0.0
    tails, tail_counts = np.empty(width), np.empty(width, np.int64)
    head, head_count, head_end, block_end, written = nothing, 0, 0, 0, 0
    for interval in range(len(origins)):
        origin, length = origins[interval], lengths[interval]
        if not flank:
            out[written : written + length] = values[origin : origin + length]
            written += length
            continue
        for step in range(length):
            low = origin + step - flank
            if low >= block_end:
                block_end = low + width - (positions[interval] + step) % width
                tail, tail_count = nothing, 0
                for back in range(block_end - low):
                    tail, tail_count = _add(tail, tail_count, values[block_end - 1 - back], highest)
                    tails[back], tail_counts[back] = tail, tail_count
                head, head_count, head_end = nothing, 0, block_end
            while head_end < low + width:
                head, head_count = _add(head, head_count, values[head_end], highest)
                head_end += 1
            tail, count = tails[block_end - 1 - low], tail_counts[block_end - 1 - low] + head_count
            value = max(tail, head) if highest else (tail + head) / count
            out[written] = value if count else np.nan
            written += 1


@numba.njit(cache=True, nogil=True, inline="always")
def _add(held: float, count: int, value: float, highest: bool) -> tuple[float, int]:
    if value != value:
        return held, count
    return max(held, value) if highest else held + value, count + 1
