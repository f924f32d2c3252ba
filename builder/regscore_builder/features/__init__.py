"""The one annotator, which makes the features both of training variants and of the genome."""

from regscore_builder.features.annotator import Annotator, prepare_annotator

__all__ = ["Annotator", "prepare_annotator"]
