"""`regscore annotate` beside `bcftools view`, `bcftools annotate` and vcfanno; bgzip in and out.

The last two read a score file with a row for each position, and need many minutes for a genome.
They are therefore timed on the contigs in REGSCORE_PEER_CONTIGS (a list with commas, or `all`),
and so is regscore in those rows, start-up included.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pysam

import fixtures
from harness import REGSCORE, Row, run_command

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import serving

VIEW = "bcftools view -Oz"


def measure(folder: Path, full: bool) -> list[Row]:
    database, genome = fixtures.database(folder, full), fixtures.genome_vcf(folder, full)
    output = folder / "annotated.vcf.gz"
    scale = 1 if full else fixtures.SMALL
    count = fixtures.GENOME_VARIANTS // scale

    def ours(source: Path, location: object = database) -> tuple[float, float]:
        return run_command(REGSCORE, "-q", "annotate", location, source, "-o", output)

    def view(source: Path) -> float:
        return run_command("bcftools", "view", "-Oz", "-o", output, source)[0]

    run_command("cat", *database.glob("scores.zarr/*/c/*"))  # every tool reads from the page cache
    seconds, memory = ours(genome)
    annotated = output.replace(folder / "annotated-once.vcf.gz")
    # Small inputs measure start-up, so only the full size is held to the targets.
    rows = [
        Row(f"Annotate {count:,} variants", seconds, VIEW, view(genome), 1 / 1.5 if full else None),
        Row("Its peak memory", memory, must=1, unit="GB"),
        *_beside_annotators(folder, full, output),
    ]

    def case(name: str, size: int, **shape: object) -> tuple[str, Path]:
        source = fixtures.vcf(folder, full, name.replace(" ", "-"), size // scale, **shape)
        return f"{size // scale:,} variants, {name}", source

    cases = [
        case("unsorted", 1_000_000, shuffled=True),
        case("all indels", 1_000_000, indels=1.0),
        case("1000 samples", 100_000, samples=1000),
        case("as in an exome", 50_000),
    ]
    peaks = []
    for work, source in cases:
        seconds, memory = ours(source)
        rows.append(Row(work, seconds, VIEW, view(source)))
        peaks.append(memory)
    rows.append(Row("The highest peak memory of those", max(peaks), must=1, unit="GB"))
    rows.append(Row(f"{count:,} variants, annotated before", ours(annotated)[0]))
    with serving(database) as site:
        seconds, _ = ours(cases[-1][1], site.url)
    rows.append(Row(f"{cases[-1][0]}, database on loopback HTTP", seconds))
    rows.append(Row("Its transfer", sum(size for _, size in site.requests) / 1e6, unit="MB"))
    output.unlink()
    annotated.unlink()
    return rows


def _beside_annotators(folder: Path, full: bool, output: Path) -> list[Row]:
    genome = fixtures.contigs(full)
    chosen = os.environ.get("REGSCORE_PEER_CONTIGS", "chr1,chr2")
    chroms = genome.names if chosen == "all" else chosen.split(",")
    share = genome.lengths[genome.indices(chroms)].sum() / genome.lengths.sum()
    scores = fixtures.score_table(folder, full, chroms, "vcf")
    source = folder / "share.vcf.gz"
    whole = fixtures.genome_vcf(folder, full)
    run_command("bcftools", "view", "-Oz", "-t", ",".join(chroms), "-o", source, whole)
    pysam.tabix_index(str(source), preset="vcf", force=True)
    config = folder / "vcfanno.toml"
    config.write_text(f'[[annotation]]\nfile = "{scores}"\nfields = ["SCORE"]\nops = ["self"]\n')
    vcfanno = shlex.join(["vcfanno", "-p", str(os.cpu_count()), str(config), str(source)])

    database = fixtures.database(folder, full)
    seconds, _ = run_command(REGSCORE, "-q", "annotate", database, source, "-o", output)
    expected = _snv_scores(output, "REGSCORE")
    peers = {
        "bcftools annotate": [
            *("bcftools", "annotate", "-a", scores, "-c", "INFO/SCORE", "-Oz", "-o", output, source)
        ],
        "vcfanno": ["sh", "-c", f"{vcfanno} 2>/dev/null | bgzip > {shlex.quote(str(output))}"],
    }
    rows = []
    for peer, command in peers.items():
        peer_seconds, _ = run_command(*command)
        # bcftools leaves out the second of two rows at one position.
        found = _snv_scores(output, "SCORE")
        if not found <= expected or len(found) < 0.99 * len(expected):
            raise AssertionError(f"{peer} and regscore give different SNV scores")
        work = f"The same on {share:.0%} of the genome ({chosen})"
        rows.append(Row(work, seconds, peer, peer_seconds, 20 if full else None))
    return rows


def _snv_scores(path: Path, field: str) -> set[str]:
    """The scores of rows with one SNV: an allele file has none for indels."""
    query = ["bcftools", "query", "-f", f"%CHROM %POS %ALT %{field}\n", path]
    result = subprocess.run(
        [*query, "-i", 'TYPE="snp" && N_ALT=1'], check=True, capture_output=True, text=True
    )
    return {row for row in result.stdout.splitlines() if not row.endswith(".")}
