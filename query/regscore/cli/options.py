"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Any

import click


class _Output(click.Path):
    """A place that is checked before the work starts, not after it."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from regscore.io.layout import check_output

        if str(value) != "-":
            check_output(Path(value))
        return super().convert(value, param, ctx)


INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = _Output(dir_okay=False, path_type=Path)
OUTPUT_FOLDER = _Output(file_okay=False, path_type=Path)


def column_map(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, str] | None:
    if text is None:
        return None
    pairs = [[word.strip() for word in pair.partition("=")] for pair in text.split(",")]
    mapped = {field.lower(): title for field, _, title in pairs if field and title}
    if len(mapped) < len(pairs):
        raise click.BadParameter("name each field once, as in chrom=CHR,pos=BP,ref=A2,alt=A1")
    return mapped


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
columns = click.option(
    "--columns",
    metavar="FIELD=NAME,...",
    callback=column_map,
    help="A table's columns, by name or number, where its header is not understood: "
    "chrom=CHR,pos=BP,ref=A2,alt=A1 for variants, or chrom, start and end for regions.",
)
beside = click.option(
    "--with",
    "beside",
    metavar="DB",
    multiple=True,
    help="Add another database's score, percentile and status, after its name. Repeatable.",
)
