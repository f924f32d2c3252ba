"""A user's table of labels, scores and folds."""

import logging
import re
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.errors import InputError, LimitError
from regscore.io.tables import Column, read_table, refuse_rows
from regscore_builder.metrics.accuracy import Predictions

log = logging.getLogger(__name__)

MAX_FOLDS = 10_000
_POSITIVE = r"^(\+?1([.,]0*)?|true|yes|positive|pathogenic|case)$"
_CONTROL = r"^((0|-1)([.,]0*)?|false|no|negative|benign|control)$"


def is_positive(label: object) -> bool | None:
    """None for a label that says neither."""
    text = str(label).lower()
    return True if re.match(_POSITIVE, text) else False if re.match(_CONTROL, text) else None


def parse_labels(table: pl.DataFrame, column: str, path: Path) -> NDArray[np.bool_]:
    """True for a positive. Both classes must be there."""
    text = table[column].str.to_lowercase()
    labels = text.str.contains(_POSITIVE)
    message = "the label {label!r} is neither 1 (a positive) nor 0 (a control); recode it"
    unknown = ~labels & ~text.str.contains(_CONTROL)
    refuse_rows(table.select("line", label=table[column]), unknown, message, path)
    if labels.n_unique() < 2:
        absent = "controls (label 0)" if labels.any() else "positives (label 1)"
        raise InputError(f"there is one class only: the table has no {absent}; add some", path)
    return labels.to_numpy()


def read_predictions(path: Path) -> Predictions:
    table = read_table(
        path,
        {
            "label": Column(names=("label",)),
            "score": Column("number", names=("score",), nullable=True),
            "fold": Column(names=("fold",), optional=True),
            "group": Column(names=("group",), optional=True),
        },
    )
    if missing := table["score"].null_count():
        log.warning(
            "%s of %s rows have no score, and are left out", f"{missing:,}", f"{len(table):,}"
        )
        table = table.drop_nulls("score")
    labels = parse_labels(table, "label", path)
    given = [name for name in ("fold", "group") if table[name].count()]
    for name in given:
        refuse_rows(table, pl.col(name).is_null(), f"{name} is missing", path)
    if table["fold"].n_unique() > MAX_FOLDS:
        raise LimitError(f"there are over {MAX_FOLDS:,} folds; name that column 'group'", path)
    folds = table["fold"].to_numpy() if "fold" in given else None
    if not given:
        return Predictions(labels, table["score"].to_numpy())
    groups = table[given[-1]].rank("dense").to_numpy()
    return Predictions(labels, table["score"].to_numpy(), folds, groups, given[-1])
