"""A model's thresholds, sorted by feature, so that one rank answers all of a feature's tests."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscore.model.trees import LEAF, Trees
from regscore_builder.inference.kernel import BLOCK, FEATURE, encode_test

_BUCKETS_PER_THRESHOLD = 4
_MOST_BUCKETS = 1 << 20  # a float32 counts this far exactly
_FAR = 1e30  # the buckets span no more, so that their scale is finite and not zero


class Thresholds(NamedTuple):
    features: NDArray[Any]  # a `FEATURE` for each column that is tested
    buckets: NDArray[np.uint32]  # the number of the first threshold in or after each bucket
    values: NDArray[np.float32]  # each feature's start at a multiple of 64, and end in infinities
    tests: NDArray[np.int64]  # for each node; 0, which every row passes, if it makes none
    most_masks: int  # that a block can need


def sort_thresholds(trees: Trees, allele_column: int | None) -> Thresholds:
    splits = np.flatnonzero((trees.feature != LEAF) & (trees.feature != allele_column))
    splits = splits[np.argsort(trees.feature[splits])]
    columns, edges = np.unique(trees.feature[splits], return_index=True)
    features = np.empty(len(columns), FEATURE)
    buckets, values = [np.empty(0, np.int64)], [np.full(64, np.inf, np.float32)]
    tests = np.zeros(len(trees.feature), np.int64)
    first, first_bucket, most_masks = 64, 0, 0
    for at, nodes in enumerate(np.split(splits, edges)[1:]):
        own, number = np.unique(trees.threshold[nodes], return_inverse=True)
        tests[nodes] = encode_test(first + number, trees.missing_left[nodes])
        line, counts = _buckets(own)
        stride = 1 << int(counts.max()).bit_length() - 1
        features[at] = (columns[at], first, first + len(own), first_bucket, stride, *line)
        buckets.append(first + np.cumsum(counts) - counts)
        # A search may look this far past the last threshold, and NaN ranks two places past it.
        padding = 2 * stride + -(len(own) + 2 * stride) % 64
        values += own, np.full(padding, np.inf, np.float32)
        first += len(own) + padding
        first_bucket += len(counts)
        most_masks += 2 * (1 + min(len(own) + 2, BLOCK))
    starts = np.concatenate(buckets).astype(np.uint32)
    return Thresholds(features, starts, np.concatenate(values), tests, most_masks)


def _buckets(thresholds: NDArray[np.float32]) -> tuple[tuple[Any, ...], NDArray[np.int64]]:
    """Equal buckets, and how many thresholds each holds. The kernel does the same float32 sums."""
    finite = thresholds[np.abs(thresholds) < _FAR]
    low, high = finite[[0, -1]] if len(finite) else np.zeros(2, np.float32)
    top = np.float32(min(_BUCKETS_PER_THRESHOLD * len(thresholds), _MOST_BUCKETS))
    scale = top / max(high - low, np.float32(1 / _FAR))
    with np.errstate(over="ignore"):
        places = np.clip((thresholds - low) * scale, 0, top).astype(np.int64)
    return (low, scale, top), np.bincount(places, minlength=int(top) + 1)
