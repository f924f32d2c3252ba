"""From labels and held-out scores to figures with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore_builder.metrics.curves import Curve, SortedScores
from regscore_builder.metrics.evidence import evidence_bands
from regscore_builder.metrics.results import (
    Accuracy,
    Band,
    Comparison,
    Confusion,
    FoldResult,
    Higher,
    Interval,
    Part,
    Plots,
    Results,
    Rival,
)

FEWEST_GROUPS = 5  # a bootstrap of fewer groups than this says nothing


@dataclass(frozen=True)
class Predictions:
    """Scores of variants that the model did not learn from. Both classes must be present."""

    labels: NDArray[np.bool_]
    scores: NDArray[Any]
    folds: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    group_name: str = "group"
    higher: Higher = "worse"

    @property
    def sign(self) -> int:
        """A score times this rises with the damage."""
        return 1 if self.higher == "worse" else -1

    @cached_property
    def _units(self) -> tuple[str, NDArray[np.int64]]:
        """Neighbours share features, so intervals resample whole groups where there are enough."""
        if self.groups is not None and len(np.unique(self.groups[self.labels])) >= FEWEST_GROUPS:
            return self.group_name, np.unique(self.groups, return_inverse=True)[1]
        return "variant", np.arange(len(self.labels))

    def summarise(self, prevalence: float, threshold: float | None = None) -> Results:
        """Pooled figures, at `threshold` or else at the one with the best F1 at `prevalence`."""
        ranking = SortedScores(self.labels, self.sign * self.scores)
        curve = ranking.curve()
        unit, units = self._units
        roc_aucs, observed, stated, rocs, precisions = zip(
            *(
                (
                    resample.roc_auc(),
                    resample.average_precision(),
                    resample.average_precision(prevalence),
                    resample.roc_on_grid(),
                    resample.precision_on_grid(prevalence),
                )
                for resample in ranking.resampled(units)
            ),
            strict=True,
        )
        origin = "best F1" if threshold is None else "given"
        if threshold is None:
            threshold = self.sign * float(curve.thresholds[curve.f1(prevalence).argmax()])
        positives, controls = int(curve.positives[-1]), int(curve.controls[-1])
        called = self.sign * self.scores >= self.sign * threshold
        right, wrong = int(called[self.labels].sum()), int(called[~self.labels].sum())
        point = Curve(np.zeros(2), np.array([right, positives]), np.array([wrong, controls]))
        folds = self._by_fold()
        edges = np.histogram_bin_edges(self.scores, 40)
        return Results(
            positives=positives,
            controls=controls,
            roc_auc=curve.roc_auc(),
            roc_auc_interval=interval(roc_aucs),
            roc_auc_fold_mean=_mean([fold.roc_auc for fold in folds]),
            average_precision=curve.average_precision(),
            average_precision_interval=interval(observed),
            average_precision_fold_mean=_mean([fold.average_precision for fold in folds]),
            prevalence=prevalence,
            average_precision_at_prevalence=curve.average_precision(prevalence),
            average_precision_at_prevalence_interval=interval(stated),
            interval_unit=unit,
            threshold=threshold,
            threshold_origin=origin,
            false_positive_rate=wrong / controls,
            false_negative_rate=1 - right / positives,
            precision_at_prevalence=point.precision(prevalence)[0],
            f1_at_prevalence=point.f1(prevalence)[0],
            confusion=Confusion(
                true_positives=right,
                false_negatives=positives - right,
                false_positives=wrong,
                true_negatives=controls - wrong,
            ),
            folds=folds,
            evidence=evidence_bands(self.labels, self.scores, self.groups, self.sign),
            higher=self.higher,
            plots=Plots(
                roc=_band(curve.roc_on_grid(), rocs),
                precision=_band(curve.precision_on_grid(prevalence), precisions),
                edges=edges.tolist(),
                positives=(np.histogram(self.scores[self.labels], edges)[0] / positives).tolist(),
                controls=(np.histogram(self.scores[~self.labels], edges)[0] / controls).tolist(),
            ),
        )

    def compare(self, others: Mapping[str, NDArray[Any]], prevalence: float) -> Comparison | None:
        """The model beside other scores, on the variants that all of them score, if any.

        The others must rise with the damage.
        """
        scored = np.logical_and.reduce([~np.isnan(scores) for scores in others.values()])
        if not others or len(np.unique(self.labels[scored])) < 2:
            return None
        groups = None if self.groups is None else self.groups[scored]
        labels = self.labels[scored]
        _, units = replace(self, labels=labels, groups=groups)._units
        every = (self.sign * self.scores, *others.values())
        rankings = [SortedScores(labels, each[scored]) for each in every]
        curves = [ranking.curve() for ranking in rankings]
        aucs = np.array([[c.roc_auc() for c in ranking.resampled(units)] for ranking in rankings])
        model, *rivals = (
            Rival(
                name=name,
                roc_auc=curve.roc_auc(),
                average_precision=curve.average_precision(),
                average_precision_at_prevalence=curve.average_precision(prevalence),
                model_lead=curves[0].roc_auc() - curve.roc_auc(),
                model_lead_interval=interval(aucs[0] - resampled),
                roc=curve.roc_on_grid().tolist(),
                precision=curve.precision_on_grid(prevalence).tolist(),
            )
            for name, curve, resampled in zip(["model", *others], curves, aucs, strict=True)
        )
        return Comparison(
            positives=int(labels.sum()),
            controls=int((~labels).sum()),
            model=model,
            rivals={rival.name: rival for rival in rivals},
        )

    def by_part(self, parts: NDArray[Any]) -> dict[str, Part]:
        """Accuracy among the variants that share each value of `parts`."""
        results = {}
        order = np.argsort(parts, kind="stable")
        names, starts = np.unique(parts[order], return_index=True)
        for name, rows in zip(names, np.split(order, starts[1:]), strict=True):
            curve = SortedScores(self.labels[rows], self.sign * self.scores[rows]).curve()
            positives, controls = int(curve.positives[-1]), int(curve.controls[-1])
            results[str(name)] = Part(
                positives=positives,
                controls=controls,
                roc_auc=curve.roc_auc() if positives and controls else None,
                average_precision=curve.average_precision() if positives and controls else None,
            )
        return results

    def _by_fold(self) -> list[FoldResult]:
        parts = {} if self.folds is None else self.by_part(self.folds)
        names = sorted(parts, key=lambda name: (len(name), name))
        return [FoldResult(fold=name, **dict(parts[name])) for name in names]


def accuracy(labels: NDArray[np.bool_], scores: NDArray[Any], prevalence: float) -> Accuracy:
    curve = SortedScores(labels, scores).curve()
    return Accuracy(
        roc_auc=curve.roc_auc(), average_precision_at_prevalence=curve.average_precision(prevalence)
    )


def interval(values: Sequence[float] | NDArray[Any]) -> Interval:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


def _band(value: NDArray[np.float64], resamples: Sequence[NDArray[np.float64]]) -> Band:
    low, high = np.percentile(np.array(resamples), [2.5, 97.5], axis=0)
    return Band(value=value.tolist(), low=low.tolist(), high=high.tolist())


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
