"""`[model]`: the model to train, or one that is already trained."""

from regscore_builder.recipe.section import Location, Section


class ModelSettings(Section):
    kind: str = "random_forest"
    trees: int = 1000
    max_depth: int = 15
    seed: int = 0
    path: Location | None = None
