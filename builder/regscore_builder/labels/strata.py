"""The strata of `balanced` sampling: variants of one class at like distances from landmarks."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genome.intervals import expand

# A bin's far edge is this many half-doublings past its near one: 1.4, 2 and 4 times as far.
# Each stratum lies wholly inside one of the next width.
WIDTHS = (1, 2, 4)
_NEAR = 16  # added to a distance, so that the first bins are not single bases
_FAR = 1 << 19  # all that lies further is alike


def classes_of(variants: pl.DataFrame, names: Sequence[str]) -> NDArray[np.int64]:
    """One number for each combination of the named columns, which hold a byte each."""
    keys = np.zeros(len(variants), np.int64)
    for name in names:
        keys = keys << 8 | variants[name].cast(pl.UInt8).to_numpy()
    return keys


def strata_of(variants: pl.DataFrame, classes: Sequence[str], width: int) -> NDArray[np.int64]:
    keys = classes_of(variants, classes) << 8 | width
    for name in ("tss_distance", "splice_distance"):
        steps = 2 * np.log2(variants[name].to_numpy().clip(0, _FAR) + _NEAR)
        keys = keys << 8 | steps.astype(np.int64) // width
    return keys


def match_in_strata(
    positives: pl.DataFrame, controls: pl.DataFrame, classes: Sequence[str], per_positive: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The positives that found controls, and those controls, each with its `stratum`.

    Positives take the narrowest stratum that has all the controls they want. In the widest they
    take what there is, which costs the other strata nothing.
    """
    controls = controls.sort("priority")
    matched, drawn = [], []
    for width in WIDTHS:
        own, theirs = (strata_of(each, classes, width) for each in (positives, controls))
        order = np.argsort(theirs, kind="stable")
        strata, counts = np.unique(own, return_counts=True)
        starts = np.searchsorted(theirs[order], strata)
        available = np.searchsorted(theirs[order], strata, "right") - starts
        wanted = counts * per_positive
        served = available >= (1 if width == WIDTHS[-1] else wanted)
        found, taken = np.isin(own, strata[served]), np.zeros(len(controls), bool)
        taken[order[expand(starts[served], np.minimum(wanted, available)[served])]] = True
        matched.append(positives.with_columns(stratum=own).filter(found))
        drawn.append(controls.with_columns(stratum=theirs).filter(taken))
        positives, controls = positives.filter(~found), controls.filter(~taken)
    return pl.concat(matched), pl.concat(drawn)
