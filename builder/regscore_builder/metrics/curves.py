"""ROC and precision-recall curves, and their resampling."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 200
GRID = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Curve:
    """The positives and controls that score at least each threshold, highest threshold first."""

    thresholds: NDArray[np.float64]
    positives: NDArray[np.float64]
    controls: NDArray[np.float64]

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.positives / float(self.positives[-1])

    @property
    def false_positive_rate(self) -> NDArray[np.float64]:
        return self.controls / float(self.controls[-1])

    def precision(self, prevalence: float | None = None) -> NDArray[np.float64]:
        """As observed, or as it would be if positives made up `prevalence` of the variants."""
        right, wrong = self.positives, self.controls
        if prevalence is not None:
            right, wrong = self.recall * prevalence, self.false_positive_rate * (1 - prevalence)
        return right / np.maximum(right + wrong, np.finfo(float).tiny)

    def f1(self, prevalence: float) -> NDArray[np.float64]:
        controls_per_positive = (1 - prevalence) / prevalence
        recall = self.recall
        return 2 * recall / (1 + recall + controls_per_positive * self.false_positive_rate)

    def roc_auc(self) -> float:
        return float(
            np.trapezoid(np.append(0, self.recall), np.append(0, self.false_positive_rate))
        )

    def average_precision(self, prevalence: float | None = None) -> float:
        return float((np.diff(self.recall, prepend=0) * self.precision(prevalence)).sum())

    def roc_on_grid(self) -> NDArray[np.float64]:
        """The recall at each false-positive rate of GRID."""
        rates, recall = np.append(0, self.false_positive_rate), np.append(0, self.recall)
        return np.asarray(np.interp(GRID, rates, recall))

    def precision_on_grid(self, prevalence: float) -> NDArray[np.float64]:
        """The precision at the highest threshold that reaches each recall of GRID."""
        reached = np.searchsorted(self.recall, np.maximum(GRID, np.finfo(float).tiny))
        return self.precision(prevalence)[reached]


class SortedScores:
    """Scores sorted once, so that a resample costs a count and not a sort."""

    def __init__(self, labels: NDArray[np.bool_], scores: NDArray[Any]) -> None:
        negated, levels = np.unique(-scores.astype(np.float64), return_inverse=True)
        self._thresholds = -negated
        self._cells = 2 * levels + labels

    def curve(self, weights: NDArray[Any] | None = None) -> Curve:
        counts = np.bincount(self._cells, weights, 2 * len(self._thresholds)).astype(np.float64)
        return Curve(self._thresholds, counts[1::2].cumsum(), counts[::2].cumsum())

    def resampled(self, units: NDArray[np.int64]) -> Iterator[Curve]:
        """Bootstrap whole units. Equal units give equal resamples, which pairs two rankings."""
        generator = np.random.default_rng(0)
        count = int(units.max()) + 1
        for _ in range(RESAMPLES):
            copies = np.bincount(generator.integers(count, size=count), minlength=count)
            curve = self.curve(copies[units])
            if curve.positives[-1] and curve.controls[-1]:
                yield curve
