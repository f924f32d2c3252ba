"""How many bases of each region score above some percentiles."""

import logging
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genome.contigs import contig_of, position_of
from regscore.genome.intervals import Intervals
from regscore.io.tsv import DECIMALS
from regscore.lookup.segments import Block, Segments, worst_codes
from regscore.store import NO_SCORE, Store
from regscore.store.scores import MAX_CODE

PERCENTILES = (95.0, 99.0, 99.5, 99.9)


class Levels:
    """One value a base that rises with its percentile, or NO_SCORE.

    That is the published percentile if there is one, or else the base's worst code, which can be
    compared with a cut-off without being converted.
    """

    def __init__(self, store: Store, percentiles: Iterable[float] = PERCENTILES) -> None:
        self.store = store
        self._published = "percentile" in store
        self.cutoffs = list(map(self._cutoff, percentiles))

    def _cutoff(self, percentile: float) -> Any:
        """The lowest level at or above a percentile."""
        if self._published:
            return np.float32(percentile)
        distribution = self.store.distribution
        best = distribution.percentile(distribution.highest)
        if best < percentile:
            message = "no base can reach percentile %g: the best scores are equal, at %.4f"
            logging.getLogger(__name__).warning(message, percentile, best)
        codes = range(distribution.lowest, MAX_CODE + 1)
        return codes.start + bisect_left(codes, percentile, key=distribution.percentile)

    def percentiles(self, levels: NDArray[Any]) -> NDArray[np.float64]:
        """NaN for NO_SCORE."""
        if self._published:
            found = levels.astype(np.float64)
        else:
            found = self.store.distribution.percentiles(levels.astype(np.int32))
        return np.where(levels == NO_SCORE, np.nan, found).round(DECIMALS)

    def read(self, offsets: Intervals) -> NDArray[Any]:
        codes = worst_codes(self.store, offsets)
        if not self._published:
            return codes
        percentiles = self.store["percentile"].read_ranges(offsets)
        return np.where(codes == NO_SCORE, np.float32(NO_SCORE), percentiles)


class Content:
    """For each region: its `scored` bases, and in `high` those at or above each of PERCENTILES."""

    def __init__(self, levels: Levels, regions: Intervals) -> None:
        self._levels = levels
        self._segments = segments = Segments(levels.store, regions)
        scored = np.zeros(len(segments), np.int64)
        counts = np.zeros((len(PERCENTILES), len(segments)), np.int64)
        self._peaks = np.empty(len(segments))

        def reduce_block(block: Block) -> None:
            scored[block.segments], self._peaks[block.segments] = block.scored(), block.peaks()
            at = np.flatnonzero(block.values >= levels.cutoffs[0])
            for row, cutoff in zip(counts, levels.cutoffs, strict=True):
                at = at[block.values[at] >= cutoff]
                row[block.segments] = np.diff(np.searchsorted(at, block.cuts))

        segments.visit(levels.read, reduce_block)
        self.scored = segments.totals(scored)
        self.high = np.array([segments.totals(row) for row in counts])

    def highest_percentiles(self) -> NDArray[np.float64]:
        """NaN where no base is scored."""
        return self._levels.percentiles(self._segments.maxima(self._peaks, NO_SCORE))


def bed_columns(store: Store, intervals: Intervals) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "chrom": pl.Series(store.contigs.names).gather(contig_of(intervals.starts)),
            "start": position_of(intervals.starts),
            "end": position_of(intervals.ends),
        }
    )
