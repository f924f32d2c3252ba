"""Where labelled variants lie, and how well that alone tells the classes apart."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genome.nearest import NOWHERE
from regscore_builder.labels.folds import NEVER_TESTED, Split
from regscore_builder.labels.landmarks import BIOTYPES, NO_GENE, Landmarks
from regscore_builder.learners.learner import Learner
from regscore_builder.metrics.wording import POSITION, SPLICE_DISTANCE, TSS_DISTANCE

_LEARNER = Learner("boosted", {"trees": 60, "max_depth": 2, "learning_rate": 0.1}, 0)
_MOST_CONTROLS = 50_000  # more would not change so small a model


@dataclass(frozen=True)
class Places:
    """A value for each row of a dataset, or None where that is not known.

    `genes` are numbers, with NO_GENE for a row that has none.
    """

    tss_distance: NDArray[Any] | None = None
    splice_distance: NDArray[Any] | None = None
    biotypes: NDArray[Any] | None = None
    genes: NDArray[Any] | None = None

    @classmethod
    def of(cls, variants: pl.DataFrame, landmarks: Landmarks) -> Self:
        """Of screened variants."""
        if not len(landmarks.tss):
            return cls()
        return cls(
            variants["tss_distance"].to_numpy(),
            variants["splice_distance"].to_numpy() if len(landmarks.splice_sites) else None,
            np.array(BIOTYPES, object)[variants["biotype"].to_numpy()],
            variants["gene"].to_numpy(),
        )

    def in_genes(self) -> NDArray[np.bool_] | bool:
        return self.genes is not None and self.genes != NO_GENE

    def baselines(self, split: Split) -> dict[str, NDArray[Any]]:
        """Scores for every row: each distance, where nearer is worse, and a model of them all."""
        distances = {TSS_DISTANCE: self.tss_distance, SPLICE_DISTANCE: self.splice_distance}
        scores = {name: -each for name, each in distances.items() if each is not None}
        if not scores or not split.fold_names:
            return scores
        columns = [each.clip(-NOWHERE) for each in scores.values()]
        if self.biotypes is not None:
            columns += [self.biotypes == name for name in sorted(set(self.biotypes))]
        return scores | {POSITION: _held_out(np.column_stack(columns).astype(np.float32), split)}


def _held_out(features: NDArray[np.float32], split: Split) -> NDArray[np.float32]:
    """Unweighted, so that it learns whatever imbalance the tested variants have."""
    scores = np.full(len(features), np.nan, np.float32)
    for fold in np.unique(split.folds[split.folds != NEVER_TESTED]):
        rows = split.training(fold)
        positives, controls = rows[split.labels[rows]], rows[~split.labels[rows]]
        rows = np.append(positives, controls[:: 1 + len(controls) // _MOST_CONTROLS])
        estimator = _LEARNER.fit(features[rows], split.labels[rows])
        scores[split.folds == fold] = estimator.predict_proba(features[split.folds == fold])[:, 1]
    return scores
