"""Each command on an input and on ten times as much, which may cost ten times as much at most."""

import shutil
from pathlib import Path

import fixtures
from build import WORKERS, simulated
from harness import REGSCORE, Row, run_command

Commands = dict[str, list[object]]


def on_a_database(folder: Path, size: str) -> Commands:
    recipe, out = simulated(folder, size), folder / "growth"
    db, workers = out / "db", ["--workers", WORKERS]
    bed, genome = db / "downloads" / "simulated.bed.gz", recipe.with_name("genome.fa")
    layout = ["--format", "bed", "--genome", genome, "--assembly", "simGenome"]
    return {
        "`build`": ["build", recipe, "-o", db, "--no-report", *workers],
        "`verify`": ["verify", db],
        "`export vcf`": ["export", db, "vcf", "-o", out / "vcf", *workers],
        "`import` of its BED": ["import", bed, *layout, "-o", out / "imported"],
        "`diff` against that import": ["diff", db, out / "imported"],
        "`subset` of chr1": ["subset", db, "chr1", "-o", out / "subset"],
        "`query` of chr1": ["query", db, "chr1"],
    }


def on_a_vcf(folder: Path, full: bool, vcf: Path) -> Commands:
    db, out = fixtures.database(folder, full), folder / "growth"
    return {
        "`annotate`": ["annotate", db, vcf, "-o", out / "annotated.vcf.gz"],
        "`rank` into a report": ["rank", db, vcf, "-o", out / "ranked.html"],
    }


def compared(folder: Path, label: str, small: Commands, large: Commands) -> list[Row]:
    figures = []
    for commands in small, large:
        shutil.rmtree(folder / "growth", ignore_errors=True)
        figures.append([run_command(REGSCORE, *command) for command in commands.values()])
    rows, peer = [], "ten times that for a tenth of the input"
    for name, (seconds, memory), (more_seconds, more_memory) in zip(small, *figures, strict=True):
        rows.append(Row(f"{name}, {label}", more_seconds, peer, 10 * seconds, must=1))
        rows.append(Row("Its largest process", more_memory, peer, 10 * memory, must=1, unit="GB"))
    return rows


def measure(folder: Path, full: bool) -> list[Row]:
    small, large = ("4700kb", "47Mb") if full else ("500kb", "5Mb")
    count = 10 * fixtures.GENOME_VARIANTS // (1 if full else fixtures.SMALL)
    vcfs = fixtures.genome_vcf(folder, full), fixtures.vcf(folder, full, "ten-genomes", count)
    return [
        *compared(folder, large, on_a_database(folder, small), on_a_database(folder, large)),
        *compared(folder, f"{count:,} variants", *(on_a_vcf(folder, full, vcf) for vcf in vcfs)),
    ]
