"""How often each code occurs, which gives its percentile."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.genome.intervals import Int64s
from regscore.store.scores import NO_SCORE

# Codes are counted by their first five digits, so a histogram never has a million rows.
_SIX_DIGITS_OR_MORE = 10 ** np.arange(5, 10)
_MAX_TABLE = 1 << 21


@dataclass(frozen=True, eq=False)
class Histogram:
    """`counts[i]` codes lie at `codes[i]`, or above it by less than their fifth digit."""

    codes: Int64s
    counts: Int64s

    @staticmethod
    def of(codes: NDArray[Any]) -> Histogram:
        if codes.dtype.kind == "i":
            codes = codes[codes != NO_SCORE]
        lowest, highest = int(codes.min(initial=0)), int(codes.max(initial=0))
        if highest - lowest < _MAX_TABLE:
            counts = np.bincount(codes - lowest if lowest else codes)
            found = np.flatnonzero(counts)
            distinct, counts = found + lowest, counts[found]
        else:
            distinct, counts = np.unique(codes, return_counts=True)
        step = 10 ** np.searchsorted(_SIX_DIGITS_OR_MORE, np.abs(distinct), "right")
        return Histogram._summed(distinct // step * step, counts)

    @staticmethod
    def total(parts: Iterable[Histogram]) -> Histogram:
        return reduce(add, parts, Histogram.of(np.empty(0, np.int32)))

    @staticmethod
    def _summed(codes: Int64s, counts: Int64s) -> Histogram:
        """From ascending codes that may repeat."""
        firsts = np.flatnonzero(np.diff(codes, prepend=NO_SCORE))
        return Histogram(codes[firsts], np.add.reduceat(counts, firsts))

    def __add__(self, other: Histogram) -> Histogram:
        codes = np.append(self.codes, other.codes)
        order = np.argsort(codes, kind="stable")  # which merges sorted runs in one pass
        return Histogram._summed(codes[order], np.append(self.counts, other.counts)[order])

    @property
    def lowest(self) -> int:
        return int(self.codes[0])

    @property
    def highest(self) -> int:
        return int(self.codes[-1])

    def quantile(self, share: float) -> int:
        """The first code that this share of the codes does not exceed."""
        reached = np.cumsum(self.counts) / self.counts.sum()
        return int(self.codes[np.searchsorted(reached, share)])

    def rows(self, codes: NDArray[Any]) -> NDArray[np.integer[Any]]:
        """The row that counts each code."""
        if self.highest - self.lowest >= _MAX_TABLE or len(codes) < len(self.codes):
            return self.codes[1:].searchsorted(codes, "right")
        places: Int64s = codes - np.int64(self.lowest)
        return self._row_table.take(places, mode="clip")

    def percentiles(self, codes: NDArray[Any]) -> NDArray[np.float64]:
        """The share of the counted codes that are lower than each, times 100."""
        return self._percentiles.take(self.rows(codes))

    def percentile(self, code: int) -> float:
        return self._percentiles.item(self.codes[1:].searchsorted(code, "right"))

    @cached_property
    def _percentiles(self) -> NDArray[np.float64]:
        lower = np.cumsum(self.counts) - self.counts
        return np.asarray(100 * lower / self.counts.sum(), np.float64)

    @cached_property
    def _row_table(self) -> Int64s:
        """For many codes at once, a table is ten times as quick as a search."""
        return np.repeat(np.arange(len(self.codes)), np.diff(self.codes, append=self.highest + 1))
