"""Whether regions hold high scores more often than others do (ncER: Wells et al. 2019)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import fisher_exact

from regscore.contigs import contig_of, to_loci
from regscore.enrich.content import PERCENTILES, Content, bed_columns
from regscore.enrich.sampling import random_regions
from regscore.errors import InputError, LimitError
from regscore.intervals import Intervals
from regscore.lookup.bed import read_named_bed
from regscore.lookup.rows import DECIMALS
from regscore.store import Store

MAX_RANDOM_REGIONS = 20_000_000


@dataclass(frozen=True)
class Enrichment:
    """A row for each region, and a test for each percentile."""

    regions: pl.DataFrame
    tests: pl.DataFrame


def read_regions(store: Store, path: Path) -> tuple[Intervals, pl.Series]:
    """A BED file's regions and their names."""
    regions, names = read_named_bed(store, path)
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
    count = len(regions)
    both = Intervals(
        np.append(regions.starts, controls.starts), np.append(regions.ends, controls.ends)
    )
    content = Content(store, both)
    highest = content.highest_percentiles(count).round(DECIMALS)
    table = bed_columns(store, regions).with_columns(
        scored_bases=content.scored[:count],
        max_percentile=pl.Series(highest, nan_to_null=True),
        **{f"above_{at:g}": row[:count] for at, row in zip(PERCENTILES, content.high, strict=True)},
    )
    scored = [np.count_nonzero(part) for part in np.split(content.scored, [count])]
    tests = []
    for percentile, bases in zip(PERCENTILES, content.high, strict=True):
        row: dict[str, float | None] = {"percentile": percentile}
        cells = []
        for name, part, any_scored in zip(
            ("regions", "controls"), np.split(bases, [count]), scored, strict=True
        ):
            high = int(np.count_nonzero(part))
            cells.append([high, len(part) - high])
            row |= {name: len(part), f"{name}_scored": int(any_scored), f"{name}_high": high}
            row[f"{name}_mean_bases"] = float(part.mean())
        odds, p_value = map(float, fisher_exact(cells))
        tests.append(row | {"odds_ratio": odds if np.isfinite(odds) else None, "p_value": p_value})
    return Enrichment(table, pl.DataFrame(tests, schema_overrides={"odds_ratio": pl.Float64}))
