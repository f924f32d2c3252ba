"""How a database's score was validated, wherever its format keeps that."""

from contextlib import suppress
from typing import Literal

from pydantic import ValidationError

from regscore.errors import StoreError
from regscore.io.documents import Record
from regscore.io.layout import REPORT_FOLDER
from regscore.store import Store
from regscore.store.manifest import Baseline, Validation, verdict_of_lead

_BASELINES = {
    "tss_distance": "distance to the nearest TSS",
    "best_single_feature": "best single feature",
}
_MAX_METRICS_BYTES = 16 << 20


class _Rival(Record):
    roc_auc: float
    model_lead_interval: tuple[float, float]

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        return verdict_of_lead(*self.model_lead_interval)


class _Comparison(Record):
    rivals: dict[str, _Rival] = {}


class _Metrics(Record):
    """The part of a format 1 release's metrics.json that format 2 keeps in the manifest."""

    positives: int
    controls: int
    roc_auc: float
    roc_auc_interval: tuple[float, float]
    average_precision: float
    threshold: float
    notes: list[str] = []
    filters: dict[str, dict[str, int]] | None = None
    baselines: _Comparison | None = None


def validation_of(store: Store) -> Validation | None:
    threshold = store.about.threshold
    if store.manifest.format_version > 1 or not threshold:
        return store.about.validation
    # A store may have been copied without its report, or to a folder that holds another's.
    with suppress(StoreError, ValidationError):
        text = store.files.below("..").read(f"{REPORT_FOLDER}/metrics.json", 0, _MAX_METRICS_BYTES)
        metrics = _Metrics.model_validate_json(text)
        if metrics.threshold == threshold.score:
            return _as_validation(metrics)
    return None


def _as_validation(metrics: _Metrics) -> Validation:
    baselines = [
        Baseline(name=_BASELINES.get(name, name), roc_auc=rival.roc_auc, verdict=rival.verdict)
        for name, rival in (metrics.baselines or _Comparison()).rivals.items()
    ]
    unbeaten = [f"the {each.name}" for each in baselines if each.verdict != "better"]
    if not baselines:
        verdict = "The model was compared with no baseline."
    elif unbeaten:
        verdict = f"The model does not clearly beat {' or '.join(unbeaten)}."
    else:
        verdict = "The model beats each of its baselines."
    kept = [(metrics.filters or {}).get(side, {}).get("kept") for side in ("positives", "controls")]
    trained_on = None if None in kept else kept
    derived = {"baselines": baselines, "verdict": verdict, "trained_on": trained_on}
    return Validation.model_validate(metrics.model_dump() | derived)
