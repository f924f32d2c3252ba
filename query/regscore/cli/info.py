import json

import click

from regscore.cli import options


@click.command()
@options.database
@options.as_json
def command(database: str, as_json: bool) -> None:
    """Describe a database: what its score means, how accurate it is, and how it was made."""
    from regscore.inspect.info import aligned, describe, summary
    from regscore.store import Store

    facts = describe(Store(database))
    click.echo(json.dumps(facts, indent=2) if as_json else aligned(summary(facts)))
