"""The database format, which schemas/store.md specifies, and its one reader."""

from regscore.store.histogram import Histogram
from regscore.store.reader import Store
from regscore.store.scores import NO_SCORE, SCORE_SCALE, Scale, encode_scores

__all__ = ["NO_SCORE", "SCORE_SCALE", "Histogram", "Scale", "Store", "encode_scores"]
