"""`[sources.NAME]`: a set of files and how to read them."""

import re
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator

from regscore_builder.recipe.section import Location, Section, Where

GENE_MODEL_SOURCES = ("promoter", "utr", "cds", "splice_site", "ncrna_exon", "intron", "tss")

Format = Literal[
    "bed",
    "narrowPeak",
    "broadPeak",
    "bedGraph",
    "bedpe",
    "bigBed",
    "bigWig",
    "wig",
    "gtf",
    "gff3",
    "vcf",
    "table",
]
FORMATS: dict[str, Format] = {name.lower(): name for name in get_args(Format)}
Locations = Location | Annotated[list[Location], Field(min_length=1)]
# The keys that say where a source's files are, or tell readers about them. None of them changes
# how a file's rows are read, so a work key leaves them out.
NOT_PARSING_KEYS = frozenset(
    {"path", "mirrors", "format", "member", "liftover", "optional"}
    | {"description", "citation", "terms"}
)


class Source(Section):
    path: Locations
    """Files: paths, globs, URLs or a list of them. `{a,b}` stands for each of its words."""
    mirrors: list[Locations] = []
    """Other URLs of the same files, each written as `path` is. They are tried in turn."""
    description: str = ""
    """What the data is, in a line. The release's pages show it, with the next two."""
    citation: str = ""
    """Whom to cite for it."""
    terms: str = ""
    """Its licence or terms of use."""
    format: Format | None = None
    """Needed only where the file's suffix does not tell."""
    member: str | list[str] | None = None
    """Globs for the members of a tar or zip archive. Each member counts as a file."""
    columns: dict[str, str | int] = {}
    """A field's header name or 1-based number (-1 is the last). `start` and `end` are BED-like,
    `pos` is 1-based."""
    extract: dict[str, str] = {}
    """For a field, or `file` (the file's name), a pattern whose named groups become fields.
    Rows that do not match are dropped and counted."""
    where: Where = {}
    """Keeps the rows in which each of these fields has one of its values."""
    significance: list[str] = []
    """Keeps the ClinVar records with these classifications (CLNSIG)."""
    stars: int = Field(default=0, ge=0, le=4)
    """Keeps the ClinVar records with at least this many review stars (CLNREVSTAT)."""
    reduce: Literal["max", "min"] = "max"
    """For `op = "value"`: which of several values at a base, such as its alleles', counts."""
    clip: bool = False
    """Shortens intervals that run over a contig's end, as fixed-width bins do."""
    liftover: Location | None = None
    """A UCSC chain from the files' assembly to the recipe's."""
    optional: bool = False
    """If its files are absent or cannot be downloaded, the source is empty, and is reported so."""

    @field_validator("format", mode="before")
    @classmethod
    def _any_case(cls, name: Any) -> Any:
        return FORMATS.get(name.lower(), name) if isinstance(name, str) else name

    @field_validator("columns")
    @classmethod
    def _check_columns(cls, columns: dict[str, str | int]) -> dict[str, str | int]:
        if 0 in columns.values() or "0" in columns.values():
            raise ValueError("columns count from 1")
        if "pos" in columns and "start" in columns:
            raise ValueError("give 'pos' (1-based) or 'start' (0-based), not both")
        return columns

    @field_validator("extract")
    @classmethod
    def _check_patterns(cls, extract: dict[str, str]) -> dict[str, str]:
        for pattern in extract.values():
            try:
                if not re.compile(pattern).groupindex:
                    raise ValueError(f"{pattern!r} names no field; write groups as (?P<gene>...)")
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
        return extract
