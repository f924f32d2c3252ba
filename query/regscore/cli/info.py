import json

import click

from regscore.cli import options


@click.command()
@options.database
@options.as_json
def command(database: str, as_json: bool) -> None:
    """Describe a database: its assembly, size, model, features and provenance."""
    from regscore.inspect.info import aligned, describe, summary
    from regscore.store import Store

    facts = describe(Store(database))
    click.echo(json.dumps(facts, indent=2) if as_json else aligned(summary(facts)))
