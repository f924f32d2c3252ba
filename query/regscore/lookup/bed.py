"""A user's BED file, as intervals of a database's loci."""

import logging
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from regscore.errors import AssemblyError, InputError
from regscore.genome.intervals import Intervals
from regscore.io.placing import Placer
from regscore.io.tables.regions import read_regions
from regscore.lookup.targets import some_contigs
from regscore.store import Store


def read_bed(store: Store, path: Path, columns: Mapping[str, str] | None = None) -> Intervals:
    """The rows on known contigs, in the file's order."""
    return read_named_bed(store, path, columns)[0]


def read_named_bed(
    store: Store, path: Path, columns: Mapping[str, str] | None = None
) -> tuple[Intervals, pl.Series]:
    """The same, and each row's name: null if it has none."""
    rows = read_regions(path, columns)
    if rows.is_empty():
        raise InputError("there are no regions here; give chrom, start and end on each line", path)
    placed = place_regions(store, rows, path)
    return Intervals(placed["start"].to_numpy(), placed["end"].to_numpy()), placed["name"]


def place_regions(store: Store, rows: pl.DataFrame, path: Path | str) -> pl.DataFrame:
    """The rows on known contigs, with `start` and `end` as loci."""
    placer = Placer(store.contigs, path, advice=f"The database is on {store.about.assembly}")
    placed = placer.place(rows, keep_empty=True)
    if lost := rows.height - placed.height:
        message = f"{lost:,} of {rows.height:,} rows are on contigs that the database lacks"
        if placed.is_empty():
            raise AssemblyError(f"{message}; {some_contigs(store)}", path)
        logging.getLogger(__name__).warning("%s: %s", path, message)
    return placed
