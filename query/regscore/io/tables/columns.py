"""What a caller asks of a table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from regscore.errors import InputError

Kind = Literal["text", "integer", "number"]


@dataclass(frozen=True)
class Column:
    """A column, found by one of its header `names` or, without a header, by its 1-based `number`.

    One without names is always found by number. A negative number counts from the last column.
    An `optional` column may be absent from the file, and a `nullable` one may hold missing values.
    """

    kind: Kind = "text"
    number: int | None = None
    names: tuple[str, ...] = ()
    optional: bool = False
    nullable: bool = False


Columns = Mapping[str, Column]

CHROM_NAMES = ("chrom", "chr", "chromosome", "contig", "seqname", "seqnames", "seqid", "chr_name")
POS_NAMES = (
    "pos",
    "position",
    "bp",
    "base_pair_location",
    "start_position",
    "genpos",
    "chr_position",
)
REF_NAMES = ("ref", "reference", "ref_allele", "reference_allele")
ALT_NAMES = (
    "alt",
    "alternate",
    "alternative",
    "alt_allele",
    "alternate_allele",
    "alternative_allele",
    "tumor_seq_allele2",
)
GENE_NAMES = (
    "gene",
    "genes",
    "symbol",
    "gene_symbol",
    "gene_name",
    "hgnc_symbol",
    "approved_symbol",
    "hugo_symbol",
    "gene_id",
)

CHROM = Column("text", 1, CHROM_NAMES)
START = Column("integer", 2, ("start", "chromStart"))
END = Column("integer", 3, ("end", "chromEnd", "stop"))


def placed_at(column: Column, place: str | int) -> Column:
    """The column where the user says that it is: under a title, or at a number."""
    if isinstance(place, int) or re.fullmatch(r"-?[1-9][0-9]{0,8}", place):
        return replace(column, number=int(place), names=(), optional=False)
    return replace(column, number=None, names=(place,), optional=False)


def with_mapped(columns: Columns, mapped: Mapping[str, str] | None) -> dict[str, Column]:
    """`columns` after the user's `--columns`."""
    mapped = mapped or {}
    if unknown := mapped.keys() - columns.keys():
        raise InputError(f"--columns has no field {min(unknown)!r}, only {', '.join(columns)}")
    return {key: placed_at(c, mapped[key]) if key in mapped else c for key, c in columns.items()}
