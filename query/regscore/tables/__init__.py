"""The one reader of users' text tables: tracks, labels, sizes, variant lists and gene lists."""

from regscore.tables.columns import CHROM, CHROM_NAMES, END, GENE_NAMES, POS_NAMES, START, Column
from regscore.tables.lists import read_names, read_variants, variant_columns
from regscore.tables.reader import Table, open_table, read_batches, read_table
from regscore.tables.streams import open_bytes, read_blocks
from regscore.tables.values import convert, refuse_rows

__all__ = [
    "CHROM",
    "CHROM_NAMES",
    "END",
    "GENE_NAMES",
    "POS_NAMES",
    "START",
    "Column",
    "Table",
    "convert",
    "open_bytes",
    "open_table",
    "read_batches",
    "read_blocks",
    "read_names",
    "read_table",
    "read_variants",
    "refuse_rows",
    "variant_columns",
]
