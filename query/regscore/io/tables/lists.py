"""Lists of variants and of gene names."""

import re
from pathlib import Path

from regscore.io.streams import PathOrStream
from regscore.io.tables.columns import ALT_NAMES, CHROM, GENE_NAMES, POS_NAMES, REF_NAMES, Column
from regscore.io.tables.reader import Table, open_table

_ID_NAMES = ("id", "rsid", "name", "variant_id")
_BASES = re.compile("[ACGTN,]+", re.IGNORECASE)


def variant_columns(table: Table) -> dict[str, Column]:
    """VCF's first five columns, or the same without `id` where the alleles start in the third."""
    row = table.typical_row
    bases = [bool(_BASES.fullmatch(field)) for field in row[2:5]]
    has_id = len(row) >= 5 and (not bases[0] or all(bases))
    return {
        "chrom": CHROM,
        "pos": Column("integer", 2, POS_NAMES),
        "id": Column("text", 3 if has_id else None, _ID_NAMES, optional=True),
        "ref": Column("text", 3 + has_id, REF_NAMES),
        "alt": Column("text", 4 + has_id, ALT_NAMES, nullable=True),
    }


def read_names(source: PathOrStream, name: Path | str | None = None) -> list[str]:
    """Distinct gene names in order: a table's gene column, or else every word of a plain list."""
    with open_table(source, name) as table:
        columns = {"gene": Column("text", names=GENE_NAMES, nullable=True)}
        if table.has_header(columns):
            cells = table.read(columns)["gene"].drop_nulls().to_list()
        else:
            cells = table.first_cells()
    return list(dict.fromkeys(word for cell in cells for word in re.findall(r'[^\s,;|"]+', cell)))
