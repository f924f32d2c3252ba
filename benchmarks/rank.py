"""Ranking a genome beside annotating it, and `enrich` on the same generated database."""

from pathlib import Path

import numpy as np
import polars as pl

import fixtures
import regscore
from export import with_features
from harness import REGSCORE, Row, run_command, timed
from regscore.genome.contigs import contig_of, position_of


def measure(folder: Path, full: bool) -> list[Row]:
    database, vcf = fixtures.database(folder, full), fixtures.genome_vcf(folder, full)
    out = folder / "ranked"
    out.mkdir(exist_ok=True)
    (out / "genes.txt").write_text("".join(f"GENE{number}\n" for number in range(0, 800, 8)))
    annotate, _ = run_command(REGSCORE, "-q", "annotate", database, vcf, "-o", out / "all.vcf.gz")
    profiles, explanation = explaining(folder, out)

    rows = []
    count = fixtures.GENOME_VARIANTS // (1 if full else fixtures.SMALL)
    for what, name, options in [
        ("report", "all.html", []),
        ("report for 100 genes", "genes.html", ["--genes", out / "genes.txt"]),
        ("TSV of every scored ALT", "all.tsv", []),
        ("JSON of every scored ALT", "all.json", []),
    ]:
        seconds, memory = run_command(
            REGSCORE, "-q", "rank", database, vcf, "-o", out / name, *options
        )
        seconds += profiles * name.endswith(".html")
        must = 1 / 1.5 if full else None  # start-up is most of a small run
        rows.append(
            Row(f"Rank {count:,} variants: {what}", seconds, "regscore annotate", annotate, must)
        )
        if name == "all.tsv":
            rows.append(Row("Peak memory of that", memory, unit="GB"))
    rows.append(Row("Profiles of one report, 1,000 trees (added to each report above)", profiles))
    rows.append(Row("One explanation, warm, 1,000 trees", explanation, must=0.05))
    return rows + enriching(database, out, full)


def explaining(folder: Path, out: Path) -> tuple[float, float]:
    """The generated database has no model, so what profiles add is timed on a simulated build."""
    database = with_features(folder)
    arguments = [REGSCORE, "-q", "rank", database, folder / "export-inputs" / "patient.vcf.gz"]
    bare, drawn = (
        min(
            run_command(*arguments, "-o", out / "drawn.html", "--profiles", count)[0]
            for _ in range(2)
        )
        for count in (0, 50)
    )
    run_command(*arguments, "-o", out / "drawn.tsv", "--top", 20)
    variants = pl.read_csv(out / "drawn.tsv", separator="\t")[:20][
        "chrom", "pos", "ref", "alt"
    ].rows()
    db = regscore.open(database)
    db.explain(*variants.pop())
    return drawn - bare, timed(lambda: [db.explain(*variant) for variant in variants]) / len(
        variants
    )


def enriching(database: Path, out: Path, full: bool) -> list[Row]:
    genome, random, rows = fixtures.contigs(full), np.random.default_rng(3), []
    for count in (100, 20_000):
        starts = fixtures.random_loci(genome, count, random)
        contig, start = contig_of(starts), position_of(starts)
        end = np.minimum(
            start + random.lognormal(7, 2, count).astype(int) + 1, genome.lengths[contig]
        )
        bed = pl.DataFrame(
            {"chrom": pl.Series(genome.names).gather(contig), "start": start, "end": end}
        )
        bed.write_csv(out / "regions.bed", separator="\t", include_header=False)
        seconds, _ = run_command(REGSCORE, "-q", "enrich", database, out / "regions.bed")
        rows.append(Row(f"Enrich {count:,} regions against {100 * count:,} random ones", seconds))
    seconds, _ = run_command(REGSCORE, "-q", "enrich", database, "--domains")
    return [*rows, Row("List every domain at the 99.9th percentile", seconds)]
