import json
from collections.abc import Iterator
from typing import Any

import click

from regscore.cli import options


@click.command()
@click.argument("old", metavar="OLD_DB")
@click.argument("new", metavar="NEW_DB")
@click.option(
    "--top",
    type=click.IntRange(0, 100_000),
    default=10,
    show_default=True,
    help="How many of the largest changes to list.",
)
@options.as_json
def command(old: str, new: str, top: int, as_json: bool) -> None:
    """Report how scores and ranks moved between two databases."""
    from regscore.inspect.diff import compare
    from regscore.inspect.info import aligned
    from regscore.store import Store

    result = compare(Store(old), Store(new), top)
    if as_json:
        click.echo(json.dumps(result, indent=2))
        return
    click.echo(aligned(_summary(result)))
    if rows := result["largest"]:
        click.echo("\n" + "\t".join(rows[0]))
        for row in rows:
            click.echo("\t".join(map(str, row.values())))


def _summary(result: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for side in "old", "new":
        yield side.title(), "{name}, build {build_id}".format_map(result[side])
    if result["simulated"]:
        yield "Simulated", "yes"
    for kind in "sources", "features":
        for change, names in result["recipe"][kind].items():
            if names:
                yield kind.title(), f"{change}: {', '.join(names)}"
    if result["recipe"]["model_changed"]:
        yield "Model", "changed"
    positions = "{shared:,} in both, {only_old:,} only in the old, {only_new:,} only in the new"
    yield "Positions", positions.format_map(result["positions"])
    if any(result["alleles"].values()):
        gaps = "at those in both, {only_old:,} scored only in the old, {only_new:,} only in the new"
        yield "Alleles", gaps.format_map(result["alleles"])
    if not (scores := result["scores"]):
        return
    ranks, total = result["ranks"], scores["compared"]
    yield "Scores", f"{scores['changed']:,} of {total:,} changed ({scores['changed'] / total:.2%})"
    change = "mean {mean_change:+.4f}, mean absolute {mean_absolute_change:.4f}, "
    yield "Change", (change + "largest {max_absolute_change:.4f}").format_map(scores)
    if scores["pearson"] is not None:
        yield "Correlation", f"Pearson {scores['pearson']:.4f}, Spearman {ranks['spearman']:.4f}"
    shift = f"moved {ranks['mean_percentile_shift']:.2f} points on average; "
    shift += f"{ranks['moved_over_1_point'] / total:.2%} over 1, "
    yield "Percentiles", f"{shift}{ranks['moved_over_10_points'] / total:.2%} over 10"
    top = "{stayed:,} stayed, {left:,} left, {entered:,} entered"
    yield "Top 1%", top.format_map(ranks["top_percent"])
