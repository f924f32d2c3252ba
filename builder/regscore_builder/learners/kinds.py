"""The one table of model kinds. Their libraries are slow to import, so a fit imports its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class ModelKind:
    """`fit(features, labels, weights=, seed=, threads=, **defaults)` returns an estimator.

    `defaults` has every hyperparameter that the kind takes, and `draw` gives random ones for a
    search. A forest averages independent trees, and takes the training median for a missing value
    unless the recipe says otherwise. Other kinds sum their trees, learn where NaN goes, and take
    `monotone_constraints`.
    """

    title: str
    fit: Callable[..., Any]
    defaults: dict[str, Any]
    draw: Callable[[np.random.Generator], dict[str, Any]]
    is_forest: bool = False


def _fit_forest(features: Any, labels: Any, **settings: Any) -> Any:
    from regscore_builder.learners.forest import fit_forest

    return fit_forest(features, labels, **settings)


def _fit_xgboost(
    features: Any, labels: Any, weights: Any, seed: int, threads: int, trees: int, **settings: Any
) -> Any:
    from xgboost import XGBClassifier

    # One thread, since sums in another order could choose other splits.
    model = XGBClassifier(n_estimators=trees, random_state=seed, n_jobs=1, **settings)
    return model.fit(features, labels, sample_weight=weights)


KINDS = {
    "random_forest": ModelKind(
        "a class-balanced random forest",
        _fit_forest,
        # FINSURF's settings.
        {"trees": 1000, "max_depth": 15, "min_samples_leaf": 1, "max_features": "sqrt"},
        lambda generator: {
            "max_depth": int(generator.integers(3, 31)),
            "min_samples_leaf": int(2 ** generator.uniform(0, 4.5)),
            "max_features": round(generator.uniform(0.05, 0.6), 2),
        },
        is_forest=True,
    ),
    "boosted": ModelKind(
        "shallow boosted trees",
        _fit_xgboost,
        # Labels are few, so each tree is small, sees only part of the data and moves little.
        {
            "trees": 300,
            "max_depth": 3,
            "learning_rate": 0.03,
            "min_child_weight": 1.0,
            "gamma": 0.0,
            "subsample": 0.7,
            "colsample_bytree": 0.4,
            "reg_alpha": 0.0,
            "scale_pos_weight": 1.0,
        },
        lambda generator: {
            "max_depth": int(generator.integers(2, 6)),
            "learning_rate": round(10 ** generator.uniform(-2, -1), 4),
            "min_child_weight": round(2 ** generator.uniform(-1, 3), 2),
            "subsample": round(generator.uniform(0.5, 1), 2),
            "colsample_bytree": round(generator.uniform(0.2, 0.8), 2),
        },
    ),
    "xgboost": ModelKind(
        "XGBoost",
        _fit_xgboost,
        # The first four are those that ncER's authors published; the rest are XGBoost's own.
        {
            "trees": 32,
            "max_depth": 31,
            "learning_rate": 0.31,
            "min_child_weight": 6.17,
            "gamma": 0.0,
            "subsample": 1.0,
            "colsample_bytree": 1.0,
            "reg_alpha": 0.0,
            "scale_pos_weight": 1.0,
        },
        # The ranges of ncER's search.
        lambda generator: {
            "trees": int(generator.choice([32, 53, 74, 96])),
            "max_depth": int(generator.integers(10, 41)),
            "learning_rate": round(generator.uniform(0.0005, 0.5005), 4),
            "gamma": round(generator.uniform(0, 10), 2),
            "subsample": round(generator.beta(10, 1), 2),
            "colsample_bytree": round(generator.beta(10, 1), 2),
            "reg_alpha": round(generator.exponential(50), 2),
            "min_child_weight": round(generator.exponential(50), 2),
            "scale_pos_weight": round(generator.uniform(1, 10), 2),
        },
    ),
}
