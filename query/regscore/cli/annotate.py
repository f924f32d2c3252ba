"""`regscore annotate`."""

import logging
import sys
from pathlib import Path

import click

from regscore.cli import options


@click.command()
@options.database
@options.variants
@options.output_file
@click.option(
    "-O",
    "--format",
    type=click.Choice(["vcf", "vcf.gz", "bcf", "tsv", "tsv.gz", "csv", "json", "parquet"]),
    help="By default what the output's name says, or else the input's kind.",
)
@options.assembly
@options.columns
@click.option(
    "--any-order",
    is_flag=True,
    help="Either allele may be the reference; the column reference_allele says which. "
    "This is the default for a .bim, and under titles such as A1 and A2 or effect_allele.",
)
@options.beside
def command(
    database: str,
    source: str,
    output: Path | None,
    format: str | None,
    assembly: str | None,
    columns: dict[str, str] | None,
    any_order: bool,
    beside: tuple[str, ...],
) -> None:
    """Add scores to a VCF, a BCF or a table of variants.

    IN may be gzipped, in any order, and - for stdin. Every ALT gets REGSCORE_STATUS, and those
    that are scored get REGSCORE, REGSCORE_PCT and REGSCORE_GENES.
    """
    from regscore.annotate.write import annotate, format_for
    from regscore.io.results import result_stream
    from regscore.io.variants.reader import open_variants
    from regscore.lookup.beside import Beside
    from regscore.store import Store

    store = Store(database)
    others = Beside(store, beside)
    given, name = (sys.stdin.buffer, "stdin") if source == "-" else (source, source)
    with (
        result_stream(output, [Path(source)], packs=False) as stream,
        open_variants(given, name, columns=columns) as file,
    ):
        format = format_for(output, file, format, any_order)
        counts = annotate(store, file, stream, format, assembly, others, any_order)
    log = logging.getLogger(__name__)
    log.info(f"{counts.total():,} ALT alleles against {store.about.title}")
    for status, count in (+counts).items():
        log.info(f"  {status:<16}{count:>12,}")
