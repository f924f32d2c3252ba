"""The columns that a reader needs beside a score: element, gene links and a browser link."""

from collections import defaultdict
from urllib.parse import quote

import numpy as np
import polars as pl

from regscore.genes.elements import annotations_of, elements_in
from regscore.genome.assembly import ucsc_assembly
from regscore.genome.contigs import contig_of, position_of, ucsc_name
from regscore.genome.gene_names import GENE_SEPARATOR, split_genes
from regscore.genome.intervals import Int64s, Intervals
from regscore.lookup.alleles import Scores
from regscore.lookup.rows import VARIANT_COLUMNS, answer_frame, variant_columns
from regscore.rank.candidates import scores_of
from regscore.store import Store

_ELEMENT_COLUMNS = ("links", "element", "element_sources")
_BROWSER_FLANK = 100
_ROWS_AT_ONCE = 100_000


def describe(store: Store, candidates: pl.DataFrame, *carried: str) -> pl.DataFrame:
    """The rows as they are published, in the same order. The columns `carried` come last."""
    # In genome order, each chunk is read once and searches stay in the processor's cache.
    ordered = candidates.with_row_index("place").sort("starts")
    own = ["id", "end", "genotype", "frequency", *_ELEMENT_COLUMNS, "ucsc"]
    parts = []
    for first in range(0, max(ordered.height, 1), _ROWS_AT_ONCE):
        part = ordered.slice(first, _ROWS_AT_ONCE)
        scores = scores_of(store, part)
        part = part.with_columns(
            *answer_frame(store, scores),
            pl.col("id").replace(".", None),
            pl.col("end").replace(0, None),
            *_elements(store, scores),
            ucsc=_browser_links(store, scores),
        )
        evidence = variant_columns(store)[len(VARIANT_COLUMNS) :]
        parts.append(part.select("place", "rank", *VARIANT_COLUMNS, *own, *carried, *evidence))
    return pl.concat(parts).sort("place").drop("place")


def _elements(store: Store, scores: Scores) -> list[pl.Series]:
    """The element of the base that gave the score, and the links of the allele's whole span."""
    if "element" not in store or not np.any(scores.locus >= 0):
        nothing = pl.repeat(None, len(scores.locus), dtype=pl.String, eager=True)
        return [nothing.alias(name) for name in _ELEMENT_COLUMNS]
    # Whole regions are read, since an element may reach to either end of its own.
    regions = store.regions_near(scores.starts, scores.ends)
    firsts, lasts = (regions.find(regions.loci_at(at)) for at in (scores.first, scores.stop - 1))
    touched = Intervals(regions.starts[firsts], regions.ends[lasts]).merged()
    elements, rows = elements_in(store, touched)

    own = elements.find(scores.locus)
    starts, ends = elements.starts[own], elements.ends[own]
    distinct, which = np.unique(rows[own], return_inverse=True)
    links, sources = annotations_of(store, distinct).select("links", "sources")[which]
    wider = np.flatnonzero((scores.starts < starts) | (scores.ends > ends))
    lows = np.searchsorted(elements.ends, scores.starts[wider], "right")
    highs = np.searchsorted(elements.starts, scores.ends[wider])
    several = highs - lows > 1
    spans = zip(lows[several], highs[several], strict=True)
    if several.any():
        needed = np.unique(rows[Intervals(lows[several], highs[several]).merged().loci()])
        texts = annotations_of(store, needed).select("genes", "links").rows()
        pairs = dict(zip(needed.tolist(), texts, strict=True))
        joined = [_joined_links({pairs[row] for row in rows[a:b].tolist()}) for a, b in spans]
        links.scatter(wider[several], joined)
    names = pl.Series(store.contigs.names).gather(contig_of(starts))
    return [
        links.replace("", None).alias("links"),
        _range_text(names, position_of(starts), position_of(ends)).alias("element"),
        sources.replace("", None).alias("element_sources"),
    ]


def _joined_links(elements: set[tuple[str, str]]) -> str:
    """The sources of each gene of several elements, in the order of the genes."""
    sources = defaultdict[str, set[str]](set)
    for genes, links in elements:
        for gene, names in zip(split_genes(genes), split_genes(links), strict=True):
            sources[gene].update(names.split(","))
    return GENE_SEPARATOR.join(",".join(sorted(sources[gene])) for gene in sorted(sources))


def _browser_links(store: Store, scores: Scores) -> pl.Series:
    contig = contig_of(scores.ends)
    distinct, which = np.unique(contig, return_inverse=True)
    page = (
        f"https://genome.ucsc.edu/cgi-bin/hgTracks?db={quote(ucsc_assembly(store.about.assembly))}"
    )
    names = (quote(ucsc_name(store.contigs.names[index]), safe="") for index in distinct)
    prefixes = pl.Series([f"{page}&position={name}" for name in names], dtype=pl.String)
    origin = scores.ends - position_of(scores.ends)
    starts = np.maximum(scores.starts - origin - _BROWSER_FLANK, 0)
    ends = np.minimum(scores.ends - origin + _BROWSER_FLANK, store.contigs.lengths[contig])
    return _range_text(prefixes.gather(which), starts, ends)


def _range_text(names: pl.Series, starts: Int64s, ends: Int64s) -> pl.Series:
    """`chr1:1001-2000`, 1-based and inclusive, as `query` and browsers take it."""
    return pl.select(
        pl.format("{}:{}-{}", names, pl.Series(starts + 1), pl.Series(ends))
    ).to_series()
