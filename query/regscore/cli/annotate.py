"""`regscore annotate`."""

import logging
import sys
from pathlib import Path

import click

from regscore.cli import options


@click.command()
@options.database
@click.argument("source", metavar="IN", type=click.Path(dir_okay=False, allow_dash=True))
@click.option(
    "-o", "--output", type=options.OUTPUT_FILE, help="The output file; stdout by default."
)
@click.option(
    "-O",
    "--format",
    type=click.Choice(["vcf", "vcf.gz", "bcf", "tsv", "tsv.gz"]),
    help="By default what the output's name says, or else the input's kind.",
)
@options.assembly
def command(
    database: str, source: str, output: Path | None, format: str | None, assembly: str | None
) -> None:
    """Add scores to a VCF, a BCF or a table of variants.

    IN may be gzipped, in any order, and - for stdin. Every ALT gets REGSCORE_STATUS, and those
    that are scored get REGSCORE, REGSCORE_PCT and REGSCORE_GENES.
    """
    from regscore.annotate.reader import open_variants
    from regscore.annotate.write import annotate, format_for
    from regscore.lookup.results import result_stream
    from regscore.store import Store

    store = Store(database)
    given, name = (sys.stdin.buffer, "stdin") if source == "-" else (source, source)
    with result_stream(output, [Path(source)]) as stream, open_variants(given, name) as file:
        counts = annotate(store, file, stream, format or format_for(output, file), assembly)
    about = store.about
    log = logging.getLogger(__name__)
    simulated = ", simulated data" * about.simulated
    log.info(f"{counts.total():,} ALT alleles against {about.name} ({about.assembly}{simulated})")
    for status, count in counts.items():
        log.info(f"  {status:<16}{count:>12,}")
