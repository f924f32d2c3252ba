"""`[regions]`: the positions to score, and where their target genes come from."""

from regscore_builder.recipe.section import Section

WHOLE_GENOME = "genome"


class RegionRules(Section):
    """The positions to score: the union of `include`, minus `exclude`."""

    include: list[str] = []
    """Source names. "genome" is every base that is not an N in the reference. With `[score]`, the
    default is the score's source: every base that it scores."""
    exclude: list[str] = []
    """Source names."""
    links: list[str] = []
    """The sources whose `gene` field gives the target genes of the positions that they cover."""

    def source_names(self) -> list[str]:
        return [
            *(name for name in self.include if name != WHOLE_GENOME),
            *self.exclude,
            *self.links,
        ]
