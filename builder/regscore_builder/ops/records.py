"""The ops on overlapping records, each as a step function.

Records have `start`, `end`, `value` and the number of their `source`. If they have `best` too,
only those with its highest value count at a position.
"""

import numpy as np
import polars as pl

from regscore_builder.steps.function import Loci, Steps
from regscore_builder.steps.segments import Floats, SegmentRanges, cut, numbered, record_intervals


def floats(values: pl.Series) -> Floats:
    return values.cast(pl.Float64).to_numpy(writable=True)


def overlap(records: pl.DataFrame) -> Steps:
    covered = record_intervals(records).merged()
    breaks, ranges = cut(covered.starts, covered.ends)
    return Steps(breaks, ranges.count())


def count(records: pl.DataFrame) -> Steps:
    breaks, ranges, _ = _segments(records)
    return Steps(breaks, ranges.count())


def highest(records: pl.DataFrame) -> Steps:
    breaks, ranges, records = _segments(records)
    return Steps(breaks, ranges.highest(floats(records["value"])))


def lowest(records: pl.DataFrame) -> Steps:
    breaks, ranges, records = _segments(records)
    return Steps(breaks, -ranges.highest(-floats(records["value"])))


def mean(records: pl.DataFrame) -> Steps:
    breaks, ranges, records = _segments(records)
    return Steps(breaks, ranges.mean(floats(records["value"])))


def distinct(records: pl.DataFrame) -> Steps:
    """How many different names the records have."""
    breaks, ranges, records = _named_segments(records)
    return Steps(breaks, ranges.merged_within(numbered(records["value"]))[1].count())


def shared(records: pl.DataFrame) -> Steps:
    """The share of those names that two or more sources give."""
    breaks, ranges, records = _named_segments(records)
    names, source = numbered(records["value"]), records["source"].to_numpy()
    sources = int(source.max(initial=0)) + 1
    pairs, once_a_source = ranges.merged_within(names * sources + source)
    repeated = once_a_source.repeated_within(pairs // sources).count()
    return Steps(breaks, repeated / np.maximum(ranges.merged_within(names)[1].count(), 1))


def _segments(records: pl.DataFrame) -> tuple[Loci, SegmentRanges, pl.DataFrame]:
    breaks, ranges = cut(records["start"].to_numpy(), records["end"].to_numpy())
    if "best" not in records:
        return breaks, ranges, records
    rows, ranges = ranges.where_best(floats(records["best"]))
    return breaks, ranges, records[rows]


def _named_segments(records: pl.DataFrame) -> tuple[Loci, SegmentRanges, pl.DataFrame]:
    breaks, ranges, records = _segments(records)
    named = records["value"].is_not_null()
    return breaks, ranges[named.to_numpy()], records.filter(named)
