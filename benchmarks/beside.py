"""`regscore annotate` with three databases beside one. The two that are added are simulated."""

from pathlib import Path

import fixtures
from harness import REGSCORE, Row, run_command


def measure(folder: Path, full: bool) -> list[Row]:
    database, genome = fixtures.database(folder, full), fixtures.genome_vcf(folder, full)
    others = [fixtures.published_database(folder, full, name) for name in ("phred", "phylop")]
    annotate = REGSCORE, "-q", "annotate", database, genome, "-o", folder / "annotated.vcf.gz"
    beside = [argument for other in others for argument in ("--with", other)]
    # The quicker of two runs reads from the page cache.
    (one, _), (three, memory) = (
        min(run_command(*annotate, *more) for _ in range(2)) for more in ([], beside)
    )
    count = fixtures.GENOME_VARIANTS // (1 if full else fixtures.SMALL)
    return [
        Row(f"Annotate {count:,} variants with three databases", three, "with one", one, 1 / 2),
        Row("Its peak memory", memory, unit="GB"),
    ]
