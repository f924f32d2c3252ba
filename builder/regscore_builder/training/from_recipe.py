"""A recipe's training variants with their features."""

import json

import numpy as np

from regscore_builder.features import Annotator, prepare_annotator
from regscore_builder.recipe import Recipe
from regscore_builder.sources import Inputs
from regscore_builder.training.dataset import Column, Dataset
from regscore_builder.training.estimators import FOREST
from regscore_builder.training.labels import biotype_counts, named
from regscore_builder.training.landmarks import distance_to_nearest
from regscore_builder.training.selection import Selection
from regscore_builder.work import Work
from regscore_builder.workers import Workers


def columns_of(recipe: Recipe, annotator: Annotator) -> list[Column]:
    columns = []
    for name in annotator.names:
        feature = recipe.features[name]
        missing = feature.missing
        # "median" and "keep" belong to the model, and leave the stored values as they are.
        made = feature.model_dump(mode="json", exclude={"group"}, exclude_defaults=True)
        if isinstance(missing, str):
            del made["missing"]
        imputed = missing == "median" or (missing is None and recipe.model.kind == FOREST)
        columns.append(Column(name, feature.group, imputed, json.dumps(made, sort_keys=True)))
    return columns


def other_scores(recipe: Recipe, inputs: Inputs, work: Work, workers: Workers) -> Annotator | None:
    """An annotator whose features are the scores under `[training.compare]`."""
    if not recipe.training or not recipe.training.compare:
        return None
    scores = recipe.model_copy(update={"features": recipe.training.compare})
    return prepare_annotator(scores, inputs, work, workers)


def dataset_of(
    recipe: Recipe,
    inputs: Inputs,
    annotator: Annotator,
    selection: Selection,
    others: Annotator | None = None,
    workers: Workers | None = None,
) -> Dataset:
    variants, landmarks, split = selection.variants, selection.landmarks, selection.split
    loci, transversion = variants["locus"].to_numpy(), variants["allele"].to_numpy()
    scores = {}
    if others:
        scores = dict(zip(others.names, others.at(loci, transversion, workers).T, strict=True))
    notes = selection.sampling.notes()
    if inputs.genes is None:
        notes.append("The recipe has no genes: coding variants were kept, and no TSS is known.")
    assert recipe.training is not None
    validation = f"{len(split.fold_names)} folds that keep each {split.group_name} whole"
    if recipe.training.validation == "arms":
        validation = f"held out: {', '.join(recipe.training.test_arms)}"
    return Dataset(
        columns=columns_of(recipe, annotator),
        features=np.ascontiguousarray(annotator.at(loci, transversion, workers), np.float32),
        split=split,
        variants=named(variants, inputs.contigs),
        about={
            "name": recipe.name,
            "simulated": recipe.simulated,
            "method": {"controls": selection.sampling.describe(), "validation": validation},
            "notes": notes,
            "filters": selection.filters,
            "biotypes": None
            if inputs.genes is None
            else biotype_counts(variants[split.training()]),
        },
        allele_column=annotator.allele_column,
        tss_distance=distance_to_nearest(loci, landmarks.tss) if len(landmarks.tss) else None,
        other_scores=scores,
        unavailable_schemes=selection.unavailable_schemes,
    )
