"""The distinct tests that a model makes, sorted so that a row's rank answers all of a feature's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscore.model.trees import LEAF, Trees
from regscore_builder.inference.machine import BLOCK

_BUCKETS_PER_THRESHOLD = 4


class Conditions(NamedTuple):
    of_node: NDArray[np.intp]
    features: NDArray[np.intp]
    lines: NDArray[np.float32]
    buckets: NDArray[np.uint32]
    thresholds: NDArray[np.float32]
    missing_left: NDArray[np.uint8]
    most_masks: int


def conditions_of(trees: Trees, skipped: int | None) -> Conditions:
    splits = np.flatnonzero((trees.feature != LEAF) & (trees.feature != skipped))
    patterns = trees.threshold[splits].view(np.int32).astype(np.int64)
    ascending = np.where(patterns < 0, ~patterns, patterns + (1 << 31))
    keys = (
        trees.feature[splits].astype(np.int64) << 33 | ascending << 1 | trees.missing_left[splits]
    )
    keys, distinct = np.unique(keys, return_inverse=True)
    examples = np.empty(len(keys), np.intp)
    examples[distinct] = splits
    columns, firsts = np.unique(trees.feature[examples], return_index=True)
    features, lines, buckets, thresholds, numbers = [], [], [], [], []
    first = bucket = most = 0
    for column, nodes in zip(columns, np.split(examples, firsts[1:])):
        own = trees.threshold[nodes]
        low, high = np.clip(
            own[np.isfinite(own)][[0, -1]] if np.isfinite(own).any() else own[:0].sum().repeat(2),
            -1e30,
            1e30,
        )
        top = np.float32(min(_BUCKETS_PER_THRESHOLD * len(own), 1 << 20))
        scale = top / max(high - low, np.float32(1e-30))
        with np.errstate(over="ignore"):
            places = np.clip((own - low) * scale, 0, top).astype(np.intp)
        counts = np.bincount(places, minlength=int(top) + 1)
        stride = 1 << int(counts.max()).bit_length() - 1
        features.append((column, first, first + len(own), bucket, stride))
        lines.append((low, scale, top))
        buckets.append(first + np.cumsum(counts) - counts)
        thresholds += own, np.full(2 * stride, np.inf, np.float32)
        numbers.append(first + np.arange(len(own)))
        first += len(own) + 2 * stride
        bucket += len(counts)
        most += 2 * (min(len(own) + 2, BLOCK) + 1)
    number = np.concatenate(numbers)
    of_node = np.full(len(trees.feature), -1)
    of_node[splits] = number[distinct]
    missing_left = np.zeros(first, np.uint8)
    missing_left[number] = trees.missing_left[examples]
    return Conditions(
        of_node,
        np.array(features),
        np.array(lines, np.float32),
        np.concatenate(buckets).astype(np.uint32),
        np.concatenate(thresholds),
        missing_left,
        most,
    )
