"""What lies nearest to a position on its own contig: the ops `distance` and `nearest_gene`."""

import numpy as np
from numpy.typing import NDArray

from regscore.contigs import contig_of, position_of, to_loci
from regscore.intervals import Intervals
from regscore_builder.features.segments import Floats, cut
from regscore_builder.features.steps import Loci, Steps


def nearest_value(bodies: Intervals, values: Floats) -> Steps:
    """The value of the nearest of `bodies`; of several equally near, the highest."""
    blocks = bodies.merged()
    reach = _reach(blocks)
    block = blocks.find(bodies.starts)
    # Only the bodies that end a block of overlapping ones are nearest to the gap beside it.
    starts = np.where(bodies.starts == blocks.starts[block], reach.starts[block], bodies.starts)
    ends = np.where(bodies.ends == blocks.ends[block], reach.ends[block], bodies.ends)
    breaks, spans = cut(starts, ends)
    return Steps(breaks, spans.highest(values))


def nearest_covered(records: Intervals) -> Steps:
    """The position of the nearest covered base: infinity on one, NaN on a contig with none."""
    blocks = records.merged()
    reach = _reach(blocks)
    starts = np.concatenate([reach.starts, blocks.starts, blocks.ends])
    ends = np.concatenate([blocks.starts, blocks.ends, reach.ends])
    inside = np.full(len(blocks.starts), np.inf)
    positions = np.concatenate([position_of(blocks.starts), inside, position_of(blocks.ends - 1)])
    breaks, spans = cut(starts, ends)
    return Steps(breaks, spans.highest(positions))


def fill_distance(covered: Steps, intervals: Intervals, out: NDArray[np.float32]) -> None:
    """As `bedtools closest -d`: 0 on a record and 1 beside it."""
    nearest = np.empty(len(out))
    covered.fill(intervals, nearest)
    nearest -= position_of(intervals.loci())
    out[:] = np.abs(nearest, out=nearest)
    out[np.isinf(out)] = 0


def _reach(blocks: Intervals) -> Intervals:
    """Stretch each disjoint block over the bases nearest to it. A base midway goes to both."""
    contig = contig_of(blocks.starts)
    origin: Loci = np.zeros_like(blocks.starts)
    starts, ends = to_loci(contig, origin), to_loci(contig + 1, origin)
    left = np.flatnonzero(contig[:-1] == contig[1:])
    last_base = blocks.ends[left] - 1
    gap = blocks.starts[left + 1] - last_base
    ends[left] = last_base + gap // 2 + 1
    starts[left + 1] = last_base + (gap + 1) // 2
    return Intervals(starts, ends)
