"""A model from elsewhere against a recipe's labels, which it may well have been trained on.

Its own scores of such labels would flatter it. So a twin with its settings is cross-validated too.
If the model is that twin, or does clearly better than the twin can, the twin's figures are given.
"""

import logging
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regscore.model import Model
from regscore_builder.labels.folds import NEVER_TESTED
from regscore_builder.learners.kinds import KINDS
from regscore_builder.learners.learner import Learner
from regscore_builder.metrics.prevalence import PREVALENCE
from regscore_builder.metrics.results import Results
from regscore_builder.metrics.verdict import withhold_evidence
from regscore_builder.training.assessment import MAY_HAVE_SEEN
from regscore_builder.training.dataset import Dataset
from regscore_builder.training.refitting import Fitting

log = logging.getLogger(__name__)

_SAME_MODEL = 0.1  # scores that differ by this share of their spread, on average, are alike


def assess_brought(
    dataset: Dataset, model: Model, fitted_order: list[str], fitting: Fitting | None
) -> Results:
    """`model` takes the dataset's columns; it was fitted on them in `fitted_order`."""
    split = dataset.split
    features = model.impute(dataset.features.copy())
    scores = model.trees.predict(features)
    own = np.where(split.folds == NEVER_TESTED, np.nan, scores)
    frame = pd.DataFrame(features, columns=dataset.names)[fitted_order]
    twin = _refitted(dataset, frame, scores, fitting) if fitting else None
    held_out, is_same = twin or (_held_out(dataset, frame, _stand_in, True), False)

    rivals = {"twin": held_out[split.tested()]}
    comparison = dataset.trial.predictions(own).compare(rivals, PREVALENCE)
    assert comparison is not None
    rival = comparison.rivals["twin"]
    has_seen = is_same or rival.verdict == "better"
    if twin and has_seen:
        results = dataset.assess(held_out, PREVALENCE)
        results.method["model"] = "trained elsewhere, and fitted again in each fold"
        results.notes.append(
            f"The model seems to have been trained on these labels (ROC AUC "
            f"{comparison.model.roc_auc:.3f} on them), so these figures come from fitting its "
            "settings again without each fold."
        )
        if not is_same:
            withhold_evidence(results, "those fits do not give the model's own scores")
    else:
        results = dataset.assess(own, PREVALENCE, MAY_HAVE_SEEN)
        results.method["model"] = "trained elsewhere, and tested as it is"
        if has_seen:
            _disown(results, rival.roc_auc)
    results.model_key = model.key
    return results


def _refitted(
    dataset: Dataset, frame: pd.DataFrame, own: NDArray[Any], fitting: Fitting
) -> tuple[NDArray[Any], bool] | None:
    """The twin's held-out scores, and whether a twin of all the labels is the model itself."""
    split = dataset.split
    rows = split.training()
    known = frame.iloc[rows]
    try:
        # Whoever fitted it may or may not have used the table's weights.
        gaps = [
            np.abs(fitting.scores(known, split.labels[rows], weights, known) - own[rows]).mean()
            for weights in (None, split.weights())
        ]
        held_out = _held_out(dataset, frame, fitting.scores, gaps[1] < gaps[0])
    except (TypeError, ValueError) as error:  # such as early stopping, which wants its own data
        log.warning("the model's settings cannot be fitted again here: %s", error)
        return None
    return held_out, min(gaps) <= _SAME_MODEL * own[rows].std()


def _held_out(dataset: Dataset, frame: pd.DataFrame, scores: Any, weighted: bool) -> NDArray[Any]:
    split = dataset.split
    found = np.full(len(frame), np.nan)
    for fold in np.unique(split.folds[split.folds != NEVER_TESTED]):
        rows, tested = split.training(fold), split.folds == fold
        weights = split.weights(fold) if weighted else None
        found[tested] = scores(frame.iloc[rows], split.labels[rows], weights, frame[tested])
    return found


def _stand_in(known: Any, labels: NDArray[np.bool_], weights: Any, tested: Any) -> NDArray[Any]:
    """For a model whose settings are unknown. It shows what held-out models can reach."""
    estimator = Learner("boosted", KINDS["boosted"].defaults, 0).fit(known, labels, weights)
    return np.asarray(estimator.predict_proba(tested)[:, 1])


def _disown(results: Results, reachable: float) -> None:
    results.verdict = (
        f"The model's accuracy is unknown: it scores these labels better than a held-out model "
        f"does (ROC AUC {results.roc_auc:.3f} against {reachable:.3f}), so it has probably been "
        "trained on them."
    )
    results.beats_baselines = results.held_out = False
    results.notes.append(
        "Do not quote these figures. Give the recipe labels that the model has not seen, or save "
        "the classifier with save_model, so that it can be cross-validated."
    )
    withhold_evidence(results, "its accuracy is unknown")
