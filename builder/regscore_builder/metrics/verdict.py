"""The one sentence that says how far a score can be trusted, and what a database keeps of it."""

from collections.abc import Mapping, Sequence
from typing import Any

from regscore.store.manifest import Baseline, EvidenceBand, Threshold, Validation
from regscore_builder.metrics.results import Results, Rival
from regscore_builder.metrics.wording import BASELINES, BEST_FEATURE, OF_POSITION

CHANCE = 0.5


def conclude(results: Results, caveats: Sequence[str] = ()) -> None:
    """Give the results their verdict. Evidence that position or chance could explain is removed."""
    rivals = results.baselines.rivals if results.baselines else {}
    places = [rivals[name] for name in OF_POSITION if name in rivals]
    low, high = results.roc_auc_interval
    is_trusted = low > CHANCE and all(rival.verdict == "better" for rival in places)
    figure = f"ROC AUC {results.roc_auc:.3f}"
    if places:
        worse = [rival for rival in places if rival.verdict == "worse"]
        rival = max(worse or places, key=lambda each: each.roc_auc)
        against = f"({figure}, against {rival.roc_auc:.3f} for the {BASELINES[rival.name]})"
        if worse:
            claim = f"is no better than position: it is worse {against}"
        else:
            claim = f"is {'' if is_trusted else 'no '}better than position {against}"
            claim += ", and worse than chance" * (high < CHANCE)
    else:
        standing = "better" if is_trusted else "worse" if high < CHANCE else "no better"
        claim = f"is {standing} than chance ({figure})"
        caveats = ["it was not compared with position", *caveats]
    doubts = _doubts(results, rivals.get(BEST_FEATURE), is_trusted)
    opening = "On simulated data, the" if results.simulated else "The"
    results.verdict = "; ".join([f"{opening} {results.subject} {claim}", *doubts, *caveats]) + "."
    results.beats_baselines = is_trusted and not doubts
    if not is_trusted:
        withhold_evidence(results, f"it is no better than {'position' if places else 'chance'}")


def withhold_evidence(results: Results, reason: str) -> None:
    if results.evidence:
        results.notes.append(f"The {results.subject} gets no evidence bands, since {reason}.")
    results.evidence = []


def _doubts(results: Results, feature: Rival | None, is_trusted: bool) -> list[str]:
    """A score that is not trusted anyway needs only the worst said of it."""
    doubts = []
    if feature and (feature.verdict == "worse" or (is_trusted and feature.verdict == "unclear")):
        standing = "worse" if feature.verdict == "worse" else "not clearly better"
        doubts.append(f"it is {standing} than its best single feature ({feature.roc_auc:.3f})")
    genes = results.same_gene
    if is_trusted and genes and genes.roc_auc_interval[0] <= CHANCE:
        doubts.append(f"within a gene it does not clearly beat chance ({genes.roc_auc:.3f})")
    return doubts


def threshold_of(metrics: Mapping[str, Any]) -> Threshold:
    """From the content of a metrics.json."""
    return Threshold(
        score=metrics["threshold"],
        prevalence=metrics["prevalence"],
        false_positive_rate=metrics["false_positive_rate"],
    )


def validation_of(metrics: Mapping[str, Any]) -> Validation:
    """Likewise."""
    rivals = metrics["baselines"]["rivals"] if metrics["baselines"] else {}
    return Validation(
        positives=metrics["positives"],
        controls=metrics["controls"],
        roc_auc=metrics["roc_auc"],
        roc_auc_interval=tuple(metrics["roc_auc_interval"]),
        average_precision=metrics["average_precision"],
        verdict=metrics["verdict"],
        trained_on=metrics["trained_on"] and tuple(metrics["trained_on"]),
        baselines=[
            Baseline(name=BASELINES[name], roc_auc=rival["roc_auc"], verdict=rival["verdict"])
            for name, rival in rivals.items()
        ],
        evidence=[
            EvidenceBand(**{key: band[key] for key in EvidenceBand.model_fields})
            for band in metrics["evidence"]
        ],
        notes=metrics["notes"],
    )
