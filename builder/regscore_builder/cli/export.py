"""`regscore export`: a database as files for browsers and annotation tools."""

from pathlib import Path
from typing import Literal

import click

from regscore.cli.options import INPUT_FILE, database
from regscore_builder.cli import options

KINDS = {
    "bed": "both scores, with settings for bcftools and vcfanno",
    "bigwig": "a track for each allele class, with settings for VEP",
    "vcf": "a score for each ALT, with settings for bcftools, vcfanno and VEP",
    "remm": "the layout of Exomiser's ReMM file",
    "percentile": "percentiles of each base, as BED and bigWig",
    "percentile10": "10 bp means ranked again, as BED and bigWig",
    "elements": "regulatory elements with their target genes",
    "features": "the features of chosen positions",
    "contributions": "each feature's share of the scores of chosen positions",
    "hub": "a UCSC track hub, which IGV opens too",
}


@click.command(epilog="\b\nKinds:\n" + "\n".join(f"  {k:<14} {v}" for k, v in KINDS.items()))
@database
@click.argument(
    "kinds",
    metavar="KIND...",
    nargs=-1,
    required=True,
    type=click.Choice(list(KINDS), case_sensitive=False),
)
@options.output_folder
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
    from regscore.genes import read_gene_list, regions_of_genes
    from regscore.intervals import Intervals
    from regscore.lookup.bed import read_bed
    from regscore.lookup.targets import intervals_of, parse_target
    from regscore.store import Store
    from regscore_builder.export import Request, export
    from regscore_builder.workers import start_workers

    if (targets or beds or genes) and not set(kinds) <= {"features", "contributions"}:
        raise click.UsageError(
            "--target, --regions and --genes go with features and contributions only. "
            "For the other kinds, export from a `regscore subset`."
        )
    store = Store(database)
    wanted = [intervals_of(store, parse_target(target)) for target in targets]
    wanted += [read_bed(store, path) for path in beds]
    if genes:
        wanted.append(regions_of_genes(store, read_gene_list(genes)))
    chosen = Intervals.union(wanted) if wanted else None
    with start_workers(worker_count, scheduler) as workers:
        export(store, Request(kinds, naming, per_contig, chosen, email), output, workers)
