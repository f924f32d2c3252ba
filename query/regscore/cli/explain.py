"""`regscore explain`."""

import json
import logging
from pathlib import Path

import click

from regscore.cli import options
from regscore.errors import InputError


@click.command()
@options.database
@click.argument("variant")
@options.as_json
@click.option(
    "-o",
    "--output",
    "plot",
    type=options.OUTPUT_FILE,
    metavar="PLOT",
    help="Also draw the functional profile, as .svg or .png.",
)
def command(database: str, variant: str, as_json: bool, plot: Path | None) -> None:
    """Show what each feature contributes to a variant's score.

    VARIANT is written as chr1:1001:A:G. An indel is explained at the base that gave its score.
    """
    from regscore.database import Database
    from regscore.explain import explain
    from regscore.explain.explanation import ExplainedFeature
    from regscore.explain.profile import draw_profile
    from regscore.io.atomic import replacing
    from regscore.io.tsv import row_tsv
    from regscore.lookup.targets import parse_variant

    if plot and plot.suffix.lower() not in (".svg", ".png"):
        raise InputError("-o is for the plot: give a name that ends in .svg or .png", plot)
    explanation = explain(Database(database), *parse_variant(variant))
    if plot:
        drawing = draw_profile(explanation)
        image = drawing.png() if plot.suffix.lower() == ".png" else drawing.svg().encode()
        with replacing(plot) as temporary:
            temporary.write_bytes(image)
    if as_json:
        click.echo(json.dumps(explanation.as_dict(), indent=1))
        return
    logging.getLogger(__name__).info("%s\n%s", explanation.title(), explanation.equation())
    rows: list[tuple[object, ...]] = [("feature", *ExplainedFeature._fields[1:])]
    rows.append(("(baseline)", None, None, None, None, f"{explanation.baseline:.6f}"))
    for feature in sorted(explanation.features, key=lambda each: -abs(each.contribution)):
        value = None if feature.value is None else str(feature.value)
        scaled = None if feature.scaled is None else f"{feature.scaled:.3f}"
        rows.append((*feature[:2], value, feature.missing, scaled, f"{feature.contribution:.6f}"))
    click.echo(b"".join(map(row_tsv, rows)), nl=False)
