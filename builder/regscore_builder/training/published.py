"""A published score against a recipe's labels."""

import hashlib
import json
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore_builder.labels.folds import NEVER_TESTED, CannotValidateError
from regscore_builder.labels.selection import select_variants
from regscore_builder.metrics.outputs import write_results
from regscore_builder.metrics.prevalence import PREVALENCE
from regscore_builder.metrics.results import Higher
from regscore_builder.recipe import Recipe
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.sources import Inputs
from regscore_builder.training.assessment import MAY_HAVE_SEEN
from regscore_builder.training.for_build import record_of
from regscore_builder.training.from_recipe import trial_of
from regscore_builder.training.reports import Report, labels_key, report_in

log = logging.getLogger(__name__)

ScoresAt = Callable[[pl.DataFrame], NDArray[np.float64]]
FLATTERED = (
    "This score was published by others, and may have been trained on these labels. If it was, "
    "these figures and its evidence bands flatter it."
)


def record_key(public_recipe: object) -> str:
    """A published score has no model to keep its record under, but its manifest has the recipe."""
    return hashlib.sha256(json.dumps(public_recipe, sort_keys=True).encode()).hexdigest()[:24]


def validate_published(
    recipe: Recipe, inputs: Inputs, scores_at: ScoresAt, higher: Higher, work: Work, key: str
) -> Report:
    """`scores_at` takes sorted `locus`, `ref` and `alt`, and gives NaN where there is no score.

    Such labels are dropped before controls are drawn, so that those that remain are matched. `key`
    must change when the scores do.
    """

    def scores_of(variants: pl.DataFrame) -> NDArray[np.float64]:
        return scores_at(variants.select("locus", pl.col("ref", "alt").cast(pl.String)))

    def validate(folder: Path) -> None:
        selection = select_variants(
            recipe, inputs, True, compared=(), unscored=lambda rows: np.isnan(scores_of(rows))
        )
        scores = scores_of(selection.variants)
        scores = np.where(selection.split.folds == NEVER_TESTED, np.nan, scores)
        trial = trial_of(recipe, selection, subject="score")
        results = trial.assess(scores, PREVALENCE, higher=higher, caveats=(MAY_HAVE_SEEN,))
        results.method = {"score": "as published, with nothing trained", **results.method}
        results.notes.insert(0, FLATTERED)
        write_results(results, folder / "report")

    record_of(recipe, inputs, with_variants=False).keep(work, record_key(recipe.public()))
    try:
        key = key_of(__name__, key, higher, labels_key(recipe, inputs))
        return report_in(work.cached("reports", key, validate) / "report")
    except CannotValidateError as error:
        log.warning("the score cannot be validated, so it gets no report or threshold: %s", error)
        return Report()
