"""A model made ready for scoring many rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regscore.model import Trees
from regscore_builder.inference.estimators import trees_of


class CompiledForest:
    def __init__(self, trees: Trees) -> None:
        self.trees = trees
        self._compiled: dict[int | None, Any] = {}

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        return self._score(X, None)[0]

    def predict_alleles(self, X: ArrayLike, column: int) -> NDArray[np.float64]:
        return self._score(X, column).T

    def _score(self, X: ArrayLike, column: int | None) -> NDArray[np.float64]:
        from regscore_builder.inference.conditions import conditions_of
        from regscore_builder.inference.machine import BLOCK, WORDS, make_masks, run
        from regscore_builder.inference.program import program_of

        if column not in self._compiled:
            c = conditions_of(self.trees, column)
            self._compiled[column] = c, program_of(self.trees, c, column)
        c, p = self._compiled[column]
        cells = self.trees.rows(X).view(np.int32)
        changed = np.arange(len(cells)) == 0
        for f in c.features[:, 0]:
            changed[1:] |= cells[1:, f] != cells[:-1, f]
        firsts = np.flatnonzero(changed)
        raw = np.zeros((p.planes + c.most_masks + 1) * WORDS, np.int64)
        skip = -raw.ctypes.data % 64 // 8
        planes = raw[skip : skip - WORDS].reshape(-1, WORDS)
        codes = planes.reshape(-1).view(np.uint8)
        plane_of = np.r_[np.zeros(len(c.thresholds)), np.arange(p.planes)].astype(np.uint32)
        scratch, values = np.empty((2, BLOCK + 1), np.uint32), np.empty(BLOCK + 1, np.float32)
        out = np.empty((3, len(firsts)))
        for s in range(0, len(firsts), BLOCK):
            rows = firsts[s : s + BLOCK]
            make_masks(cells, rows, *c[1:6], planes, p.planes, plane_of, scratch, values)
            planes[: p.planes], planes[1] = 0, -1
            sums = np.zeros((3, BLOCK))
            run(p.instructions, plane_of, planes, codes, p.tables, sums)
            sums = sums.reshape(3, 8, -1).transpose(0, 2, 1).reshape(3, -1)
            out[:, s : s + BLOCK] = sums[:, : len(rows)]
        scores = self.trees.scores(out[:1] if column is None else out[0] + out[1:])
        return scores.repeat(np.diff(firsts, append=len(cells)), axis=1)


def compile_forest(estimator: Any) -> CompiledForest:
    return CompiledForest(estimator if isinstance(estimator, Trees) else trees_of(estimator))
