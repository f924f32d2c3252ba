"""Reduce overlapping records to one value for each segment between their end points."""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genome.intervals import Intervals, expand
from regscore_builder.steps.function import Loci, run_starts

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]


def cut(starts: Loci, ends: Loci) -> tuple[Loci, "SegmentRanges"]:
    """Cut the genome at every end point: the start of each segment, and each record's span."""
    points = np.concatenate([starts, ends, np.zeros(1, np.int64)])
    breaks, segment = np.unique(points, return_inverse=True)
    return breaks, SegmentRanges(segment[: len(starts)], segment[len(starts) : -1], len(breaks))


@dataclass(frozen=True)
class SegmentRanges:
    """Record `i` covers the segments from `first[i]` up to `stop[i]`, out of `segments`."""

    first: Indices
    stop: Indices
    segments: int

    def __getitem__(self, rows: NDArray[Any]) -> "SegmentRanges":
        return SegmentRanges(self.first[rows], self.stop[rows], self.segments)

    def count(self) -> Indices:
        opened = np.bincount(self.first, minlength=self.segments)
        return np.cumsum(opened - np.bincount(self.stop, minlength=self.segments))

    def highest(self, values: Floats) -> Floats:
        """NaN where no record has a value."""
        top: Floats = _spread(self.first, self.stop, values, self.segments, False)
        top[top == -np.inf] = np.nan
        return top

    def mean(self, values: Floats) -> Floats:
        """NaN where no record has a value."""
        total: Floats = _spread(self.first, self.stop, values, self.segments, True)
        with np.errstate(invalid="ignore"):
            return total / self[~np.isnan(values)].count()

    def merged_within(self, groups: Indices) -> tuple[Indices, "SegmentRanges"]:
        """Join the overlapping records of each group: the group and span of what results."""
        return self._from_lanes(self._in_lanes(groups).merged())

    def repeated_within(self, groups: Indices) -> "SegmentRanges":
        """The stretches in which two or more records of one group overlap, once a group."""
        lanes = self._in_lanes(groups)
        breaks, spans = cut(lanes.starts, lanes.ends)
        repeated = np.flatnonzero(spans.count() > 1)
        return self._from_lanes(Intervals(breaks[repeated], breaks[repeated + 1]))[1]

    def where_best(self, scores: Floats) -> tuple[Indices, "SegmentRanges"]:
        """Trim the records to where none outscores them: the record and span of each piece."""
        scored = np.flatnonzero(~np.isnan(scores))
        levels, level_of = np.unique(scores[scored], return_inverse=True)
        top = self.highest(scores)
        edges = run_starts(top)
        # The last run is uncovered, so every covered run has a next edge.
        covered = np.flatnonzero(~np.isnan(top[edges]))
        runs = SegmentRanges(edges[covered], edges[covered + 1], self.segments)
        winning = runs._in_lanes(np.searchsorted(levels, top[runs.first])).merged()
        own = self[scored]._in_lanes(level_of)
        first_run = np.searchsorted(winning.ends, own.starts, side="right")
        pieces = np.searchsorted(winning.starts, own.ends) - first_run
        row, run = np.repeat(np.arange(len(scored)), pieces), expand(first_run, pieces)
        starts = np.maximum(own.starts[row], winning.starts[run])
        ends = np.minimum(own.ends[row], winning.ends[run])
        return scored[row], self._from_lanes(Intervals(starts, ends))[1]

    def _in_lanes(self, groups: Indices) -> Intervals:
        """Shift each group's ranges into a lane of their own, past those of the groups before it.

        Ranges of different groups then never touch, so one merge handles every group at once.
        """
        lane = groups.astype(np.int64) * self.segments
        return Intervals(lane + self.first, lane + self.stop)

    def _from_lanes(self, lanes: Intervals) -> tuple[Indices, "SegmentRanges"]:
        groups, first = np.divmod(lanes.starts, self.segments)
        return groups, SegmentRanges(first, lanes.ends - groups * self.segments, self.segments)


@numba.njit(cache=True, nogil=True)
def _spread(first: Indices, stop: Indices, values: Floats, segments: int, add: bool) -> Floats:
    """The sum or maximum over each segment's records, by a segment tree.

    The cost does not grow with the depth of overlap, and unlike a running sum nothing is ever
    subtracted, so a huge value leaves no rounding error behind it.
    """
    tree = np.full(2 * segments, 0.0 if add else -np.inf)
    for record in range(len(first)):
        value = values[record]
        if np.isnan(value):
            continue
        left, right = first[record] + segments, stop[record] + segments
        while left < right:
            if left & 1:
                tree[left] = tree[left] + value if add else max(tree[left], value)
                left += 1
            if right & 1:
                right -= 1
                tree[right] = tree[right] + value if add else max(tree[right], value)
            left >>= 1
            right >>= 1
    for node in range(2, 2 * segments):
        above = tree[node >> 1]
        tree[node] = tree[node] + above if add else max(tree[node], above)
    return tree[segments:]


def record_intervals(records: pl.DataFrame) -> Intervals:
    return Intervals(records["start"].to_numpy(), records["end"].to_numpy())


def numbered(values: pl.Series) -> Indices:
    """Number the distinct values from 0, in sorted order."""
    distinct = values.unique().sort()
    numbers = pl.int_range(len(distinct), eager=True)
    return values.replace_strict(distinct, numbers, return_dtype=pl.Int64).to_numpy()
