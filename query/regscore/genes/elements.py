"""Regulatory elements: the runs of one annotation within a scored region."""

import numpy as np
import polars as pl

from regscore.errors import StoreError
from regscore.genome.gene_names import GENE_SEPARATOR
from regscore.genome.intervals import Int64s, Intervals, expand
from regscore.store import Store


def chunks_of(firsts: Int64s, stops: Int64s, chunk_length: int) -> Int64s:
    """The ascending numbers of the chunks that hold the offsets `firsts..stops`."""
    filled = stops > firsts
    numbers = Intervals(firsts[filled] // chunk_length, -(-stops[filled] // chunk_length))
    return numbers.merged().loci()


def elements_in(store: Store, intervals: Intervals) -> tuple[Intervals, Int64s]:
    """The elements cut to sorted, disjoint intervals, and each one's row of `elements`."""
    if not len(intervals):
        return intervals, np.empty(0, np.int64)
    regions = store.regions_near(intervals.starts, intervals.ends)
    pieces = intervals.intersect(regions)
    firsts = regions.rank(pieces.starts)
    stops = firsts + pieces.lengths

    array = store["element"]
    length = array.layout.chunk_length
    numbers = chunks_of(firsts, stops, length).tolist()
    opens, rows = [firsts[:0]], [firsts[:0]]
    changed = np.ones(length, bool)
    previous = None
    for number, chunk in zip(numbers, array.chunks(numbers), strict=True):
        np.not_equal(chunk[1:], chunk[:-1], out=changed[1:])
        changed[0], previous = chunk[0] != previous, chunk[-1]
        at = changed.nonzero()[0]
        opens.append(at + number * length)
        rows.append(chunk[at])
    edges = np.concatenate([*opens, [store.positions]])

    low = np.searchsorted(edges[:-1], firsts, "right") - 1
    counts = np.searchsorted(edges[:-1], stops) - low
    runs = expand(low, counts)
    shift = np.repeat(pieces.starts - firsts, counts)
    starts = np.maximum(edges[runs], np.repeat(firsts, counts))
    ends = np.minimum(edges[runs + 1], np.repeat(stops, counts))
    return Intervals(starts + shift, ends + shift), np.concatenate(rows)[runs]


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


def element_genes(store: Store) -> pl.Series:
    genes = store["elements/genes"].read().tolist() if "element" in store else []
    return pl.Series(genes, dtype=pl.String)
