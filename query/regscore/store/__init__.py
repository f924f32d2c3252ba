"""The database format, which schemas/store.md specifies, and its one reader."""

from regscore.store.reader import Store
from regscore.store.scores import SCORE_SCALE, decode_scores, encode_scores

__all__ = ["SCORE_SCALE", "Store", "decode_scores", "encode_scores"]
