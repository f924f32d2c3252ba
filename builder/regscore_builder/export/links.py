"""From elements to arcs: one for each stretch that one source links to one gene."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genome.contigs import contig_of, to_loci
from regscore.genome.intervals import expand, merge_openings

Columns = dict[str, NDArray[Any]]


class Links:
    """Numbers the distinct pairs of a gene and a source, so that millions of arcs hold no text."""

    def __init__(self, annotations: pl.DataFrame, genes: Mapping[str, NDArray[Any]]) -> None:
        pairs = (
            annotations.with_row_index()
            .filter(pl.col("genes") != "")
            .select(
                "index", gene=pl.col("genes").str.split("|"), link=pl.col("links").str.split("|")
            )
            .explode("gene", "link")
            .with_columns(pl.col("link").str.split(","))
            .explode("link")
        )
        words = pairs.select("gene", "link").unique().sort("gene", "link").with_row_index("row")
        self.words = words.drop("row")
        self._rows = pairs.join(words, on=["gene", "link"], maintain_order="left")["row"].to_numpy()
        self._counts = np.bincount(pairs["index"], minlength=len(annotations))
        self._firsts = np.cumsum(self._counts) - self._counts
        forward = genes["strand"] > 0
        starts = {
            "gene": pl.Series(genes["name"].tolist(), dtype=pl.String),
            "contig": genes["contig"].astype(np.int64),
            "tss": to_loci(genes["contig"], np.where(forward, genes["start"], genes["end"] - 1)),
            "forward": forward,
        }
        self._starts = (
            words.join(pl.DataFrame(starts), on="gene").drop("gene", "link").sort("tss", "forward")
        )

    def arcs(self, tiles: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """The arcs of whole contigs, in order. `row` is a row of `words`."""
        parts = [self._stretches(part) for part in tiles]
        stretches = _joined({name: np.concatenate([x[name] for x in parts]) for name in parts[0]})
        return (
            pl.DataFrame(stretches | {"contig": contig_of(stretches["start"])})
            # A name may have several loci, of which the nearest is meant. Both sides are in
            # order within each group, which polars cannot check.
            .join_asof(
                self._starts,
                left_on="start",
                right_on="tss",
                by=["row", "contig"],
                strategy="nearest",
                check_sortedness=False,
            )
            .drop_nulls()
            .with_columns(
                left=pl.min_horizontal("start", "tss"),
                right=pl.max_horizontal("end", pl.col("tss") + 1),
            )
            .sort("left", maintain_order=True)
        )

    def _stretches(self, tiles: pl.DataFrame) -> Columns:
        annotations = tiles["row"].to_numpy()
        counts = self._counts[annotations]
        columns = {name: tiles[name].to_numpy().repeat(counts) for name in ("start", "end", "code")}
        return _joined(columns | {"row": self._rows[expand(self._firsts[annotations], counts)]})


def _joined(links: Columns) -> Columns:
    """Join the links of one pair that touch. Each pair's must be in order, and stay so."""
    order = np.argsort(links["row"], kind="stable")
    row, start, end, code = (links[name][order] for name in ("row", "start", "end", "code"))
    firsts = np.flatnonzero(merge_openings(start, end, row))
    end, code = (np.maximum.reduceat(values, firsts) for values in (end, code))
    return {"row": row[firsts], "start": start[firsts], "end": end, "code": code}
