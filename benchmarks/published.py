"""A database from a simulated table in CADD's layout, beside `bgzip -dc` of that table."""

import subprocess
from pathlib import Path

import numpy as np
import polars as pl

from build import WORKERS, clean_build, gigabytes
from harness import Row, run_command
from regscore.store import Store

CONTIGS, STEP = 4, 500_000
BASES = pl.Series(list("ACGT"))
HEADER = b"## Simulated\n#Chrom\tPos\tRef\tAlt\tRawScore\tPHRED\n"
# As CADD prints them: three decimals below 10, and two from there on.
PHRED = pl.Series([f"{code / 1000:.{2 + (code < 10_000)}f}" for code in range(100_000)])
RECIPE = """name = "simulated"
simulated = true
genome = { assembly = "simGenome", fasta = "genome.fa" }
sources.table.path = "table.tsv.gz"
score = { source = "table", field = "PHRED" }
"""


def rows_of(contig: int, first: int) -> tuple[pl.Series, pl.DataFrame]:
    """Some bases and their rows. Each score is independent, which compresses worst."""
    random = np.random.default_rng([contig, first])
    refs = random.integers(0, 4, STEP)
    alts = np.sort((refs[:, None] + [1, 2, 3]) % 4).ravel()
    phred = np.minimum(-10 * np.log10(1 - random.random(3 * STEP)), 99)
    columns = {
        "chrom": contig,
        "pos": np.arange(first + 1, first + STEP + 1).repeat(3),
        "ref": BASES[refs.repeat(3)],
        "alt": BASES[alts],
        "raw": phred / 8 - 0.3,
        "phred": PHRED[(1000 * phred).astype(int)],
    }
    return BASES[refs], pl.DataFrame(columns)


def inputs(folder: Path, length: int) -> Path:
    folder = folder / f"published-{CONTIGS * length}"
    if not (folder / "recipe.toml").exists():
        folder.mkdir(exist_ok=True)
        with (
            (folder / "genome.fa").open("w") as fasta,
            (folder / "table.tsv.gz").open("wb") as table,
            subprocess.Popen(["bgzip", "-@2"], stdin=subprocess.PIPE, stdout=table) as bgzip,
        ):
            assert bgzip.stdin
            bgzip.stdin.write(HEADER)
            for contig in range(1, CONTIGS + 1):
                fasta.write(f">chr{contig}\n")
                for first in range(0, length, STEP):
                    bases, rows = rows_of(contig, first)
                    fasta.write(bases.str.join().item() + "\n")
                    text = rows.write_csv(separator="\t", include_header=False, float_precision=6)
                    bgzip.stdin.write(text.encode())
        run_command("tabix", "-f", "-s1", "-b2", "-e2", folder / "table.tsv.gz")
        (folder / "recipe.toml").write_text(RECIPE)
    return folder


def measure(folder: Path, full: bool) -> list[Row]:
    length = STEP * (34 if full else 1)
    folder = inputs(folder, length)
    table, output = folder / "table.tsv.gz", folder / "db"
    unpacking, _ = run_command("bgzip", "-dc", table)
    seconds, memory = clean_build(folder / "recipe.toml", output, WORKERS, "--no-export")

    store, rows = Store(output), rows_of(CONTIGS, length - STEP)[1]
    codes = store.alt_codes(np.arange(store.positions - STEP, store.positions))
    scores = store.scale.decode(codes).ravel()
    np.testing.assert_array_equal(scores[~np.isnan(scores)], rows["phred"].cast(pl.Float64))

    work = f"`build --no-export` of {3 * store.positions:,} rows on {WORKERS} workers"
    size, peer = table.stat().st_size / 1e9, "the bgzipped table"
    # Starting the workers takes longer than unpacking a small table.
    targets = {"must": 1 / 5, "goal": 1 / 2} if full else {}
    return [
        Row(work, seconds, "`bgzip -dc`", unpacking, targets.get("must"), targets.get("goal")),
        Row("Its largest process", memory, must=2, unit="GB"),
        Row("Its store", gigabytes(output / "scores.zarr"), peer, size, must=3, unit="GB"),
    ]
