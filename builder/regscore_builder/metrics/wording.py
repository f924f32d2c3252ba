"""The sentences that the terminal and the report share."""

from regscore_builder.metrics.accuracy import BEST_FEATURE, TSS_DISTANCE
from regscore_builder.metrics.prevalence import odds
from regscore_builder.metrics.results import Results, Rival

BASELINES = {TSS_DISTANCE: "distance to the nearest TSS", BEST_FEATURE: "best single feature"}


def verdict(rival: Rival) -> str:
    low, high = rival.model_lead_interval
    if low > 0:
        return "the model is better"
    return "the model is worse" if high < 0 else "no clear difference"


def summary(results: Results) -> list[str]:
    low, high = results.roc_auc_interval
    lines = [
        f"{'On simulated data: ' if results.simulated else ''}"
        f"ROC AUC {results.roc_auc:.3f} (95% interval {low:.3f} to {high:.3f}), "
        f"average precision {results.average_precision:.3f}, "
        f"on {results.positives:,} positives and {results.controls:,} controls",
        f"Threshold {results.threshold:.4g} ({results.threshold_origin}, prevalence "
        f"{odds(results.prevalence)}): {results.false_positive_rate:.1%} of controls reach it, "
        f"and {results.false_negative_rate:.1%} of positives do not",
    ]
    for name, rival in results.baselines.rivals.items() if results.baselines else ():
        lines.append(f"The {BASELINES[name]} alone: ROC AUC {rival.roc_auc:.3f} ({verdict(rival)})")
    return lines
