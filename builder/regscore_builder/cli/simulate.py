import logging
import re
from pathlib import Path

import click

from regscore.cli.options import OUTPUT_FOLDER
from regscore_builder.cli import options

log = logging.getLogger(__name__)

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


def _positions(context: click.Context, parameter: click.Parameter, text: str) -> int:
    found = re.fullmatch(r"(\d{1,12}(?:\.\d+)?|\d{1,3}(?:,\d{3})+) ?([kmg]?)(?:bp?)?", text.lower())
    if not found:
        raise click.BadParameter(f"{text!r} is not a size such as 500kb, 20Mb or 2000000")
    return round(float(found[1].replace(",", "")) * _UNITS[found[2]])


@click.command()
@click.argument("folder", metavar="DIR", type=OUTPUT_FOLDER)
@click.option(
    "--size",
    default="20Mb",
    show_default=True,
    callback=_positions,
    help="Regulatory positions, from 100kb to 1Gb. The genome is about six times as long.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--dense", is_flag=True, help="Vary conservation at every base of the genome.")
@click.option(
    "--trees",
    type=click.IntRange(min=1),
    default=1000,
    show_default=True,
    help="The size of the recipe's forest.",
)
@options.workers
def command(
    folder: Path, size: int, seed: int, dense: bool, trees: int, worker_count: int | None
) -> None:
    """Write simulated FINSURF-shaped inputs, and DIR/recipe.toml to build them."""
    from regscore_builder.runtime.cluster import start_workers
    from regscore_builder.simulate import simulate

    with start_workers(worker_count) as workers:
        simulation = simulate(folder, size, seed, dense, trees, workers)
    log.info("Simulated %s regulatory positions. The recipe is %s", f"{size:,}", simulation.recipe)
    log.info(
        "%s carries the planted variant %s, in an enhancer of %s",
        *(simulation.patient, simulation.planted, simulation.planted_gene),
    )
