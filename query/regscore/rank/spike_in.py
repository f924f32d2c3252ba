"""Where known disease variants would rank in a background genome (Moyon et al. 2022, Figure 4)."""

import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from regscore.annotate.stream import Batch, score_file
from regscore.errors import InputError
from regscore.genes.names import GeneIndex, Panel
from regscore.genes.regions import linked_elements
from regscore.genome.gene_names import GENE_SEPARATOR, split_genes
from regscore.io.tables import GENE_NAMES
from regscore.io.variants.reader import open_variants
from regscore.io.variants.records import ID
from regscore.lookup.spans import genes_of
from regscore.rank.candidates import read_candidates
from regscore.rank.filters import Filters
from regscore.store import Store

_RESULT = {
    "rank": pl.Int64,
    "total": pl.Int64,
    "disease_genes": pl.String,
    "linked": pl.Boolean,
    "gene_rank": pl.Int64,
    "gene_total": pl.Int64,
    "panel_rank": pl.Int64,
    "panel_total": pl.Int64,
    "shares_training_gene": pl.Boolean,
}


class _Background:
    """A genome's scored ALTs, among all or some of which one more variant is ranked."""

    def __init__(self, store: Store, frame: pl.DataFrame, genes: list[str]) -> None:
        self._frame = frame
        starts, ends = frame["starts"].to_numpy(), frame["ends"].to_numpy()
        rows = np.flatnonzero(linked_elements(store, genes).overlaps(starts, ends))
        linked = genes_of(store, frame["first"].to_numpy()[rows], frame["stop"].to_numpy()[rows])
        self._rows_of: dict[str, list[int]] = defaultdict(list)
        for row, joined in zip(rows.tolist(), linked, strict=True):
            for gene in split_genes(joined):
                self._rows_of[gene].append(row)
        self._pool = cache(self._sorted_percentiles)

    def _sorted_percentiles(self, genes: frozenset[str] | None, sv: bool) -> pl.Series:
        frame = self._frame.select("sv", "base_percentile")
        if genes is not None:
            frame = frame[sorted({row for gene in genes for row in self._rows_of[gene]})]
        return frame.filter(sv=sv)["base_percentile"].sort()

    def place(self, variant: dict[str, Any], genes: frozenset[str] | None) -> tuple[int, int]:
        """The variant's rank and the number ranked. It comes last among equal scores."""
        pool = self._pool(genes, variant["kind"] == "sv")
        total = len(pool) - variant["copies"] + 1
        return total - pool.search_sorted(variant["base_percentile"], "left"), total


def spike_in(
    store: Store,
    variants: Path,
    background: Path,
    genes: list[str],
    filters: Filters,
    *,
    training_genes: list[str] | None = None,
    hgnc: Path | None = None,
    assembly: str | None = None,
    columns: dict[str, str] | None = None,
) -> tuple[pl.DataFrame, Panel]:
    """A row for each known ALT, seeded alone, and all the disease genes.

    A variant's own genes are those in its table's gene column, or else the listed genes that it
    is linked to.
    """
    known = _read_known(store, variants, assembly, columns)
    own_names = [re.findall(r"[^\s,;|]+", text or "") for text in known["given"]]
    names = [*genes, *(name for some in own_names for name in some)]
    index = GeneIndex(store, hgnc) if names or training_genes else None
    panel = index.resolve(names) if index else Panel()
    trained = set(index.resolve(training_genes).genes) if index and training_genes else None
    with open_variants(background) as file:
        frame = read_candidates(store, file, filters, assembly).frame
    if frame.is_empty():
        raise InputError("no variant is left with a score, so every rank would be 1", background)
    others = _Background(store, frame, panel.genes)

    # A known variant that the background already has must not compete with itself.
    allele = ["starts", "ends", pl.col("alt").str.to_uppercase()]
    near = frame.filter(pl.col("starts").is_in(known["starts"].to_list()))
    copies = Counter(near.select(allele).iter_rows())
    known = known.with_columns(
        copies=pl.Series([copies[row] for row in known.select(allele).iter_rows()])
    )

    listed, rows = frozenset(panel.genes), []
    for variant, given in zip(known.iter_rows(named=True), own_names, strict=True):
        targets = frozenset(split_genes(variant["genes"]))
        own = frozenset(index.resolve(given).genes) if index and given else targets & listed
        row: dict[str, Any] = {
            "disease_genes": GENE_SEPARATOR.join(given or sorted(own)) or None,
            "linked": bool(own & targets),
            "shares_training_gene": None if trained is None else bool(own & trained),
        }
        if variant["score"] is not None:
            row["rank"], row["total"] = others.place(variant, None)
        if own & targets:
            row["gene_rank"], row["gene_total"] = others.place(variant, own)
        if listed & targets:
            row["panel_rank"], row["panel_total"] = others.place(variant, listed)
        rows.append(row)
    shown = known.drop("given", "starts", "ends", "base_percentile", "copies")
    return shown.hstack(pl.DataFrame(rows, _RESULT)), panel


def _read_known(
    store: Store, path: Path, assembly: str | None, columns: dict[str, str] | None
) -> pl.DataFrame:
    def rows_of(batch: Batch) -> pl.DataFrame:
        sites, scores = batch.variants.site, batch.scores
        given = batch.records.cells(title) if title else None
        scored = scores.offset >= 0
        percentiles = np.full(len(sites), np.nan)
        percentiles[scored] = store.percentiles(scores.code[scored], scores.offset[scored])
        return batch.frame().with_columns(
            id=batch.records.column(ID, sites).replace(".", None),
            given=None if given is None else given.gather(sites),
            starts=scores.starts,
            ends=scores.ends,
            base_percentile=percentiles,
        )

    with open_variants(path, columns=columns) as file:
        titles = {re.sub(r"\W", "_", title.lower()): title for title in file.titles}
        title = next((titles[name] for name in GENE_NAMES if name in titles), None)
        frames = [frame for frame in score_file(store, file, rows_of, assembly) if frame.height]
    if not frames:
        raise InputError("there are no variants here", path)
    return pl.concat(frames)


def summarise(results: pl.DataFrame) -> dict[str, dict[str, float | None]]:
    """Counts for all variants and, where training genes were given, for each side of that line."""
    rank, gene_rank = pl.col("rank"), pl.col("gene_rank")
    figures = {
        "variants": pl.len(),
        "scored": rank.count(),
        "overall_top_100": (rank <= 100).sum(),
        "overall_top_5_percent": (rank <= 0.05 * pl.col("total")).sum(),
        "median_rank": rank.median(),
        "linked": pl.col("linked").sum(),
        "gene_first": (gene_rank == 1).sum(),
        "gene_top_5": (gene_rank <= 5).sum(),
        "gene_top_10": (gene_rank <= 10).sum(),
        # Among few candidates the top ten is no feat: this is what a random order would give.
        "gene_top_10_by_chance": (10 / pl.col("gene_total")).clip(upper_bound=1).sum().round(1),
        "median_gene_total": pl.col("gene_total").median(),
    }
    groups = {"all": results}
    if (shares := results["shares_training_gene"]).count():
        groups |= {"independent": results.filter(~shares), "shared_gene": results.filter(shares)}
    return {name: group.select(**figures).row(0, named=True) for name, group in groups.items()}
