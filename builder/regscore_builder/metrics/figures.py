"""The report's plots, as SVG text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regscore_builder.metrics.curves import GRID
from regscore_builder.metrics.prevalence import odds
from regscore_builder.metrics.results import Band, Comparison, Results
from regscore_builder.metrics.wording import BASELINES

RED, BLUE, GREY = "#b2182b", "#2166ac", "#777777"
_RIVAL_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#000000", "#8c6d31"]
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "regscore",  # the same results give the same bytes
    "text.parse_math": False,  # a user's name may hold dollar signs
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
}


def draw_figures(results: Results) -> dict[str, str]:
    drawn: dict[str, str] = {}

    @contextmanager
    def figure(name: str, across: str, up: str) -> Iterator[Axes]:
        with mpl.rc_context(_STYLE):
            page = Figure((3.9, 3.5))
            axes = page.add_axes((0.15, 0.14, 0.82, 0.83), xlabel=across, ylabel=up)
            yield axes
            text = io.StringIO()
            page.savefig(
                text,
                format="svg",
                bbox_inches="tight",
                metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]),
            )
        drawn[name] = "<svg" + text.getvalue().partition("<svg")[2]

    plots = results.plots
    for prefix, comparison in (("", results.baselines), ("other_", results.other_scores)):
        if prefix and not comparison:
            continue
        with figure(f"{prefix}roc", "False-positive rate", "True-positive rate") as axes:
            axes.plot([0, 1], [0, 1], ":", color=GREY)
            _curves(axes, "roc", None if prefix else plots.roc, comparison, results.subject)
        with figure(
            f"{prefix}precision", "Recall", f"Precision at {odds(results.prevalence)}"
        ) as axes:
            axes.axhline(results.prevalence, linestyle=":", color=GREY)
            _curves(
                axes, "precision", None if prefix else plots.precision, comparison, results.subject
            )
    with figure("scores", "Score", "Share of the class") as axes:
        axes.stairs(plots.controls, plots.edges, fill=True, alpha=0.5, color=BLUE, label="controls")
        axes.stairs(
            plots.positives, plots.edges, fill=True, alpha=0.5, color=RED, label="positives"
        )
        axes.axvline(results.threshold, linestyle="--", color="black", lw=1, label="threshold")
        axes.legend()
    if results.clustering:
        with figure("silhouettes", "Clusters", "Silhouette") as axes:
            silhouettes = results.clustering.silhouettes
            axes.plot(list(silhouettes), list(silhouettes.values()), "o-", color=GREY, markersize=4)
            chosen = len(results.clustering.clusters)
            axes.plot(chosen, silhouettes[chosen], "o", color=RED)
            axes.set_xticks(range(2, 20, 2))
    return drawn


def _curves(
    axes: Axes, kind: str, band: Band | None, comparison: Comparison | None, subject: str
) -> None:
    if band:
        axes.fill_between(GRID, band.low, band.high, color=RED, alpha=0.15, linewidth=0)
    model = band.value if band else getattr(comparison and comparison.model, kind)
    lines, names = axes.plot(GRID, model, color=RED, linewidth=2, zorder=3), [subject]
    rivals = comparison.rivals.values() if comparison else ()
    for rival, colour in zip(rivals, cycle(_RIVAL_COLOURS)):
        lines += axes.plot(GRID, getattr(rival, kind), color=colour, linewidth=1.1)
        names.append(BASELINES.get(rival.name, rival.name))
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    # Below the plot, where it can hide no curve.
    axes.legend(lines, names, loc="upper left", bbox_to_anchor=(0, -0.15))
