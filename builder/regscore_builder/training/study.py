"""Train the final model of a dataset, and find out how far it can be trusted."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.model import Model
from regscore.model.trees import logistic
from regscore_builder.labels.folds import WHOLE
from regscore_builder.learners.forest import BalancedDraws
from regscore_builder.learners.learner import Learner, filled, training_medians
from regscore_builder.metrics.results import Results, Search
from regscore_builder.recipe.model import ModelSettings
from regscore_builder.runtime.workers import Workers
from regscore_builder.training.dataset import Dataset
from regscore_builder.training.fits import Fits
from regscore_builder.training.interpretation import (
    cluster_positives,
    importances,
    out_of_bag_contributions,
)
from regscore_builder.training.models import model_of
from regscore_builder.training.search import best_learners
from regscore_builder.training.validation import Validation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitted:
    learner: Learner
    estimator: Any
    model: Model


@dataclass(frozen=True)
class Findings:
    """The two tables name training variants, so they must stay out of a release."""

    results: Results
    predictions: pl.DataFrame
    contributions: pl.DataFrame


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    settings: ModelSettings
    fits: Fits
    workers: Workers

    def fit(self) -> Fitted:
        """The final model, on the whole draw."""
        dataset = self.dataset
        (learner,) = self._learners([WHOLE])
        rows = dataset.split.training()
        known = dataset.features[rows]
        medians = training_medians(known, dataset.imputed)
        for column in np.flatnonzero(np.isnan(known).all(axis=0)):
            log.warning("feature %s is missing for every training variant", dataset.names[column])
        log.info("Training %s on %s variants", learner.describe(), f"{len(rows):,}")
        threads = min(self.workers.count, os.cpu_count() or 1)
        if any(dataset.monotone) and learner.family.is_forest:
            log.warning("a forest cannot keep features monotone; the boosted kinds do")
        labels, weights = dataset.split.labels[rows], dataset.split.weights()
        estimator = learner.fit(filled(known, medians), labels, weights, dataset.monotone, threads)
        model = model_of(
            estimator,
            dataset.names,
            medians,
            learner.kind,
            allele_column=dataset.allele_column,
            definitions={each.name: each.definition for each in dataset.columns if each.definition},
        )
        return Fitted(learner, estimator, model)

    def validate(
        self, fitted: Fitted, prevalence: float, explain_controls: bool = False
    ) -> Findings:
        dataset, split = self.dataset, self.dataset.split
        learners = self._learners(list(range(len(split.fold_names))))
        validation = Validation(dataset, self.fits, learners, self.workers, prevalence)
        scores = validation.scores()
        results = dataset.assess(scores, prevalence)
        results.model_key = fitted.model.key
        labels = split.labels[split.training()]
        results.trained_on = int(labels.sum()), int((~labels).sum())
        results.method = {"model": fitted.learner.describe(), **results.method}
        if self.settings.search:
            chosen = [dict(learner.settings) for learner in learners]
            final = dict(fitted.learner.settings)
            results.search = Search(
                candidates=self.settings.search + 1, final=final, by_fold=chosen
            )
        results.sampling_schemes, results.ablation = validation.comparisons()
        results.importances = importances(fitted.estimator, dataset.columns)
        contributions = self._explain(fitted, validation, scores, results, explain_controls)
        table = dataset.variants.with_columns(
            label=split.labels.astype(np.int8),
            fold=pl.Series(dataset.trial.fold_of_rows()).replace("", None),
            score=pl.Series(scores, nan_to_null=True),
        )
        return Findings(results, table[split.training()], contributions)

    def _learners(self, folds: list[int]) -> list[Learner]:
        settings, scheme = self.settings, self.dataset.split.scheme
        learner = Learner(settings.kind, settings.hyperparameters(), settings.seed)
        return best_learners(learner, settings.search, self.fits, scheme, folds, self.workers)

    def _explain(
        self,
        fitted: Fitted,
        validation: Validation,
        held_out: NDArray[np.float32],
        results: Results,
        explain_controls: bool,
    ) -> pl.DataFrame:
        """Contributions from trees that never saw the variant. Adds the clusters to `results`."""
        dataset, training = self.dataset, self.dataset.split.training()
        labels = dataset.split.labels[training]
        features = fitted.model.impute(dataset.features[training])
        rows = np.flatnonzero(labels | explain_controls)
        if fitted.learner.family.is_forest:
            draws = BalancedDraws(labels, fitted.learner.seed, dataset.split.weights())
            baselines, gains = out_of_bag_contributions(fitted.model.trees, draws, features, rows)
            scores = baselines + gains.sum(axis=1)
        else:
            baselines, gains = (each[training[rows]] for each in validation.contributions())
            scores = logistic(baselines + gains.sum(axis=1))
        clustered = labels[rows] & ~np.isnan(scores)
        clusters = np.zeros(len(rows), np.int64)
        results.clustering, clusters[clustered] = cluster_positives(
            gains[clustered],
            held_out[training[rows[clustered]]],
            results.threshold,
            rows[clustered],
            features,
            dataset.names,
            fitted.learner.seed,
        )
        return (
            dataset.variants[training[rows]]
            .with_columns(
                label=labels[rows].astype(np.int8),
                cluster=pl.Series(clusters).replace(0, None),
                score=scores,
                baseline=baselines,
                **{f"from_{name}": gain for name, gain in zip(dataset.names, gains.T, strict=True)},
            )
            .fill_nan(None)
        )


@contextmanager
def study_of(
    dataset: Dataset, settings: ModelSettings, scratch: Path, workers: Workers
) -> Iterator[Study]:
    """`scratch` is a folder that the workers can see."""
    scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".training.", dir=scratch) as name:
        folder = Path(name).resolve()
        workers.require_visible([folder])
        yield Study(dataset, settings, Fits(dataset, folder), workers)
