"""The genome's high-score domains, with their target genes."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from regscore.enrich.content import Levels, bed_columns
from regscore.genome.intervals import Intervals, merge_openings
from regscore.lookup.segments import blocks_of
from regscore.lookup.spans import genes_of
from regscore.store import Store


def find_domains(
    store: Store, percentile: float, gap: int, min_bases: int = 1, within: Intervals | None = None
) -> Iterator[pl.DataFrame]:
    """At least one frame of runs of bases at or above a percentile, joined across `gap` others."""
    levels, regions = Levels(store, [percentile]), store.regions()
    spans = regions if within is None else within

    def described(runs: pl.DataFrame) -> pl.DataFrame:
        runs = runs.filter(pl.col("high_bases") >= min_bases)
        starts, ends, peaks = (runs[name].to_numpy() for name in ("start", "end", "peak"))
        genes = genes_of(store, regions.rank(starts), regions.rank(ends))
        return bed_columns(store, Intervals(starts, ends)).with_columns(
            runs["high_bases"],
            max_percentile=levels.percentiles(peaks),
            genes=pl.Series(genes.tolist(), dtype=pl.String).replace("", None),
        )

    # The last run of a block may go on in the next one.
    open_run = pl.DataFrame(
        schema={**dict.fromkeys(["start", "end", "high_bases"], pl.Int64), "peak": pl.Float64}
    )
    for block in blocks_of(Intervals(regions.rank(spans.starts), regions.rank(spans.ends))):
        values = levels.read(block)
        at = np.flatnonzero(values >= levels.cutoffs[0])
        if not len(at):
            continue
        loci = regions.loci_at(block.loci_at(block.offsets[0] + at))
        starts, ends = np.append(open_run["start"], loci), np.append(open_run["end"], loci + 1)
        opens = np.flatnonzero(merge_openings(starts, ends, gap=gap))
        runs = pl.DataFrame(
            {
                "start": starts[opens],
                "end": np.maximum.reduceat(ends, opens),
                "high_bases": np.add.reduceat(
                    np.append(open_run["high_bases"], np.ones_like(at)), opens
                ),
                "peak": np.maximum.reduceat(np.append(open_run["peak"], values[at]), opens),
            }
        )
        open_run = runs.tail(1)
        yield described(runs.head(runs.height - 1))
    yield described(open_run)
