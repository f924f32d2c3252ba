"""`regscore spike-in`."""

import json
import logging
from pathlib import Path
from typing import Any

import click

from regscore.cli import options
from regscore.cli.rank import filter_options, given_filters


@click.command()
@options.database
@click.argument("variants", type=options.INPUT_FILE)
@click.option("--background", type=options.INPUT_FILE, required=True, help="A genome's VCF.")
@click.option("--genes", type=options.INPUT_FILE, help="The disease genes.")
@click.option(
    "--training-genes",
    type=options.INPUT_FILE,
    help="The genes of the training variants, to count apart the variants that share one.",
)
@options.hgnc
@filter_options
@options.columns
@options.assembly
@options.as_json
@options.output_file
def command(
    database: str,
    variants: Path,
    background: Path,
    genes: Path | None,
    training_genes: Path | None,
    hgnc: Path | None,
    columns: dict[str, str] | None,
    assembly: str | None,
    as_json: bool,
    output: Path | None,
    **filters: Any,
) -> None:
    """Rank known variants in a background genome, overall and within their genes.

    Each variant is seeded alone and comes last among equal scores. Its genes are those in the
    gene column of VARIANTS, or else the listed genes that it is linked to. Filters apply to the
    background.
    """
    from regscore.genes.names import read_gene_list
    from regscore.io.formats import format_of
    from regscore.io.results import json_rows, result_stream, table_parts
    from regscore.rank import Filters
    from regscore.rank.spike_in import spike_in, summarise
    from regscore.store import Store

    format, store = format_of(output, chosen="json" if as_json else None), Store(database)
    inputs = filter(None, [variants, background, genes, training_genes, hgnc])
    with result_stream(output, inputs) as stream:
        results, panel = spike_in(
            store,
            variants,
            background,
            read_gene_list(genes) if genes else [],
            Filters(**given_filters(filters)),
            training_genes=read_gene_list(training_genes) if training_genes else None,
            hgnc=hgnc,
            assembly=assembly,
            columns=columns,
        )
        summary = summarise(results)
        if format == "json":
            head = json.dumps(summary).encode()
            stream.write(b'{"summary": %s,\n"variants": [%s]}\n' % (head, json_rows(results)))
        else:
            stream.writelines(table_parts([results], format, {"score": store.scale.decimals}))

    log = logging.getLogger(__name__)
    log.info(" " * 22 + "".join(f"{group:>13}" for group in summary))
    for figure in summary["all"]:
        cells = ("." if row[figure] is None else f"{row[figure]:,.10g}" for row in summary.values())
        log.info(f"{figure:<22}" + "".join(f"{cell:>13}" for cell in cells))
    for message in panel.messages():
        log.warning(message)
