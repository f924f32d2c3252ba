"""The files that training and evaluation write."""

import logging
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from regscore.errors import InputError
from regscore.io.atomic import replacing
from regscore.io.layout import check_output
from regscore.io.tsv import escape_formulas
from regscore_builder.metrics.results import Results
from regscore_builder.metrics.wording import summary

log = logging.getLogger(__name__)

METRICS = "metrics.json"
REPORT = "report.html"
PREDICTIONS = "predictions.tsv"
CONTRIBUTIONS = "contributions.tsv"


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before the work starts, to replace an input or to write into a release."""
    sources = {path.resolve() for path in inputs}
    for output in map(check_output, outputs):
        if output in sources:
            raise InputError("this input would be overwritten; choose another -o", output)


def metrics_json(results: Results) -> str:
    return results.model_dump_json(indent=2) + "\n"


def write_results(results: Results, folder: Path) -> None:
    from regscore_builder.metrics.report import render_report

    with replacing(folder / METRICS) as metrics, replacing(folder / REPORT) as report:
        metrics.write_text(metrics_json(results), "utf-8")
        report.write_text(render_report(results), "utf-8")
    log_summary(results)


def write_table(table: pl.DataFrame, path: Path) -> None:
    """As TSV, with every digit of its numbers."""
    with replacing(path) as temporary:
        escape_formulas(table).write_csv(temporary, separator="\t", null_value=".")


def log_summary(results: Results) -> None:
    for line in summary(results):
        log.info("%s", line)
    log.log(logging.INFO if results.beats_baselines else logging.WARNING, "%s", results.verdict)
    for note in results.notes:
        log.warning("%s", note)
