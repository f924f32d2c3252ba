"""Fitted estimators as models, and models from elsewhere as a recipe's model."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from regscore.errors import InputError
from regscore.model import Model
from regscore.model.description import ModelInfo
from regscore.model.trees import LEAF
from regscore_builder.inference import trees_of
from regscore_builder.inference.estimators import is_xgboost
from regscore_builder.metrics.predictions import is_positive
from regscore_builder.recipe import Recipe
from regscore_builder.training.dataset import FeatureColumn
from regscore_builder.training.refitting import Fitting

_SAVE_IT = "save it from Python with regscore_builder.training.save_model"


def model_of(
    estimator: Any,
    features: Sequence[str],
    fill: Iterable[float],
    kind: str | None = None,
    **more: Any,
) -> Model:
    """`fill` replaces each feature's missing values; NaN leaves them to the trees.

    A model from elsewhere has no `kind`, and is named after the library that fits its like.
    """
    trees = trees_of(estimator)
    boosted = "xgboost" if is_xgboost(estimator) else "histogram_gradient_boosting"
    info = ModelInfo(
        kind=kind or ("random_forest" if trees.link == "mean" else boosted),
        link=trees.link,
        features=list(features),
        fill=[None if math.isnan(value) else float(value) for value in fill],
        **more,
    )
    return Model(trees, info)


def save_model(
    estimator: Any,
    folder: str | os.PathLike[str],
    features: Sequence[str] | None = None,
    fill: Mapping[str, float] | None = None,
    positive: object = None,
) -> None:
    """Save a forest, histogram gradient boosting or XGBoost for `[model] path`, without a pickle.

    `features` names its columns as the recipe does, unless it was fitted on a table with those
    names. `fill` gives the values that replaced missing ones in training, if any did. `positive` is
    the class that should score high; 1 and 0, or words such as pathogenic and benign, need none.
    """
    names = _names_in(estimator)
    if features is None and names is None:
        raise InputError("the model does not know its features' names; list them in `features`")
    if features is not None and names is not None and list(features) != names:
        raise InputError(f"the model was fitted on {names}, not on {list(features)}")
    names, fill = names or list(features or []), dict(() if fill is None else fill)
    if unknown := sorted(set(fill) - set(names)):
        raise InputError(f"`fill` names {unknown[0]!r}, which is not one of the model's features")
    model = model_of(estimator, names, [fill.get(name, math.nan) for name in names])
    classes = _classes_in(estimator)
    if _positive_class(classes, positive) == 0:
        classes.reverse()
        trees = model.trees
        opposite = 1 - trees.value if trees.link == "mean" else -trees.value
        model = Model(replace(trees, value=opposite), model.info)
    model.save(folder)
    if fitting := Fitting.of(estimator, model.key, classes):
        fitting.save(Path(folder))


def _classes_in(estimator: Any) -> list[Any]:
    """In the library's order, in which the trees give the probability of the second."""
    members = estimator if isinstance(estimator, list) else [estimator]
    found = {tuple(np.asarray(getattr(each, "classes_", (0, 1))).tolist()) for each in members}
    if len(found) > 1:
        raise InputError("the trees were fitted on different classes; fit them all on 0 and 1")
    return list(found.pop())


def _positive_class(classes: list[Any], positive: object) -> int:
    named = " and ".join(map(repr, classes))
    if positive is not None:
        if positive not in classes:
            raise InputError(f"`positive` is {positive!r}, but the model's classes are {named}")
        return classes.index(positive)
    meanings = [is_positive(each) for each in classes]
    if set(meanings) != {True, False}:
        raise InputError(
            f"the model's classes are {named}; name the one that should score high, "
            "as in save_model(..., positive=CLASS)"
        )
    return meanings.index(True)


def model_location(recipe: Recipe) -> Path:
    assert recipe.model.path is not None
    path = recipe.folder / Path(recipe.model.path).expanduser()
    return (
        path.parent if path.name == "model.json" and path.with_name("nodes.bin").exists() else path
    )


def load_trained(path: Path) -> Model:
    if not path.exists():
        raise InputError("[model] path names nothing that exists; correct it", path)
    if path.is_dir():
        return Model.load(path)
    if path.suffix.lower() not in (".json", ".ubj"):
        raise InputError(
            f"this is no XGBoost .json or .ubj file, and pickles are never opened; {_SAVE_IT}", path
        )
    import xgboost

    try:
        booster = xgboost.Booster(model_file=path)
    except xgboost.core.XGBoostError:
        raise InputError(f"XGBoost cannot read this as a model; {_SAVE_IT}", path) from None
    names = _names_in(booster)
    if names is None:
        raise InputError(f"the model does not name its features; {_SAVE_IT}", path)
    return model_of(booster, names, [math.nan] * len(names))


def fitted_to(
    model: Model, recipe: Recipe, columns: Sequence[FeatureColumn], allele_column: int | None
) -> Model:
    """The model with its features in the recipe's order. Any other difference is refused."""
    info, names = model.info, [column.name for column in columns]
    fill = dict(zip(info.features, info.fill, strict=True))
    problems = [f"the recipe lacks '{name}'" for name in info.features if name not in names]
    problems += [f"the model lacks '{name}'" for name in names if name not in fill]
    for column in (column for column in columns if column.name in fill):
        name, missing = column.name, recipe.features[column.name].missing
        if info.definitions.get(name, column.definition) != column.definition:
            problems.append(f"'{name}' was {info.definitions[name]}, but is {column.definition}")
        elif missing == ("median" if fill[name] is None else "keep"):
            problems.append(f"'{name}' was not trained with missing = \"{missing}\"")
    if problems:
        raise InputError(
            f"the recipe's features do not match this model: {'; '.join(problems)}. "
            "Make [features] as it was in training, or train again",
            model_location(recipe),
        )
    moved = np.array([*(names.index(name) for name in info.features), LEAF], np.int32)
    changes = {
        "features": names,
        "fill": [fill[name] for name in names],
        "allele_column": allele_column,
    }
    trees = replace(model.trees, feature=moved[model.trees.feature])
    return Model(trees, info.model_copy(update=changes))


def _names_in(estimator: Any) -> list[str] | None:
    names = getattr(estimator, "feature_names_in_", getattr(estimator, "feature_names", None))
    return None if names is None else [str(name) for name in names]
