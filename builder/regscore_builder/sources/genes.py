"""The gene table, and the sources that a gene model supplies."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from regscore.errors import InputError
from regscore.genome.contigs import Contigs, contig_of, to_loci
from regscore.genome.intervals import merge_openings
from regscore.io.placing import Placer
from regscore.io.tables import refuse_rows
from regscore_builder.formats.gene_models import read_gene_model
from regscore_builder.runtime.saving import save_parquet
from regscore_builder.sources.files import File

PROMOTER_BASES = 2000
SPLICE_SITE_BASES = 2
FIELDS = ("gene", "side")  # `side` is a UTR's "5" or "3"

_start, _end, _type = pl.col("start"), pl.col("end"), pl.col("type")
_forward = pl.col("strand") > 0


def save_gene_model(file: File, contigs: Contigs, folder: Path) -> None:
    """Write genes.parquet, and NAME.parquet for each source."""
    placer = Placer(contigs, file.name)
    parts = placer.place(read_gene_model(file))
    placer.require_any(len(parts))
    unknown = ~pl.col("strand").is_in(["+", "-", "?"])
    refuse_rows(parts, unknown, "the strand should be +, - or ., not {strand!r}", file.name)
    parts = parts.with_columns(
        pl.col("id").fill_null(""),
        contig=contig_of(parts["start"].to_numpy()),
        strand=pl.when(pl.col("strand") == "-").then(-1).otherwise(1).cast(pl.Int8),
    )
    transcripts, exons = _transcripts(parts.filter(_type != "gene"))
    if exons.is_empty():
        raise InputError("it has no exons. A gene model is GTF, GFF3 or UCSC genePred", file.name)
    save_parquet(folder / "genes.parquet", _genes(parts))
    for name, rows in _sources(transcripts, exons, contigs).items():
        side = pl.col("side") if name == "utr" else pl.lit(None, pl.String)
        rows = rows.filter(_start < _end).select("start", "end", gene="name", side=side)
        save_parquet(folder / f"{name}.parquet", rows.unique().sort(pl.all()))


def _genes(parts: pl.DataFrame) -> pl.DataFrame:
    """One row a locus. Without an id, the copies of a name are told apart by not overlapping."""
    keys = ["name", "id", "contig", "strand"]
    copy = pl.when(pl.col("id") == "").then("transcript").alias("copy")
    spans = parts.group_by(*keys, copy).agg(_start.min(), _end.max())
    return (
        _merged(spans, keys)
        .select("name", "id", "start", "end", "strand")
        .sort("start", "name", "id", "end", "strand")
    )


def _merged(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Within each group, join the rows that overlap or touch."""
    ends = rows.sort(*keys, "end")["end"]
    rows = rows.sort(*keys, "start").select(*keys, "start", ends)
    groups = rows.select(pl.struct(keys).rle_id()).to_series().to_numpy()
    opens = merge_openings(rows["start"].to_numpy(), ends.to_numpy(), groups)
    return rows.filter(opens).with_columns(ends.filter(np.roll(opens, -1)))


def _transcripts(parts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each transcript with its coding span, and each exon with its transcript's columns."""
    keys = ["transcript", "contig", "strand"]
    coding = _type.is_in(["cds", "start_codon", "stop_codon"])
    first_codon = pl.when(_forward).then(_type == "start_codon").otherwise(_type == "stop_codon")
    last_codon = pl.when(_forward).then(_type == "stop_codon").otherwise(_type == "start_codon")
    transcripts = parts.with_columns(
        cds_start=pl.when(coding).then(_start),
        cds_end=pl.when(coding).then(_end),
        start_known=(_type == "cds") | first_codon,
        end_known=(_type == "cds") | last_codon,
    )
    transcripts = transcripts.group_by(keys).agg(
        pl.col("name", "start", "cds_start").min(),
        pl.col("end", "cds_end", "start_known", "end_known").max(),
    )
    # Where a file marks codons alone, a missing one means that the CDS runs to that end.
    transcripts = transcripts.with_row_index().with_columns(
        cds_start=pl.when(pl.col("start_known") | ~pl.col("end_known"))
        .then("cds_start")
        .otherwise(_start),
        cds_end=pl.when(pl.col("end_known") | ~pl.col("start_known"))
        .then("cds_end")
        .otherwise(_end),
    )
    pieces = parts.filter(_type != "transcript").join(transcripts.select(*keys, "index"), keys)
    about = transcripts.select("index", "name", "strand", "cds_start", "cds_end")
    return transcripts, _merged(pieces, ["index"]).join(about, "index", maintain_order="left")


def _sources(
    transcripts: pl.DataFrame, exons: pl.DataFrame, contigs: Contigs
) -> dict[str, pl.DataFrame]:
    contig = transcripts["contig"].to_numpy()
    bounded = transcripts.with_columns(
        first=to_loci(contig, 0), stop=to_loci(contig, contigs.lengths[contig])
    )
    tss = pl.when(_forward).then(_start).otherwise(_end - 1)
    promoter = pl.when(_forward).then(_start - PROMOTER_BASES).otherwise(_end)
    coding = exons.filter(pl.col("cds_start").is_not_null())
    lower = coding.with_columns(end=pl.min_horizontal("end", "cds_start"), five=_forward)
    upper = coding.with_columns(start=pl.max_horizontal("start", "cds_end"), five=~_forward)
    introns = exons.with_columns(start=_end, end=_start.shift(-1)).filter(
        pl.col("index") == pl.col("index").shift(-1)
    )
    return {
        "promoter": bounded.with_columns(
            start=pl.max_horizontal(promoter, "first"),
            end=pl.min_horizontal(promoter + PROMOTER_BASES, "stop"),
        ),
        "utr": pl.concat([lower, upper]).with_columns(
            side=pl.when("five").then(pl.lit("5")).otherwise(pl.lit("3"))
        ),
        "cds": coding.with_columns(
            start=pl.max_horizontal("start", "cds_start"), end=pl.min_horizontal("end", "cds_end")
        ),
        "splice_site": pl.concat(
            [
                introns.with_columns(end=pl.min_horizontal(_start + SPLICE_SITE_BASES, "end")),
                introns.with_columns(start=pl.max_horizontal(_end - SPLICE_SITE_BASES, "start")),
            ]
        ),
        "ncrna_exon": exons.filter(pl.col("cds_start").is_null()),
        "intron": introns,
        "tss": transcripts.with_columns(start=tss, end=tss + 1),
    }
