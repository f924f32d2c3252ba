"""Make a database from published scores: read the layouts, order the rows, write the store."""

from regscore_builder.pipeline.importing.database import import_scores

__all__ = ["import_scores"]
