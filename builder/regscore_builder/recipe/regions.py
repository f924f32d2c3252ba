"""`[regions]`: the positions to score, and where their target genes come from."""

from regscore_builder.recipe.section import Section


class RegionRules(Section):
    include: list[str]
    exclude: list[str] = []
    links: list[str] = []

    def source_names(self) -> list[str]:
        return [*self.include, *self.exclude, *self.links]
