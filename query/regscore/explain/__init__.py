"""Why a variant has its score, worked out on request from the stored features and model."""

from regscore.explain.explanation import Explanation, explain, explain_variants
from regscore.explain.positions import NotExplainable, can_explain, explain_offsets, stored_features

__all__ = [
    "Explanation",
    "NotExplainable",
    "can_explain",
    "explain",
    "explain_offsets",
    "explain_variants",
    "stored_features",
]
