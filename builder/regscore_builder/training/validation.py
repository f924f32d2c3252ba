"""Cross-validation of a model, and of what it should be judged against, all on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore_builder.labels.folds import WHOLE
from regscore_builder.learners.learner import Learner
from regscore_builder.metrics.accuracy import accuracy
from regscore_builder.metrics.results import Ablation, Accuracy, SchemeTable
from regscore_builder.runtime.workers import Workers
from regscore_builder.training.dataset import Dataset
from regscore_builder.training.fits import Fit, Fits

COMPARISON_TREES = 40


@dataclass(frozen=True)
class Validation:
    """`learners` has one for each fold, since a search may choose differently in each."""

    dataset: Dataset
    fits: Fits
    learners: list[Learner]
    workers: Workers
    prevalence: float

    def scores(self) -> NDArray[np.float32]:
        """Each row's score from the model that never saw its fold; NaN if it is in none."""
        scheme = self.dataset.split.scheme
        return self._held_out(self.learners, [(scheme, None)], "Cross-validating").ravel()

    def contributions(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each row's baseline and contributions, likewise."""
        split = self.dataset.split
        tasks = [Fit(learner, split.scheme, fold) for fold, learner in enumerate(self.learners)]
        baselines = np.full(len(split.labels), np.nan)
        gains = np.full(self.dataset.features.shape, np.nan)
        for fold, found in enumerate(self.workers.map(self.fits.explain, tasks, "Explaining")):
            baselines[split.folds == fold], gains[split.folds == fold] = found
        return baselines, gains

    def comparisons(self) -> tuple[SchemeTable | None, Ablation | None]:
        """Sampling schemes against each other, and the model without or on each feature group."""
        dataset, split = self.dataset, self.dataset.split
        groups = np.array([column.group for column in dataset.columns])
        names = list(dict.fromkeys(groups.tolist())) if len(set(groups)) > 1 else []
        has_schemes = len(split.draws) + len(dataset.unavailable_schemes) > 1
        if not names and not has_schemes:
            return None, None
        learners = [learner.lighter(COMPARISON_TREES) for learner in self.learners]
        subsets = [groups != name for name in names] + [groups == name for name in names]
        models = [
            *((scheme, None) for scheme in split.draws),
            *((split.scheme, np.flatnonzero(subset).tolist()) for subset in subsets),
        ]
        scores = iter(self._held_out(learners, models, "Comparing samplings and feature groups"))
        cells = {trained: self._on_each_scheme(next(scores)) for trained in split.draws}
        trees = max(learner.settings["trees"] for learner in learners)
        ablation = Ablation(
            trees=trees,
            every_feature=cells[split.scheme][split.scheme],
            without={name: self._accuracy(next(scores), split.scheme) for name in names},
            alone={name: self._accuracy(next(scores), split.scheme) for name in names},
        )
        drawn = {scheme: split.labels[draws[WHOLE] > 0] for scheme, draws in split.draws.items()}
        distance = dataset.trial.places.tss_distance
        table = SchemeTable(
            trees=trees,
            cells=cells,
            tss_distance={} if distance is None else self._on_each_scheme(-distance),
            sizes={scheme: (labels.sum(), (~labels).sum()) for scheme, labels in drawn.items()},
            unavailable=dataset.unavailable_schemes,
        )
        return table if has_schemes else None, ablation if names else None

    def _on_each_scheme(self, scores: NDArray[Any]) -> dict[str, Accuracy]:
        return {scheme: self._accuracy(scores, scheme) for scheme in self.dataset.split.draws}

    def _accuracy(self, scores: NDArray[Any], scheme: str) -> Accuracy:
        rows = self.dataset.split.tested(scheme)
        return accuracy(self.dataset.split.labels[rows], scores[rows], self.prevalence)

    def _held_out(
        self,
        learners: list[Learner],
        models: Sequence[tuple[str, Sequence[int] | None]],
        label: str,
    ) -> NDArray[np.float32]:
        """A row of scores for each scheme and set of columns."""
        folds = self.dataset.split.folds
        tasks = [
            Fit(learner, scheme, fold, columns)
            for scheme, columns in models
            for fold, learner in enumerate(learners)
        ]
        scores = np.full((len(models), len(folds)), np.nan, np.float32)
        for index, found in enumerate(self.workers.map(self.fits.predict, tasks, label)):
            model, fold = divmod(index, len(learners))
            scores[model, folds == fold] = found
        return scores
