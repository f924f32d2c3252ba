"""What a model relies on, overall and for each kind of positive."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from threadpoolctl import threadpool_limits

from regscore.model import Trees
from regscore_builder.learners.forest import BalancedDraws
from regscore_builder.metrics.results import Cluster, Clustering, Importance
from regscore_builder.training.dataset import FeatureColumn

CLUSTER_COUNTS = range(2, 20)
# The report is published, and the profile of a smaller cluster could be traced to its variants.
SMALLEST_CLUSTER = 5
SILHOUETTE_SAMPLE = 2000
ROWS_AT_ONCE = 50_000


def importances(estimator: Any, columns: list[FeatureColumn]) -> list[Importance]:
    """Shares of a forest's decrease in impurity, or of XGBoost's mean gain; largest first."""
    found = [
        Importance(feature=column.name, group=column.group, importance=share)
        for column, share in zip(columns, estimator.feature_importances_, strict=True)
    ]
    return sorted(found, key=lambda each: -each.importance)


def out_of_bag_contributions(
    trees: Trees, draws: BalancedDraws, features: NDArray[np.float32], rows: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Baselines and contributions of training `rows`, each from the trees that did not draw it."""
    baselines, gains = [], []
    for first in range(0, len(rows), ROWS_AT_ONCE):
        part = rows[first : first + ROWS_AT_ONCE]
        unseen = [~np.isin(part, draws.of_tree(tree)[0]) for tree in range(trees.n_trees)]
        baseline, gain = trees.contributions(features[part], np.transpose(unseen))
        baselines.append(baseline)
        gains.append(gain)
    return np.concatenate(baselines), np.concatenate(gains)


def cluster_positives(
    contributions: NDArray[np.float64],
    held_out: NDArray[Any],
    threshold: float,
    rows: NDArray[np.int64],
    features: NDArray[np.float32],
    names: list[str],
    seed: int,
) -> tuple[Clustering | None, NDArray[np.int64]]:
    """K-means of the contributions of the positives at `rows`, and each one's cluster from 1.

    `held_out` has their cross-validated scores: out-of-bag trees have seen their neighbours.
    Effect sizes compare a cluster's `features` with those of every other training variant.
    """
    most = min(len(np.unique(contributions, axis=0)), len(rows) // SMALLEST_CLUSTER)
    silhouettes, assignments = {}, {}
    for count in (count for count in CLUSTER_COUNTS if count <= most):
        with threadpool_limits(1):  # more cores would sum in another order
            assigned = KMeans(count, n_init=3, random_state=seed).fit_predict(contributions)
        if np.bincount(assigned, minlength=count).min() >= SMALLEST_CLUSTER:
            assignments[count] = assigned
            silhouettes[count] = silhouette_score(
                contributions, assigned, sample_size=SILHOUETTE_SAMPLE, random_state=seed
            )
    numbers = np.zeros(len(rows), np.int64)
    if not silhouettes:
        return None, numbers
    assigned = assignments[max(silhouettes, key=silhouettes.__getitem__)]
    columns = np.ascontiguousarray(features.T)
    binary = [bool(np.isin(column[~np.isnan(column)], (0, 1)).all()) for column in columns]
    clusters = []
    for number, label in enumerate(np.argsort(-np.bincount(assigned), kind="stable"), 1):
        members = assigned == label
        numbers[members] = number
        tested = held_out[members & ~np.isnan(held_out)]
        sizes = [
            effect_size(column[rows[members]], np.delete(column, rows[members]), is_binary)
            for column, is_binary in zip(columns, binary, strict=True)
        ]
        clusters.append(
            Cluster(
                positives=members.sum(),
                above_threshold=(tested >= threshold).mean() if len(tested) else None,
                contributions=dict(zip(names, contributions[members].mean(axis=0), strict=True)),
                effect_sizes=dict(zip(names, sizes, strict=True)),
            )
        )
    measures = {name: "h" if each else "d" for name, each in zip(names, binary, strict=True)}
    return Clustering(silhouettes=silhouettes, effect_measures=measures, clusters=clusters), numbers


def effect_size(group: NDArray[Any], rest: NDArray[Any], binary: bool) -> float | None:
    """Cohen's h for a binary feature and d for any other; None where it is not defined."""
    group, rest = (values[~np.isnan(values)].astype(np.float64) for values in (group, rest))
    if min(len(group), len(rest)) < 2:
        return None
    if binary:
        return float(2 * np.arcsin(np.sqrt(group.mean())) - 2 * np.arcsin(np.sqrt(rest.mean())))
    squares = group.var() * len(group) + rest.var() * len(rest)
    spread = np.sqrt(squares / (len(group) + len(rest) - 2))
    return float((group.mean() - rest.mean()) / spread) if spread else None
