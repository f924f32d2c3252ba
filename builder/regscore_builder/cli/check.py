import logging
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from regscore.cli.options import OUTPUT_FOLDER
from regscore.errors import InputError
from regscore_builder.cli import options

if TYPE_CHECKING:
    from regscore_builder.pipeline.check.estimate import Estimate

log = logging.getLogger(__name__)


@click.command()
@options.recipe
@click.option(
    "-o",
    "--output",
    type=OUTPUT_FOLDER,
    help="The database that you will build, which then reuses what the check has read.",
)
@options.workers
@options.scheduler
def command(
    recipe_path: Path, output: Path | None, worker_count: int | None, scheduler: str | None
) -> None:
    """List every problem of a recipe, what each source covers, and the build's likely cost.

    It reads every file and trains the model, but downloads nothing and writes no database.
    Of a published score's indexed table it reads a sample, by URL too.
    """
    from regscore_builder.pipeline.check import review_recipe
    from regscore_builder.recipe import load_recipe
    from regscore_builder.runtime.cluster import start_workers
    from regscore_builder.runtime.work import Work
    from regscore_builder.store.release import claim

    recipe = load_recipe(recipe_path)
    with ExitStack() as cleanup:
        if output:
            work = cleanup.enter_context(claim(output))
        else:
            work = Work(Path(cleanup.enter_context(TemporaryDirectory(prefix="regscore-"))))
        workers = cleanup.enter_context(start_workers(worker_count, scheduler))
        workers.require_visible([recipe.path, work.folder])
        review = review_recipe(recipe, work, workers)
        prepared = sum(path.stat().st_size for path in work.folder.rglob("*.*"))
        count = workers.count

    if review.coverage:
        click.echo("source\tkind\tfiles\trows\tcoverage_percent")
    for source, kind, files, rows, percent in review.coverage:
        share = "." if percent is None else f"{percent:.4g}"
        click.echo(f"{source}\t{kind}\t{files}\t{'.' if rows is None else rows}\t{share}")
    if review.estimate is None:
        raise InputError(review.listed_problems())
    _print_estimate(review.estimate, prepared, count)
    needed = review.estimate.store_bytes + 2 * review.estimate.export_bytes  # and their parts
    if output and (free := shutil.disk_usage(work.folder).free) < needed:
        log.warning("only %s is free beside %s", _size(free), output)


def _print_estimate(estimate: "Estimate", prepared: int, workers: int) -> None:
    scoring, exporting = estimate.cpu_seconds / workers, estimate.export_cpu_seconds / workers
    on = f"on {workers} worker{'s' * (workers > 1)}"
    click.echo(
        f"# No problem found. The regions hold {estimate.positions:,} positions.\n"
        f"# Estimated time {on}: {_time(scoring)} to annotate and score, and "
        f"{_time(exporting)} to export, after reading, training and validation.\n"
        f"# Estimated disk: {_size(estimate.store_bytes)} for the store, "
        f"{_size(estimate.export_bytes)} for the exports, {_size(prepared)} for parsed inputs."
    )


def _time(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"
