"""The text of elements: their sources, their target genes, and the sources that link each."""

import polars as pl

from regscore.errors import StoreError
from regscore.intervals import Int64s
from regscore.lookup.spans import GENE_SEPARATOR
from regscore.store import Store


def annotations_of(store: Store, rows: Int64s) -> pl.DataFrame:
    """`genes`, `sources` and `links` of these rows of the element table."""
    table = pl.DataFrame(
        pl.Series(name, store[f"elements/{name}"].take(rows).tolist(), pl.String)
        for name in ("genes", "sources", "links")
    )
    genes, links = (
        table[name].str.count_matches(GENE_SEPARATOR, literal=True) + (table[name] != "")
        for name in ("genes", "links")
    )
    if not genes.equals(links):
        message = "an element does not have one list of sources for each gene"
        raise StoreError(message, store.files.describe("elements/links"))
    return table
