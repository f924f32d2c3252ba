import numpy as np
import pytest

from regscore.genome.contigs import contig_of, to_loci
from regscore.genome.intervals import Intervals
from regscore.genome.nearest import NOWHERE, nearest, territories


def random_spans(random, count, contigs):
    starts = to_loci(random.integers(0, contigs, count), random.integers(0, 500, count))
    return Intervals(starts, starts + random.integers(1, 60, count))


@pytest.mark.parametrize("seed", range(10))
def test_nearest_equals_a_comparison_of_every_pair(seed):
    random = np.random.default_rng(seed)
    targets, spans = random_spans(random, 1 + seed, 2), random_spans(random, 200, 3)
    gaps = np.maximum(targets.starts - spans.ends[:, None], spans.starts[:, None] - targets.ends)
    every = np.maximum(gaps + 1, 0)
    every[contig_of(targets.starts) != contig_of(spans.starts)[:, None]] = NOWHERE
    index, distance = nearest(targets, spans.starts, spans.ends)
    assert distance.tolist() == every.min(axis=1).tolist() == every[range(200), index].tolist()

    blocks = targets.merged()
    index, distance = nearest(blocks, spans.starts, spans.starts + 1)
    own = territories(blocks)
    inside = (own.starts[index] <= spans.starts) & (spans.starts < own.ends[index])
    assert inside.tolist() == (distance < NOWHERE).tolist()
