"""Random trees, and the slow and obvious way to score and explain a row."""

import math

import numpy as np

from regscore.model import Trees

LARGEST = np.finfo(np.float32).max
ODD_NUMBERS = [0.0, -0.0, 1.0, 1e-45, -1e-45, 1e30, LARGEST, -LARGEST, np.inf, -np.inf]


def random_trees(seed, trees, features, depth, link="mean"):
    """Trees that no fit would give: contradictory paths, odd thresholds, roots that are leaves."""
    random = np.random.default_rng(seed)
    levels, width = [], trees
    for level in range(depth + 1):
        levels.append((random.random(width) < 0.75) & (level < depth))
        width = 2 * levels[-1].sum()
    is_split = np.concatenate(levels)
    size = len(is_split)
    threshold = np.where(
        random.random(size) < 0.1, random.choice(ODD_NUMBERS, size), random.normal(0.5, 1, size)
    )
    fraction = random.random(size) if link == "mean" else random.normal(size=size)
    return Trees(
        feature=np.where(is_split, random.integers(0, features, size), -1).astype(np.int32),
        threshold=threshold.astype(np.float32),
        missing_left=random.random(size) < 0.5,
        value=np.where(random.random(size) < 0.7, random.integers(0, 2, size), fraction),
        n_features=features,
        link=link,
    )


def hard_rows(trees, count, seed=0, missing=0.05):
    """Rows whose every value is on a threshold, a hair to one side of it, or NaN."""
    random = np.random.default_rng(seed)
    rows = np.empty((count, trees.n_features), np.float32)
    for column in range(trees.n_features):
        own = trees.threshold[(trees.feature == column) & (np.abs(trees.threshold) < LARGEST)]
        own = np.append(own, np.float32(0))
        near = [own, *(np.nextafter(own, side) for side in (-LARGEST, LARGEST))]
        rows[:, column] = random.choice(np.concatenate(near), count)
    rows[random.random(rows.shape) < missing] = np.nan
    return rows


def walk(trees, row, used=None):
    """The row's score, baseline and contributions."""
    splits = np.flatnonzero(trees.feature >= 0).tolist()
    roots = len(trees.feature) - 2 * len(splits)
    left_of = {node: roots + 2 * number for number, node in enumerate(splits)}
    used = range(roots) if used is None else np.flatnonzero(used)
    total, baseline, gains = 0.0, 0.0, np.zeros(trees.n_features)
    for node in used:
        baseline += trees.value[node]
        while node in left_of:
            value = row[trees.feature[node]]
            left = trees.missing_left[node] if math.isnan(value) else value <= trees.threshold[node]
            child = left_of[node] + (0 if left else 1)
            gains[trees.feature[node]] += trees.value[child] - trees.value[node]
            node = child
        total += trees.value[node]
    if trees.link == "logistic":
        return 1 / (1 + math.exp(-total)), baseline, gains
    return total / len(used), baseline / len(used), gains / len(used)
