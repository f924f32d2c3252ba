"""Random search of hyperparameters, repeated inside each training fold."""

from collections.abc import Sequence

import numpy as np

from regscore_builder.learners.learner import Learner
from regscore_builder.runtime.workers import Workers
from regscore_builder.training.fits import Fit, Fits

SEARCH_TREES = 100


def candidates(learner: Learner, count: int) -> list[Learner]:
    """The learner as it is, then `count` others."""
    generator = np.random.default_rng(learner.seed)

    drawn = (learner.family.draw(generator) for _ in range(count))
    return [learner, *(learner.with_settings(**settings) for settings in drawn)]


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
