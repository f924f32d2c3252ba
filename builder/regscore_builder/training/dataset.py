"""What a model is trained and tested on, whether it came from a recipe or from a table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore_builder.labels.folds import Split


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
    """`variants` names each row for the user's own tables; `about` holds fields of `Results`."""

    columns: list[FeatureColumn]
    features: NDArray[np.float32]
    split: Split
    variants: pl.DataFrame
    about: dict[str, Any]
    allele_column: int | None = None
    tss_distance: NDArray[Any] | None = None
    other_scores: dict[str, NDArray[Any]] = field(default_factory=dict)
    unavailable_schemes: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def monotone(self) -> list[int]:
        return [column.monotone for column in self.columns]

    @property
    def imputed(self) -> NDArray[np.bool_]:
        return np.array([column.imputed for column in self.columns])
