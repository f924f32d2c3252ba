"""Arguments and options that several commands share."""

from pathlib import Path

import click

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)
OUTPUT_FOLDER = click.Path(file_okay=False, path_type=Path)

database = click.argument("database", metavar="DB")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
assembly = click.option(
    "--assembly", metavar="NAME", help="The input's assembly, where nothing else can vouch for it."
)
output_file = click.option(
    "-o", "--output", type=OUTPUT_FILE, help="The output file; stdout by default."
)
variants = click.argument("source", metavar="IN", type=click.Path(dir_okay=False, allow_dash=True))
hgnc = click.option(
    "--hgnc", type=INPUT_FILE, help="HGNC's table, for previous symbols and aliases."
)
