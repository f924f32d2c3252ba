"""The recipe: one typed TOML file that says what to build."""

from regscore_builder.recipe.document import Recipe, load_recipe

__all__ = ["Recipe", "load_recipe"]
