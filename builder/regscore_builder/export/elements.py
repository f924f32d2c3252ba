"""Regulatory elements and the links to their target genes, as a table and as hub tracks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import BinaryIO

import numpy as np
import polars as pl

from regscore.contigs import POSITION_BITS, Contigs, contig_of, to_loci
from regscore.intervals import Int64s
from regscore.store import SCORE_SCALE, Store
from regscore_builder.export.formats import tabix
from regscore_builder.export.formats.bbi import BigPart, BigWriter
from regscore_builder.export.formats.bigbed import LONGEST_STRING, encode_items, schema
from regscore_builder.export.formats.text import Rows, frame_rows
from regscore_builder.export.formats.zooms import bin_sizes
from regscore_builder.export.layout import Layout, Table, identity, identity_lines
from regscore_builder.export.signals import Higher, Stored
from regscore_builder.export.spans import Span, contig_cuts, runs_of

SMALLEST_BIN = 1 << 14
BATCH = 1 << 16

HIGHEST = pl.col("code").cast(pl.Float64) / SCORE_SCALE
SHADE = (pl.col("code").cast(pl.Int64) * 1000 // SCORE_SCALE).alias("shade")
CHROM = pl.col("chrom")
START, END, TSS = (pl.col(name) % (1 << POSITION_BITS) for name in ("start", "end", "tss"))
PLACE = pl.format("{}:{}-{}", CHROM, START + 1, END)


@lru_cache(1)
def _annotations(store: Store) -> pl.DataFrame:
    return pl.DataFrame(
        {name: store[f"elements/{name}"].read().tolist() for name in ("genes", "sources", "links")},
        schema_overrides=dict.fromkeys(("genes", "sources", "links"), pl.String),
    )


def _tiles(span: Span) -> pl.DataFrame:
    """The elements that start in a span: their loci, annotation row and highest score."""
    runs = runs_of(span, [Stored("element")])
    highest = np.maximum.reduceat(Higher()(span), runs.offsets)
    if len(highest):
        stop = span.first + int(runs.offsets[-1] + runs.ends[-1] - runs.starts[-1])
        for rest in Span(span.store, span.stop, stop).pieces():
            highest[-1] = max(highest[-1], Higher()(rest).max())
    columns = {"start": runs.starts, "end": runs.ends, "row": runs.values[0], "code": highest}
    return pl.DataFrame(columns)


def _named(frame: pl.DataFrame, contigs: Contigs) -> pl.DataFrame:
    used, index = np.unique(contig_of(frame["start"].to_numpy()), return_inverse=True)
    names = pl.Series([contigs.names[contig] for contig in used], dtype=pl.String)
    return frame.with_columns(chrom=names.gather(index))


def _described(tiles: pl.DataFrame, store: Store, contigs: Contigs) -> pl.DataFrame:
    return _named(tiles, contigs).hstack(_annotations(store)[tiles["row"]])


@dataclass(frozen=True)
class ElementTable(Table):
    """FINSURF's five columns, then where each element and link came from, and its highest score."""

    preset = tabix.BED

    def header(self, store: Store, contigs: Contigs) -> list[str]:
        names = "#chrom start end id genes sources links highest_score"
        content = "regulatory elements and their target genes"
        return [*identity_lines(store, content), names.replace(" ", "\t")]

    def rows(self, span: Span, contigs: Contigs) -> Iterator[Rows]:
        for tiles in _tiles(span).iter_slices(BATCH):
            cells = _described(tiles, span.store, contigs).select(
                CHROM, START, END, PLACE.alias("id"), "genes", "sources", "links", HIGHEST
            )
            yield frame_rows(tiles["start"].to_numpy(), tiles["end"].to_numpy(), cells)


class _BigBed(Layout):
    """`fields` follow the contig, start and end: a declaration, a description and a value each."""

    name: str
    bed_fields: int
    fields: tuple[tuple[str, str, pl.Expr], ...]

    def part(
        self, items: pl.DataFrame, starts: Int64s, ends: Int64s, contigs: Contigs
    ) -> BigPart | None:
        cells = items.select(
            (value.str.head(LONGEST_STRING) if kind.startswith("string") else value).alias(kind)
            for kind, _, value in self.fields
        )
        return encode_items(starts, ends, cells, bin_sizes(SMALLEST_BIN, contigs))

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

    def encode(self, span: Span, contigs: Contigs) -> BigPart | None:
        tiles = _described(_tiles(span), span.store, contigs)
        return self.part(tiles, tiles["start"].to_numpy(), tiles["end"].to_numpy(), contigs)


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
        ("string targetStrand", "Strand of the gene", pl.col("strand")),
    )

    def cuts(self, store: Store) -> Int64s:
        # An arc can start far before its element, so only a whole contig can be put in order.
        return contig_cuts(store)

    def encode(self, span: Span, contigs: Contigs) -> BigPart | None:
        links = pl.concat(_links(piece) for piece in span.pieces())
        arcs = (
            _joined(links)
            .with_columns(contig=pl.col("start") // (1 << POSITION_BITS))
            .join(_gene_starts(span.store), on=["gene", "contig"])
            # A name may have several loci, of which the nearest is meant.
            .sort((pl.col("tss") - pl.col("start")).abs(), "tss", "strand")
            .unique(["start", "gene", "link"], keep="first")
            .with_columns(
                left=pl.min_horizontal("start", "tss"),
                right=pl.max_horizontal("end", pl.col("tss") + 1),
            )
            .sort("left", "right", "start", "gene", "link")
        )
        extent = arcs["left"].to_numpy(), arcs["right"].to_numpy()
        return self.part(_named(arcs, contigs), *extent, contigs)


def _links(span: Span) -> pl.DataFrame:
    tiles = _tiles(span)
    links = (
        _annotations(span.store)[tiles["row"]]
        .hstack(tiles)
        .filter(pl.col("genes") != "")
        .select(
            "start",
            "end",
            "code",
            gene=pl.col("genes").str.split("|"),
            link=pl.col("links").str.split("|"),
        )
        .explode("gene", "link")
        .with_columns(pl.col("link").str.split(","))
        .explode("link")
    )
    return _joined(links)


def _joined(links: pl.DataFrame) -> pl.DataFrame:
    """Make one link of those to the same gene, by the same source, whose elements touch."""
    gene, link = pl.col("gene"), pl.col("link")
    opens = (
        (gene != gene.shift()) | (link != link.shift()) | (pl.col("start") != pl.col("end").shift())
    )
    return (
        links.sort("gene", "link", "start")
        .group_by(stretch=opens.fill_null(True).cum_sum())
        .agg(pl.first("gene", "link", "start"), pl.max("end", "code"))
        .drop("stretch")
    )


@lru_cache(1)
def _gene_starts(store: Store) -> pl.DataFrame:
    genes = store.table("genes")
    forward = genes["strand"] > 0
    return pl.DataFrame(
        {
            "gene": pl.Series(genes["name"].tolist(), dtype=pl.String),
            "contig": genes["contig"].astype(np.int64),
            "tss": to_loci(genes["contig"], np.where(forward, genes["start"], genes["end"] - 1)),
            "strand": np.where(forward, "+", "-"),
        }
    )
