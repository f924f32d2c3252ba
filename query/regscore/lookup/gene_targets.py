"""The intervals of each of many genes, from one reading of the tables of genes and elements."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from regscore.errors import InputError
from regscore.genes.elements import element_genes, elements_in
from regscore.genes.names import GeneIndex
from regscore.genes.regions import gene_bodies
from regscore.genome.gene_names import GENE_SEPARATOR
from regscore.genome.intervals import Int64s, Intervals, merge_openings
from regscore.store import Store


def gene_intervals(store: Store, names: Mapping[int, str]) -> tuple[Intervals, Int64s]:
    """Each name's `regions_of_genes`, and for each interval the key of its name."""
    index = GeneIndex(store)
    pairs = [(key, gene) for key, name in names.items() for gene in _genes_named(index, name)]
    wanted = pl.DataFrame(pairs, {"key": pl.Int64, "gene": pl.String}, orient="row")
    genes, bodies = gene_bodies(store, wanted["gene"])
    spans = _frame(bodies).with_columns(gene=pl.Series(genes, dtype=pl.String))
    spans = pl.concat([spans, _linked(store, wanted["gene"])]).join(wanted, "gene")
    starts, ends = (spans.sort("key", edge)[edge].to_numpy() for edge in ("start", "end"))
    keys = spans["key"].sort().to_numpy()
    opens = merge_openings(starts, ends, keys)
    return Intervals(starts[opens], ends[np.roll(opens, -1)]), keys[opens]


def _genes_named(index: GeneIndex, name: str) -> list[str]:
    try:
        panel = index.resolve([name])
    except InputError as error:
        reason = error.message
    else:
        if panel.genes:
            return panel.genes
        reason = f"no one gene has that name. {panel.messages()[0]}. Use a symbol or an id"
    raise InputError(f"{name!r} is no contig, range or variant, and {reason}")


def _linked(store: Store, genes: pl.Series) -> pl.DataFrame:
    """`start`, `end` and `gene` of each link from an element to one of the genes."""
    links = element_genes(store).str.split(GENE_SEPARATOR).to_frame("gene")
    links = links.with_columns(row=pl.int_range(pl.len())).explode("gene")
    links = links.filter(pl.col("gene").is_in(genes.implode()))
    rows, bounds = links["row"].to_numpy(), Intervals.at([])
    if len(rows):
        bounds = Intervals(store["elements/start"].take(rows), store["elements/end"].take(rows))
    elements, found = elements_in(store, bounds.merged())
    return _frame(elements).with_columns(row=found.astype(np.int64)).join(links, "row").drop("row")


def _frame(intervals: Intervals) -> pl.DataFrame:
    return pl.DataFrame({"start": intervals.starts, "end": intervals.ends})
