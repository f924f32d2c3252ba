"""The build: plan, train, score each partition, assemble the release."""

from regscore_builder.pipeline.stages import build

__all__ = ["build"]
