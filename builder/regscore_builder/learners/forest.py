"""FINSURF's class-balanced random forest."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier


class BalancedDraws:
    """For each tree, as many draws with replacement from each class as the smaller one has rows."""

    def __init__(
        self, labels: NDArray[Any], seed: int, weights: NDArray[Any] | None = None
    ) -> None:
        self._classes = [np.flatnonzero(labels == 0), np.flatnonzero(labels == 1)]
        self._seed = seed
        # Summed once here; `choice` would sum a million weights again for every tree.
        self._sums = [
            None
            if weights is None or not np.ptp(weights[rows])
            else weights[rows].cumsum(dtype=float)
            for rows in self._classes
        ]

    def of_tree(self, tree: int) -> tuple[NDArray[np.int64], int]:
        """The rows drawn and the tree's own seed, which depend on no other tree."""
        generator = np.random.default_rng([self._seed, tree])
        size = min(map(len, self._classes))
        rows = [
            generator.choice(members, size)
            if sums is None
            else members[np.searchsorted(sums, generator.random(size) * sums[-1])]
            for members, sums in zip(self._classes, self._sums, strict=True)
        ]
        return np.concatenate(rows), int(generator.integers(2**31))


def fit_forest(
    features: NDArray[np.float32],
    labels: NDArray[Any],
    trees: int = 1000,
    max_depth: int = 15,
    seed: int = 0,
    min_samples_leaf: int = 1,
    max_features: float | str = "sqrt",
    threads: int = 1,
    weights: NDArray[Any] | None = None,
) -> RandomForestClassifier:
    """FINSURF's forest. A tree sees only its own draw, so further controls cost nothing.

    A row is drawn from its class in proportion to its weight.
    """
    features = np.ascontiguousarray(features, np.float32)
    labels = np.asarray(labels, np.int64)
    draws = BalancedDraws(labels, seed, weights)
    shape = {
        "max_depth": max_depth,
        "min_samples_leaf": min_samples_leaf,
        "max_features": max_features,
    }
    # scikit-learn learns where NaN goes only when it checks its input, which otherwise wastes time.
    has_missing = bool(np.isnan(features).any())

    def fit_tree(number: int) -> DecisionTreeClassifier:
        drawn, tree_seed = draws.of_tree(number)
        rows, copies = np.unique(drawn, return_counts=True)
        with config_context(skip_parameter_validation=True):
            return DecisionTreeClassifier(random_state=tree_seed, **shape).fit(
                features[rows], labels[rows], copies.astype(np.float64), check_input=has_missing
            )

    forest = RandomForestClassifier(trees, bootstrap=False, random_state=seed, **shape)
    with ThreadPoolExecutor(threads) as pool:
        forest.estimators_ = list(pool.map(fit_tree, range(trees)))
    forest.classes_, forest.n_classes_ = np.arange(2), 2
    forest.n_outputs_, forest.n_features_in_ = 1, features.shape[1]
    return forest
