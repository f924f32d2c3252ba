from pathlib import Path

import click

from regscore.store.shards import SHARD_LENGTH
from regscore_builder.cli import options


@click.command()
@options.recipe
@options.output_folder
@options.workers
@options.scheduler
@click.option("--no-export", is_flag=True, help="Write the store alone: no downloads or hub.")
@click.option("--no-report", is_flag=True, help="Skip cross-validation, its report and threshold.")
@click.option(
    "--partition-size",
    type=click.IntRange(1 << 10, 1 << 26),
    default=SHARD_LENGTH,
    show_default=True,
    help="Positions in a task and a shard. Memory follows it; the scores do not.",
)
def command(
    recipe_path: Path,
    output: Path,
    worker_count: int | None,
    scheduler: str | None,
    no_export: bool,
    no_report: bool,
    partition_size: int,
) -> None:
    """Build a score database, its downloads and its track hub.

    Run it again to resume an interrupted build, or to redo only what a changed input affects.
    """
    from regscore_builder.pipeline import build
    from regscore_builder.runtime.cluster import start_workers

    with start_workers(worker_count, scheduler) as workers:
        build(recipe_path, output, workers, not no_export, not no_report, partition_size)
