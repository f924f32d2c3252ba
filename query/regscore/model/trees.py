"""Decision trees as plain node arrays: the one representation that scores and explains."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regscore.errors import InputError, LimitError

LEAF = -1
MAX_NODES = 50_000_000  # FINSURF's forest has 540,000
MAX_DEPTH = 10_000
MAX_FEATURES = 100_000
MAX_VALUE = 1e12  # so that no sum over the trees overflows
NODE_ARRAYS = {
    "feature": "int32",
    "threshold": "float32",
    "missing_left": "bool",
    "value": "float64",
}

_PATHS_AT_ONCE = 32_768  # (row, tree) pairs that walk together; their arrays stay in the cache

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Trees:
    """A random forest or a boosted ensemble.

    Nodes are numbered level by level across all the trees: first every root, then the two children
    of the first split, of the second, and so on. No child pointer is stored, so none can be wrong.
    A row goes left if its value is at most the threshold, or is NaN and `missing_left` is set.
    """

    feature: NDArray[np.int32]  # the column that a split tests, or LEAF
    threshold: NDArray[np.float32]
    missing_left: NDArray[np.bool_]
    value: NDArray[np.float64]  # a leaf's output; at a split, the mean over its training rows
    n_features: int
    link: Literal["mean", "logistic"]  # a forest averages its leaves; boosted ones sum to log-odds
    left: Indices = field(init=False, repr=False)  # a split's left child; the right one follows it
    levels: list[int] = field(init=False, repr=False)  # where each level starts, then the end

    def __post_init__(self) -> None:
        self._check_arrays()
        splits_before = np.concatenate([[0], np.cumsum(self.feature != LEAF)])
        roots = len(self.feature) - 2 * int(splits_before[-1])
        left = roots + 2 * splits_before
        levels = [0]
        while levels[-1] < len(self.feature):
            if left[levels[-1]] <= levels[-1]:
                raise InputError("the model is damaged: its nodes do not form trees")
            if len(levels) > MAX_DEPTH + 1:
                raise LimitError(f"the model has a tree deeper than {MAX_DEPTH:,}: set max_depth")
            levels.append(int(left[levels[-1]]))
        object.__setattr__(self, "levels", levels)
        object.__setattr__(self, "left", left[:-1])
        object.__setattr__(self, "value", _on_grid(self.value, roots))
        # Kernels index without checks, so what was checked here must not change afterwards.
        for name in (*NODE_ARRAYS, "left"):
            frozen = getattr(self, name).copy()
            frozen.flags.writeable = False
            object.__setattr__(self, name, frozen)

    def _check_arrays(self) -> None:
        check_size(self.feature.size)
        for name, dtype in NODE_ARRAYS.items():
            array = getattr(self, name)
            if array.dtype != dtype or array.shape != (self.feature.size,) or not array.size:
                raise InputError(f"the model is damaged: '{name}' is not one {dtype} for each node")
        if not 0 < self.n_features <= MAX_FEATURES:
            raise LimitError(
                f"the model has {self.n_features:,} features; 1 to {MAX_FEATURES:,} are allowed"
            )
        if self.feature.min() < LEAF or self.feature.max() >= self.n_features:
            raise InputError(
                f"the model is damaged: it tests a feature outside its {self.n_features} features"
            )
        if np.isnan(self.threshold).any() or not (np.abs(self.value) <= MAX_VALUE).all():
            raise InputError("the model is damaged: a threshold or a value is not a usable number")

    @property
    def n_trees(self) -> int:
        return self.levels[1]

    def rows(self, X: ArrayLike) -> NDArray[np.float32]:
        """`X` as (rows, features) float32, not copied if it is that already."""
        rows = np.asarray(X, dtype=np.float32)
        if rows.ndim != 2 or rows.shape[1] != self.n_features:
            raise InputError(
                f"the model needs an array of shape (rows, {self.n_features}), not {rows.shape}"
            )
        return rows

    def scores(self, sums: NDArray[np.float64]) -> NDArray[np.float64]:
        """Scores from the sums of every tree's leaf value."""
        return sums / self.n_trees if self.link == "mean" else logistic(sums)

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """The score of each row. `regscore_builder.compile_forest` gives the same, far quicker."""
        rows = self.rows(X)
        sums = np.full(len(rows), self.value[: self.n_trees].sum())
        for part, used in self._parts(len(rows), None):
            for cell, change in self._descend(rows[part], used):
                sums[part] += np.bincount(cell // self.n_features, change, len(used))
        return self.scores(sums)

    def contributions(
        self, X: ArrayLike, use: NDArray[np.bool_] | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each row's baseline, (rows,), and what each feature adds to it, (rows, features).

        A split credits its feature with the change in value from the node to the child that the row
        enters. The total is a forest's score, or a boosted model's log-odds. `use`, (rows, trees),
        picks the trees for each row, such as those that did not train on it; a forest gives NaN for
        a row with none.
        """
        rows = self.rows(X)
        if use is not None and use.shape != (len(rows), self.n_trees):
            raise InputError(f"`use` must have the shape {(len(rows), self.n_trees)}")
        baseline, gains = np.empty(len(rows)), np.empty(rows.shape)
        for part, used in self._parts(len(rows), use):
            sums = np.zeros(rows[part].size)
            for cell, change in self._descend(rows[part], used):
                sums += np.bincount(cell, change, len(sums))
            count = used.sum(axis=1)
            weight = (
                1 / np.where(count, count, np.nan) if self.link == "mean" else np.ones(len(used))
            )
            baseline[part] = (used * self.value[: self.n_trees]).sum(axis=1) * weight
            gains[part] = sums.reshape(-1, self.n_features) * weight[:, None]
        return baseline, gains

    def _parts(
        self, count: int, use: NDArray[np.bool_] | None
    ) -> Iterator[tuple[slice, NDArray[np.bool_]]]:
        use = np.broadcast_to(True, (count, self.n_trees)) if use is None else use
        step = max(1, _PATHS_AT_ONCE // self.n_trees)
        for first in range(0, count, step):
            yield slice(first, first + step), use[first : first + step]

    def _descend(
        self, rows: NDArray[np.float32], used: NDArray[np.bool_]
    ) -> Iterator[tuple[Indices, NDArray[np.float64]]]:
        """For each level, the cells of `rows` that were tested, and the changes in value."""
        cells = rows.ravel()
        has_missing = np.isnan(cells).any()
        node, row = np.nonzero(used.T)
        first_cell, value = row * self.n_features, self.value.take(node)
        while len(node):
            feature = self.feature.take(node)
            going = np.flatnonzero(feature != LEAF)
            if len(going) < len(node):
                node, feature = node.take(going), feature.take(going)
                first_cell, value = first_cell.take(going), value.take(going)
            cell = first_cell + feature
            tested = cells.take(cell)
            right = tested > self.threshold.take(node)
            if has_missing:
                right |= np.isnan(tested) & ~self.missing_left.take(node)
            node = self.left.take(node) + right
            before, value = value, self.value.take(node)
            yield cell, value - before


def _on_grid(values: NDArray[np.float64], n_trees: int) -> NDArray[np.float64]:
    """Rounds to multiples of a step (2^-40 for FINSURF's forest) at which float64 sums are exact.

    Sums over the trees are then the same in any order, so every way of scoring gives the same bits.
    """
    largest = max(float(np.abs(values).max()), 1e-30)
    step = 2.0 ** (math.ceil(math.log2(largest)) + math.ceil(math.log2(n_trees)) - 50)
    return np.asarray(np.round(values / step) * step, np.float64)


def check_size(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise LimitError(
            f"the model has {nodes:,} nodes, and the limit is {MAX_NODES:,}: "
            "use fewer trees or a smaller max_depth"
        )


def logistic(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(over="ignore"):  # 1 / inf is the right answer
        return np.asarray(1 / (1 + np.exp(-log_odds)))
