"""Step functions over loci: the form to which every interval feature is reduced."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray

from regscore.genome.intervals import Intervals
from regscore_builder.runtime.saving import save_array

Loci = NDArray[np.int64]


@dataclass(frozen=True)
class Steps:
    """`values[i]` holds from `breaks[i]` up to the next break. The first break is locus 0."""

    breaks: Loci
    values: NDArray[Any]

    def compact(self) -> "Steps":
        """The same function without the breaks at which nothing changes."""
        changes = run_starts(self.values)
        return Steps(self.breaks[changes], self.values[changes])

    def fill(self, intervals: Intervals, out: NDArray[Any]) -> None:
        """Write the value at each position of sorted, disjoint intervals."""
        if len(out) != intervals.size:
            raise ValueError(f"{intervals.size} positions do not fit an array of {len(out)}")
        _fill(self.breaks, self.values, intervals.starts, intervals.ends, out)

    def save(self, folder: Path) -> None:
        save_array(folder / "breaks.npy", self.breaks)
        save_array(folder / "values.npy", self.values)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Map the files, so that a task reads only the steps of its own partition."""
        breaks = np.asarray(np.load(folder / "breaks.npy", mmap_mode="r"))
        return cls(breaks, np.asarray(np.load(folder / "values.npy", mmap_mode="r")))


def run_starts(values: NDArray[Any]) -> NDArray[np.intp]:
    """The indices along the last axis at which anything differs from the index before."""
    bits = np.atleast_2d(values).view(f"u{values.itemsize}")  # so that NaN equals NaN
    changed = np.ones(bits.shape[1], dtype=bool)
    np.any(bits[:, 1:] != bits[:, :-1], axis=0, out=changed[1:])
    return np.flatnonzero(changed)


def sorted_distinct(*arrays: Loci) -> Loci:
    """As np.unique of them all, which hashes integers and is several times slower."""
    values = np.concatenate(arrays)
    values.sort()
    return values[run_starts(values)]


@numba.njit(cache=True, nogil=True)
def _fill(breaks: Loci, values: NDArray[Any], starts: Loci, ends: Loci, out: NDArray[Any]) -> None:
    last = len(breaks) - 1
    step = written = 0
    for index in range(len(starts)):
        locus, end = starts[index], ends[index]
        # Gallop, then bisect: the next interval is near in a partition and far for variants.
        reach = 1
        while step + reach <= last and breaks[step + reach] <= locus:
            step += reach
            reach *= 2
        while reach > 1:
            reach //= 2
            if step + reach <= last and breaks[step + reach] <= locus:
                step += reach
        while step < last and breaks[step + 1] < end:
            length = breaks[step + 1] - locus
            out[written : written + length] = values[step]
            written += length
            locus += length
            step += 1
        out[written : written + end - locus] = values[step]
        written += end - locus
