from pathlib import Path

import click

from regscore.cli.options import INPUT_FILE, columns, database
from regscore_builder.cli import options
from regscore_builder.cli.import_ import database_name


@click.command()
@database
@click.argument("targets", metavar="[TARGET]...", nargs=-1)
@click.option("--regions", "beds", type=INPUT_FILE, multiple=True, help="A BED file.")
@columns
@click.option("--genes", type=INPUT_FILE, help="A gene panel: its genes and their linked elements.")
@click.option("--hgnc", type=INPUT_FILE, help="HGNC's table, for the panel's former symbols.")
@click.option(
    "--flank",
    type=click.IntRange(0, 10**9),
    default=0,
    show_default=True,
    help="Bases to add on each side of the panel's genes.",
)
@click.option(
    "--name", type=database_name, metavar="NAME", help="[default: the parent's, with -subset]"
)
@options.output_folder
def command(
    database: str,
    targets: tuple[str, ...],
    beds: tuple[Path, ...],
    columns: dict[str, str] | None,
    genes: Path | None,
    hgnc: Path | None,
    flank: int,
    name: str | None,
    output: Path,
) -> None:
    """Cut a database down to the regions that touch some ranges or genes.

    A TARGET is a range such as chr1:1,001-2,000, a contig or a gene.
    """
    if not (targets or beds or genes):
        raise click.UsageError("Say what to keep: a TARGET, --regions or --genes.")
    if (flank or hgnc) and not genes:
        raise click.UsageError("--flank and --hgnc apply to the panel of --genes.")

    from regscore.genes.names import read_gene_list, resolve_genes
    from regscore.genes.regions import regions_of_genes
    from regscore.genome.intervals import Intervals
    from regscore.lookup.regions import pooled_intervals
    from regscore.lookup.targets import Name, is_file, parse_target
    from regscore.store import Store
    from regscore_builder.pipeline.subset import genes_within, subset

    store = Store(database)

    def is_gene(text: str) -> bool:
        target = None if is_file(text) else parse_target(text)
        return isinstance(target, Name) and store.contigs.index(target.name) < 0

    typed_genes = [text for text in targets if is_gene(text)]
    places = [text for text in targets if text not in typed_genes]
    ranges = pooled_intervals(store, [*places, *beds], columns)
    wanted, held = [ranges, pooled_intervals(store, typed_genes)], genes_within(store, ranges)
    if typed_genes:
        held += resolve_genes(store, typed_genes).genes
    if genes:
        panel = read_gene_list(genes)
        wanted.append(regions_of_genes(store, panel, hgnc, flank))
        held += resolve_genes(store, panel, hgnc).genes
    subset(store, Intervals.union(wanted), output, name, held)
