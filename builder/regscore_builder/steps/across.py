"""Combine the files of a source, a bounded window at a time."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from regscore.genome.intervals import Intervals, Regions
from regscore_builder.steps.function import Steps, run_starts, sorted_distinct

Across = Literal["sum", "mean", "median", "max"]
Values = NDArray[np.float32]
SignalReader = Callable[[Intervals, Values], object]  # fills in a value for each base
# Files times positions held at once: 64 MB, and a few times that while they are combined.
WINDOW_CELLS = 1 << 24


def combine(rows: Values, across: Across) -> Values:
    """One value a column. Missing values are left out, and a column of them stays missing."""
    if across == "max":
        highest: Values = np.fmax.reduce(rows, axis=0)
        return highest
    absent = np.isnan(rows)
    present = len(rows) - absent.sum(axis=0, dtype=np.int32)
    if across == "median":
        ordered = np.ascontiguousarray(rows.T)
        ordered.sort(axis=1)  # NaN sorts last
        column = np.arange(len(ordered))
        low, high = ordered[column, (present - 1) // 2], ordered[column, present // 2]
        result = (low.astype(np.float64) + high) / 2
    else:
        result = np.where(absent, 0, rows).sum(axis=0, dtype=np.float64)
        result[present == 0] = np.nan
        if across == "mean":
            result /= np.maximum(present, 1)
    return np.asarray(result, np.float32)


def replace_missing(values: Values, missing: float | None) -> Values:
    """In place. None keeps NaN."""
    if missing is not None:
        np.copyto(values, missing, where=np.isnan(values))
    return values


def fill_across_signals(
    signals: Sequence[SignalReader],
    across: Across,
    missing: float | None,
    intervals: Intervals,
    out: Values,
) -> None:
    """`missing` applies to each file before they are combined."""
    regions = Regions.of(intervals)
    width = max(1, WINDOW_CELLS // len(signals))
    for first in range(0, len(out), width):
        stop = min(first + width, len(out))
        window = regions.slice(first, stop)
        rows = np.empty((len(signals), stop - first), np.float32)
        for row, signal in zip(rows, signals, strict=True):
            signal(window, row)
        # Signals are mostly stepped, so a run of equal columns is combined once.
        runs = run_starts(rows)
        combined = combine(replace_missing(rows.take(runs, axis=1), missing), across)
        out[first:stop] = np.repeat(combined, np.diff(runs, append=stop - first))


def steps_across(files: Iterable[Steps], across: Across, scratch: Path) -> Steps:
    """The files are taken one at a time and parked on disk in `scratch`."""
    with TemporaryFile(dir=scratch) as breaks_file, TemporaryFile(dir=scratch) as values_file:
        sizes = []
        for steps in files:
            breaks_file.write(steps.breaks.data)
            values_file.write(steps.values.data)
            sizes.append(len(steps.breaks))
        bounds = np.cumsum(sizes)[:-1]
        breaks = np.split(np.asarray(np.memmap(breaks_file, np.int64, "r")), bounds)
        values = np.split(np.asarray(np.memmap(values_file, np.float32, "r")), bounds)
        return _combine_steps(list(map(Steps, breaks, values)), across)


def _combine_steps(files: list[Steps], across: Across) -> Steps:
    # A window spans as many samples as there are files, and each file has fewer than `stride`
    # breaks between two of its samples: so it holds at most 2 * files * stride breaks.
    stride = max(1, WINDOW_CELLS // (2 * len(files) ** 2))
    edges = sorted_distinct(*(steps.breaks[::stride] for steps in files))[:: len(files)]
    cuts = [np.append(np.searchsorted(file.breaks, edges), len(file.breaks)) for file in files]
    windows = []
    for window in range(len(edges)):
        inside = [f.breaks[at[window] : at[window + 1]] for f, at in zip(files, cuts, strict=True)]
        breaks = sorted_distinct(*inside)
        points = Intervals(breaks, breaks + 1)
        rows = np.empty((len(files), len(breaks)), np.float32)
        for row, file in zip(rows, files, strict=True):
            file.fill(points, row)
        windows.append(Steps(breaks, combine(rows, across)).compact())
    return Steps(
        np.concatenate([steps.breaks for steps in windows]),
        np.concatenate([steps.values for steps in windows]),
    )
