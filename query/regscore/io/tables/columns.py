"""What a caller asks of a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Kind = Literal["text", "integer", "number"]


@dataclass(frozen=True)
class Column:
    """A column, found by one of its header `names` or else by its 1-based `number`.

    A negative number counts from the last column. An `optional` column may be absent from the
    file, and a `nullable` one may hold missing values.
    """

    kind: Kind = "text"
    number: int | None = None
    names: tuple[str, ...] = ()
    optional: bool = False
    nullable: bool = False


Columns = Mapping[str, Column]

CHROM_NAMES = ("chrom", "chr", "chromosome", "contig", "seqname", "seqnames", "seqid")
POS_NAMES = ("pos", "position")
REF_NAMES = ("ref", "reference", "ref_allele", "reference_allele")
ALT_NAMES = ("alt", "alternate", "alternative", "alt_allele", "alternate_allele")
GENE_NAMES = (
    "gene",
    "genes",
    "symbol",
    "gene_symbol",
    "gene_name",
    "hgnc_symbol",
    "approved_symbol",
    "gene_id",
)

CHROM = Column("text", 1, CHROM_NAMES)
START = Column("integer", 2, ("start", "chromStart"))
END = Column("integer", 3, ("end", "chromEnd", "stop"))
