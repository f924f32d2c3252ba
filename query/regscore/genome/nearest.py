"""What lies nearest on the same contig. Distances are those of `bedtools closest -d`."""

import numpy as np

from regscore.genome.contigs import contig_of, to_loci
from regscore.genome.intervals import Int64s, Intervals

NOWHERE = 1 << 39  # the distance to something that the contig lacks


def nearest(targets: Intervals, starts: Int64s, ends: Int64s) -> tuple[Int64s, Int64s]:
    """For each span, its nearest target and the distance: 0 if they overlap, 1 if they touch.

    Targets may overlap, and be in any order. The index means nothing at the distance NOWHERE.
    """
    if not len(targets):
        return np.zeros_like(starts), np.full_like(starts, NOWHERE)
    order = np.argsort(targets.starts, kind="stable")
    firsts, stops = targets.starts[order], targets.ends[order]
    # Of the targets that begin before a span ends, the one that reaches furthest is the nearest.
    is_furthest = stops == np.maximum.accumulate(stops)
    furthest = np.maximum.accumulate(np.arange(len(order)) * is_furthest)
    after = np.searchsorted(firsts, ends)
    pair = np.array([furthest[np.maximum(after - 1, 0)], np.minimum(after, len(order) - 1)])
    distances = np.maximum(firsts[pair] - ends, starts - stops[pair]) + 1
    best = np.where(distances[0] <= distances[1], *pair)
    return order[best], distances.min(axis=0).clip(0, NOWHERE)


def distance_to_nearest(loci: Int64s, sites: Int64s) -> Int64s:
    return nearest(Intervals.at(sites), loci, loci + 1)[1]


def territories(blocks: Intervals) -> Intervals:
    """`nearest` for all bases at once: each disjoint block, stretched over those nearest to it.

    A base that lies midway belongs to both neighbours.
    """
    contig = contig_of(blocks.starts)
    origin = np.zeros_like(blocks.starts)
    starts, ends = to_loci(contig, origin), to_loci(contig + 1, origin)
    left = np.flatnonzero(contig[:-1] == contig[1:])
    last_base = blocks.ends[left] - 1
    gap = blocks.starts[left + 1] - last_base
    ends[left] = last_base + gap // 2 + 1
    starts[left + 1] = last_base + (gap + 1) // 2
    return Intervals(starts, ends)
