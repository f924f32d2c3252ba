"""A recipe's training variants with their features."""

import json

import numpy as np

from regscore_builder.features import Annotator, prepare_annotator
from regscore_builder.labels.screening import named
from regscore_builder.labels.selection import Selection
from regscore_builder.learners.kinds import KINDS
from regscore_builder.recipe import Recipe
from regscore_builder.recipe.features import NOT_VALUE_KEYS
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import Inputs
from regscore_builder.training.assessment import Trial
from regscore_builder.training.dataset import Dataset, FeatureColumn


def columns_of(recipe: Recipe, annotator: Annotator) -> list[FeatureColumn]:
    columns = []
    for name in annotator.names:
        feature = recipe.features[name]
        missing = feature.missing
        # "median" and "keep" belong to the model, and leave the stored values as they are.
        made = feature.model_dump(mode="json", exclude=set(NOT_VALUE_KEYS), exclude_defaults=True)
        if isinstance(missing, str):
            del made["missing"]
        imputed = missing == "median" or (missing is None and KINDS[recipe.model.kind].is_forest)
        definition = json.dumps(made, sort_keys=True)
        columns.append(FeatureColumn(name, feature.group, imputed, definition, feature.monotone))
    return columns


def other_scores(recipe: Recipe, inputs: Inputs, work: Work, workers: Workers) -> Annotator | None:
    """An annotator whose features are the scores under `[training.compare]`."""
    if not recipe.training or not recipe.training.compare:
        return None
    scores = recipe.model_copy(update={"features": recipe.training.compare})
    return prepare_annotator(scores, inputs, work, workers)


def trial_of(recipe: Recipe, selection: Selection, subject: str = "model") -> Trial:
    assert recipe.training is not None
    split = selection.split
    validation = f"{len(split.fold_names)} folds that keep each {split.group_name} whole"
    if recipe.training.validation == "arms":
        validation = f"held out: {', '.join(recipe.training.test_arms)}"
    about = {"name": recipe.name, "simulated": recipe.simulated, "subject": subject}
    return Trial.of(selection, {"validation": validation}, **about)


def dataset_of(
    recipe: Recipe,
    inputs: Inputs,
    annotator: Annotator,
    selection: Selection,
    others: Annotator | None = None,
    workers: Workers | None = None,
) -> Dataset:
    variants = selection.variants
    loci, transversion = variants["locus"].to_numpy(), variants["allele"].to_numpy()
    scores = {}
    if others:
        scores = dict(zip(others.names, others.at(loci, transversion, workers).T, strict=True))
    return Dataset(
        columns=columns_of(recipe, annotator),
        features=np.ascontiguousarray(annotator.at(loci, transversion, workers), np.float32),
        trial=trial_of(recipe, selection),
        variants=named(variants, inputs.contigs),
        allele_column=annotator.allele_column,
        other_scores=scores,
        unavailable_schemes=selection.unavailable_schemes,
    )
