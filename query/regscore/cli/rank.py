"""`regscore rank`, and the options that `spike-in` and `serve` share with it."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from regscore.cli import options


def filter_options(function: Callable[..., None]) -> Callable[..., None]:
    """Options named as the fields of `Filters` are."""
    for option in (
        click.option(
            "--max-frequency",
            type=click.FloatRange(0, 1),
            help="Drop ALTs whose --frequency-field is above this.  [default: 0.01]",
        ),
        click.option("--frequency-field", metavar="NAME", help="A per-ALT frequency in INFO."),
        click.option("--keep-failed", is_flag=True, help="Keep records that failed FILTER."),
        click.option("--sample", metavar="NAME", help="Whose ALTs to rank, if there are several."),
    ):
        function = option(function)
    return function


def given_filters(values: dict[str, Any]) -> dict[str, Any]:
    if values["max_frequency"] is not None and not values["frequency_field"]:
        raise click.UsageError("--max-frequency needs --frequency-field, the INFO field to compare")
    return {name: value for name, value in values.items() if value is not None}


@click.command()
@options.database
@options.variants
@click.option(
    "-o",
    "--output",
    type=options.OUTPUT_FILE,
    help="A .tsv, .json or .html; TSV to stdout by default.",
)
@click.option("--format", type=click.Choice(["tsv", "json", "html"]), help="Overrules the suffix.")
@click.option("--genes", type=options.INPUT_FILE, help="Rank only what is linked to these genes.")
@options.hgnc
@filter_options
@click.option(
    "--near-distance",
    type=click.IntRange(0, 1 << 32),
    help="How far from a listed gene unlinked variants are shown.  [default: 1000000]",
)
@click.option(
    "--near-percentile",
    type=click.FloatRange(0, 100),
    help="The lowest percentile at which they are shown.  [default: 95]",
)
@click.option("--top", type=click.IntRange(1), help="Keep only the best rows of each table.")
@click.option(
    "--profiles",
    type=click.IntRange(0, 1000),
    help="How many of a report's best rows get a profile.  [default: 50]",
)
@options.assembly
def command(
    database: str,
    source: str,
    output: Path | None,
    format: str | None,
    genes: Path | None,
    hgnc: Path | None,
    top: int | None,
    profiles: int | None,
    assembly: str | None,
    **filters: Any,
) -> None:
    """Turn a genome's variants into a ranked, explained shortlist.

    IN is a VCF, a BCF or a table of variants, perhaps gzipped, or - for stdin.
    """
    from regscore.database import Database
    from regscore.genes import resolve_genes
    from regscore.genes.names import read_gene_list
    from regscore.io.results import result_stream
    from regscore.rank import Filters, rank_variants
    from regscore.rank.report import PROFILES, REPORT_ROWS
    from regscore.rank.write import format_of, render

    chosen, format = Filters(**given_filters(filters)), format or format_of(output)
    if format == "html":
        top = min(top or REPORT_ROWS, REPORT_ROWS)
    db = Database(database)
    panel = resolve_genes(db.store, read_gene_list(genes), hgnc) if genes else None
    given, name = (sys.stdin.buffer, "stdin") if source == "-" else (source, source)
    with result_stream(output, filter(None, [Path(source), genes, hgnc])) as stream:
        ranking = rank_variants(db, given, panel, chosen, top=top, assembly=assembly, name=name)
        stream.writelines(render(ranking, format, PROFILES if profiles is None else profiles))

    log = logging.getLogger(__name__)
    log.info(f"{ranking.name} against {db.store.about.title}")
    for _, label, count in ranking.summary():
        log.info(f"{count:>12,}  {label}")
    if panel:
        where = " (shown in HTML and JSON)" * (format == "tsv")
        log.info(f"{ranking.counts['nearby']:>12,}  High-scoring and near, but not linked{where}")
        for message in panel.messages():
            log.warning(message)
