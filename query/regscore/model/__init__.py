"""Trained models as plain arrays, which run no code when they are opened."""

from regscore.model.model import Model
from regscore.model.trees import Trees

__all__ = ["Model", "Trees"]
