"""`regscore query`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from regscore.cli import options
from regscore.errors import InputError

if TYPE_CHECKING:
    from regscore.database import Database
    from regscore.genome.intervals import Intervals
    from regscore.lookup.targets import Variant


@click.command()
@options.database
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "--features", is_flag=True, help="Add each position's features, as the model saw them."
)
@options.as_json
@options.output_file
def command(
    database: str, targets: tuple[str, ...], features: bool, as_json: bool, output: Path | None
) -> None:
    """Look up variants, or every scored position of some regions.

    \b
    A variant:  chr1:1001:A:G   1-1001-A-G   chr1:1001A>G   chr1:1001-5000:A:<DEL>
    A region:   chr1:1,001-2,000 (1-based, inclusive), a contig, a gene or a BED file
    """
    from regscore.database import Database
    from regscore.genome.intervals import Intervals
    from regscore.io.results import json_array, result_stream
    from regscore.lookup.targets import Variant, intervals_of, parse_target

    db = Database(database)
    files = [Path(text) for text in targets if _is_file(text)]
    typed = [parse_target(text) for text in targets if not _is_file(text)]
    variants = [target for target in typed if isinstance(target, Variant)]
    if variants and len(variants) < len(targets):
        raise InputError("variants and regions give different columns; query them apart")
    if variants and features:
        raise InputError("--features is for regions; for a variant, use `regscore explain`")
    if variants:
        parts = _variant_rows(db, variants, as_json)
    else:
        regions = [intervals_of(db.store, target) for target in typed]
        regions += [_read_bed(db, path) for path in files]
        parts = _region_rows(db, Intervals.union(regions), features, as_json)
    with result_stream(output, files) as stream:
        stream.writelines(json_array(parts) if as_json else parts)


def _is_file(text: str) -> bool:
    """A folder named after a gene is no BED file, and a mistyped path is no gene."""
    if text.lower().removesuffix(".gz").endswith(".bed"):
        return True
    return os.path.exists(text) and not os.path.isdir(text)  # noqa: PTH110, PTH112 (no error if long)


def _read_bed(db: Database, path: Path) -> Intervals:
    from regscore.lookup.bed import read_bed

    if path.name.lower().removesuffix(".gz").endswith((".vcf", ".bcf")):
        raise InputError(
            "`query` reads files of regions; for variants, use `regscore annotate`", path
        )
    return read_bed(db.store, path)


def _variant_rows(db: Database, variants: list[Variant], as_json: bool) -> Iterator[bytes]:
    from regscore.io.tsv import row_tsv
    from regscore.lookup.rows import VARIANT_COLUMNS

    alleles = [variant._replace(alt=alt) for variant in variants for alt in variant.alt.split(",")]
    rows = [db.score(*allele).row() for allele in alleles]
    if as_json:
        return (json.dumps(row).encode() for row in rows)
    return map(row_tsv, [VARIANT_COLUMNS, *(row.values() for row in rows)])


def _region_rows(
    db: Database, intervals: Intervals, features: bool, as_json: bool
) -> Iterator[bytes]:
    from regscore.io.tsv import frame_tsv
    from regscore.lookup.regions import region_frames

    for number, frame in enumerate(region_frames(db.store, intervals, features)):
        yield frame.write_json()[1:-1].encode() if as_json else frame_tsv(frame, header=number == 0)
