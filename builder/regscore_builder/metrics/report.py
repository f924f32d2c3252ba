"""One self-contained page of results."""

from regscore.pages import render
from regscore_builder.metrics import wording
from regscore_builder.metrics.figures import draw_figures
from regscore_builder.metrics.prevalence import odds
from regscore_builder.metrics.results import Results


def render_report(results: Results) -> str:
    return render(
        "regscore_builder.metrics",
        "report.html",
        r=results,
        figures=draw_figures(results),
        wording=wording,
        odds=odds(results.prevalence),
        shade=_shade,
        reaching="or more" if results.higher == "worse" else "or less",
    )


def _shade(value: float | None, largest: float) -> str:
    """A cell's colour: red above zero and blue below, light enough for black text."""
    strength = min(abs(value or 0) / (largest or 1), 1)
    colour = "214,72,60" if (value or 0) > 0 else "67,147,195"
    return f"background:rgba({colour},{strength * 0.75:.2f})"
