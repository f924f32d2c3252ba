"""A model made ready for scoring many rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regscore.model import Trees
from regscore_builder.inference.estimators import trees_of


class Forest:
    def __init__(self, trees: Trees) -> None:
        self.trees = trees

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        return self.trees.predict(X)

    def predict_alleles(self, X: ArrayLike, column: int) -> NDArray[np.float64]:
        rows = self.trees.rows(X).copy()
        scores = np.empty((len(rows), 2))
        for allele in (0, 1):
            rows[:, column] = allele
            scores[:, allele] = self.trees.predict(rows)
        return scores


def compile_forest(estimator: Any) -> Forest:
    return Forest(estimator if isinstance(estimator, Trees) else trees_of(estimator))
