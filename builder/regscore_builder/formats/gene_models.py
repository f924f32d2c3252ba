"""GTF, GFF3 and genePred as one table of parts: each row an exon, a coding span or a whole.

Columns: `line`, `chrom`, `start`, `end`, `strand`, `type`, `transcript`, `name` and `id`.
"""

import re
from urllib.parse import unquote

import polars as pl

from regscore.io.tables import Column, Table, convert, open_table, refuse_rows
from regscore_builder.formats.file import NamedFile
from regscore_builder.formats.tables import attribute

# Types that are part of a transcript's exons, and the name that each has here.
EXON_PARTS = {
    **dict.fromkeys(["exon", "noncoding_exon", "pseudogenic_exon"], "exon"),
    **dict.fromkeys(["utr", "5utr", "3utr", "five_prime_utr", "three_prime_utr"], "exon"),
    **{name: name for name in ("cds", "start_codon", "stop_codon")},
}
_GFF = {
    "chrom": Column("text", 1),
    "type": Column("text", 3),
    "start": Column("integer", 4),
    "end": Column("integer", 5),
    "strand": Column("text", 7, nullable=True),
    "attributes": Column("text", 9, nullable=True),
}
_COLUMNS = ["line", "chrom", "start", "end", "strand", "type", "transcript", "name", "id"]
_GENE_OR_TRANSCRIPT = "gene|transcript|rna|ribozyme"  # in the types of the Sequence Ontology
_GFF3_LEVELS = 4  # gene, primary transcript, mature RNA, exon


def read_gene_model(file: NamedFile) -> pl.DataFrame:
    with open_table(file.path, file.name) as table:
        row = table.typical_row
        strands = [at for at, field in enumerate(row[:5]) if field in ("+", "-")]
        if strands and strands[0] >= 2:
            return _gene_pred(table, strands[0], row).select(_COLUMNS)
        layout = table.layout(_GFF, "A gene model is GTF, GFF3 or UCSC genePred")
        has_ids = any(
            re.search(r"(^|;) ?(ID|Parent)=", row[-1]) for row in table.first_rows(layout)
        )
        is_gff3 = has_ids or any(re.match(r"##gff-version\s+3", line) for line in table.comments)
        read = _gff3_rows if is_gff3 else _gtf_rows
        rows = pl.concat(
            read(batch.with_columns(pl.col("start") - 1, pl.col("type").str.to_lowercase()))
            for batch in table.batches(_GFF, until=b"##FASTA")
        )
    rows = _with_gff3_genes(rows, file.name) if is_gff3 else rows
    unnamed = pl.col("type").is_in(list(EXON_PARTS)) & pl.col("name").is_null()
    refuse_rows(rows, unnamed, "this {type} names no gene or transcript", file.name)
    return rows.with_columns(pl.col("type").replace(EXON_PARTS)).select(_COLUMNS)


def _gtf_rows(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.filter(pl.col("type").is_in([*EXON_PARTS, "gene", "transcript"]))
    rows = rows.with_columns(
        transcript=attribute("transcript_id"), id=attribute("gene_id"), name=attribute("gene_name")
    )
    if rows["name"].has_nulls():
        rows = rows.with_columns(name=attribute("gene"))
    # NCBI gives many genes a transcript of one name, unknown_transcript_1.
    transcript = pl.concat_str(
        pl.coalesce("id", "name"), "transcript", separator=" ", ignore_nulls=True
    )
    return rows.drop("attributes").with_columns(
        name=pl.coalesce("name", "transcript"),
        transcript=pl.when(pl.col("type") != "gene").then(transcript),
    )


def _gff3_rows(rows: pl.DataFrame) -> pl.DataFrame:
    is_part = pl.col("type").is_in(list(EXON_PARTS))
    parts, wholes = rows.filter(is_part), rows.filter(~is_part)
    wholes = wholes.with_columns(
        key=attribute("ID"),
        name=pl.coalesce(attribute("gene_name"), attribute("Name"), attribute("gene")),
        id=attribute("gene_id"),
    )
    rows = pl.concat([wholes, parts], how="diagonal")
    return rows.with_columns(parent=attribute("Parent")).drop("attributes")


def _with_gff3_genes(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Follow Parent from each part to its transcript, and on up to its gene."""
    is_part = pl.col("type").is_in(list(EXON_PARTS))
    parts = rows.filter(is_part).with_columns(pl.col("parent").str.split(",")).explode("parent")
    refuse_rows(parts, pl.col("parent").is_null(), "this {type} has no Parent", name)
    wholes = rows.filter(pl.col("key").is_not_null())
    # A gene's own parent, such as an operon or a chromosome, does not name it.
    is_gene = pl.col("type").str.ends_with("gene")
    parent = pl.col("parent").str.replace(",.*", "")
    has_gene_above = parent.is_in(wholes.filter(is_gene)["key"].implode())
    wholes = wholes.with_columns(parent=pl.when(~is_gene | has_gene_above).then(parent))
    wholes, parts = _with_distinct_ids(wholes, parts)
    wholes, parts = _of_transcripts(wholes, parts, name)
    parts = parts.with_columns(transcript="parent")
    transcripts = wholes.join(
        parts, left_on=["chrom", "key"], right_on=["chrom", "parent"], how="semi"
    )
    genes = wholes.filter(is_gene, pl.col("parent").is_null())
    genes = genes.with_columns(type=pl.lit("gene"), transcript=None)
    transcripts = transcripts.with_columns(type=pl.lit("transcript"), transcript="key")
    rows = pl.concat([genes, transcripts, parts], how="vertical_relaxed")
    rows = rows.with_columns(root=pl.coalesce("transcript", "key")).drop("name", "id")
    above = wholes.select("chrom", root="key", above="parent")
    for _ in range(_GFF3_LEVELS):
        rows = rows.join(above, ["chrom", "root"], "left")
        rows = rows.with_columns(root=pl.coalesce("above", "root")).drop("above")
    rows = rows.join(wholes.select("chrom", "name", "id", root="key"), ["chrom", "root"], "left")
    bare = pl.col("root").str.replace("^(gene|transcript)[:-]", "")
    rows = rows.with_columns(name=pl.coalesce("name", "id", bare), id=pl.coalesce("id", bare))
    escaped = [text for text in rows["name"].unique() if "%" in text]
    return rows.with_columns(pl.col("name").replace({text: unquote(text) for text in escaped}))


def _with_distinct_ids(wholes: pl.DataFrame, parts: pl.DataFrame) -> list[pl.DataFrame]:
    """Number the further uses of an ID, and give each child the one that starts last before it."""
    place = ["chrom", "key", "strand", "start"]
    wholes = wholes.unique(place, keep="first", maintain_order=True)
    number = pl.int_range(1, pl.len() + 1).over("chrom", "key")
    distinct = pl.when(number > 1).then(pl.format("{}_{}", "key", number)).otherwise("key")
    wholes = wholes.with_columns(distinct=distinct)
    uses = wholes.filter(pl.len().over("chrom", "key") > 1)
    wholes = wholes.with_columns(key="distinct").drop("distinct")
    if uses.is_empty():
        return [wholes, parts]
    uses = uses.select("chrom", "strand", "start", "distinct", parent="key").sort("start")
    return [
        rows.sort("start")
        .join_asof(uses, on="start", by=["chrom", "parent", "strand"], check_sortedness=False)
        .with_columns(parent=pl.coalesce("distinct", "parent"))
        .drop("distinct")
        for rows in (wholes, parts)
    ]


def _of_transcripts(wholes: pl.DataFrame, parts: pl.DataFrame, name: str) -> list[pl.DataFrame]:
    """Without parents that are no gene or transcript, such as the proteins of TAIR's CDS rows."""
    is_own = pl.col("type").str.contains(_GENE_OR_TRANSCRIPT)
    is_below = pl.col("parent").is_in(wholes.filter(is_own)["key"].implode()).fill_null(False)
    is_kept = is_own | (is_below & ~pl.col("type").str.contains("protein$|peptide"))
    kept, others = wholes.filter(is_kept), wholes.filter(~is_kept)
    is_other = pl.col("parent").is_in(others["key"].implode())
    is_known = pl.col("parent").is_in(kept["key"].implode())
    lost = (pl.col("type") == "cds") & is_other.all().over("line")
    refuse_rows(parts, lost, "the Parent of this CDS, {parent}, is no gene or transcript", name)
    # A parent that the file never defines stands for a transcript, unless the row has a real one.
    parts = parts.filter(is_known | ~(is_other | is_known.any().over("line")))
    return [kept.with_columns(parent=pl.when(~is_other).then("parent")), parts]


def _gene_pred(table: Table, strand_at: int, row: list[str]) -> pl.DataFrame:
    """Columns are counted from the strand: before it may be a bin, or refFlat's gene name."""
    names = ["transcript", "chrom", "strand", "start", "end", "cds_start", "cds_end", "exons"]
    columns = {
        name: Column("text" if at < 3 else "integer", strand_at - 1 + at)
        for at, name in enumerate(names)
    }
    columns |= {"starts": Column("text", strand_at + 7), "ends": Column("text", strand_at + 8)}
    is_flat = strand_at == 3 and not row[0].isdigit()
    is_extended = len(row) >= strand_at + 13  # knownGene's last two columns are not names
    symbol = 1 if is_flat else strand_at + 10 if is_extended else strand_at - 1
    rows = table.read(columns | {"name": Column("text", symbol, nullable=True)})
    rows = rows.with_columns(
        pl.col("starts", "ends").str.strip_chars(",").str.split(","),
        name=pl.coalesce("name", "transcript"),
        transcript=pl.col("line").cast(pl.String),  # one accession may align in several places
        id=pl.lit(None, pl.String),
    )
    uneven = pl.any_horizontal(pl.col("starts", "ends").list.len() != pl.col("exons"))
    refuse_rows(rows, uneven, "it should list the starts and ends of {exons} exons", table.name)
    exons = rows.explode("starts", "ends")
    exons = exons.with_columns(
        start=convert(exons, "starts", "integer", table.name, nullable=False),
        end=convert(exons, "ends", "integer", table.name, nullable=False),
        type=pl.lit("exon"),
    )
    coding = exons.with_columns(
        start=pl.max_horizontal("start", "cds_start"),
        end=pl.min_horizontal("end", "cds_end"),
        type=pl.lit("cds"),
    ).filter(pl.col("start") < pl.col("end"))
    wholes = rows.with_columns(type=pl.lit("transcript"))
    return pl.concat(part.select(_COLUMNS) for part in (wholes, exons, coding))
