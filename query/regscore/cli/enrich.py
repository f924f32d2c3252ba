"""`regscore enrich`."""

from __future__ import annotations

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from regscore.cli import options
from regscore.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from regscore.genome.intervals import Intervals
    from regscore.store import Store

_FOR_RANDOM = {"draws", "seed", "within"}
_FOR_REGIONS = {"regions", "controls", "draws", "seed", "tests", "plot", "columns"}
_FOR_DOMAINS = {"percentile", "gap", "min_bases"}


@click.command(context_settings={"show_default": True})
@options.database
@click.argument("regions", type=options.INPUT_FILE, required=False)
@click.option(
    "--controls", type=options.INPUT_FILE, help="Compare with this BED, not random regions."
)
@click.option(
    "--within", metavar="RANGE|BED", help="Draw random regions, or find domains, only here."
)
@click.option(
    "--draws", type=click.IntRange(1), default=100, help="Random regions for each region."
)
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--tests", type=options.OUTPUT_FILE, help="Write Fisher's tests to this table.")
@click.option("--plot", type=options.OUTPUT_FILE, help="Draw them in this .svg, .png or .pdf.")
@click.option(
    "--domains", is_flag=True, help="List the high-score domains and their genes instead."
)
@click.option(
    "--percentile", type=click.FloatRange(50, 100), default=99.9, help="Of a domain's bases."
)
@click.option(
    "--gap", type=click.IntRange(0, 1 << 20), default=10, help="Lower bases that it may bridge."
)
@click.option(
    "--min-bases", type=click.IntRange(1), default=1, help="High bases that it must hold."
)
@options.columns
@options.as_json
@options.output_file
def command(
    database: str,
    regions: Path | None,
    controls: Path | None,
    within: str | None,
    draws: int,
    seed: int,
    tests: Path | None,
    plot: Path | None,
    domains: bool,
    percentile: float,
    gap: int,
    min_bases: int,
    columns: dict[str, str] | None,
    as_json: bool,
    output: Path | None,
) -> None:
    """Test whether the regions of a BED file hold high scores more often than random ones do.

    Prints each region's highest percentile, and its bases at or above the 95th, 99th, 99.5th and
    99.9th. Starts count from 0, as in BED.
    """
    from regscore.io.formats import format_of
    from regscore.io.results import result_stream, table_parts, write_table
    from regscore.store import Store

    if domains:
        _refuse_options(_FOR_REGIONS, "with --domains")
    else:
        _refuse_options(_FOR_DOMAINS, "without --domains")
        _refuse_options(_FOR_RANDOM if controls else set(), "with --controls")
    if plot and plot.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise InputError("name the plot .svg, .png or .pdf", plot)
    named = [path.resolve() for path in (output, tests, plot) if path]
    if len(set(named)) < len(named):
        raise click.UsageError("-o, --tests and --plot need different files")
    format, tests_format = format_of(output, chosen="json" if as_json else None), format_of(tests)
    store = Store(database)
    locus = _locus(store, within) if within else None
    inputs = [Path(path) for path in (regions, controls, within) if path]

    if domains:
        from regscore.enrich.domains import find_domains

        write_table(find_domains(store, percentile, gap, min_bases, locus), output, inputs, format)
        return
    if regions is None:
        raise click.UsageError("give a BED file of regions, or --domains")

    from regscore.enrich.regions import enrich, read_regions, size_matched

    intervals, names = read_regions(store, regions, columns)
    if controls:
        others, kind = read_regions(store, controls, columns)[0], "control regions"
    else:
        others, kind = (
            size_matched(store, intervals, draws, seed, locus),
            "size-matched random regions",
        )
    result = enrich(store, intervals, others)
    table = result.regions.insert_column(3, names.alias("name"))
    with ExitStack() as stack:  # no file appears unless all do
        stream = stack.enter_context(result_stream(output, inputs))
        if tests:
            is_text = tests_format in ("tsv", "csv")
            rows = _with_full_digits(result.tests) if is_text else result.tests
            parts = table_parts([rows], tests_format)
            stack.enter_context(result_stream(tests, inputs)).writelines(parts)
        if plot:
            from regscore.enrich.plot import plot_tests

            drawing = plot_tests(result.tests, kind, store.about, plot.suffix[1:].lower())
            stack.enter_context(result_stream(plot, inputs)).write(drawing)
        if format == "json":
            both = result.tests.write_json(), table.write_json()
            stream.write('{{"tests": {},\n"regions": {}}}\n'.format(*both).encode())
        else:
            stream.writelines(table_parts([table], format))
    _log(result.tests, kind)


def _refuse_options(names: set[str], when: str) -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        if parameter.name in names and source is not ParameterSource.DEFAULT:
            raise click.UsageError(f"{parameter.get_error_hint(context)} has no use {when}")


def _locus(store: Store, text: str) -> Intervals:
    from regscore.lookup.bed import read_bed
    from regscore.lookup.targets import intervals_of, parse_target

    if Path(text).is_file():
        return read_bed(store, Path(text)).merged()
    return intervals_of(store, parse_target(text))


def _with_full_digits(tests: pl.DataFrame) -> pl.DataFrame:
    """Four decimals would make most p-values 0."""
    return tests.cast({"percentile": str, "p_value": str})


def _log(tests: pl.DataFrame, kind: str) -> None:
    log, rows = logging.getLogger(__name__), tests.to_dicts()
    heading = "{regions:,} regions ({regions_scored:,} with a scored base) against {controls:,} "
    log.info(f"{heading}{kind} ({{controls_scored:,}})".format_map(rows[0]))
    log.info("percentile   regions  controls   p (Fisher, two-sided)")
    for row in rows:
        shares = "".join(
            f"{row[f'{side}_high'] / row[side]:>10.1%}" for side in ("regions", "controls")
        )
        log.info(f"{row['percentile']:>10g}{shares}   {row['p_value']:.2g}")
