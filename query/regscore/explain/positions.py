"""The features and contributions of many positions, as arrays."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.model import Model
from regscore.store import Store

_models: WeakKeyDictionary[Store, Model] = WeakKeyDictionary()


class NotExplainable(InputError):
    """The database holds no features, or the variant has no score."""


class Contributions(NamedTuple):
    """One row a position. The baseline and contributions add up to the score or its log-odds."""

    values: NDArray[np.float32]  # as the model saw them
    missing: NDArray[np.bool_]  # before imputation
    baseline: NDArray[np.float64]
    contributions: NDArray[np.float64]


def can_explain(store: Store) -> bool:
    return store.about.model is not None


def model_of(store: Store) -> Model:
    """The store's model, read and checked once."""
    if not can_explain(store):
        raise NotExplainable(
            f"{store.about.name} is a published score, so it holds no features to explain it "
            "with; only a database with a model of its own does"
        )
    if store not in _models:
        _models[store] = store.load_model()
    return _models[store]


def stored_features(
    store: Store, offsets: NDArray[np.int64], transversion: bool | NDArray[np.bool_]
) -> NDArray[np.float32]:
    """The model's input, (offsets, features), before imputation."""
    info = model_of(store).info
    values = np.empty((len(offsets), len(info.features)), np.float32)
    for column, name in enumerate(info.features):
        is_allele = column == info.allele_column
        values[:, column] = transversion if is_allele else store[f"features/{name}"].take(offsets)
    return values


def explain_offsets(
    store: Store, offsets: NDArray[np.int64], transversion: bool | NDArray[np.bool_]
) -> Contributions:
    """Explains places on the position axis, each for a transition or for a transversion."""
    model = model_of(store)
    values = stored_features(store, offsets, transversion)
    missing = np.isnan(values)
    values = model.impute(values)
    # Interval features repeat from base to base, so each distinct row is explained once.
    whole_rows = values.view(f"V{values.itemsize * values.shape[1]}").ravel()
    _, distinct, copies = np.unique(whole_rows, return_index=True, return_inverse=True)
    baseline, contributions = model.trees.contributions(values[distinct])
    return Contributions(values, missing, baseline[copies], contributions[copies])
