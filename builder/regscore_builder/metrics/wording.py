"""The sentences that the terminal and the report share."""

from regscore_builder.metrics.prevalence import odds
from regscore_builder.metrics.results import Evidence, Results

TSS_DISTANCE = "tss_distance"
SPLICE_DISTANCE = "splice_distance"
POSITION = "position"
BEST_FEATURE = "best_single_feature"
OF_POSITION = (TSS_DISTANCE, SPLICE_DISTANCE, POSITION)
BASELINES = {
    TSS_DISTANCE: "distance to the nearest TSS",
    SPLICE_DISTANCE: "distance to the nearest splice site",
    POSITION: "model of position alone",
    BEST_FEATURE: "best single feature",
}
VERDICTS = {"better": "better", "worse": "worse", "unclear": "no clear difference"}
ABOUT_BANDS = "Bands hold only for variants like the labels, and are not a classification."


def scores_in(band: Evidence) -> str:
    if band.lowest is None:
        return f"{band.highest:.4g} or less"
    return f"{band.lowest:.4g} {'or more' if band.highest is None else f'to {band.highest:.4g}'}"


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
        lines.append(
            f"Against the {BASELINES[name]} (ROC AUC {rival.roc_auc:.3f}): "
            f"{VERDICTS[rival.verdict]}"
        )
    bands = "; ".join(f"{band.name} {scores_in(band)}" for band in results.evidence)
    return [
        *lines,
        f"Evidence: {bands}. {ABOUT_BANDS}" if bands else "Evidence: no band is reached",
    ]
