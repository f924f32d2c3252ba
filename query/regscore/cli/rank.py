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
        click.option(
            "--frequency-field",
            metavar="NAME",
            help="A population's frequency in INFO, in CSQ or ANN, or in a table's column.",
        ),
        click.option("--keep-failed", is_flag=True, help="Keep records that failed FILTER."),
        click.option("--sample", metavar="NAME", help="Whose ALTs to rank, if there are several."),
    ):
        function = option(function)
    return function


def given_filters(values: dict[str, Any]) -> dict[str, Any]:
    if values["max_frequency"] is not None and not values["frequency_field"]:
        raise click.UsageError("--max-frequency needs --frequency-field, the field to compare")
    return {name: value for name, value in values.items() if value is not None}


@click.command()
@options.database
@options.variants
@click.option(
    "-o",
    "--output",
    type=options.OUTPUT_FILE,
    help="A .tsv, .csv, .parquet, .json or .html; TSV to stdout by default.",
)
@click.option(
    "--format",
    type=click.Choice(["tsv", "csv", "parquet", "json", "html"]),
    help="For stdout, or a name that says none.",
)
@click.option("--genes", type=options.INPUT_FILE, help="Rank only what is linked to these genes.")
@options.hgnc
@filter_options
@click.option("--ped", type=options.INPUT_FILE, help="The family, whose affected child is ranked.")
@click.option(
    "--inheritance",
    metavar="KIND,...",
    multiple=True,
    help="Keep only de_novo, homozygous, hemizygous, compound, inherited or unknown.",
)
@click.option(
    "--min-parent-dp",
    type=click.IntRange(0),
    help="The depth that a parent needs to be taken to lack an ALT.  [default: 10]",
)
@click.option("--min-parent-gq", type=click.IntRange(0), help="The same for GQ.  [default: 20]")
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
@options.beside
@options.columns
@options.assembly
def command(
    database: str,
    source: str,
    output: Path | None,
    format: str | None,
    genes: Path | None,
    hgnc: Path | None,
    ped: Path | None,
    beside: tuple[str, ...],
    columns: dict[str, str] | None,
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
    from regscore.io.formats import format_of
    from regscore.io.results import result_stream
    from regscore.rank import Filters, rank_variants, read_pedigree
    from regscore.rank.filters import kinds_in
    from regscore.rank.report import PROFILES, REPORT_ROWS
    from regscore.rank.wording import notes_of
    from regscore.rank.write import FORMATS, render

    filters["inheritance"] = kinds_in(",".join(filters["inheritance"]))
    chosen, format = Filters(**given_filters(filters)), format_of(output, FORMATS, format)
    if format == "html":
        top = min(top or REPORT_ROWS, REPORT_ROWS)
    db = Database(database)
    panel = resolve_genes(db.store, read_gene_list(genes), hgnc) if genes else None
    given, name = (sys.stdin.buffer, "stdin") if source == "-" else (source, source)
    with result_stream(output, filter(None, [Path(source), genes, hgnc, ped])) as stream:
        ranking = rank_variants(
            db,
            given,
            panel,
            chosen,
            pedigree=read_pedigree(ped) if ped else None,
            beside=beside,
            top=top,
            assembly=assembly,
            columns=columns,
            name=name,
        )
        stream.writelines(render(ranking, format, PROFILES if profiles is None else profiles))

    log = logging.getLogger(__name__)
    title, *notes = notes_of(ranking)
    log.info(title)
    for _, label, count in ranking.summary():
        log.info(f"{count:>12,}  {label}")
    if panel:
        where = " (shown in HTML and JSON)" * (format not in ("html", "json"))
        log.info(f"{ranking.counts['nearby']:>12,}  High-scoring and near, but not linked{where}")
    for note in notes:
        log.info(note)
    for message in panel.messages() if panel else ():
        log.warning(message)
