"""Scores as the store holds them: whole ten-thousandths, called codes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

SCORE_ARRAYS = ("transition", "transversion", "score")
SCORE_SCALE = 10_000
MISSING_CODE = 65_535


def encode_scores(scores: ArrayLike) -> NDArray[np.uint16]:
    codes = np.rint(np.asarray(scores, np.float64) * SCORE_SCALE)
    # A cast would turn NaN or 7.0 into a plausible score.
    if codes.size and not 0 <= codes.min() <= codes.max() <= SCORE_SCALE:
        raise ValueError("scores must lie between 0 and 1")
    return np.asarray(codes, np.uint16)


def decode_scores(codes: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(codes, np.float64) / SCORE_SCALE


def histogram_of(codes: NDArray[np.uint16]) -> NDArray[np.int64]:
    return np.bincount(codes, minlength=SCORE_SCALE + 1)


def percentile_table(histogram: NDArray[np.int64]) -> NDArray[np.float64]:
    """For each code, the share of the counted scores that are lower, times 100."""
    lower = np.cumsum(histogram) - histogram
    return np.asarray(100 * lower / histogram.sum(), np.float64)
