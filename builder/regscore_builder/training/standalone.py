"""Training apart from a build, into a folder that a recipe can then name as its model."""

import logging
from pathlib import Path
from typing import Any, get_args

import polars as pl
from pydantic import ValidationError

from regscore.errors import InputError
from regscore.io.formats import format_of
from regscore.io.results import result_stream
from regscore.io.tsv import escape_formulas
from regscore.model.model import DESCRIPTION, NODES
from regscore_builder.features import prepare_annotator
from regscore_builder.labels.selection import select_variants
from regscore_builder.metrics import outputs
from regscore_builder.recipe import Recipe, load_recipe
from regscore_builder.recipe.model import ModelSettings
from regscore_builder.recipe.section import suggestion
from regscore_builder.recipe.training import Scheme
from regscore_builder.runtime.work import work_beside
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import load_inputs
from regscore_builder.sources.fetching import locations_by_source
from regscore_builder.training.dataset import Dataset
from regscore_builder.training.from_recipe import dataset_of, other_scores
from regscore_builder.training.from_table import table_of
from regscore_builder.training.study import study_of

log = logging.getLogger(__name__)

_MATRIX_FORMATS = ("tsv", "csv", "parquet")
_FILES = (
    DESCRIPTION,
    NODES,
    outputs.METRICS,
    outputs.REPORT,
    outputs.PREDICTIONS,
    outputs.CONTRIBUTIONS,
)


def check_outputs(output: Path, matrix: Path | None, inputs: list[Path]) -> None:
    files = [output / name for name in _FILES]
    outputs.check_outputs(files, inputs)
    if matrix:
        format_of(matrix, _MATRIX_FORMATS)
        outputs.check_outputs([matrix], inputs)
        if matrix.resolve() in (path.resolve() for path in files):
            raise InputError("train writes this file itself; choose another --write-table", matrix)


def write_matrix(dataset: Dataset, path: Path) -> None:
    """With every digit, and with empty cells for missing values, as pandas and R expect."""
    table, format = table_of(dataset), format_of(path, _MATRIX_FORMATS)
    with result_stream(path, []) as stream:
        if format == "parquet":
            table.write_parquet(stream)
        else:
            separator = "," if format == "csv" else "\t"
            # Read back as float64, these digits are exactly what the database's model will see.
            table = table.cast({pl.Float32: pl.Float64})
            stream.write(escape_formulas(table).write_csv(separator=separator).encode())
    log.info("Wrote %s variants to %s", f"{len(table):,}", path)


def changed_model(settings: ModelSettings | None, changes: dict[str, Any]) -> ModelSettings:
    """Settings with the command line's changes. Another kind starts from its own defaults."""
    settings = settings or ModelSettings()
    kept = {"seed", "search"} if changes.get("kind", settings.kind) != settings.kind else None
    try:
        return ModelSettings(**settings.model_dump(include=kept, exclude_unset=True) | changes)
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0]).replace("_", "-")
        raise InputError(f"--{option}: {first['msg']}, not {first['input']}") from None


def changed_recipe(path: Path, model: dict[str, Any], sampling: str | None) -> Recipe:
    recipe = load_recipe(path)
    if recipe.score:
        message = "[score] takes a published score, so there is nothing to train"
        raise InputError(f"{message}. `regscore build` reports on it if [training] is given", path)
    if recipe.model.path or not recipe.training:
        message = "[model] path names a trained model, so there is nothing to train. Remove it"
        raise InputError(message, path)
    if sampling and sampling not in get_args(Scheme):
        raise InputError(f"unknown sampling '{sampling}'. {suggestion(sampling, get_args(Scheme))}")
    training = recipe.training.model_copy(update={"sampling": sampling} if sampling else {})
    if training.sampling != recipe.training.sampling:
        training.model_fields_set.discard("controls_per_positive")  # it belonged to the other one
    if problems := training.problems(recipe.genome):
        raise InputError("\n".join(problems), path)
    return recipe.model_copy(
        update={"model": changed_model(recipe.model, model), "training": training}
    )


def recipe_dataset(recipe: Recipe, output: Path, matrix: Path | None, workers: Workers) -> Dataset:
    sources = [
        recipe.folder / each for group in locations_by_source(recipe).values() for each in group
    ]
    check_outputs(output, matrix, [recipe.path, *sources])
    work = work_beside(output)
    workers.require_visible([recipe.path])
    inputs = load_inputs(recipe, work, workers)
    selection = select_variants(recipe, inputs, validate=True)
    annotator = prepare_annotator(recipe, inputs, work, workers)
    others = other_scores(recipe, inputs, work, workers)
    return dataset_of(recipe, inputs, annotator, selection, others, workers)


def train_into(
    output: Path,
    dataset: Dataset,
    settings: ModelSettings,
    workers: Workers,
    prevalence: float,
    explain_controls: bool,
) -> None:
    with study_of(dataset, settings, output.resolve().parent, workers) as study:
        fitted = study.fit()
        findings = study.validate(fitted, prevalence, explain_controls)
    outputs.write_results(findings.results, output)
    outputs.write_table(findings.predictions, output / outputs.PREDICTIONS)
    outputs.write_table(findings.contributions, output / outputs.CONTRIBUTIONS)
    fitted.model.save(output)
    log.info("Wrote the model and %s", output / outputs.REPORT)
