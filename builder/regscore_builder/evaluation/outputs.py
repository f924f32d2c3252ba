"""The files that training and evaluation write."""

import logging
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from regscore.errors import InputError
from regscore.output import replacing
from regscore.store.manifest import STORE_FOLDER
from regscore_builder.evaluation.results import Results
from regscore_builder.evaluation.wording import summary

log = logging.getLogger(__name__)

METRICS = "metrics.json"
REPORT = "report.html"
PREDICTIONS = "predictions.tsv"
CONTRIBUTIONS = "contributions.tsv"


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before the work starts, to replace an input or to write into a release."""
    sources = {path.resolve() for path in inputs}
    for output in (path.resolve() for path in outputs):
        if output in sources:
            raise InputError("this input would be overwritten; choose another -o", output)
        for folder in output.parents[:2]:
            if (folder / STORE_FOLDER).is_dir():
                message = "this is a database, which is published whole; choose an -o outside it"
                raise InputError(message, folder)


def metrics_json(results: Results) -> str:
    return results.model_dump_json(indent=2) + "\n"


def write_results(results: Results, folder: Path) -> None:
    from regscore_builder.evaluation.report import render_report  # matplotlib is slow to load

    with replacing(folder / METRICS) as metrics, replacing(folder / REPORT) as report:
        metrics.write_text(metrics_json(results), "utf-8")
        report.write_text(render_report(results), "utf-8")
    log_summary(results)


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Users' text that a spreadsheet would take for a formula gets a leading apostrophe."""
    table = table.with_columns(pl.col(pl.String).str.replace(r"^([=@]|[+-]\D)", "'$1"))
    with replacing(path) as temporary:
        table.write_csv(temporary, separator="\t", null_value=".")


def log_summary(results: Results) -> None:
    for line in summary(results):
        log.info("%s", line)
    for note in results.notes:
        log.warning("%s", note)
