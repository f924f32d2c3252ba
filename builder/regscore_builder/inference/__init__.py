"""Scores many rows with a fitted model, thousands of rows at a time."""

from regscore_builder.inference.estimators import trees_of
from regscore_builder.inference.forest import CompiledForest, compile_forest

__all__ = ["CompiledForest", "compile_forest", "trees_of"]
