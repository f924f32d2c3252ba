"""A build's model: trained and kept in the work folder, or brought from elsewhere."""

import logging
import shutil
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from regscore.io.tables import Column, read_table
from regscore.model import Model
from regscore_builder.features import Annotator, prepare_annotator
from regscore_builder.labels.folds import CannotValidateError
from regscore_builder.labels.landmarks import Landmarks
from regscore_builder.labels.record import TrainingRecord
from regscore_builder.labels.screening import named
from regscore_builder.labels.selection import Selection, sampling_of, select_variants
from regscore_builder.metrics.outputs import METRICS, PREDICTIONS, REPORT, write_results
from regscore_builder.metrics.prevalence import PREVALENCE
from regscore_builder.recipe import Recipe, load_recipe
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import Inputs, load_inputs
from regscore_builder.training.brought import assess_brought
from regscore_builder.training.from_recipe import columns_of, dataset_of, other_scores
from regscore_builder.training.models import fitted_to, load_trained, model_location
from regscore_builder.training.refitting import Fitting
from regscore_builder.training.reports import Report, labels_key, report_in
from regscore_builder.training.study import study_of

log = logging.getLogger(__name__)

_NOT_VALIDATED = "the model cannot be validated, so it gets no report or threshold: %s"


@dataclass(frozen=True, kw_only=True)
class Trained(Report):
    model: Model


def train_for_build(
    recipe: Recipe, inputs: Inputs, annotator: Annotator, work: Work, workers: Workers, report: bool
) -> Trained:
    """Without `report` there is no validation, and so no threshold; the model is the same."""
    if recipe.model.path:
        return _brought(recipe, inputs, annotator, work, workers, report)
    others = other_scores(recipe, inputs, work, workers) if report else None

    def train(folder: Path) -> None:
        selection = select_variants(recipe, inputs, report)
        dataset = dataset_of(recipe, inputs, annotator, selection, others, workers)
        with study_of(dataset, recipe.model, folder, workers) as study:
            fitted = study.fit()
            fitted.model.save(folder)
            if report:
                write_results(study.validate(fitted, PREVALENCE).results, folder / "report")
        _record(selection, inputs).save(folder / "record")

    try:
        folder = work.cached("training", _key(recipe, inputs, annotator, others, report), train)
    except CannotValidateError as error:
        if not report:
            raise
        log.warning(_NOT_VALIDATED, error)
        return train_for_build(recipe, inputs, annotator, work, workers, report=False)
    model = Model.load(folder)
    TrainingRecord.load(folder / "record").keep(work, model.key)
    return _with_report(model, folder / "report") if report else Trained(model=model)


def record_of(recipe: Recipe, inputs: Inputs, with_variants: bool = True) -> TrainingRecord:
    """A recipe's training set, drawn again or read from beside its trained model."""
    if with_variants and not recipe.model.path:
        return _record(select_variants(recipe, inputs, validate=False), inputs)
    variants = _listed_variants(model_location(recipe) / PREDICTIONS) if with_variants else None
    usable = recipe.training and not recipe.training.lacking(
        recipe.training.sampling, recipe.genome
    )
    sampling = sampling_of(recipe) if usable else None
    return TrainingRecord(inputs.contigs, Landmarks.of(inputs), sampling, variants)


def estimator_for_recipe(recipe_path: Path, work_folder: Path) -> tuple[Any, Model]:
    """A build's model, fitted again as scikit-learn's or XGBoost's own estimator, for checks."""
    recipe, work, workers = load_recipe(recipe_path), Work(work_folder), Workers()
    inputs = load_inputs(recipe, work, workers)
    annotator = prepare_annotator(recipe, inputs, work, workers)
    dataset = dataset_of(recipe, inputs, annotator, select_variants(recipe, inputs, False))
    with study_of(dataset, recipe.model, work.folder, workers) as study:
        fitted = study.fit()
    return fitted.estimator, fitted.model


def _brought(
    recipe: Recipe, inputs: Inputs, annotator: Annotator, work: Work, workers: Workers, report: bool
) -> Trained:
    """With its own report if `train` wrote one, or else validated on the recipe's labels."""
    location = model_location(recipe)
    given = load_trained(location)
    model = fitted_to(given, recipe, columns_of(recipe, annotator), annotator.allele_column)
    record_of(recipe, inputs).keep(work, model.key)
    if not report:
        return Trained(model=model)
    if folder := _own_report(location, given, work):
        return _with_report(model, folder)
    if not recipe.training:
        return Trained(model=model)
    others = other_scores(recipe, inputs, work, workers)
    fitting = Fitting.beside(location, given.key)

    def validate(folder: Path) -> None:
        selection = select_variants(recipe, inputs, True, compared=())
        dataset = dataset_of(recipe, inputs, annotator, selection, others, workers)
        results = assess_brought(dataset, model, given.info.features, fitting)
        write_results(results, folder / "report")

    labels = _key(recipe, inputs, annotator, others, report)
    key = key_of(__name__, labels, model.key, fitting and fitting.model_dump_json())
    try:
        return _with_report(model, work.cached("reports", key, validate) / "report")
    except CannotValidateError as error:
        log.warning(_NOT_VALIDATED, error)
        return Trained(model=model)


def _own_report(location: Path, model: Model, work: Work) -> Path | None:
    files = [location / METRICS, location / REPORT]
    if not all(path.is_file() for path in files):
        return None
    if not all(model.key.encode() in path.read_bytes() for path in files):
        log.warning("the report in %s is of another model, so it is left out", location)
        return None

    def copy(folder: Path) -> None:
        (folder / "report").mkdir()
        for path in files:
            shutil.copyfile(path, folder / "report" / path.name)

    key = key_of(__name__, *map(work.checksum, files))
    return work.cached("reports", key, copy) / "report"


def _listed_variants(path: Path) -> pl.DataFrame | None:
    """None unless every row has coordinates, which a ready table may have lacked."""
    if not path.is_file():
        return None
    columns = {
        "label": Column(names=("label",)),
        "chrom": Column(names=("chrom",), optional=True),
        "pos": Column(names=("pos",), optional=True),
    }
    variants = read_table(path, columns).cast({"pos": pl.Int64}, strict=False)
    return variants if len(variants.drop_nulls()) == len(variants) else None


def _with_report(model: Model, folder: Path) -> Trained:
    return Trained(model=model, **vars(report_in(folder)))


def _record(selection: Selection, inputs: Inputs) -> TrainingRecord:
    variants = named(selection.variants[selection.split.training()], inputs.contigs)
    return TrainingRecord(inputs.contigs, selection.landmarks, selection.sampling, variants)


def _key(
    recipe: Recipe, inputs: Inputs, annotator: Annotator, others: Annotator | None, report: bool
) -> str:
    return key_of(
        __name__,
        labels_key(recipe, inputs),
        [[name, each.key(name)] for each in (annotator, others) if each for name in each.names],
        [version("scikit-learn"), version("numpy"), report],
    )
