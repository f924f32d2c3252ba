"""A user's BED file, as intervals of a database's loci."""

import logging
from pathlib import Path

import polars as pl

from regscore.contigs import is_mitochondrial, to_loci
from regscore.errors import AssemblyError, InputError
from regscore.intervals import Intervals
from regscore.lookup.targets import some_contigs
from regscore.store import Store
from regscore.tables import CHROM, END, START, Column, read_table, refuse_rows

_COLUMNS = {"chrom": CHROM, "start": START, "end": END}
_NAME = Column("text", 4, ("name",), optional=True)


def read_bed(store: Store, path: Path) -> Intervals:
    """The rows on known contigs, in the file's order."""
    return read_named_bed(store, path)[0]


def read_named_bed(store: Store, path: Path) -> tuple[Intervals, pl.Series]:
    """The same, and each row's name: null if it has none."""
    rows = read_table(path, _COLUMNS | {"name": _NAME})
    if rows.is_empty():
        raise InputError("there are no regions here; give chrom, start and end on each line", path)
    backwards = (pl.col("start") < 0) | (pl.col("end") < pl.col("start"))
    refuse_rows(rows, backwards, "{start}-{end} should have 0 <= start <= end", path)
    names = rows["chrom"].unique()
    indices = store.contigs.indices(names)
    known = pl.DataFrame(
        {
            "chrom": names,
            "contig": indices,
            "length": store.contigs.lengths[indices],
            "nuclear": pl.Series([not is_mitochondrial(name) for name in names], dtype=pl.Boolean),
        }
    ).filter(indices >= 0)
    placed = rows.join(known, "chrom", maintain_order="left")
    if lost := rows.height - placed.height:
        message = f"{lost:,} of {rows.height:,} rows are on contigs that the database lacks"
        if placed.is_empty():
            raise AssemblyError(f"{message}; {some_contigs(store)}", path)
        logging.getLogger(__name__).warning("%s: %s", path, message)
    beyond = pl.col("nuclear") & (pl.col("end") > pl.col("length"))
    message = "{chrom}:{start}-{end} is past the contig's {length} bases. Is the file on "
    refuse_rows(placed, beyond, f"{message}{store.about.assembly}?", path)
    edges = placed.select(pl.col("start", "end").clip(upper_bound=pl.col("length")))
    starts, ends = (to_loci(placed["contig"].to_numpy(), edge.to_numpy()) for edge in edges)
    return Intervals(starts, ends), placed["name"]
