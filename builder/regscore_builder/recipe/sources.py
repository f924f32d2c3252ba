"""`[sources.NAME]`: a set of files and how to read them."""

from regscore_builder.recipe.section import Location, Section

GENE_MODEL_SOURCES = ("promoter", "utr", "cds", "splice_site", "ncrna_exon", "intron", "tss")


class Source(Section):
    path: Location | list[Location]
    format: str | None = None
    columns: dict[str, str | int] = {}
    where: dict[str, list[str]] = {}
