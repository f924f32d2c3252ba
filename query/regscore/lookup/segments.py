"""Sums and maxima over many regions, from one pass over the bases that they cover.

The covered bases are laid end to end, and cut into segments wherever a region starts or ends. Each
segment is reduced once, however many regions overlap on it, and a region is a run of segments.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscore.genome.intervals import Int64s, Intervals, Regions
from regscore.lookup.alleles import THREADS
from regscore.store import NO_SCORE, Store

_BLOCK = 1 << 19


def worst_codes(store: Store, offsets: Intervals) -> NDArray[Any]:
    """Each base's most damaging code, along sorted and disjoint ranges of offsets."""
    codes = (store[name].read_ranges(offsets) for name in set(store.score_arrays))
    return reduce(np.maximum, codes)


def blocks_of(offsets: Intervals) -> Iterator[Regions]:
    """The union of these ranges, in parts of bounded size."""
    covered = Regions.of(offsets.merged())
    return (covered.slice(first, first + _BLOCK) for first in range(0, covered.size, _BLOCK))


class Block(NamedTuple):
    """The `values` of some `segments`; the nth has those from `cuts[n]` to `cuts[n + 1]`."""

    segments: slice
    values: NDArray[Any]
    cuts: Int64s
    offsets: Regions

    def scored(self) -> Int64s:
        if self.values.dtype.kind == "u":  # a model scores every base
            return np.diff(self.cuts)
        missing = np.flatnonzero(self.values == NO_SCORE)
        return np.diff(self.cuts - np.searchsorted(missing, self.cuts))

    def totals(self) -> Int64s:
        """Of the codes that are scores."""
        totals: Int64s = np.add.reduceat(self.values, self.cuts[:-1], dtype=np.int64)
        return totals - (np.diff(self.cuts) - self.scored()) * NO_SCORE

    def peaks(self) -> NDArray[Any]:
        return np.maximum.reduceat(self.values, self.cuts[:-1])

    def offsets_of(self, peaks: NDArray[Any]) -> Int64s:
        """Where each segment first reaches its peak."""
        at = np.flatnonzero(self.values == np.repeat(peaks, np.diff(self.cuts)))
        firsts = at[np.searchsorted(at, self.cuts[:-1])]
        return self.offsets.loci_at(self.offsets.offsets[0] + firsts)


class Segments:
    def __init__(self, store: Store, regions: Intervals) -> None:
        """`regions` may overlap, be empty and come in any order."""
        self.stored = store.regions_near(regions.starts, regions.ends)
        # Searches are several times faster for sorted loci.
        loci, places = np.unique(np.append(regions.starts, regions.ends), return_inverse=True)
        offsets = self.stored.rank(loci)
        self._covered = Intervals(*np.split(offsets[places], 2)).merged()
        edges = Regions.of(self._covered).rank(offsets)
        # With a cut at the start of each block too, no segment lies in two.
        size = self._covered.size
        self._cuts = np.sort(np.concatenate([edges, np.arange(0, size, _BLOCK), [size]]))
        self._cuts = self._cuts[np.diff(self._cuts, prepend=-1) > 0]
        self._lows, self._highs = np.split(np.searchsorted(self._cuts, edges)[places], 2)

    def __len__(self) -> int:
        return len(self._cuts) - 1

    def visit(
        self, read: Callable[[Intervals], NDArray[Any]], reduce_block: Callable[[Block], None]
    ) -> None:
        """Pass every segment once, on threads. `read` gives the values along ranges of offsets."""

        def visit_block(offsets: Regions) -> None:
            first, values = offsets.offsets[0], read(offsets)
            low, high = np.searchsorted(self._cuts, [first, first + len(values)])
            cuts = self._cuts[low : high + 1] - first
            reduce_block(Block(slice(low, high), values, cuts, offsets))

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(visit_block, blocks_of(self._covered)))

    def totals(self, values: Int64s) -> Int64s:
        """Each region's sum, from one value for each segment."""
        before = np.append(0, np.cumsum(values))
        return np.asarray(before[self._highs] - before[self._lows])

    def maxima(self, values: NDArray[Any], empty: int) -> NDArray[Any]:
        """Each region's maximum, or `empty` if it has no segment."""
        best, counts = np.full(len(self._lows), empty, values.dtype), self._highs - self._lows
        # values[n] is the maximum of `width` segments from the nth. Two such windows cover a region
        # of up to twice that many, so the cost does not grow with the regions' overlap.
        width = 1
        while width <= counts.max(initial=0):
            rows = np.flatnonzero(counts // width == 1)
            best[rows] = np.maximum(values[self._lows[rows]], values[self._highs[rows] - width])
            values, width = np.maximum(values[:-width], values[width:]), 2 * width
        return best
