"""Arguments and options that several of the builder's commands share."""

import click

from regscore.cli.options import INPUT_FILE, OUTPUT_FOLDER

recipe = click.argument("recipe_path", metavar="RECIPE", type=INPUT_FILE)
output_folder = click.option(
    "-o", "--output", type=OUTPUT_FOLDER, required=True, help="The folder to write."
)
workers = click.option(
    "--workers",
    "worker_count",
    type=click.IntRange(min=1),
    help="Local worker processes.  [default: as many as the cores and memory allow]",
)
scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on this Dask scheduler, whose workers share the file system.",
)
