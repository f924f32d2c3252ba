"""`[genome]`: the assembly and the files that describe it."""

from typing import Self

from pydantic import model_validator

from regscore.store.manifest import Name
from regscore_builder.recipe.section import Location, Section


class Genome(Section):
    assembly: Name
    sizes: Location | None = None
    fasta: Location | None = None
    contigs: list[str] | None = None
    cytobands: Location | None = None
    genes: Location | None = None

    @model_validator(mode="after")
    def _needs_contigs(self) -> Self:
        if not self.sizes and not self.fasta:
            raise ValueError("give 'sizes', 'fasta' or both")
        return self
