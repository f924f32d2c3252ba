"""What lies nearest to a position on its own contig: the ops `distance` and `nearest_gene`."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genome.contigs import position_of
from regscore.genome.intervals import Intervals
from regscore.genome.nearest import territories
from regscore_builder.ops.operands import Operands
from regscore_builder.ops.records import floats
from regscore_builder.steps.function import Steps
from regscore_builder.steps.segments import cut, record_intervals


def nearest_value(genes: pl.DataFrame) -> Steps:
    """The `value` of the nearest of these genes; of several equally near, the highest."""
    bodies, values = record_intervals(genes), floats(genes["value"])
    blocks = bodies.merged()
    reach = territories(blocks)
    block = blocks.find(bodies.starts)
    # Only the bodies that end a block of overlapping ones are nearest to the gap beside it.
    starts = np.where(bodies.starts == blocks.starts[block], reach.starts[block], bodies.starts)
    ends = np.where(bodies.ends == blocks.ends[block], reach.ends[block], bodies.ends)
    breaks, spans = cut(starts, ends)
    return Steps(breaks, spans.highest(values))


def nearest_covered(records: pl.DataFrame) -> Steps:
    """The position of the nearest covered base: infinity on one, NaN on a contig with none."""
    blocks = record_intervals(records).merged()
    reach = territories(blocks)
    starts = np.concatenate([reach.starts, blocks.starts, blocks.ends])
    ends = np.concatenate([blocks.starts, blocks.ends, reach.ends])
    inside = np.full(len(blocks.starts), np.inf)
    positions = np.concatenate([position_of(blocks.starts), inside, position_of(blocks.ends - 1)])
    breaks, spans = cut(starts, ends)
    return Steps(breaks, spans.highest(positions))


def fill_distance(operands: Operands, intervals: Intervals, out: NDArray[np.float32]) -> None:
    """As `bedtools closest -d`: 0 on a record and 1 beside it."""
    nearest = np.empty(len(out))
    operands.steps().fill(intervals, nearest)
    nearest -= position_of(intervals.loci())
    out[:] = np.abs(nearest, out=nearest)
    out[np.isinf(out)] = 0
