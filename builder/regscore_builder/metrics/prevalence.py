"""The share of positives that precision and the threshold assume. Users write it as odds."""

import click

PREVALENCE = 1 / 9  # FINSURF's one positive to eight controls


def odds(prevalence: float) -> str:
    """1/9 as `1:8`."""
    return f"1:{(1 - prevalence) / prevalence:.7g}"


def parse_prevalence(text: str) -> float:
    """From `1:8`, or from a share such as `0.01`."""
    positives, colon, controls = text.partition(":")
    try:
        share = float(positives) / (float(positives) + float(controls)) if colon else float(text)
    except (ValueError, ZeroDivisionError):
        share = 0
    if not 1e-12 < share < 1:
        raise ValueError(
            f"write positives to controls, as in 1:8, or a share below 1, not {text!r}"
        )
    return share


prevalence_option = click.option(
    "--prevalence",
    type=parse_prevalence,
    metavar="ODDS",
    default=odds(PREVALENCE),
    show_default=True,
    help="Positives to controls, for precision and the best-F1 threshold.",
)
