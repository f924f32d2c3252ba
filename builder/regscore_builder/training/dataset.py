"""What a model is trained and tested on, whether it came from a recipe or from a table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore_builder.training.folds import NEVER_TESTED

WHOLE = -1  # in place of a fold: the draw from all the variants, which trains the final model


@dataclass(frozen=True)
class Column:
    """A feature. The missing values of an `imputed` one take the training median."""

    name: str
    group: str
    imputed: bool
    definition: str | None = None


@dataclass(frozen=True)
class Split:
    """Which rows train and which test.

    `draws[scheme][fold]` marks the rows that the scheme draws when it cannot see that fold, and
    `draws[scheme][WHOLE]` those that it draws from everything. The first scheme is the model's.
    """

    labels: NDArray[np.bool_]
    groups: NDArray[Any]
    group_name: str
    folds: NDArray[np.int16]
    fold_names: list[str]
    draws: dict[str, NDArray[np.bool_]]

    @property
    def scheme(self) -> str:
        return next(iter(self.draws))

    def training(self, fold: int = WHOLE) -> NDArray[np.int64]:
        return np.flatnonzero(self.draws[self.scheme][fold])

    def tested(self, scheme: str | None = None) -> NDArray[np.int64]:
        drawn = self.draws[scheme or self.scheme][WHOLE]
        return np.flatnonzero(drawn & (self.folds != NEVER_TESTED))

    def fault(self, scheme: str) -> str | None:
        """Why the scheme cannot be validated, if it cannot."""
        parts = {"the held-out variants": self.labels[self.tested(scheme)]}
        for name, rows in zip(self.fold_names, self.draws[scheme], strict=False):
            parts[f"the variants outside fold {name}"] = self.labels[rows]
        for part, labels in parts.items():
            if labels.all() or not labels.any():
                return f"{part} hold no {'controls' if labels.any() else 'positives'}"
        return None


@dataclass(frozen=True)
class Dataset:
    """`variants` names each row for the user's own tables; `about` holds fields of `Results`."""

    columns: list[Column]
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
    def imputed(self) -> NDArray[np.bool_]:
        return np.array([column.imputed for column in self.columns])
