"""What a model is trained and tested on, whether it came from a recipe or from a table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore_builder.labels.folds import Split
from regscore_builder.metrics.results import Results
from regscore_builder.training.assessment import Trial


@dataclass(frozen=True)
class FeatureColumn:
    """A feature. The missing values of an `imputed` one take the training median."""

    name: str
    group: str
    imputed: bool
    definition: str | None = None
    monotone: int = 0


@dataclass(frozen=True)
class Dataset:
    """`variants` names each row for the user's own tables."""

    columns: list[FeatureColumn]
    features: NDArray[np.float32]
    trial: Trial
    variants: pl.DataFrame
    allele_column: int | None = None
    other_scores: dict[str, NDArray[Any]] = field(default_factory=dict)
    unavailable_schemes: dict[str, str] = field(default_factory=dict)

    def assess(self, scores: NDArray[Any], prevalence: float, *caveats: str) -> Results:
        features = dict(zip(self.names, self.features.T, strict=True))
        return self.trial.assess(
            scores, prevalence, features=features, others=self.other_scores, caveats=caveats
        )

    @property
    def split(self) -> Split:
        return self.trial.split

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def monotone(self) -> list[int]:
        return [column.monotone for column in self.columns]

    @property
    def imputed(self) -> NDArray[np.bool_]:
        return np.array([column.imputed for column in self.columns])
