"""One self-contained page of results."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from regscore_builder.evaluation import wording
from regscore_builder.evaluation.figures import draw_figures
from regscore_builder.evaluation.prevalence import odds
from regscore_builder.evaluation.results import Results


def render_report(results: Results) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": lambda value: "n/a" if value is None else f"{value:.3f}",
        "thousands": "{:,}".format,
        "percent": lambda value: "n/a" if value is None else f"{value:.1%}",
        "shade": _shade,
    }
    template = environment.get_template("report.html")
    return template.render(
        r=results, figures=draw_figures(results), wording=wording, odds=odds(results.prevalence)
    )


def _shade(value: float | None, largest: float) -> str:
    """A cell's colour: red above zero and blue below, light enough for black text."""
    strength = min(abs(value or 0) / (largest or 1), 1)
    colour = "214,72,60" if (value or 0) > 0 else "67,147,195"
    return f"background:rgba({colour},{strength * 0.75:.2f})"
