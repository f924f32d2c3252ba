"""Check a recipe before its build: every fault, what each source covers, and the likely cost."""

from regscore_builder.pipeline.check.review import Review, review_recipe

__all__ = ["Review", "review_recipe"]
