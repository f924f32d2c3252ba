"""Set arithmetic on half-open intervals of loci, and the regions that carry the position axis."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Int64s = NDArray[np.int64]


def expand(starts: Int64s, lengths: Int64s) -> Int64s:
    """Every `range(start, start + length)`, one after another."""
    values = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    values += np.arange(len(values))
    return values


def merge_openings(
    starts: Int64s, ends: Int64s, groups: NDArray[Any] | None = None, gap: int = 0
) -> NDArray[np.bool_]:
    """Which intervals open a new one when those of a group within `gap` bases are merged.

    Rows come group by group. Within each, `starts` and `ends` both ascend; they may have been
    sorted apart, since there is a gap exactly where the nth end precedes the next start.
    """
    opens = np.ones(len(starts), bool)
    opens[1:] = starts[1:] - ends[:-1] > gap
    if groups is not None:
        opens[1:] |= groups[1:] != groups[:-1]
    return opens


@dataclass(frozen=True, eq=False)
class Intervals:
    """Intervals of loci. All but `merged` and `union` expect them sorted and disjoint."""

    starts: Int64s
    ends: Int64s

    @staticmethod
    def at(loci: ArrayLike) -> Intervals:
        """One single-base interval at each locus."""
        starts = np.asarray(loci, np.int64)
        return Intervals(starts, starts + 1)

    @staticmethod
    def union(parts: Iterable[Intervals]) -> Intervals:
        every = [Intervals.at([]), *parts]
        starts = np.concatenate([part.starts for part in every])
        return Intervals(starts, np.concatenate([part.ends for part in every])).merged()

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Int64s:
        return self.ends - self.starts

    @property
    def size(self) -> int:
        """The number of bases."""
        return int(self.lengths.sum())

    def loci(self) -> Int64s:
        return expand(self.starts, self.lengths)

    def merged(self) -> Intervals:
        """Sorted, without empty intervals, and with those that overlap or touch joined."""
        filled = self.ends > self.starts
        starts, ends = np.sort(self.starts[filled]), np.sort(self.ends[filled])
        opens = merge_openings(starts, ends)
        return Intervals(starts[opens], ends[np.roll(opens, -1)])

    def intersect(self, other: Intervals) -> Intervals:
        first = np.searchsorted(other.ends, self.starts, "right")
        counts = np.searchsorted(other.starts, self.ends) - first
        theirs = expand(first, counts)
        starts = np.maximum(np.repeat(self.starts, counts), other.starts[theirs])
        ends = np.minimum(np.repeat(self.ends, counts), other.ends[theirs])
        return Intervals(starts[ends > starts], ends[ends > starts])

    def subtract(self, other: Intervals) -> Intervals:
        far = np.iinfo(np.int64)
        gaps = Intervals(np.append(far.min, other.ends), np.append(other.starts, far.max))
        return self.intersect(gaps)

    def overlaps(self, starts: Int64s, ends: Int64s) -> NDArray[np.bool_]:
        """Whether each of the given spans shares a base with these intervals."""
        first = np.searchsorted(self.ends, starts, "right")
        return (np.searchsorted(self.starts, ends) > first) & (ends > starts)

    def find(self, loci: Int64s) -> Int64s:
        """The index of the interval that holds each locus, or -1."""
        index = np.searchsorted(self.starts, loci, "right") - 1
        return np.where(loci < self.ends[index], index, -1) if len(self) else index


@dataclass(frozen=True, eq=False)
class Regions(Intervals):
    """Scored intervals, each with the offset of its first base on the position axis."""

    offsets: Int64s

    @staticmethod
    def of(intervals: Intervals) -> Regions:
        lengths = intervals.lengths
        return Regions(intervals.starts, intervals.ends, np.cumsum(lengths) - lengths)

    def locate(self, loci: Int64s) -> Int64s:
        """The offset of each locus, or -1 outside the regions."""
        index = self.find(loci)
        if not len(self):
            return index
        return np.where(index >= 0, self.offsets[index] + loci - self.starts[index], -1)

    def rank(self, loci: Int64s) -> Int64s:
        """The offset of the first position at or after each locus.

        The span `start..end` therefore holds the offsets `rank(start)..rank(end)`.
        """
        if not len(self):
            return np.zeros_like(loci)
        index = np.maximum(np.searchsorted(self.starts, loci, "right") - 1, 0)
        starts = self.starts[index]
        return self.offsets[index] + np.clip(loci, starts, self.ends[index]) - starts

    def loci_at(self, offsets: Int64s) -> Int64s:
        index = np.searchsorted(self.offsets, offsets, "right") - 1
        return self.starts[index] + offsets - self.offsets[index]

    def slice(self, first: int, stop: int) -> Regions:
        """The regions cut to the offsets `first..stop`, which they keep."""
        low = max(int(np.searchsorted(self.offsets, first, "right")) - 1, 0)
        high = int(np.searchsorted(self.offsets, stop))
        offsets = self.offsets[low:high]
        shift = self.starts[low:high] - offsets
        starts = np.maximum(offsets, first) + shift
        ends = np.minimum(self.ends[low:high], stop + shift)
        kept = ends > starts
        return Regions(starts[kept], ends[kept], (starts - shift)[kept])
