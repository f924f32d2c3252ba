"""The sentences that the terminal and the report share."""

import math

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


def scores_in(band: Evidence, higher: str) -> str:
    lowest, highest = band.lowest, band.highest
    if lowest is None:
        return f"{highest:z.6g} or less"
    if highest is None:
        return f"{lowest:z.6g} or more"
    # It ends one float short of the stronger band, whose first score is named in place of that.
    if band.name.startswith("pathogenic") == (higher == "worse"):
        return f"from {lowest:z.6g} to under {math.nextafter(highest, math.inf):z.6g}"
    return f"over {math.nextafter(lowest, -math.inf):z.6g} up to {highest:z.6g}"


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
    bands = "; ".join(f"{band.name} {scores_in(band, results.higher)}" for band in results.evidence)
    return [
        *lines,
        f"Evidence: {bands}. {ABOUT_BANDS}" if bands else "Evidence: no band is reached",
    ]
