"""`[genome]`: the assembly and the files that describe it."""

from typing import Self

from pydantic import Field, model_validator

from regscore.store.manifest import Name
from regscore_builder.recipe.section import Location, Section
from regscore_builder.recipe.sources import Locations


class Genome(Section):
    assembly: Name
    sizes: Location | None = None
    """Contig names and lengths: a chrom.sizes or .fai file."""
    fasta: Locations | None = None
    """The reference: FASTA (plain, gzip or bgzip) or 2bit, in one file or several."""
    contigs: list[str] | None = Field(default=None, min_length=1)
    """Score only these contigs."""
    cytobands: Location | None = None
    """Chrom, start, end and band, as in UCSC's cytoBand table."""
    genes: Location | None = None
    """The gene model: GTF, GFF3 or UCSC genePred."""
    description: str = ""
    """What these files are, in a line. The release's pages show it, with the next two."""
    citation: str = ""
    """Whom to cite for them."""
    terms: str = ""
    """Their licences or terms of use."""

    @model_validator(mode="after")
    def _needs_contigs(self) -> Self:
        if not self.sizes and not self.fasta:
            raise ValueError("give 'sizes', 'fasta' or both")
        return self
