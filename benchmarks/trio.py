"""Ranking a trio that VEP has annotated, beside annotating the same file."""

from pathlib import Path

import numpy as np
import polars as pl

import fixtures
from harness import REGSCORE, Row, run_command
from regscore.io import bgzf
from regscore.io.atomic import replacing
from regscore.io.variants.reader import open_variants
from regscore.io.variants.records import ALT, INFO, POS, REF, Records

# VEP's default fields, with those of --af_gnomadg and --max_af cut to three.
FIELDS = (
    "Allele|Consequence|IMPACT|SYMBOL|Gene|Feature_type|Feature|BIOTYPE|EXON|INTRON|HGVSc|HGVSp|"
    "cDNA_position|CDS_position|Protein_position|Amino_acids|Codons|Existing_variation|DISTANCE|"
    "STRAND|FLAGS|SYMBOL_SOURCE|HGNC_ID|gnomADg_AF|MAX_AF|MAX_AF_POPS"
)
DEFINITION = f'##INFO=<ID=CSQ,Number=.,Type=String,Description="Simulated. Format: {FIELDS}">\n'
ENTRY = (
    "{}|intron_variant|MODIFIER|GENE{}|ENSG{}|Transcript|ENST{}|protein_coding||{}/14||||||||rs{}||"
    "-1||HGNC|HGNC:{}|{}|{}|gnomADg_NFE"
)
PEDIGREE = "f\tchild\tfather\tmother\t1\t2\nf\tfather\t0\t0\t1\t1\nf\tmother\t0\t0\t2\t1\n"


def measure(folder: Path, full: bool) -> list[Row]:
    database, vcf = fixtures.database(folder, full), trio_vcf(folder, full)
    out = folder / "ranked"
    out.mkdir(exist_ok=True)
    (out / "trio.ped").write_text(PEDIGREE)
    (out / "genes.txt").write_text("".join(f"GENE{number}\n" for number in range(0, 800, 8)))
    annotate, _ = run_command(REGSCORE, "-q", "annotate", database, vcf, "-o", out / "trio.vcf.gz")
    rare = ["--frequency-field", "gnomADg_AF"]
    count, rows = fixtures.GENOME_VARIANTS // (1 if full else fixtures.SMALL), []
    for what, name, options in [
        ("TSV of rare variants", "trio.tsv", rare),
        ("report for 100 genes", "trio.html", [*rare, "--genes", out / "genes.txt"]),
        ("compound, with no frequency filter", "trio.html", ["--inheritance", "compound"]),
    ]:
        arguments = [database, vcf, "--ped", out / "trio.ped", "-o", out / name, *options]
        seconds, memory = run_command(REGSCORE, "-q", "rank", *arguments)
        work = f"Rank a trio of {count:,} variants with CSQ: {what}"
        rows.append(Row(work, seconds, "regscore annotate", annotate, 1 / 1.5 if full else None))
    return [*rows, Row("Peak memory of the last", memory, unit="GB")]


def trio_vcf(folder: Path, full: bool) -> Path:
    """The generated genome, with parents, and 1 to 7 transcripts for each ALT. 5% are rare."""
    path = folder / f"trio-{'full' if full else 'small'}.vcf.gz"
    if path.exists():
        return path
    random = np.random.default_rng(4)
    with (
        open_variants(fixtures.genome_vcf(folder, full)) as genome,
        replacing(path) as temporary,
        temporary.open("wb") as file,
    ):
        *header, titles = genome.header
        header.append(DEFINITION.encode())
        header.append(titles.replace(b"S0", b"child\tfather\tmother"))
        file.write(bgzf.compress(b"".join(header), 1))
        for block in genome.blocks():
            records = Records(block, genome.columns, genome.name)
            frame = pl.DataFrame({str(at): records.column(at) for at in range(genome.columns)})
            text = _annotated(frame, random).write_csv(
                separator="\t", include_header=False, quote_style="never"
            )
            file.write(bgzf.compress(text.encode(), 1))
        file.write(bgzf.EOF)
    return path


def _annotated(frame: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    count, (ref, alt, pos) = frame.height, (pl.col(str(at)) for at in (REF, ALT, POS))
    frequency = np.where(random.random(count) < 0.05, 0.01, 1) * random.random(count)
    entries = frame.select(
        row=pl.int_range(count),
        alt=alt.str.split(","),
        is_trimmed=~alt.str.contains(",") & (ref.str.len_bytes() != alt.str.len_bytes()),
        pos=pos.cast(pl.Int64),
        frequency=pl.Series(frequency.round(5)).cast(pl.String),
        transcript=pl.int_ranges(pl.Series(random.integers(1, 8, count))),
    )
    name = pl.when("is_trimmed").then(pl.col("alt").str.slice(1).replace("", "-")).otherwise("alt")
    gene = pl.col("pos") // 150_000
    ids = [
        (number + 100_000).cast(pl.String).str.zfill(11)
        for number in (gene, 8 * gene + pl.col("transcript"))
    ]
    entry = pl.format(ENTRY, name, gene, *ids, "transcript", "pos", gene, "frequency", "frequency")
    lists = entries.explode("transcript").explode("alt").select("row", entry=entry)
    csq = lists.group_by("row", maintain_order=True).agg(pl.col("entry").str.join(","))["entry"]

    def parent() -> pl.Expr:
        genotype = pl.Series(["0/0", "0/1", "1/1"]).gather(
            random.choice(3, count, p=[0.35, 0.45, 0.2])
        )
        numbers = (
            random.integers(2, 25, count),
            random.poisson(30, count),
            random.integers(10, 100, count),
        )
        reads, depth, quality = map(pl.Series, numbers)
        return pl.format("{}:{},{}:{}:{}:0,{},900", genotype, reads, reads, depth, quality, quality)

    info = pl.col(str(INFO)) + ";CSQ=" + csq
    return frame.with_columns(info, father=parent(), mother=parent())
