"""The public face of the kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regscore.errors import InputError
from regscore.model import Trees
from regscore_builder.inference.estimators import trees_of

if TYPE_CHECKING:
    from regscore_builder.inference.blocks import Scorer


class CompiledForest:
    """Scores (rows, features) float32 arrays of any memory order, without copying them."""

    def __init__(self, trees: Trees, names: Sequence[str] = ()) -> None:
        self.trees = trees
        self._names = list(names)
        self._scorers: dict[int | None, Scorer] = {}

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each row's probability."""
        return self._scores(X, None).reshape(-1)

    def predict_alleles(self, X: ArrayLike, column: int) -> NDArray[np.float64]:
        """(rows, 2): the probabilities with `column` set to 0, then to 1. X is left as it is."""
        count = self.trees.n_features
        if column not in range(-count, count):
            raise InputError(f"there is no column {column!r}: the model has {count} features")
        return self._scores(X, column % count).T

    def _scores(self, X: ArrayLike, allele_column: int | None) -> NDArray[np.float64]:
        # This loads or compiles the kernel, which those who only read a model need not wait for.
        from regscore_builder.inference.blocks import Scorer

        if self._names and list(map(str, getattr(X, "columns", self._names))) != self._names:
            raise InputError(f"the columns must be those of the fit, in order: {self._names}")
        rows = self.trees.rows(X)
        if allele_column not in self._scorers:
            self._scorers[allele_column] = Scorer(self.trees, allele_column)
        return self._scorers[allele_column].scores(rows)


def compile_forest(estimator: Any) -> CompiledForest:
    """A quick scorer for `Trees`, or for any fitted model that `trees_of` reads."""
    trees = estimator if isinstance(estimator, Trees) else trees_of(estimator)
    names = getattr(estimator, "feature_names_in_", getattr(estimator, "feature_names", None))
    return CompiledForest(trees, () if names is None else names)
