"""`regscore annotate` on a GWAS-SSF table beside a genome's VCF, by the row; bgzip in and out."""

from pathlib import Path

import numpy as np
import polars as pl

import fixtures
from harness import REGSCORE, Row, run_command
from regscore.genome.contigs import contig_of, position_of
from regscore.io.results import result_stream

ROWS = 10_000_000
_STEP = 500_000


def summary_table(folder: Path, full: bool, count: int) -> Path:
    """Sorted SNVs with made-up statistics. The effect allele is the reference in half of them."""
    path = folder / f"summary-{count}.tsv.gz"
    if path.exists():
        return path
    random, genome = np.random.default_rng(4), fixtures.contigs(full)
    names = pl.Series(genome.names).str.strip_prefix("chr").replace({"X": "23", "Y": "24"})
    every = fixtures.random_loci(genome, count, random)
    with result_stream(path, []) as stream:
        for first in range(0, count, _STEP):
            loci = every[first : first + _STEP]
            size, ref = len(loci), fixtures.base_numbers(loci)
            alt, swapped = (ref + random.integers(1, 4, size)) % 4, random.random(size) < 0.5
            columns = {
                "chromosome": names.gather(contig_of(loci)),
                "base_pair_location": position_of(loci) + 1,
                "effect_allele": fixtures.LETTERS.gather(np.where(swapped, ref, alt)),
                "other_allele": fixtures.LETTERS.gather(np.where(swapped, alt, ref)),
                "beta": random.normal(0, 0.02, size).round(5),
                "standard_error": random.uniform(0.005, 0.05, size).round(5),
                "effect_allele_frequency": random.random(size).round(4),
                "p_value": random.random(size).round(4),
                "rsid": "rs" + pl.Series(random.integers(1, 10**8, size)).cast(pl.String),
            }
            text = pl.DataFrame(columns).write_csv(separator="\t", include_header=first == 0)
            stream.write(text.encode())
    return path


def measure(folder: Path, full: bool) -> list[Row]:
    scale = 1 if full else fixtures.SMALL
    rows, variants = ROWS // scale, fixtures.GENOME_VARIANTS // scale
    database = fixtures.database(folder, full)

    def annotate(source: Path, name: str) -> tuple[float, float]:
        try:
            return run_command(REGSCORE, "-q", "annotate", database, source, "-o", folder / name)
        finally:
            (folder / name).unlink(missing_ok=True)

    table, vcf = summary_table(folder, full, rows), fixtures.genome_vcf(folder, full)
    run_command("cat", *database.glob("scores.zarr/*/c/*"))  # both read from the page cache
    seconds, memory = annotate(table, "summary-scored.tsv.gz")
    peer, _ = annotate(vcf, "summary-peer.vcf.gz")
    work = f"A row of a {rows:,}-row summary table, alleles in either order"
    return [
        Row(work, seconds / rows, "A row of a VCF", peer / variants, 1 if full else None),
        Row("Its peak memory", memory, must=1, unit="GB"),
    ]
