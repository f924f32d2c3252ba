"""Regulatory elements and the links to their target genes, as a table and as hub tracks."""

import re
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
from regscore.store import NO_SCORE, Store
from regscore_builder.export.exporter import (
    Encoder,
    IndexedTable,
    contig_column,
    header_facts,
    identity_lines,
)
from regscore_builder.export.links import Links
from regscore_builder.export.spans import Span, contig_cuts, runs_of
from regscore_builder.export.tracks import WorstScore, view_limits
from regscore_builder.formats import tabix
from regscore_builder.formats.bbi.bigbed import BATCH, LONGEST_STRING, encode_items, schema
from regscore_builder.formats.bbi.writing import BigPart, BigWriter
from regscore_builder.formats.bbi.zooms import bin_sizes
from regscore_builder.formats.text import TextRows, frame_rows

SMALLEST_BIN = 1 << 14

# A bigBed's numbers cannot be left out.
WORST, SHADE = pl.col("worst").cast(pl.String).fill_null("nan"), pl.col("shade")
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
    """The elements that start in a span: their loci, annotation row and worst score's code."""
    runs = runs_of(span, [lambda each: each["element"]])
    highest = np.maximum.reduceat(WorstScore()(span), runs.offsets)
    if len(highest):
        stop = span.first + int(runs.offsets[-1] + runs.ends[-1] - runs.starts[-1])
        for rest in Span(span.store, span.stop, stop).pieces():
            highest[-1] = max(highest[-1], WorstScore()(rest).max())
    columns = {"start": runs.starts, "end": runs.ends, "row": runs.values[0], "code": highest}
    return pl.DataFrame(columns)


def _described(
    store: Store, items: pl.DataFrame, words: pl.DataFrame, contigs: Contigs
) -> pl.DataFrame:
    """Sorted items with their contig's name, their row of `words`, their score and their shade."""
    column = contig_column(items["start"].to_numpy(), contigs)
    code, (low, high) = pl.col("code").cast(pl.Int64), view_limits(store)
    score = (code * store.scale.sign).cast(pl.Decimal(scale=store.scale.decimals))
    return items.hstack(words[items["row"]]).with_columns(
        chrom=pl.Series(column.words).gather(column.values),
        worst=pl.when(code != NO_SCORE).then(score / 10**store.scale.decimals),
        shade=((code - low) * 1000 // (high - low)).clip(0, 1000),
    )


@dataclass(frozen=True)
class ElementTable(IndexedTable):
    """FINSURF's five columns, then where each element and link came from, and its worst score."""

    preset = tabix.BED

    def header(self, store: Store, contigs: Contigs) -> list[str]:
        extreme = "highest" if store.scale.higher == "worse" else "lowest"
        names = f"#chrom start end id genes sources links {extreme}_score"
        content = "regulatory elements and their target genes"
        return [*identity_lines(store, content), names.replace(" ", "\t")]

    def rows(self, span: Span, contigs: Contigs) -> Iterator[TextRows]:
        for tiles in _tiles(span).iter_slices(BATCH):
            cells = _described(span.store, tiles, _annotations(span.store), contigs).select(
                CHROM, START, END, PLACE.alias("id"), "genes", "sources", "links", "worst"
            )
            yield frame_rows(tiles["start"].to_numpy(), tiles["end"].to_numpy(), cells)


class _BigBed(Encoder):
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
        items, words = self.items(span), self.words(span.store)
        cells = [
            (value.str.head(LONGEST_STRING) if kind.startswith("string") else value).alias(kind)
            for kind, _, value in self.fields
        ]
        return encode_items(
            items["left"].to_numpy(),
            items["right"].to_numpy(),
            lambda at: _described(span.store, items[at], words, contigs).select(cells),
            bin_sizes(SMALLEST_BIN, contigs),
            contigs,
        )

    def writer(self, file: BinaryIO, store: Store, contigs: Contigs) -> BigWriter:
        facts = header_facts(store, self.name).items()
        about = re.sub(r'["\\]', "", " ".join(f"{key}={value}" for key, value in facts))
        fields = schema(self.name, about, self.bed_fields, [field[:2] for field in self.fields])
        return BigWriter(file, contigs, bin_sizes(SMALLEST_BIN, contigs), fields)


@dataclass(frozen=True)
class ElementTrack(_BigBed):
    name = "regulatoryElements"
    bed_fields = 5
    fields = (
        ("string name", "Target genes", pl.col("genes")),
        ("uint score", "Most damaging score, as a shade from 0 to 1000", SHADE),
        ("float highestScore", "Most damaging score", WORST),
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
        ("uint score", "Most damaging score, as a shade from 0 to 1000", SHADE),
        ("double value", "Most damaging score in the element", WORST),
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
