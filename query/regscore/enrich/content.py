"""How high the bases of many regions score, from one pass over the chunks that they touch."""

import logging
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genes.elements import chunks_of
from regscore.genome.contigs import contig_of, position_of
from regscore.genome.intervals import Int64s, Intervals
from regscore.store import Store

PERCENTILES = (95.0, 99.0, 99.5, 99.9)
_CHUNKS_IN_A_BLOCK = 64


class Levels:
    """One value a base that rises with its percentile.

    That is the published percentile if there is one, or else the higher of the base's score codes,
    which can be compared with a cut-off without being converted.
    """

    def __init__(self, store: Store, percentiles: Iterable[float] = PERCENTILES) -> None:
        self.store = store
        self._published = "percentile" in store
        names = {"percentile"} if self._published else set(store.score_arrays)
        self._arrays = [store[name] for name in names]
        self.cutoffs = list(map(self._cutoff, percentiles))

    def _cutoff(self, percentile: float) -> Any:
        """The lowest level at or above a percentile."""
        if self._published:
            return np.float32(percentile)
        table = self.store.percentile_table
        highest = table[self.store.histogram.nonzero()[0][-1]]
        if highest < percentile:
            message = "no base can reach percentile %g: the best scores are equal, at %.4f"
            logging.getLogger(__name__).warning(message, percentile, highest)
        return int(np.searchsorted(table, percentile))

    def percentiles(self, levels: NDArray[Any]) -> NDArray[Any]:
        return levels if self._published else self.store.percentile_table[levels.astype(np.intp)]

    def blocks(self, firsts: Int64s, stops: Int64s) -> Iterator[tuple[int, NDArray[Any]]]:
        """Ascending blocks (first offset, levels) that cover the offsets `firsts..stops`."""
        length = self._arrays[0].layout.chunk_length
        numbers = chunks_of(firsts, stops, length)
        # A block is a run of neighbouring chunks, of bounded size.
        breaks = (np.diff(numbers) > 1) | (numbers[1:] % _CHUNKS_IN_A_BLOCK == 0)
        for run in filter(len, np.split(numbers, np.flatnonzero(breaks) + 1)):
            first, stop = int(run[0]) * length, min(int(run[-1] + 1) * length, len(self._arrays[0]))
            yield first, reduce(np.maximum, (array.read(first, stop) for array in self._arrays))


class Content:
    """For each region: its `scored` bases, and in `high` those at or above each of PERCENTILES."""

    def __init__(self, levels: Levels, regions: Intervals) -> None:
        self._levels = levels
        # The regions' starts and ends cut the positions into segments. Each is counted once,
        # however many regions overlap on it.
        loci, places = np.unique(np.append(regions.starts, regions.ends), return_inverse=True)
        edges = levels.store.regions_near(regions.starts, regions.ends).rank(loci)
        self._lows, self._highs = np.split(places, 2)
        self.scored = edges[self._highs] - edges[self._lows]

        counts = np.zeros((len(PERCENTILES), len(edges) + 1), np.int64)
        self._peaks = np.full(len(edges) + 1, -1, np.float32)
        for first, values in levels.blocks(edges[self._lows], edges[self._highs]):
            # Segment i ends at edge i; these are the ones that reach into the block.
            low = np.searchsorted(edges, first, "right")
            high = np.searchsorted(edges, first + len(values))
            cuts = np.concatenate([[0], edges[low:high] - first, [len(values)]])
            peaks = self._peaks[low : high + 1]
            found = np.maximum.reduceat(values, cuts[:-1])
            np.maximum(peaks, found, out=peaks, where=cuts[1:] > cuts[:-1])
            at = np.flatnonzero(values >= levels.cutoffs[0])
            for row, cutoff in zip(counts, levels.cutoffs, strict=True):
                at = at[values[at] >= cutoff]
                row[low : high + 1] += np.diff(np.searchsorted(at, cuts))
        below = counts.cumsum(axis=1, out=counts)
        self.high = below[:, self._highs] - below[:, self._lows]

    def highest_percentiles(self) -> NDArray[np.float64]:
        """NaN where no base is scored."""
        # reduceat also reduces the gap from each region's end to the next one's start. Sorting the
        # regions keeps those gaps, whose results are thrown away, short.
        order = np.argsort(self._lows)
        spans = np.column_stack([self._lows, self._highs])[order].ravel() + 1
        best = np.empty(len(order), np.float32)
        best[order] = np.maximum.reduceat(self._peaks, spans)[::2]
        percentiles = self._levels.percentiles(best).astype(np.float64)
        return np.where(self.scored > 0, percentiles, np.nan)


def bed_columns(store: Store, intervals: Intervals) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "chrom": pl.Series(store.contigs.names).gather(contig_of(intervals.starts)),
            "start": position_of(intervals.starts),
            "end": position_of(intervals.ends),
        }
    )
