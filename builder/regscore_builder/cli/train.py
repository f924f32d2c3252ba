from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from regscore.cli.options import INPUT_FILE, OUTPUT_FILE
from regscore_builder.cli import options
from regscore_builder.learners.kinds import KINDS
from regscore_builder.metrics.prevalence import prevalence_option

_TABLE_ONLY = {
    "label",
    "folds",
    "groups",
    "fold_count",
    "drop",
    "compare",
    "tss_distance",
    "splice_distance",
    "biotype",
    "gene",
    "monotone",
    "feature_groups",
}


def _names(_: object, __: object, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def _named_lists(_: object, __: object, values: tuple[str, ...]) -> list[tuple[str, list[str]]]:
    pairs = [value.partition("=") for value in values]
    if not all(name and members for name, _, members in pairs):
        raise click.BadParameter("write NAME=COLUMN,COLUMN")
    return [(name, _names(_, __, (members,))) for name, _, members in pairs]


@click.command()
@click.argument("recipe_path", metavar="[RECIPE]", type=INPUT_FILE, required=False)
@options.output_folder
@click.option("--table", type=INPUT_FILE, help="Train on a ready table, in place of a recipe.")
@click.option(
    "--label",
    metavar="COL",
    default="label",
    show_default=True,
    help="1 for a positive, 0 for a control.",
)
@click.option("--folds", metavar="COL", help="Each row's fold.")
@click.option("--groups", metavar="COL", help="What a fold keeps whole.  [default: the chromosome]")
@click.option("--fold-count", type=click.IntRange(2, 100), help="Without --folds.  [default: 10]")
@click.option("--drop", metavar="A,B", multiple=True, callback=_names, help="Columns to ignore.")
@click.option(
    "--compare",
    metavar="A,B",
    multiple=True,
    callback=_names,
    help="Columns of other scores: reported beside the model, and not learned from.",
)
@click.option("--tss-distance", metavar="COL", help="The column for the TSS baseline.")
@click.option("--splice-distance", metavar="COL", help="The column for the splice-site baseline.")
@click.option("--biotype", metavar="COL", help="Report accuracy for each of this column's values.")
@click.option("--gene", metavar="COL", help="Report accuracy among variants of the same gene.")
@click.option(
    "--monotone",
    metavar="A,B*,-C",
    multiple=True,
    callback=_names,
    help="Features that may only raise a boosted score as they rise; with a minus, only lower it.",
)
@click.option(
    "--feature-group",
    "feature_groups",
    metavar="NAME=A,B*",
    multiple=True,
    callback=_named_lists,
    help="A group of columns for ablation. Repeat it for each group.",
)
@click.option(
    "--model",
    "kind",
    type=click.Choice(list(KINDS)),
    help="[default: the recipe's, or random_forest]",
)
@click.option("--trees", type=int, help="[default: the recipe's, or the model's own]")
@click.option("--max-depth", type=int, help="[default: the recipe's, or the model's own]")
@click.option("--seed", type=int, help="[default: the recipe's, or 0]")
@click.option("--search", type=int, metavar="N", help="Try N sets of hyperparameters, nested.")
@click.option("--sampling", metavar="SCHEME", help="In place of the recipe's [training] sampling.")
@prevalence_option
@click.option("--explain-controls", is_flag=True, help="Write contributions for controls too.")
@click.option(
    "--write-table",
    "matrix",
    type=OUTPUT_FILE,
    help="Save the training variants with their labels, folds, weights and features.",
)
@options.workers
@options.scheduler
def command(
    recipe_path: Path | None,
    output: Path,
    table: Path | None,
    sampling: str | None,
    prevalence: float,
    explain_controls: bool,
    matrix: Path | None,
    worker_count: int | None,
    scheduler: str | None,
    **given: Any,
) -> None:
    """Train and cross-validate a model, from a recipe or a ready table.

    Writes the model, report.html, metrics.json, and each variant's held-out score and feature
    contributions. Give the folder to a build as [model] path.
    """
    if (recipe_path is None) == (table is None):
        raise click.UsageError("Give either a RECIPE or --table FILE.")
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        misplaced = name == "sampling" if table else name in _TABLE_ONLY
        if misplaced and context.get_parameter_source(name) != ParameterSource.DEFAULT:
            raise click.UsageError(
                f"{option.opts[0]} goes with {'a RECIPE' if table else '--table'}."
            )
    if given["folds"] and given["fold_count"]:
        raise click.UsageError("Give --folds or --fold-count, not both.")

    from regscore_builder.runtime.cluster import start_workers
    from regscore_builder.training import standalone
    from regscore_builder.training.from_table import ColumnRoles, dataset_from_table

    layout = ColumnRoles(**{name: given.pop(name) for name in _TABLE_ONLY})
    changes = {name: value for name, value in given.items() if value is not None}
    with ExitStack() as stack:
        if table:
            standalone.check_outputs(output, matrix, [table])
            settings = standalone.changed_model(None, changes)
            dataset = dataset_from_table(table, layout, settings)
            workers = stack.enter_context(start_workers(worker_count, scheduler))
        else:
            assert recipe_path is not None
            recipe = standalone.changed_recipe(recipe_path, changes, sampling)
            workers = stack.enter_context(start_workers(worker_count, scheduler))
            settings = recipe.model
            dataset = standalone.recipe_dataset(recipe, output, matrix, workers)
        if matrix:
            standalone.write_matrix(dataset, matrix)
        standalone.train_into(output, dataset, settings, workers, prevalence, explain_controls)
