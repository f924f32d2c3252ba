"""A trained model: its trees, its features and their imputation, and how it is saved."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regscore.errors import InputError, RegscoreError, StoreError
from regscore.io.atomic import replacing
from regscore.io.documents import NEWEST_FORMATS, Record, read_document
from regscore.model.description import ModelInfo
from regscore.model.trees import LEAF, NODE_ARRAYS, Trees, check_size

FORMAT_VERSION = NEWEST_FORMATS["model"]
DESCRIPTION = "model.json"
NODES = "nodes.bin"

_NODE = np.dtype([(name, np.dtype(kind).newbyteorder("<")) for name, kind in NODE_ARRAYS.items()])
CHECK_ARRAYS = {"check_rows": "float32", "check_scores": "float64"}
_CHECKS = 8
_MAX_DESCRIPTION_BYTES = 64 << 20


class _Saved(Record):
    """`model.json`. The key ties it to its `nodes.bin`, and exposes damage to either."""

    format_version: int
    key: str
    info: ModelInfo
    check_rows: list[float | None]
    check_scores: list[float]


@dataclass(frozen=True, eq=False)
class Model:
    trees: Trees
    info: ModelInfo

    def __post_init__(self) -> None:
        trees, info = self.trees, self.info
        if not trees.n_features == len(info.features) == len(info.fill) == len({*info.features}):
            raise InputError(
                f"the model's trees take {trees.n_features} features, but it has "
                f"{len({*info.features})} distinct names and {len(info.fill)} fill values"
            )
        if info.link != trees.link:
            raise InputError(f"the model's link is {info.link}, but its trees' is {trees.link}")
        if info.allele_column is not None and not 0 <= info.allele_column < trees.n_features:
            raise InputError(f"the model has no column {info.allele_column} for the allele")
        if not all(fill is None or abs(fill) <= np.finfo("f").max.item() for fill in info.fill):
            raise InputError("the model fills missing values with something that is no number")
        if trees.link == "mean" and not 0 <= trees.value.min() <= trees.value.max() <= 1:
            raise InputError("the model's leaves are not probabilities: fit it on labels 0 and 1")

    @cached_property
    def key(self) -> str:
        """A hash of everything that decides the model's scores."""
        return _key(self.info, self._nodes())

    def impute(self, X: ArrayLike) -> NDArray[np.float32]:
        """`X` with its missing values filled. A writable float32 array is filled in place."""
        rows = np.require(self.trees.rows(X), requirements="W")
        for column, fill in zip(rows.T, self.info.fill, strict=True):
            if fill is not None and np.isnan(column.max(initial=0)):
                np.putmask(column, np.isnan(column), fill)
        return rows

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The node arrays, with a few rows (flattened) and their scores for a reader to check."""
        rows = _rows_on_thresholds(self.trees)
        nodes = {name: getattr(self.trees, name) for name in NODE_ARRAYS}
        return nodes | {"check_rows": rows.ravel(), "check_scores": self.trees.predict(rows)}

    @classmethod
    def from_arrays(cls, info: ModelInfo, arrays: Mapping[str, NDArray[Any]]) -> "Model":
        if absent := {*NODE_ARRAYS, *CHECK_ARRAYS} - set(arrays):
            raise InputError(f"the model is damaged: it lacks {', '.join(sorted(absent))}")
        nodes = {name: arrays[name] for name in NODE_ARRAYS}
        trees = Trees(**nodes, n_features=len(info.features), link=info.link)
        rows, scores = arrays["check_rows"], arrays["check_scores"]
        if not (
            (rows.dtype.name, rows.shape) == ("float32", (_CHECKS * trees.n_features,))
            and (scores.dtype.name, scores.shape) == ("float64", (_CHECKS,))
            and np.allclose(trees.predict(rows.reshape(_CHECKS, -1)), scores, rtol=0, atol=1e-9)
        ):
            raise InputError("the model is damaged: it does not give the scores saved with it")
        return cls(trees, info)

    def save(self, folder: str | os.PathLike[str]) -> None:
        arrays = self.arrays()
        saved = _Saved(
            format_version=FORMAT_VERSION,
            key=self.key,
            info=self.info,
            check_rows=arrays["check_rows"].tolist(),  # NaN is written as null
            check_scores=arrays["check_scores"].tolist(),
        )
        with (
            replacing(Path(folder, DESCRIPTION)) as description,
            replacing(Path(folder, NODES)) as nodes,
        ):
            nodes.write_bytes(self._nodes())
            description.write_text(saved.model_dump_json(indent=1) + "\n", "utf-8")

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Model":
        description, nodes = Path(folder, DESCRIPTION), Path(folder, NODES)
        if not description.is_file():
            message = f"there is no {DESCRIPTION} here: give a folder that `regscore train` wrote"
            raise InputError(message, folder)
        saved = _read_description(description)
        if not nodes.is_file():
            raise StoreError("the file is missing. Copy the model again", nodes)
        try:
            check_size(nodes.stat().st_size // _NODE.itemsize)
            data = nodes.read_bytes()
            if len(data) % _NODE.itemsize or _key(saved.info, data) != saved.key:
                raise StoreError(f"{NODES} and {DESCRIPTION} are damaged or from different models")
            table = np.frombuffer(data, _NODE)
            arrays = {name: table[name].astype(kind) for name, kind in NODE_ARRAYS.items()}
            with np.errstate(over="ignore"):
                arrays["check_rows"] = np.array(saved.check_rows, np.float32)
            arrays["check_scores"] = np.array(saved.check_scores, np.float64)
            return cls.from_arrays(saved.info, arrays)
        except RegscoreError as error:
            raise type(error)(str(error), folder) from None

    def _nodes(self) -> bytes:
        table = np.empty(len(self.trees.feature), _NODE)
        for name in NODE_ARRAYS:
            table[name] = getattr(self.trees, name)
        return table.tobytes()


def _key(info: ModelInfo, nodes: bytes) -> str:
    # Without defaults, so that a field added later does not change the key of a saved model.
    return hashlib.sha256(info.model_dump_json(exclude_defaults=True).encode() + nodes).hexdigest()


def _read_description(path: Path) -> _Saved:
    with path.open("rb") as file:
        data = file.read(_MAX_DESCRIPTION_BYTES)  # a longer one is cut, and so does not parse
    return read_document("model", _Saved, data, str(path))


def _rows_on_thresholds(trees: Trees) -> NDArray[np.float32]:
    """Rows on the model's own thresholds, or NaN: where a reader that differs would show it."""
    rows = np.full((_CHECKS, trees.n_features), np.nan, np.float32)
    splits = np.flatnonzero((trees.feature != LEAF) & np.isfinite(trees.threshold))
    for number, row in enumerate(rows[1:]):
        chosen = splits[number :: _CHECKS - 1]
        features, first = np.unique(trees.feature[chosen], return_index=True)
        row[features] = trees.threshold[chosen[first]]
    return rows
