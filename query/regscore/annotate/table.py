"""Annotated variants as a table: one row for each ALT."""

import polars as pl

from regscore.annotate.stream import Batch
from regscore.io.variants.records import ID
from regscore.lookup.rows import VARIANT_COLUMNS

EMPTY_TABLE_COLUMNS = (*VARIANT_COLUMNS, "id")


def annotated_table(batch: Batch) -> pl.DataFrame:
    """The variant columns, `id`, and then the other columns of a table that was read."""
    sites = batch.variants.site
    frame = batch.frame().with_columns(id=batch.records.column(ID, sites))
    if batch.records.block.table is None:
        return frame
    others = batch.records.block.table.drop("line", "chrom", "pos", "id", "ref", "alt")
    if set(VARIANT_COLUMNS[4:]) <= set(others.columns):  # an earlier annotation, to be replaced
        others = others.drop(VARIANT_COLUMNS[4:])
    for column in others:
        name = column.name
        while name in frame.columns:
            name = f"input_{name}"
        frame = frame.with_columns(column.gather(sites).alias(name))
    return frame
