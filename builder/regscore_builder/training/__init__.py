"""From labelled variants to a validated model."""

from regscore_builder.learners.forest import fit_forest
from regscore_builder.training.for_build import Trained, estimator_for_recipe, train_for_build
from regscore_builder.training.models import save_model
from regscore_builder.training.published import validate_published
from regscore_builder.training.reports import Report, copy_report

__all__ = [
    "Report",
    "Trained",
    "copy_report",
    "estimator_for_recipe",
    "fit_forest",
    "save_model",
    "train_for_build",
    "validate_published",
]
