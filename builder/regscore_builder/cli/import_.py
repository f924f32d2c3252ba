from pathlib import Path

import click

from regscore.cli.options import INPUT_FILE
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
@options.output_folder
def command(
    paths: tuple[Path, ...],
    layout: str,
    genome: Path,
    assembly: str,
    name: str | None,
    output: Path,
) -> None:
    """Make a database from published scores, in one file or several."""
    from regscore_builder.pipeline.importing import import_scores

    name = name or ("imported" if layout == "bed" else layout)
    import_scores(paths, layout, genome, assembly, output, name)
