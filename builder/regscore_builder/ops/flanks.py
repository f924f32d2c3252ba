"""Reading past the ends of intervals, for the ops that look at a position's neighbours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import Contigs, contig_of, to_loci
from regscore.genome.intervals import Intervals, Regions


def read_with_flanks(
    read: Callable[[Intervals], NDArray[Any]],
    beyond: float,
    contigs: Contigs,
    intervals: Intervals,
    flank: int,
) -> tuple[Regions, NDArray[Any]]:
    """The widened intervals, and what `read` gives there, with `beyond` past a contig's ends."""
    wide = Regions.of(Intervals(intervals.starts - flank, intervals.ends + flank).merged())
    used = np.unique(contig_of(intervals.starts))
    inside = wide.intersect(Intervals(to_loci(used, 0), to_loci(used, contigs.lengths[used])))
    found = read(inside)
    if len(found) == wide.size:
        return wide, found
    values = np.full(wide.size, beyond, found.dtype)
    values[mask_of(wide, inside)] = found
    return wide, values


def mask_of(regions: Regions, part: Intervals) -> NDArray[np.bool_]:
    """Which positions of `regions` are in `part`, which lies within them."""
    first = regions.locate(part.starts)
    edges = np.column_stack([first, first + part.lengths]).ravel()
    lengths = np.diff(edges, prepend=0, append=regions.size)
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
