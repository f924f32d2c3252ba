import click

from regscore.cli import options
from regscore.errors import StoreError


@click.command()
@options.database
@click.option(
    "--sample",
    type=click.IntRange(0, 1_000_000),
    default=1000,
    show_default=True,
    help="Positions whose scores are checked against the model, or else the histogram.",
)
def command(database: str, sample: int) -> None:
    """Check every file of a database and its downloads, and a sample of its scores."""
    from regscore.inspect.verify import verify

    verdict = verify(database, sample)
    if verdict.faults:
        count = "1 fault" if len(verdict.faults) == 1 else f"{len(verdict.faults):,} faults"
        raise StoreError("\n  ".join([f"found {count}:", *verdict.faults]))
    click.echo(f"OK: {verdict.store_files:,} files of the store match its manifest")
    if verdict.other_files:
        click.echo(f"OK: {verdict.other_files:,} files of the release match SHA256SUMS")
    if verdict.rescored:
        click.echo(f"OK: the model gives the stored scores at {verdict.rescored:,} positions")
    if verdict.recounted:
        click.echo(f"OK: the histogram counts the stored scores at {verdict.recounted:,} positions")
