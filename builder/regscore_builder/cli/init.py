from pathlib import Path

import click

from regscore.cli.options import OUTPUT_FILE
from regscore.errors import InputError
from regscore.io.atomic import replacing
from regscore_builder.recipe.shipped import SHIPPED, shipped_recipe


@click.command()
@click.argument("name", type=click.Choice(SHIPPED, case_sensitive=False))
@click.option("-o", "--output", type=OUTPUT_FILE, help="The file to write.  [default: stdout]")
def command(name: str, output: Path | None) -> None:
    """Write a shipped recipe, to build as it is or to edit."""
    text = shipped_recipe(name).encode()
    if output is None:
        return click.echo(text, nl=False)
    if output.is_file() and output.read_bytes() not in (b"", text):
        raise InputError("this file exists, and may hold your edits. Choose another name", output)
    with replacing(output) as temporary:
        temporary.write_bytes(text)
