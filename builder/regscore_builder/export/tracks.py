"""The values that tracks show: scores, and the percentiles made from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.genome.bases import BASES, IS_SNV
from regscore.genome.contigs import position_of
from regscore.genome.intervals import Int64s, expand
from regscore.store import NO_SCORE, Histogram, Store
from regscore.store.scores import CLASSES, MAX_CODE, SUBSTITUTION, Codes
from regscore_builder.export.spans import Runs, Span, even_cuts, runs_of
from regscore_builder.runtime.workers import Workers

PERCENTILE_DECIMALS = 4
BIN = 10


class Track:
    """A reader of codes, one a position, and what each code stands for."""

    def __call__(self, span: Span) -> NDArray[Any]:
        raise NotImplementedError

    def decimals(self, store: Store) -> int:
        return PERCENTILE_DECIMALS

    def decode(self, store: Store, codes: NDArray[Any]) -> NDArray[Any]:
        """The values times `10 ** decimals`. NO_SCORE stays as it is."""
        return codes


class _Score(Track):
    def decimals(self, store: Store) -> int:
        return store.scale.decimals

    def decode(self, store: Store, codes: NDArray[Any]) -> NDArray[Any]:
        return codes if store.scale.sign > 0 else keeping_gaps(codes, -codes)


@dataclass(frozen=True)
class StoredScore(_Score):
    array: str

    def __call__(self, span: Span) -> NDArray[Any]:
        return span[self.array]


@dataclass(frozen=True)
class AltScore(_Score):
    """The score of a change to one base. There is none where that base is the reference."""

    alt: str

    def __call__(self, span: Span) -> NDArray[Any]:
        ref, alt = span["ref"], ord(self.alt)
        arrays = [span[name] for name in span.store.substitution_arrays]
        codes = np.choose(SUBSTITUTION[:, alt].take(ref), arrays)
        return np.where(IS_SNV[:, alt].take(ref), codes, np.int32(NO_SCORE))


@dataclass(frozen=True)
class WorstScore(_Score):
    """The most damaging of a position's scores, for layouts that have room for one."""

    def __call__(self, span: Span) -> NDArray[Any]:
        return reduce(np.maximum, (span[name] for name in span.store.score_arrays))


@dataclass(frozen=True)
class Percentile(Track):
    """The percentile of a score, as a look-up gives it."""

    score: Track

    def __call__(self, span: Span) -> NDArray[Any]:
        codes = self.score(span)
        if "percentile" in span.store:
            return keeping_gaps(codes, _fixed_point(span["percentile"]))
        return codes

    def decode(self, store: Store, codes: NDArray[Any]) -> NDArray[Any]:
        return codes if "percentile" in store else _ranked(store.distribution, codes)


@dataclass(frozen=True, eq=False)
class BinPercentile(Track):
    """The mean over each 10 bp bin of the genome, ranked among all bins.

    `means` is None where the percentiles were published: those are averaged, and not ranked again.
    """

    means: Histogram | None

    def __call__(self, span: Span) -> NDArray[Any]:
        edges, means = _bin_means(span)
        values = np.repeat(means, np.diff(edges.clip(span.first, span.stop)))
        return keeping_gaps(WorstScore()(span), values) if has_gaps(span.store) else values

    def decode(self, store: Store, codes: NDArray[Any]) -> NDArray[Any]:
        return codes if self.means is None else _ranked(self.means, codes)


def allele_scores(store: Store) -> tuple[tuple[str, Track], ...]:
    """A named track for each ALT, or for each class where that decides the score."""
    if store.per_alt:
        return tuple((alt, AltScore(alt)) for alt in BASES)
    return tuple(zip(CLASSES, map(StoredScore, store.score_arrays), strict=True))


def has_gaps(store: Store) -> bool:
    """Whether a region's base may lack a score. A model's unsigned codes have no room for that."""
    return store[store.score_arrays[0]].layout.dtype == "int32"


def keeping_gaps(codes: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    return np.where(codes == NO_SCORE, NO_SCORE, values) if codes.dtype.kind == "i" else values


def scored_runs(span: Span, tracks: Sequence[Track]) -> Runs:
    """The runs on which some track has a value, with those values decoded."""
    runs = runs_of(span, tracks)
    kept = reduce(np.maximum, runs.values) != NO_SCORE if has_gaps(span.store) else slice(None)
    values = [t.decode(span.store, x[kept]) for t, x in zip(tracks, runs.values, strict=True)]
    return Runs(runs.starts[kept], runs.ends[kept], runs.offsets[kept], values)


def view_limits(store: Store) -> tuple[int, int]:
    """Round codes between which a graph is readable. Only harmless outliers fall outside."""
    if not has_gaps(store):
        return 0, store.scale.factor
    low, high = store.distribution.quantile(0.001), store.distribution.highest
    step = 10 ** int(math.log10(max((high - low) / 4, 1)))
    return low // step * step, max(-(-high // step), low // step + 1) * step


def first_view(store: Store) -> int:
    """A locus to show first: one with a score, if a sample from the middle on finds any."""
    offsets = np.roll(np.arange(64) * store.positions // 64, 32)
    scored = (at for at in offsets[:, None] if store.worst_codes(at)[0] != NO_SCORE)
    return int(store.regions().loci_at(next(scored, offsets[:1]))[0])


def rank_bins(store: Store, workers: Workers) -> BinPercentile:
    if "percentile" in store:
        return BinPercentile(None)
    # Each task returns a histogram, so there are only a few of them.
    cuts = even_cuts(store).tolist()
    tasks = pairwise([*cuts[:: max(1, len(cuts) // (4 * workers.count))], store.positions])
    counted = Histogram.total(workers.map(partial(_count_bins, store), tasks, "Ranking bins"))
    return BinPercentile(counted if len(counted.codes) else None)


def _count_bins(store: Store, bounds: tuple[int, int]) -> Histogram:
    def count(span: Span) -> Histogram:
        edges, means = _bin_means(span)
        return Histogram.of(means[(span.first <= edges[:-1]) & (edges[:-1] < span.stop)])

    return Histogram.total(map(count, Span(store, *bounds).pieces()))


def _bin_means(span: Span) -> tuple[Int64s, Codes]:
    """The offsets that bound each bin in and around a span, and the mean of its scored bases."""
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
    firsts, sizes = edges[:-1] - wide.first, np.diff(edges)
    values = Percentile(WorstScore())(wide)
    if has_gaps(store):
        scored = values != NO_SCORE
        values, sizes = values * scored, np.add.reduceat(scored, firsts, dtype=np.int64)
    # Mean scores keep one more decimal where it fits, which makes those of full bins exact.
    largest = max(-store.distribution.lowest, store.distribution.highest)
    precision = 1 if "percentile" in store or largest * BIN > MAX_CODE else BIN
    sums = np.add.reduceat(values, firsts, dtype=np.int64) * precision
    return edges, np.where(sizes, np.rint(sums / sizes.clip(1)), NO_SCORE).astype(np.int32)


def typical_run_length(store: Store, track: Track) -> int:
    """From a regular sample of the positions."""
    length = min(1 << 14, store.positions)
    firsts = np.unique(np.linspace(0, store.positions - length, 32, dtype=np.int64)).tolist()
    changes = sum(np.count_nonzero(np.diff(track(Span(store, at, at + length)))) for at in firsts)
    return int(length * len(firsts) // (changes + len(firsts)))


def _ranked(among: Histogram, codes: NDArray[Any]) -> NDArray[Any]:
    return keeping_gaps(codes, _percentiles_by_row(among).take(among.rows(codes)))


@lru_cache(2)
def _percentiles_by_row(histogram: Histogram) -> Codes:
    return _fixed_point(histogram.percentiles(histogram.codes))


def _fixed_point(values: NDArray[Any]) -> Codes:
    fixed: Codes = np.rint(values * np.float64(10**PERCENTILE_DECIMALS)).astype(np.int32)
    return fixed
