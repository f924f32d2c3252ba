"""`regscore export`: a database as files for browsers and annotation tools."""

from pathlib import Path
from typing import Literal

import click

from regscore.cli.options import INPUT_FILE, database
from regscore_builder.cli import options


class _ListingKinds(click.Command):
    """Lists the kinds only for `export --help`, since their table is slow to import."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from regscore_builder.export.kinds import KINDS

        with formatter.section("Kinds"):
            formatter.write_dl([(name, kind.purpose) for name, kind in KINDS.items()])


def _known_kinds(ctx: click.Context, option: click.Parameter, names: list[str]) -> tuple[str, ...]:
    from regscore_builder.export.kinds import KINDS

    choice = click.Choice(list(KINDS), case_sensitive=False)
    return tuple(choice.convert(name, option, ctx) for name in names)


@click.command(cls=_ListingKinds)
@database
@click.argument("kinds", metavar="KIND...", nargs=-1, required=True, callback=_known_kinds)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),  # unlike other outputs, it may be in DB
    required=True,
    help="The folder to write.",
)
@click.option(
    "--contig-names",
    "naming",
    type=click.Choice(["database", "ucsc", "plain"], case_sensitive=False),
    help="ucsc is chr1, plain is 1. The hub ignores this.  [default: database; plain for remm]",
)
@click.option("--per-contig", is_flag=True, help="Write a file for each contig, except in the hub.")
@click.option(
    "--target", "targets", multiple=True, help="Choose chr1:1001-2000, a contig or a gene."
)
@click.option("--regions", "beds", type=INPUT_FILE, multiple=True, help="Choose by a BED file.")
@click.option("--genes", type=INPUT_FILE, help="Choose by a gene list, with the linked elements.")
@click.option("--email", metavar="ADDRESS", help="The hub's contact, in place of the recipe's.")
@options.workers
@options.scheduler
def command(
    database: str,
    kinds: tuple[str, ...],
    output: Path,
    naming: Literal["database", "ucsc", "plain"] | None,
    per_contig: bool,
    targets: tuple[str, ...],
    beds: tuple[Path, ...],
    genes: Path | None,
    email: str | None,
    worker_count: int | None,
    scheduler: str | None,
) -> None:
    """Export a database for genome browsers and annotation tools.

    With `-o DB`, the files join that release and its download page.
    """
    from regscore.genes.names import read_gene_list
    from regscore.genes.regions import regions_of_genes
    from regscore.genome.intervals import Intervals
    from regscore.io.layout import resolved
    from regscore.lookup.regions import pooled_intervals
    from regscore.store import Store
    from regscore_builder.export import Request, export
    from regscore_builder.export.kinds import KINDS
    from regscore_builder.runtime.cluster import start_workers

    if (targets or beds or genes) and not all(KINDS[kind].needs_choice for kind in kinds):
        raise click.UsageError(
            "--target, --regions and --genes go with features and contributions only. "
            "For the other kinds, export from a `regscore subset`."
        )
    output = resolved(output)
    store = Store(database)
    wanted = [pooled_intervals(store, [*targets, *beds])]
    if genes:
        wanted.append(regions_of_genes(store, read_gene_list(genes)))
    chosen = Intervals.union(wanted) if targets or beds or genes else None
    with start_workers(worker_count, scheduler) as workers:
        export(store, Request(kinds, naming, per_contig, chosen, email), output, workers)
