"""From labelled variants to a validated model."""

from regscore_builder.learners.forest import fit_forest
from regscore_builder.training.for_build import Trained, estimator_for_recipe, train_for_build
from regscore_builder.training.models import save_model

__all__ = ["Trained", "estimator_for_recipe", "fit_forest", "save_model", "train_for_build"]
