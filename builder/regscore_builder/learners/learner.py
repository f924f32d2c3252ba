"""A kind of model with its settings, ready to be fitted, and the filling of missing values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore_builder.learners.kinds import KINDS, ModelKind


@dataclass(frozen=True)
class Learner:
    """`settings` holds `trees`, `max_depth` and the kind's other hyperparameters."""

    kind: str
    settings: Mapping[str, Any]
    seed: int

    @property
    def family(self) -> ModelKind:
        return KINDS[self.kind]

    def fit(
        self,
        features: NDArray[np.float32],
        labels: NDArray[np.bool_],
        weights: NDArray[np.float32] | None = None,
        monotone: Sequence[int] = (),
        threads: int = 1,
    ) -> Any:
        """`monotone` has 1, -1 or 0 for each feature. A forest cannot follow it."""
        settings = dict(self.settings, weights=weights, seed=self.seed, threads=threads)
        if any(monotone) and not self.family.is_forest:
            settings["monotone_constraints"] = tuple(map(int, monotone))
        return self.family.fit(features, labels, **settings)

    def describe(self) -> str:
        trees, depth = self.settings["trees"], self.settings["max_depth"]
        return f"{self.family.title} ({trees:,} trees, depth {depth})"

    def with_settings(self, **changes: Any) -> "Learner":
        return Learner(self.kind, {**self.settings, **changes}, self.seed)

    def lighter(self, trees: int) -> "Learner":
        """A quick stand-in. Fewer trees only add noise to a forest, but would change a booster."""
        if self.family.is_forest and trees < self.settings["trees"]:
            return self.with_settings(trees=trees)
        return self


def training_medians(
    features: NDArray[np.float32], imputed: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """What replaces NaN in each column: NaN again unless `imputed`, and 0 if it has no value."""
    medians = np.full(features.shape[1], np.nan, np.float32)
    for column in np.flatnonzero(imputed):
        values = features[:, column]
        known = values[~np.isnan(values)]
        medians[column] = np.median(known) if len(known) else 0
    return medians


def filled(features: NDArray[np.float32], medians: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.where(np.isnan(features), medians, features)
