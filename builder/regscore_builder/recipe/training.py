"""`[training]`: the labelled variants, and how controls are drawn."""

from regscore_builder.recipe.section import Section


class Training(Section):
    positives: str
    controls: str
    holdout: str | None = None
    sampling: str = "adjusted"
    match: list[str] = ["biotype"]

    def source_names(self) -> list[str]:
        return [self.positives, self.controls, *([self.holdout] if self.holdout else [])]
