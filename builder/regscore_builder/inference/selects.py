"""Compiles Boolean functions of a tree's leaves into branch-free selects."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscore.model.trees import LEAF, Trees

Ints = NDArray[np.intp]

# While compiling, a value is twice its source, plus one if it is negated.
FALSE, TRUE, _STACKED, ANYTHING, _CONDITIONS = 0, 1, 2, 4, 6


class Shape(NamedTuple):
    parent: Ints
    postorder: Ints
    tree: Ints


def shape_of(trees: Trees) -> Shape:
    is_split = trees.feature != LEAF
    levels = [
        first + np.flatnonzero(is_split[first:stop])
        for first, stop in zip(trees.levels, trees.levels[1:], strict=False)
    ]
    size = np.ones(len(is_split), np.intp)
    for splits in reversed(levels):
        size[splits] += size[trees.left[splits]] + size[trees.left[splits] + 1]
    roots = np.arange(trees.n_trees)
    parent = np.concatenate([roots, np.flatnonzero(is_split).repeat(2)])
    postorder, tree = np.empty_like(size), np.empty_like(size)
    postorder[roots], tree[roots] = np.cumsum(size[roots]) - 1, roots
    for splits in levels:
        left = trees.left[splits]
        postorder[left + 1] = postorder[splits] - 1
        postorder[left] = postorder[splits] - 1 - size[left + 1]
        tree[left] = tree[left + 1] = tree[splits]
    return Shape(parent, postorder, tree)


def compile_selects(trees, shape, condition, function, leaf, bit, elsewhere):
    """Returns (function, condition, yes, no) in running order, and each function's value."""
    N = len(trees.feature)
    order = np.argsort(
        np.searchsorted(trees.levels, leaf, "right").astype(np.uint16), kind="stable"
    )
    leaf_keys, bit = (function * N + leaf)[order], bit[order]
    depth = np.searchsorted(trees.levels, leaf[order], "right") - 1
    edges = np.searchsorted(depth, np.arange(len(trees.levels)))
    keys = values = np.empty(0, np.intp)
    selects = [np.empty((5, 0), np.intp)]
    for level in reversed(range(len(trees.levels) - 1)):
        joining = slice(edges[level], edges[level + 1])
        keys = np.concatenate([keys, leaf_keys[joining]])
        order = np.argsort(keys, kind="stable")
        keys, values = keys[order], np.concatenate([values, bit[joining]])[order]
        if level == 0:
            break
        owner, node = np.divmod(keys, N)
        keys = owner * N + shape.parent[node]
        is_first = np.diff(keys, prepend=-1) != 0
        keys, owner = keys[is_first], owner[is_first]
        parent = keys - owner * N
        test = condition[parent]
        children = np.where(test < 0, ANYTHING, elsewhere[owner]).repeat(2)
        children[2 * (np.cumsum(is_first) - 1) + ((node - trees.n_trees) & 1)] = values
        yes, no = children[0::2], children[1::2]
        yes, no = np.where(yes == ANYTHING, no, yes), np.where(no == ANYTHING, yes, no)
        alone = (children[0::2] == ANYTHING) | (children[1::2] == ANYTHING)
        same = alone | ((yes == no) & (yes >> 1 != _STACKED >> 1))
        needed = ~same & ((yes | no) > TRUE)
        values = np.where(same, yes, np.where(needed, _STACKED, _CONDITIONS + 2 * test) | (no & 1))
        selects.append(
            np.stack([owner, shape.postorder[parent], test, yes ^ (no & 1), no & ~1]).compress(
                needed, axis=1
            )
        )
    return np.concatenate(selects, axis=1), values
