"""The one reader of users' text tables: tracks, labels, sizes, variant lists and gene lists."""

from regscore.io.tables.columns import CHROM, CHROM_NAMES, END, GENE_NAMES, POS_NAMES, START, Column
from regscore.io.tables.lists import read_names
from regscore.io.tables.reader import Table, open_table, read_table
from regscore.io.tables.values import convert, refuse_rows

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
    "open_table",
    "read_names",
    "read_table",
    "refuse_rows",
]
