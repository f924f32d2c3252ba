"""A recipe's files, found, checked and parsed once into what the build reads."""

from regscore_builder.sources.genome import Reference
from regscore_builder.sources.inputs import Inputs, RecordFile
from regscore_builder.sources.loading import load_inputs
from regscore_builder.sources.signals import Signal

__all__ = [
    "Inputs",
    "RecordFile",
    "Reference",
    "Signal",
    "load_inputs",
]
