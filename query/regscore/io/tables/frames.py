"""A caller's frame, read by the rules for a file."""

from collections.abc import Mapping

import polars as pl

from regscore.errors import InputError
from regscore.io.tables.columns import Column, Columns
from regscore.io.tables.reader import DTYPES, HEAD_ROWS
from regscore.io.tables.values import convert

FRAME = "the frame"  # what messages call it
_EXACT_IN_FLOAT32 = 1 << 24


def head_of(frame: pl.DataFrame) -> list[list[str]]:
    """The first rows as a file would hold them."""

    def text(cell: object) -> str:
        return str(cell).removesuffix(".0") if cell is not None else ""

    return [list(map(text, row)) for row in frame.head(HEAD_ROWS).iter_rows()]


def typed(frame: pl.DataFrame, columns: Columns, at: Mapping[str, int]) -> pl.DataFrame:
    """`line`, from 1, and `columns`, which are found `at` these indices or else are null."""
    rows = pl.DataFrame({"line": pl.int_range(1, frame.height + 1, eager=True)})

    def values(key: str, column: Column) -> pl.Series:
        if key not in at:
            return pl.repeat(None, frame.height, dtype=DTYPES[column.kind], eager=True).alias(key)
        given = frame.to_series(at[key]).alias(key)
        if given.dtype == pl.Float32 and (given.fill_nan(None).abs() > _EXACT_IN_FLOAT32).any():
            message = f"holds 32-bit floats, which round positions past {_EXACT_IN_FLOAT32:,}"
            raise InputError(f"{frame.columns[at[key]]!r} {message}", FRAME)
        if given.dtype.is_float():  # pandas makes 8.0 of 8 once a value is missing
            given = given.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        elif column.kind == "text" or not given.dtype.is_integer():
            given = given.cast(pl.String)
        nullable = column.nullable or column.optional
        return convert(rows.with_columns(given), key, column.kind, FRAME, nullable=nullable)

    return rows.with_columns(values(key, column) for key, column in columns.items())
