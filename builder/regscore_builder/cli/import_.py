from pathlib import Path

import click

from regscore.cli.options import INPUT_FILE, column_map
from regscore_builder.cli import options


def database_name(text: str) -> str:
    """Checked at the start, so that a long run is not refused at its end."""
    from pydantic import TypeAdapter, ValidationError

    from regscore.store.manifest import Name

    try:
        return str(TypeAdapter(Name).validate_python(text))
    except ValidationError:
        raise ValueError(f"{text!r} may hold only letters, digits and _ . + -") from None


@click.command()
@click.argument("paths", metavar="FILE...", type=INPUT_FILE, nargs=-1, required=True)
@click.option(
    "--format",
    "layout",
    type=click.Choice(["bed", "finsurf", "ncer", "remm"], case_sensitive=False),
    required=True,
    help="bed is chrom, start, end and one score, or transition and transversion.",
)
@click.option(
    "--genome",
    type=INPUT_FILE,
    required=True,
    help="A FASTA or 2bit file; or contig sizes, and then look-ups cannot check REF.",
)
@click.option("--assembly", type=database_name, metavar="NAME", required=True, help="Such as hg19.")
@click.option(
    "--name",
    type=database_name,
    metavar="NAME",
    help="The database's name.  [default: the format's]",
)
@click.option(
    "--columns",
    metavar="FIELD=NAME,...",
    callback=column_map,
    help="The columns, by name or number, where the header is not understood: any of chrom, start, "
    "end, pos, score, transition and transversion.",
)
@options.output_folder
def command(
    paths: tuple[Path, ...],
    layout: str,
    genome: Path,
    assembly: str,
    name: str | None,
    columns: dict[str, str] | None,
    output: Path,
) -> None:
    """Make a database from published scores, in one file or several.

    This is short for building a recipe with a [score] table, which can also lift the scores to
    another assembly, link them to genes, and keep a score for each ALT.
    """
    from regscore.errors import InputError
    from regscore_builder.pipeline import build
    from regscore_builder.recipe.importing import import_recipe
    from regscore_builder.runtime.workers import Workers

    for path in [*paths, genome]:
        if path.resolve().is_relative_to(output.resolve()):
            raise InputError(f"lies in {output}, which would be replaced. Choose another -o", path)
        if not path.is_file():  # it is read more than once
            raise InputError("this is not a regular file. Save it to disk first", path)
    name = name or ("imported" if layout == "bed" else layout)
    recipe = import_recipe(paths, layout, columns or {}, genome, assembly, name)
    build(recipe, output, Workers(), export=False, keep_work=False)
