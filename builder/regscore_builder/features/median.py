"""`across = "median"` over stepped bigWigs, such as one histone mark in 98 epigenomes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regscore.genome.intervals import Intervals, Regions
from regscore_builder.formats.bbi.decoding import lift_values
from regscore_builder.formats.bbi.runs import RUN, read_runs
from regscore_builder.ops.flanks import mask_of
from regscore_builder.sources import Signal
from regscore_builder.sources.liftover import Chain
from regscore_builder.steps.across import Values, fill_across_signals, replace_missing
from regscore_builder.steps.median import median_of_runs

WINDOW_CELLS = 1 << 26  # files times positions; their runs take about two bytes each at most
SHORTEST_MEAN_RUN = 4  # bases; below this, sorting the values of each base is quicker


def fill_median(
    signals: Sequence[Signal], missing: float | None, intervals: Intervals, out: Values
) -> None:
    """Gives what `fill_across_signals` does, and leaves to it whatever is not stepped."""
    chain = signals[0].chain
    if any(signal.chain != chain for signal in signals):
        return _base_by_base(signals, missing, intervals, out)
    if chain:
        return _fill_lifted(signals, chain, missing, intervals, out)
    regions, width = Regions.of(intervals), max(1, WINDOW_CELLS // len(signals))
    needed = [signal.blocks(regions) for signal in signals]
    most = min(width, len(out))
    runs = np.empty(len(signals) * (most // SHORTEST_MEAN_RUN + min(most, len(regions)) + 2), RUN)
    for first in range(0, len(out), width):
        window, part = Regions.of(regions.slice(first, first + width)), out[first : first + width]
        firsts, low, high = [0], window.starts[0], window.ends[-1]
        for signal, blocks in zip(signals, needed, strict=True):
            inside = blocks[:, (blocks[0] < high) & (blocks[1] > low)]
            if (count := read_runs(signal.file, inside, window, runs[firsts[-1] :])) < 0:
                _base_by_base(signals, missing, window, part)
                break
            firsts.append(firsts[-1] + count)
        else:
            absent = np.nan if missing is None else missing
            median_of_runs(runs, np.array(firsts[:-1]), absent, part)


def _fill_lifted(
    signals: Sequence[Signal],
    chain: Chain,
    missing: float | None,
    intervals: Intervals,
    out: Values,
) -> None:
    """The median is taken on the files' own assembly, and lifted once."""
    pieces, regions = chain.pieces(intervals, "new"), Regions.of(intervals)
    old = Regions.of(pieces.others())
    medians = np.empty(old.size, np.float32)
    fill_median([replace(signal, chain=None) for signal in signals], missing, old, medians)
    out.fill(np.nan)
    origins, targets = old.rank(pieces.there), regions.rank(pieces.here)
    lift_values(medians, origins, targets, pieces.length, pieces.reverse, True, out)
    replace_missing(out, missing)
    # Where several bases are lifted to one, each file chooses among them before the median.
    starts, ends = np.sort(pieces.here), np.sort(pieces.here + pieces.length)
    if len(shared := Intervals(starts[1:], ends[:-1]).merged().intersect(intervals)):
        _base_by_base(signals, missing, shared, chosen := np.empty(shared.size, np.float32))
        out[mask_of(regions, shared)] = chosen


def _base_by_base(
    signals: Sequence[Signal], missing: float | None, intervals: Intervals, out: Values
) -> None:
    fill_across_signals([each.values for each in signals], "median", missing, intervals, out)
