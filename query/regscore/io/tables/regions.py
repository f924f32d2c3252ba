"""Tables of regions, from a file or a frame, with starts that count from 0."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from regscore.errors import InputError
from regscore.io.streams import PathOrStream
from regscore.io.tables.columns import CHROM, END, START, Column, Columns, with_mapped
from regscore.io.tables.frames import FRAME, head_of, typed
from regscore.io.tables.reader import open_table
from regscore.io.tables.titles import missing_column, named_in
from regscore.io.tables.values import whole_numbers

_COLUMNS = {
    "chrom": CHROM,
    "start": START,
    "end": END,
    "name": Column("text", 4, ("name",), optional=True),
}
_LENGTHS = {name: Column(names=(name,)) for name in ("length", "width", "size", "len")}
_ADVICE = "Name the columns, as in --columns chrom=CHR,start=FROM,end=TO (start counts from 0)"


def first_base(titles: Sequence[str], rows: Sequence[Sequence[str]], at: Mapping[str, int]) -> int:
    """1 if a column of lengths shows that starts count from 1, as in MACS and R; or else 0."""
    for length in named_in(titles, _LENGTHS).values():
        spans = whole_numbers(rows, at["start"], at["end"], length)
        if 2 * sum(size == end - start + 1 for start, end, size in spans) > len(spans):
            return 1
    return 0


def read_regions(
    source: PathOrStream, mapped: Mapping[str, str] | None = None, name: Path | str | None = None
) -> pl.DataFrame:
    """`line`, `chrom`, `start`, `end` and `name` of every row."""
    columns = with_mapped(_COLUMNS, mapped)
    with open_table(source, name) as table:
        layout = table.layout(columns, _ADVICE)
        rows = table.read(columns)
        if rows.is_empty():
            return rows
        base = first_base(layout.header, table.first_rows(layout), layout.indices)
    return rows.with_columns(pl.col("start") - base)


def regions_in(frame: pl.DataFrame, mapped: Mapping[str, str] | None = None) -> pl.DataFrame:
    """`read_regions` for a frame, whose rows are numbered from 1."""
    columns: Columns = with_mapped(_COLUMNS, mapped)
    at = named_in(frame.columns, columns)
    for key, column in columns.items():
        if key not in at and not column.optional:
            raise InputError(f"{missing_column(key, column, frame.columns)}. {_ADVICE}", FRAME)
    rows = typed(frame, columns, at)
    return rows.with_columns(pl.col("start") - first_base(frame.columns, head_of(frame), at))
