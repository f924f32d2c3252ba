"""`regscore query`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from regscore.cli import options
from regscore.errors import InputError

if TYPE_CHECKING:
    from regscore.lookup.beside import Beside
    from regscore.lookup.targets import Variant
    from regscore.store import Store

Mapped = dict[str, str] | None


@click.command()
@options.database
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "--summary", is_flag=True, help="One row for each region: its mean and its worst score."
)
@click.option(
    "--features", is_flag=True, help="Add each position's features, as the model saw them."
)
@options.beside
@options.columns
@options.as_json
@options.output_file
def command(
    database: str,
    targets: tuple[str, ...],
    summary: bool,
    features: bool,
    beside: tuple[str, ...],
    columns: Mapped,
    as_json: bool,
    output: Path | None,
) -> None:
    """Look up variants, or every scored position of some regions.

    \b
    A variant:  chr1:1001:A:G   1-1001-A-G   chr1:1001A>G   chr1:1001-5000:A:<DEL>
    A region:   chr1:1,001-2,000 (1-based, inclusive), a contig, a gene or a BED file
    """
    from regscore.io.formats import format_of
    from regscore.io.results import result_stream
    from regscore.lookup.beside import Beside
    from regscore.lookup.targets import Variant, is_file, parse_target
    from regscore.store import Store

    format = format_of(output, chosen="json" if as_json else None)
    files = [Path(text) for text in targets if is_file(text)]
    typed = [parse_target(text) for text in targets if not is_file(text)]
    variants = [target for target in typed if isinstance(target, Variant)]
    for path in files:
        if path.name.lower().removesuffix(".gz").endswith((".vcf", ".bcf")):
            message = "`query` reads files of regions; for variants, use `regscore annotate`"
            raise InputError(message, path)
    if variants and len(variants) < len(targets):
        raise InputError("variants and regions give different columns; query them apart")
    if variants and features:
        raise InputError("--features is for regions; for a variant, use `regscore explain`")
    if summary and (variants or features):
        raise InputError("--summary is for regions, and does not summarise features")
    if columns and not files:
        raise InputError("--columns names the columns of a file of regions, and none was given")

    store = Store(database)
    others = Beside(store, beside)
    if variants:
        parts = _variant_rows(store, others, variants, format)
    elif summary:
        parts = _summary_rows(store, others, targets, columns, format)
    else:
        parts = _position_rows(store, others, targets, columns, features, format)
    with result_stream(output, files) as stream:
        stream.writelines(parts)


def _variant_rows(
    store: Store, others: Beside, variants: list[Variant], format: str
) -> Iterable[bytes]:
    from regscore.io.results import json_array, table_parts
    from regscore.io.tsv import row_tsv
    from regscore.lookup.assembly import check_answers
    from regscore.lookup.rows import variant_columns
    from regscore.lookup.single import score_variant

    alleles = [variant._replace(alt=alt) for variant in variants for alt in variant.alt.split(",")]
    answers = [score_variant(store, *allele) for allele in alleles]
    theirs = [score_variant(other, *allele) for other in others.stores for allele in alleles]
    check_answers(store, [*answers, *theirs])
    rows = [
        answer.row(variant_columns(store)) | others.row(*allele)
        for allele, answer in zip(alleles, answers, strict=True)
    ]
    # These two do without polars, which takes longer to load than the look-up does.
    if format == "json":
        return json_array(json.dumps(row).encode() for row in rows)
    if format == "tsv":
        return [row_tsv(list(rows[0])), *(row_tsv(row, others.decimals) for row in rows)]

    from regscore.lookup.columns import score_columns

    chroms, positions, refs, alts, ends = zip(*alleles, strict=True)
    frame = score_columns(store, chroms, positions, refs, alts, ends, beside=others)
    return table_parts([frame], format, others.decimals)


def _summary_rows(
    store: Store, others: Beside, targets: Sequence[str], columns: Mapped, format: str
) -> Iterable[bytes]:
    from regscore.io.results import table_parts
    from regscore.lookup.summary import summarize_targets, summary_decimals

    summary = summarize_targets(store, targets, columns, others.stores)
    return table_parts([summary], format, summary_decimals(store, others.stores))


def _position_rows(
    store: Store,
    others: Beside,
    targets: Sequence[str],
    columns: Mapped,
    features: bool,
    format: str,
) -> Iterable[bytes]:
    from regscore.io.results import table_parts
    from regscore.lookup.positions import score_decimals
    from regscore.lookup.region_text import has_few_scores, region_tsv
    from regscore.lookup.regions import pooled_intervals, region_frames

    intervals = pooled_intervals(store, targets, columns)
    if format == "tsv" and not features and not others and has_few_scores(store):
        return region_tsv(store, intervals)
    frames = region_frames(store, intervals, features, others=others.stores)
    return table_parts(frames, format, score_decimals(store, others.stores))
