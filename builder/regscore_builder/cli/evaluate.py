import math
from pathlib import Path

import click

from regscore.cli import options
from regscore.cli.options import INPUT_FILE
from regscore_builder.metrics.prevalence import prevalence_option


@click.command()
@click.argument("database", metavar="[DB]", required=False)
@click.option(
    "--predictions",
    type=INPUT_FILE,
    help="A table of label, score and, optionally, fold and group.",
)
@click.option("--positives", type=INPUT_FILE, help="With DB: variants that should score high.")
@click.option("--controls", type=INPUT_FILE, help="With DB: the pool to draw controls from.")
@click.option(
    "--recipe",
    type=INPUT_FILE,
    help="Gives the training set and the sampling, where DB.work does not.",
)
@click.option("--independent", is_flag=True, help="Go on although the training set is unknown.")
@click.option(
    "--drop-conflicts",
    is_flag=True,
    help="Take positives out of the controls, where they are both.",
)
@click.option(
    "--compare", metavar="DB", multiple=True, help="Another database, to test on the same variants."
)
@options.assembly
@prevalence_option
@click.option(
    "--threshold", type=float, help="[default: the database's, or the one with the best F1]"
)
@click.option(
    "-o",
    "--output",
    type=options.OUTPUT_FOLDER,
    help="Write report.html and metrics.json into this folder.",
)
def command(
    database: str | None,
    predictions: Path | None,
    positives: Path | None,
    controls: Path | None,
    recipe: Path | None,
    independent: bool,
    drop_conflicts: bool,
    compare: tuple[str, ...],
    assembly: str | None,
    prevalence: float,
    threshold: float | None,
    output: Path | None,
) -> None:
    """Measure a table of predictions, or a database against labelled variants.

    Prints the metrics as JSON, unless -o is given.
    """
    from regscore_builder.metrics import outputs

    if threshold is not None and not math.isfinite(threshold):
        raise click.UsageError("--threshold must be a finite number.")
    if output:
        inputs = [path for path in (predictions, positives, controls, recipe) if path]
        outputs.check_outputs([output / outputs.METRICS, output / outputs.REPORT], inputs)
    for_database = (
        database,
        positives,
        controls,
        recipe,
        independent,
        drop_conflicts,
        compare,
        assembly,
    )
    if predictions and not any(for_database):
        from regscore_builder.metrics.predictions import read_predictions
        from regscore_builder.metrics.verdict import conclude

        results = read_predictions(predictions).summarise(prevalence, threshold)
        results.name = predictions.name
        results.subject = "score"
        conclude(results)
    elif database and positives and controls and not predictions:
        from regscore.store import Store
        from regscore_builder.evaluation.database import evaluate_database
        from regscore_builder.evaluation.training_set import find_record

        store, others = Store(database), [Store(other) for other in compare]
        record = find_record(database, store, recipe, independent)
        results = evaluate_database(
            store,
            positives,
            controls,
            record,
            others,
            prevalence,
            threshold,
            assembly,
            drop_conflicts,
        )
    else:
        raise click.UsageError(
            "Give either --predictions FILE, or DB with --positives FILE and --controls FILE."
        )
    if output:
        outputs.write_results(results, output)
    else:
        click.echo(outputs.metrics_json(results), nl=False)
        outputs.log_summary(results)
