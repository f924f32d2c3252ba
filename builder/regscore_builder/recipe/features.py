"""`[features.NAME]`: one column of the model."""

from typing import Literal

from regscore_builder.recipe.section import Section


class Feature(Section):
    op: str
    source: str | None = None
    field: str | None = None
    group: str = "other"
    across: Literal["sum", "mean", "median", "max"] | None = None
    missing: float | Literal["median", "keep"] | None = None

    def source_names(self) -> list[str]:
        return [self.source] if self.source else []
