"""The values that tracks show: scores, and the percentiles made from them."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import position_of
from regscore.genome.intervals import Int64s, expand
from regscore.store import SCORE_SCALE, Store
from regscore.store.scores import percentile_table
from regscore_builder.export.spans import Span, even_cuts
from regscore_builder.runtime.workers import Workers

# Scores and percentiles alike are whole ten-thousandths until they are written.
DECIMALS = 4
BIN = 10


class Track:
    """A reader of codes, one a position, and what each code stands for."""

    def __call__(self, span: Span) -> NDArray[Any]:
        raise NotImplementedError

    def decode(self, store: Store, codes: NDArray[Any]) -> NDArray[Any]:
        return codes


@dataclass(frozen=True)
class Stored(Track):
    array: str

    def __call__(self, span: Span) -> NDArray[Any]:
        return span[self.array]


@dataclass(frozen=True)
class HigherScore(Track):
    """The higher of a position's two scores, for layouts that have room for one."""

    def __call__(self, span: Span) -> NDArray[Any]:
        higher: NDArray[Any] = np.maximum(*(span[name] for name in span.store.score_arrays))
        return higher


@dataclass(frozen=True)
class Percentile(Track):
    """The percentile of a score, as a look-up gives it."""

    score: Track

    def __call__(self, span: Span) -> NDArray[Any]:
        return _fixed_point(span["percentile"]) if "percentile" in span.store else self.score(span)

    def decode(self, store: Store, codes: NDArray[Any]) -> NDArray[Any]:
        return codes if "percentile" in store else _fixed_point(store.percentile_table).take(codes)


@dataclass(frozen=True, eq=False)
class BinPercentile(Track):
    """The mean over each 10 bp bin of the genome, ranked among all bins.

    `ranks` is None where the percentiles were published: those are averaged, and not ranked again.
    """

    ranks: NDArray[np.int32] | None

    def __call__(self, span: Span) -> NDArray[Any]:
        edges, means = _bin_means(span)
        return np.repeat(means, np.diff(edges.clip(span.first, span.stop)))

    def decode(self, store: Store, codes: NDArray[Any]) -> NDArray[Any]:
        return codes if self.ranks is None else self.ranks.take(codes)


def rank_bins(store: Store, workers: Workers) -> BinPercentile:
    if "percentile" in store:
        return BinPercentile(None)
    # Each task returns a histogram, so there are only a few of them.
    cuts = even_cuts(store).tolist()
    tasks = pairwise([*cuts[:: max(1, len(cuts) // (4 * workers.count))], store.positions])
    counts = np.sum(workers.map(partial(_count_bins, store), tasks, "Ranking bins"), axis=0)
    return BinPercentile(_fixed_point(percentile_table(counts)))


def _count_bins(store: Store, bounds: tuple[int, int]) -> Int64s:
    counts = np.zeros(BIN * SCORE_SCALE + 1, np.int64)
    for span in Span(store, *bounds).pieces():
        edges, means = _bin_means(span)
        own = (span.first <= edges[:-1]) & (edges[:-1] < span.stop)
        counts += np.bincount(means[own], minlength=len(counts))
    return counts


def _bin_means(span: Span) -> tuple[Int64s, NDArray[np.int32]]:
    """The offsets that bound each bin in and around a span, and the bin's mean.

    Mean scores keep a fifth decimal, which makes those of full bins exact.
    """
    store = span.store
    wide = Span(store, max(span.first - BIN, 0), min(span.stop + BIN, store.positions))
    regions = wide.regions
    # Bins are numbered on the locus axis, shifted so that each contig starts one.
    shift = -(regions.starts - position_of(regions.starts)) % BIN
    first_bins, last_bins = (regions.starts + shift) // BIN, (regions.ends - 1 + shift) // BIN
    counts = last_bins - first_bins + 1
    bins = expand(first_bins, counts)
    offsets = bins * BIN + np.repeat(regions.offsets - regions.starts - shift, counts)
    offsets = np.maximum(offsets, np.repeat(regions.offsets, counts))
    edges = np.append(offsets[np.diff(bins, prepend=-1) > 0], wide.stop)
    published = "percentile" in store
    values = Percentile(HigherScore())(wide)
    sums = np.add.reduceat(values, edges[:-1] - wide.first, dtype=np.int64)
    return edges, np.rint(sums * (1 if published else BIN) / np.diff(edges)).astype(np.int32)


def typical_run_length(store: Store, track: Track) -> int:
    """From a regular sample of the positions."""
    length = min(1 << 14, store.positions)
    firsts = np.unique(np.linspace(0, store.positions - length, 32, dtype=np.int64)).tolist()
    changes = sum(np.count_nonzero(np.diff(track(Span(store, at, at + length)))) for at in firsts)
    return int(length * len(firsts) // (changes + len(firsts)))


def _fixed_point(values: NDArray[Any]) -> NDArray[np.int32]:
    fixed: NDArray[np.int32] = np.rint(values * np.float64(10**DECIMALS)).astype(np.int32)
    return fixed
