"""Whether regions hold high scores more often than others do (ncER: Wells et al. 2019)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import fisher_exact

from regscore.enrich.content import PERCENTILES, Content, Levels, bed_columns
from regscore.enrich.sampling import random_regions
from regscore.errors import InputError, LimitError
from regscore.genome.contigs import contig_of, to_loci
from regscore.genome.intervals import Intervals
from regscore.lookup.bed import read_named_bed
from regscore.store import Store

MAX_RANDOM_REGIONS = 20_000_000
_CONTROLS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Enrichment:
    """A row for each region, and a test for each percentile."""

    regions: pl.DataFrame
    tests: pl.DataFrame


def read_regions(
    store: Store, path: Path, columns: Mapping[str, str] | None = None
) -> tuple[Intervals, pl.Series]:
    """A BED file's regions and their names."""
    regions, names = read_named_bed(store, path, columns)
    if not len(regions):
        raise InputError("there are no regions here", path)
    if not regions.lengths.all():
        chrom, start, end = bed_columns(store, regions).row(int(regions.lengths.argmin()))
        message = f"{chrom} {start} {end} holds no base; BED writes one base as {start - 1} {end}"
        raise InputError(message, path)
    return regions, names


def size_matched(
    store: Store, regions: Intervals, draws: int, seed: int, within: Intervals | None = None
) -> Intervals:
    """`draws` random regions of each one's size: `within` a locus, or on any contig with scores."""
    if len(regions) * draws > MAX_RANDOM_REGIONS:
        raise LimitError(
            f"{len(regions):,} regions with {draws:,} draws each are past the limit of "
            f"{MAX_RANDOM_REGIONS:,} random regions; lower --draws"
        )
    if within is None:
        contigs = np.unique(contig_of(store.regions().starts))
        within = Intervals(to_loci(contigs, 0), to_loci(contigs, store.contigs.lengths[contigs]))
    return random_regions(within, np.repeat(regions.lengths, draws), seed)


def enrich(store: Store, regions: Intervals, controls: Intervals) -> Enrichment:
    levels = Levels(store)
    content = Content(levels, regions)
    highest = content.highest_percentiles()
    table = bed_columns(store, regions).with_columns(
        scored_bases=content.scored,
        max_percentile=pl.Series(highest, nan_to_null=True),
        **{f"above_{at:g}": row for at, row in zip(PERCENTILES, content.high, strict=True)},
    )
    order = np.argsort(controls.starts)  # so that each part reads its own stretch of the genome
    parts = np.array_split(order, -(-len(order) // _CONTROLS_AT_ONCE))
    others = (Content(levels, Intervals(controls.starts[at], controls.ends[at])) for at in parts)
    tests = _tally("regions", [content]).hstack(_tally("controls", others))

    counts = tests["regions_high", "regions", "controls_high", "controls"].rows()
    results = [fisher_exact([[a, m - a], [b, n - b]]) for a, m, b, n in counts]
    odds, p_values = np.array(results).T
    tests = tests.select(
        pl.Series("percentile", PERCENTILES),
        pl.all(),
        odds_ratio=pl.Series(odds).set(pl.Series(~np.isfinite(odds)), None),
        p_value=p_values,
    )
    return Enrichment(table, tests)


def _tally(name: str, contents: Iterable[Content]) -> pl.DataFrame:
    """A group's counts, in a row for each percentile."""
    count = scored = 0
    high, bases = np.zeros((2, len(PERCENTILES)), np.int64)
    for content in contents:
        count += len(content.scored)
        scored += int(np.count_nonzero(content.scored))
        high += np.count_nonzero(content.high, axis=1)
        bases += content.high.sum(axis=1)
    columns = {"": count, "_scored": scored, "_high": high, "_mean_bases": bases / count}
    return pl.DataFrame({name + suffix: values for suffix, values in columns.items()})
