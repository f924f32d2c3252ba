"""Random regions of given sizes."""

import numpy as np

from regscore.errors import InputError
from regscore.genome.intervals import Int64s, Intervals


def random_regions(within: Intervals, sizes: Int64s, seed: int) -> Intervals:
    """One region of each size. Every place where it fits inside one interval is equally likely."""
    longest = within.lengths.max(initial=0)
    if sizes.max() > longest:
        raise InputError(
            f"a region of {sizes.max():,} bases does not fit where random regions are drawn "
            f"({longest:,} bases at most); choose a wider locus"
        )
    order = np.argsort(-within.lengths, kind="stable")
    starts, lengths = within.starts[order], within.lengths[order]
    summed: Int64s = np.append(0, np.cumsum(lengths))

    def places(count: Int64s) -> Int64s:
        """In how many ways each region fits into the `count` longest intervals."""
        return summed[count] - count * (sizes - 1)

    low, high = np.zeros_like(sizes), np.searchsorted(-lengths, -sizes, "right")
    drawn = np.random.default_rng(seed).integers(places(high))
    # Each size has its own running total, so this bisects for all the draws at once.
    for _ in range(len(lengths).bit_length()):
        middle = (low + high) // 2
        passed = places(middle) <= drawn
        low, high = np.where(passed, middle, low), np.where(passed, high, middle)
    first = starts[low] + drawn - places(low)
    return Intervals(first, first + sizes)
