"""Fits on part of a dataset, as tasks for the workers, which read the arrays from shared disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore_builder.inference import trees_of
from regscore_builder.labels.folds import deal_groups
from regscore_builder.learners.learner import Learner, filled, training_medians
from regscore_builder.metrics.curves import SortedScores
from regscore_builder.runtime.saving import save_array
from regscore_builder.training.dataset import Dataset

INNER_FOLDS = 5


@dataclass(frozen=True)
class Fit:
    """A model of the rows that `scheme` draws without `fold`, on `columns` or else on all."""

    learner: Learner
    scheme: str
    fold: int
    columns: Sequence[int] | None = None


class Fits:
    """A dataset on disk. Its methods are tasks."""

    def __init__(self, dataset: Dataset, folder: Path) -> None:
        self._folder = folder
        self._imputed = dataset.imputed
        self._monotone = np.array(dataset.monotone)
        self._group_name = dataset.split.group_name
        split = dataset.split
        arrays: dict[str, NDArray[Any]] = {
            "features": dataset.features,
            "labels": split.labels,
            "folds": split.folds,
            "groups": split.groups,
            **{f"draws-{scheme}": draws for scheme, draws in split.draws.items()},
        }
        for name, array in arrays.items():
            save_array(folder / f"{name}.npy", array)

    def predict(self, fit: Fit) -> NDArray[np.float32]:
        """The scores of every row in the fold."""
        tested = np.flatnonzero(self._array("folds") == fit.fold)
        return self._scores(fit, self._drawn(fit), tested).astype(np.float32)

    def explain(self, fit: Fit) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The baselines and contributions of every row in the fold."""
        tested = np.flatnonzero(self._array("folds") == fit.fold)
        estimator, features = self._fit(fit, self._drawn(fit), tested)
        return trees_of(estimator).contributions(features)

    def inner_roc_auc(self, fit: Fit) -> float:
        """Cross-validation inside the training rows, which is all that a search may look at."""
        rows = self._drawn(fit)
        labels = self._array("labels")[rows]
        names, groups = np.unique(self._array("groups")[rows], return_inverse=True)
        seed, unit = fit.learner.seed, self._group_name
        folds = deal_groups(groups[labels], len(names), None, seed, unit, INNER_FOLDS)[groups]
        scores = np.full(len(rows), 0.5)
        for fold in np.unique(folds):
            if not labels[folds != fold].all():
                scores[folds == fold] = self._scores(fit, rows[folds != fold], rows[folds == fold])
        return SortedScores(labels, scores).curve().roc_auc()

    def _array(self, name: str) -> NDArray[Any]:
        return np.asarray(np.load(self._folder / f"{name}.npy", mmap_mode="r"))

    def _drawn(self, fit: Fit) -> NDArray[np.int64]:
        return np.flatnonzero(self._array(f"draws-{fit.scheme}")[fit.fold])

    def _scores(
        self, fit: Fit, training: NDArray[np.int64], tested: NDArray[np.int64]
    ) -> NDArray[Any]:
        if not len(tested):
            return np.empty(0)
        estimator, features = self._fit(fit, training, tested)
        return np.asarray(estimator.predict_proba(features)[:, 1])

    def _fit(
        self, fit: Fit, training: NDArray[np.int64], tested: NDArray[np.int64]
    ) -> tuple[Any, NDArray[np.float32]]:
        """The estimator, and the tested rows with the medians of the training rows filled in."""
        columns = slice(None) if fit.columns is None else list(fit.columns)
        features = self._array("features")
        known = features[training][:, columns]
        medians = training_medians(known, self._imputed[columns])
        estimator = fit.learner.fit(
            filled(known, medians),
            self._array("labels")[training],
            self._array(f"draws-{fit.scheme}")[fit.fold, training],
            self._monotone[columns].tolist(),
        )
        return estimator, filled(features[tested][:, columns], medians)
