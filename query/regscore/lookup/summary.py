"""One row for each region: how many of its bases have a score, their mean, and the worst."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from regscore.genome.contigs import contig_of, position_of
from regscore.genome.intervals import Int64s, Intervals
from regscore.io.tables import refuse_rows
from regscore.io.tables.regions import read_regions
from regscore.io.tsv import DECIMALS
from regscore.lookup.bed import place_regions
from regscore.lookup.positions import moved_loci, with_prefixes
from regscore.lookup.segments import Block, Segments, worst_codes
from regscore.lookup.targets import Name, grouped_intervals, is_file, parse_target
from regscore.store import NO_SCORE, Store

_SEGMENT_BITS = 32
_LAST_SEGMENT = (1 << _SEGMENT_BITS) - 1


def summarize_targets(
    store: Store,
    targets: Sequence[str | Path],
    mapped: Mapping[str, str] | None = None,
    others: Sequence[Store] = (),
) -> pl.DataFrame:
    """A row for each range, contig or gene, and for each row of a file of regions, in order."""
    parts = []
    for are_files, group in groupby(targets, is_file):
        if are_files:
            paths = map(Path, group)
            parts += [
                summarize_rows(store, read_regions(path, mapped), path, others) for path in paths
            ]
        else:
            parts.append(_summarize_typed(store, list(map(str, group)), others))
    return pl.concat(parts or [_summarize_typed(store, [], others)])


def summarize_rows(
    store: Store, rows: pl.DataFrame, source: Path | str, others: Sequence[Store] = ()
) -> pl.DataFrame:
    """`rows` count from 0. One on a contig that the database lacks has no scored base."""
    start, end = pl.col("start"), pl.col("end")
    message = "{chrom} {start} {end} holds no base; starts count from 0, as in BED"
    refuse_rows(rows, start == end, message, source)
    placed = place_regions(store, rows.with_row_index("row"), source)
    intervals = Intervals(placed["start"].to_numpy(), placed["end"].to_numpy())
    labels = rows.select(region=pl.format("{}:{}-{}", "chrom", start + 1, end), name="name")
    return _with_summaries(labels, store, others, intervals, placed["row"].to_numpy())


def summary_decimals(store: Store, others: Sequence[Store] = ()) -> dict[str, int]:
    """A mean is written with two decimals more than the scores have."""
    return {
        prefix + name: each.scale.decimals + more
        for prefix, each in with_prefixes(store, others)
        for name, more in (("mean", 2), ("max", 0))
    }


def _summarize_typed(store: Store, texts: list[str], others: Sequence[Store]) -> pl.DataFrame:
    targets = list(map(parse_target, texts))
    intervals, rows = grouped_intervals(store, targets)
    for subset in (other for other in others if other.about.subset):
        genes = [t for t in targets if isinstance(t, Name) and store.contigs.index(t.name) < 0]
        grouped_intervals(subset, genes)  # refuses a gene of which it may hold only a part
    labels = pl.DataFrame({"region": texts}, {"region": pl.String})
    labels = labels.with_columns(name=pl.lit(None, pl.String))
    return _with_summaries(labels, store, others, intervals, rows)


def _with_summaries(
    table: pl.DataFrame, store: Store, others: Sequence[Store], intervals: Intervals, rows: Int64s
) -> pl.DataFrame:
    """`rows` says to which row of the table each interval belongs, since a gene has several."""
    for prefix, each in with_prefixes(store, others):
        starts = moved_loci(intervals.starts, store, each)
        summary = _summarize(each, Intervals(starts, starts + intervals.lengths), rows, len(table))
        table = table.hstack(summary.select(pl.all().name.prefix(prefix)))
    return table


def _summarize(store: Store, intervals: Intervals, rows: Int64s, count: int) -> pl.DataFrame:
    segments = Segments(store, intervals)
    counts, sums, peaks, places = np.zeros((4, len(segments)), np.int64)

    def reduce_block(block: Block) -> None:
        at, highest = block.segments, block.peaks()
        counts[at], sums[at] = block.scored(), block.totals()
        peaks[at], places[at] = highest, block.offsets_of(highest)

    segments.visit(partial(worst_codes, store), reduce_block)

    # The highest key has the highest code and, of segments that tie, the leftmost.
    keys = peaks << _SEGMENT_BITS | _LAST_SEGMENT - np.arange(len(segments))
    nothing = NO_SCORE << _SEGMENT_BITS
    scored, total = np.zeros((2, count), np.int64)
    best = np.full(count, nothing)
    np.add.at(scored, rows, segments.totals(counts))
    np.add.at(total, rows, segments.totals(sums))
    np.maximum.at(best, rows, segments.maxima(keys, nothing))

    found = np.flatnonzero(scored)
    codes = (best[found] >> _SEGMENT_BITS).astype(np.int32)
    offsets = places[_LAST_SEGMENT - (best[found] & _LAST_SEGMENT)]
    loci = segments.stored.loci_at(offsets)
    summaries = pl.DataFrame(
        {
            "mean": store.scale.decode(total[found] / scored[found]),
            "max": store.scale.decode(codes),
            "max_chrom": pl.Series(store.contigs.names).gather(contig_of(loci)),
            "max_pos": position_of(loci) + 1,
            "percentile": store.percentiles(codes, offsets).astype(np.float64).round(DECIMALS),
        }
    )
    source = pl.repeat(None, count, dtype=pl.Int64, eager=True).scatter(found, range(len(found)))
    return summaries.select(pl.Series("scored", scored), pl.all().gather(source))
