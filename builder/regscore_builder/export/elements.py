"""Regulatory elements and the links to their target genes, as a table and as hub tracks."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import BinaryIO

import numpy as np
import polars as pl

from regscore.genes.elements import annotations_of
from regscore.genome.contigs import POSITION_BITS, Contigs
from regscore.genome.intervals import Int64s
from regscore.store import SCORE_SCALE, Store
from regscore_builder.export.exporter import (
    Exporter,
    IndexedTable,
    contig_column,
    identity,
    identity_lines,
)
from regscore_builder.export.links import Links
from regscore_builder.export.spans import Span, contig_cuts, runs_of
from regscore_builder.export.tracks import DECIMALS, HigherScore, Stored
from regscore_builder.formats import tabix
from regscore_builder.formats.bbi.bigbed import BATCH, LONGEST_STRING, encode_items, schema
from regscore_builder.formats.bbi.writing import BigPart, BigWriter
from regscore_builder.formats.bbi.zooms import bin_sizes
from regscore_builder.formats.text import TextRows, frame_rows

SMALLEST_BIN = 1 << 14

HIGHEST = (pl.col("code").cast(pl.Decimal(scale=DECIMALS)) / SCORE_SCALE).alias("highest")
SHADE = (pl.col("code").cast(pl.Int64) * 1000 // SCORE_SCALE).alias("shade")
CHROM = pl.col("chrom")
START, END, TSS = (pl.col(name) % (1 << POSITION_BITS) for name in ("start", "end", "tss"))
PLACE = pl.format("{}:{}-{}", CHROM, START + 1, END)


@lru_cache(1)
def _annotations(store: Store) -> pl.DataFrame:
    return annotations_of(store, np.arange(len(store["elements/genes"])))


@lru_cache(1)
def _links(store: Store) -> Links:
    return Links(_annotations(store), store.genes())


@lru_cache(1)
def _tiles(span: Span) -> pl.DataFrame:
    """The elements that start in a span: their loci, annotation row and highest score."""
    runs = runs_of(span, [Stored("element")])
    highest = np.maximum.reduceat(HigherScore()(span), runs.offsets)
    if len(highest):
        stop = span.first + int(runs.offsets[-1] + runs.ends[-1] - runs.starts[-1])
        for rest in Span(span.store, span.stop, stop).pieces():
            highest[-1] = max(highest[-1], HigherScore()(rest).max())
    columns = {"start": runs.starts, "end": runs.ends, "row": runs.values[0], "code": highest}
    return pl.DataFrame(columns)


def _described(items: pl.DataFrame, words: pl.DataFrame, contigs: Contigs) -> pl.DataFrame:
    """Sorted items with the name of their contig and their row of `words`."""
    column = contig_column(items["start"].to_numpy(), contigs)
    chrom = pl.Series("chrom", column.words).gather(column.values)
    return items.hstack(words[items["row"]]).with_columns(chrom)


@dataclass(frozen=True)
class ElementTable(IndexedTable):
    """FINSURF's five columns, then where each element and link came from, and its highest score."""

    preset = tabix.BED

    def header(self, store: Store, contigs: Contigs) -> list[str]:
        names = "#chrom start end id genes sources links highest_score"
        content = "regulatory elements and their target genes"
        return [*identity_lines(store, content), names.replace(" ", "\t")]

    def rows(self, span: Span, contigs: Contigs) -> Iterator[TextRows]:
        for tiles in _tiles(span).iter_slices(BATCH):
            cells = _described(tiles, _annotations(span.store), contigs).select(
                CHROM, START, END, PLACE.alias("id"), "genes", "sources", "links", HIGHEST
            )
            yield frame_rows(tiles["start"].to_numpy(), tiles["end"].to_numpy(), cells)


class _BigBed(Exporter):
    """`fields` follow the contig, start and end: a declaration, a description and a value each."""

    name: str
    bed_fields: int
    fields: tuple[tuple[str, str, pl.Expr], ...]

    @abstractmethod
    def items(self, span: Span) -> pl.DataFrame:
        """Numbers only: the loci `left` and `right`, in order, and a `row` of `words`."""

    @abstractmethod
    def words(self, store: Store) -> pl.DataFrame: ...

    def encode(self, span: Span, contigs: Contigs) -> BigPart | None:
        items = self.items(span)
        cells = [
            (value.str.head(LONGEST_STRING) if kind.startswith("string") else value).alias(kind)
            for kind, _, value in self.fields
        ]
        return encode_items(
            items["left"].to_numpy(),
            items["right"].to_numpy(),
            lambda at: _described(items[at], self.words(span.store), contigs).select(cells),
            bin_sizes(SMALLEST_BIN, contigs),
        )

    def writer(self, file: BinaryIO, store: Store, contigs: Contigs) -> BigWriter:
        about = " ".join(f"{key}={value}" for key, value in identity(store).items())
        fields = schema(self.name, about, self.bed_fields, [field[:2] for field in self.fields])
        return BigWriter(file, contigs, bin_sizes(SMALLEST_BIN, contigs), fields)


@dataclass(frozen=True)
class ElementTrack(_BigBed):
    name = "regulatoryElements"
    bed_fields = 5
    fields = (
        ("string name", "Target genes", pl.col("genes")),
        ("uint score", "Highest score, times 1000", SHADE),
        ("float highestScore", "Highest score", HIGHEST),
        ("lstring sources", "Sources of the element", pl.col("sources")),
        ("lstring genes", "Target genes", pl.col("genes")),
        ("lstring links", "Sources of each link, in the order of the genes", pl.col("links")),
    )

    def items(self, span: Span) -> pl.DataFrame:
        return _tiles(span).with_columns(left="start", right="end")

    def words(self, store: Store) -> pl.DataFrame:
        return _annotations(store)


@dataclass(frozen=True)
class LinkTrack(_BigBed):
    """bigInteract: an arc from each stretch that a source links to a gene, to that gene's start."""

    name = "interact"
    bed_fields = 5
    fields = (
        ("string name", "Target gene and source of the link", pl.format("{}/{}", "gene", "link")),
        ("uint score", "Highest score, times 1000", SHADE),
        ("double value", "Highest score in the element", HIGHEST),
        ("string exp", "Source of the link", pl.col("link")),
        ("string color", "Colour", pl.lit("0")),
        ("string sourceChrom", "Contig of the element", CHROM),
        ("uint sourceStart", "Start of the element", START),
        ("uint sourceEnd", "End of the element", END),
        ("string sourceName", "Element", PLACE),
        ("string sourceStrand", "Elements have no strand", pl.lit(".")),
        ("string targetChrom", "Contig of the gene", CHROM),
        ("uint targetStart", "First base of the gene", TSS),
        ("uint targetEnd", "One past the first base of the gene", TSS + 1),
        ("string targetName", "Gene", pl.col("gene")),
        (
            "string targetStrand",
            "Strand of the gene",
            pl.when("forward").then(pl.lit("+")).otherwise(pl.lit("-")),
        ),
    )

    def cuts(self, store: Store) -> Int64s:
        # An arc can start far before its element, so only a whole contig can be put in order.
        return contig_cuts(store)

    def items(self, span: Span) -> pl.DataFrame:
        return _links(span.store).arcs(_tiles(piece) for piece in span.pieces())

    def words(self, store: Store) -> pl.DataFrame:
        return _links(store).words
