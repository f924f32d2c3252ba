"""A model's nodes, packed for the kernel and without those that add nothing to a score."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscore.model.trees import LEAF, Trees
from regscore_builder.inference import kernel

_BOTH = 0b11  # a set of alleles has a bit for each


class Nodes(NamedTuple):
    packed: NDArray[np.uint64]
    values: NDArray[np.float64]


def pack_nodes(trees: Trees, tests: NDArray[np.int64], allele_column: int | None) -> Nodes:
    is_leaf, on_allele = trees.feature == LEAF, trees.feature == allele_column
    splits = np.flatnonzero(~is_leaf)
    tree, alleles = _trees_and_alleles(trees, splits.repeat(2), on_allele)

    # A split into two leaves of which one is 0 becomes a leaf that takes only some of its rows.
    left, values = trees.left[splits], trees.value.copy()
    left_value, right_value = values[left], values[left + 1]
    merged = is_leaf[left] & is_leaf[left + 1] & ((left_value == 0) | (right_value == 0))
    merged &= ~on_allele[splits]
    is_leaf[splits[merged]], values[splits[merged]] = True, (left_value + right_value)[merged]
    kept = np.concatenate([np.ones(trees.n_trees, bool), ~merged.repeat(2)])

    # A leaf of 1 is a vote, which is counted for all rows at once; any other is added row by row.
    slot = np.where(values == 1, tree % kernel.BATCH, kernel.BATCH)
    routes = (kernel.SUMS * slot + alleles % _BOTH) << kernel.TARGET_SHIFT | kernel.ENDS
    routes[splits[merged & (left_value == 0)]] |= kernel.NEGATED

    queue = np.where(is_leaf, kernel.IS_LEAF * (values != 0), kernel.IS_SPLIT) * (alleles != 0)
    splits, left = splits[~merged], left[~merged]
    routes[splits] = (
        (trees.n_trees + 2 * np.arange(len(splits))) << kernel.TARGET_SHIFT
        | kernel.BOTH_WAYS * on_allele[splits]
        | queue[left + 1] << kernel.RIGHT_SHIFT
        | queue[left]
    )
    return Nodes((routes << 32 | tests)[kept].view(np.uint64), values[kept])


def _trees_and_alleles(
    trees: Trees, parents: NDArray[np.int64], on_allele: NDArray[np.bool_]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each node's tree, and the alleles that can reach it. `parents` leaves out the roots."""
    threshold = trees.threshold[parents]
    side = (threshold >= 0) + 2 * (threshold >= 1)
    side[1::2] ^= _BOTH
    tree = np.arange(len(trees.feature))
    alleles = np.append(np.full(trees.n_trees, _BOTH), np.where(on_allele[parents], side, _BOTH))
    for first, stop in pairwise(trees.levels[1:]):
        above = parents[first - trees.n_trees : stop - trees.n_trees]
        tree[first:stop] = tree[above]
        alleles[first:stop] &= alleles[above]
    return tree, alleles
