"""Random search of hyperparameters, repeated inside each training fold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regscore_builder.training.estimators import FOREST, Learner
from regscore_builder.training.fits import Fit, Fits
from regscore_builder.workers import Workers

SEARCH_TREES = 100


def candidates(learner: Learner, count: int) -> list[Learner]:
    """The learner as it is, then `count` others. XGBoost's ranges are those of ncER's search."""
    generator = np.random.default_rng(learner.seed)

    def settings() -> dict[str, Any]:
        if learner.kind == FOREST:
            return {
                "max_depth": int(generator.integers(3, 31)),
                "min_samples_leaf": int(2 ** generator.uniform(0, 4.5)),
                "max_features": round(generator.uniform(0.05, 0.6), 2),
            }
        return {
            "trees": int(generator.choice([32, 53, 74, 96])),
            "max_depth": int(generator.integers(10, 41)),
            "learning_rate": round(generator.uniform(0.0005, 0.5005), 4),
            "gamma": round(generator.uniform(0, 10), 2),
            "subsample": round(generator.beta(10, 1), 2),
            "colsample_bytree": round(generator.beta(10, 1), 2),
            "reg_alpha": round(generator.exponential(50), 2),
            "min_child_weight": round(generator.exponential(50), 2),
            "scale_pos_weight": round(generator.uniform(1, 10), 2),
        }

    return [learner, *(learner.with_settings(**settings()) for _ in range(count))]


def best_learners(
    learner: Learner, count: int, fits: Fits, scheme: str, folds: Sequence[int], workers: Workers
) -> list[Learner]:
    """For each fold, the candidate that does best without it."""
    if not count:
        return [learner for _ in folds]
    tried = candidates(learner, count)
    tasks = [Fit(each.lighter(SEARCH_TREES), scheme, fold) for fold in folds for each in tried]
    roc_aucs = workers.map(fits.inner_roc_auc, tasks, "Searching hyperparameters")
    return [tried[best] for best in np.reshape(roc_aucs, (len(folds), -1)).argmax(axis=1)]
