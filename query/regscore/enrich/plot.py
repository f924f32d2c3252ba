"""The share of regions that hold a high-scoring base, beside that of their controls."""

import io

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from regscore.store.manifest import DatabaseInfo


def plot_tests(tests: pl.DataFrame, control_name: str, about: DatabaseInfo, format: str) -> bytes:
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    places = np.arange(tests.height)
    tallest = np.zeros(tests.height)
    groups = [("regions", "regions", "#c4452d", -0.2), ("controls", control_name, "#9aa5b1", 0.2)]
    for column, name, colour, shift in groups:
        shares = 100 * (tests[f"{column}_high"] / tests[column]).to_numpy()
        label = f"{tests[column][0]:,} {name}"
        axes.bar(places + shift, shares, 0.38, color=colour, label=label)
        tallest = np.maximum(tallest, shares)
    for place, height, p_value in zip(places, tallest, tests["p_value"], strict=True):
        text = f"p = {p_value:.2g}" if p_value else "p < 1e-300"
        axes.annotate(text, (place, height), (0, 4), textcoords="offset points", ha="center")
    axes.set_xticks(places, [f"≥ {percentile:g}" for percentile in tests["percentile"]])
    name = about.name + " (simulated data)" * about.simulated
    axes.set(xlabel=f"Percentile in {name}", ylabel="Regions with at least one such base (%)")
    axes.set_ylim(0, max(tallest.max(), 1) * 1.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    drawing = io.BytesIO()
    figure.savefig(drawing, format=format, dpi=150)
    return drawing.getvalue()
