"""A published score: its files read once, and then its values at any bases of the genome."""

from regscore_builder.sources.score.files import describe_files
from regscore_builder.sources.score.source import Reading, ScoreSource
from regscore_builder.sources.score.values import BaseScores, ScoreValues

__all__ = ["BaseScores", "Reading", "ScoreSource", "ScoreValues", "describe_files"]
