"""Turn a table's text into typed columns, naming the first value that does not fit."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from regscore.errors import InputError
from regscore.io.tables.columns import Kind

MISSING_TEXT = ["", ".", "NA"]
MISSING_NUMBERS = [*MISSING_TEXT, "-", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]

_GROUPED = r"^-?[1-9]\d{0,2}(,\d{3})+$"
_WHOLE = re.compile(r"\d{1,18}(\.0+)?|\d{1,3}(,\d{3}){1,5}|\d(\.\d{1,17})?[eE]\+?\d\d?", re.ASCII)
_LARGEST_EXACT = 2**53


def refuse_rows(
    frame: pl.DataFrame, bad: pl.Expr | pl.Series, message: str, path: Path | str
) -> None:
    """Raise for the first bad row, if any; `message` is formatted with that row's values."""
    rows = frame.filter(bad)
    if rows.height:
        row = rows.row(0, named=True)
        shown = {key: value[:80] if isinstance(value, str) else value for key, value in row.items()}
        raise InputError(message.format_map(shown), path, row["line"])


def convert(
    frame: pl.DataFrame,
    column: str,
    kind: Kind,
    path: Path | str,
    *,
    nullable: bool = True,
    decimal_comma: bool = False,
) -> pl.Series:
    """A text column of `frame` as `kind`, with nulls for missing values."""
    text = frame[column]
    if kind == "text":
        heads = run_heads(text)
        values = text if _cleaned(heads).equals(heads) else _cleaned(text)
    else:
        values = text.cast(pl.Int64 if kind == "integer" else pl.Float64, strict=False)
        if values.null_count() > text.null_count() or not values.is_finite().all():
            values = _unusual_numbers(frame, column, kind, path, decimal_comma)
        if decimal_comma and kind == "number":
            _refuse_thousands_points(frame, column, path)
    if not nullable and values.has_nulls():
        raise InputError(
            f"{column} is missing", path, frame["line"][values.is_null().arg_max() or 0]
        )
    return values


def whole_numbers(rows: Iterable[Sequence[str]], *indices: int) -> list[list[int]]:
    """These cells of the rows that have whole numbers there, to tell layouts apart."""
    cells = ([row[index] for index in indices] for row in rows if len(row) > max(indices))
    return [
        [round(float(cell.replace(",", ""))) for cell in row]
        for row in cells
        if all(map(_WHOLE.fullmatch, row))
    ]


def run_heads(values: pl.Series) -> pl.Series:
    """The first of each run of equal values: few to examine, in a column such as the contig."""
    return pl.concat([values[:1], values[1:].filter(values[1:].ne_missing(values[:-1]))])


def _cleaned(text: pl.Series) -> pl.Series:
    values = text.str.strip_chars(' "\xa0')
    missing = values.is_in(MISSING_TEXT)
    return values.set(missing, None) if missing.any() else values


def _refuse_thousands_points(frame: pl.DataFrame, column: str, path: Path | str) -> None:
    """Where semicolons separate, 1.500 among whole numbers may be fifteen hundred."""
    text = frame[column].str.strip_chars(' "\xa0')
    grouped = text.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$")
    if text.str.contains(r"^-?\d+$").any() and grouped.equals(text.str.contains(r"\.\d")):
        rows = frame.select("line", text=text, column=pl.lit(column))
        message = (
            "{column} {text!r} is ambiguous; save it without the thousands point, or with tabs"
        )
        refuse_rows(rows, grouped, message, path)


def _unusual_numbers(
    frame: pl.DataFrame, column: str, kind: Kind, path: Path | str, decimal_comma: bool
) -> pl.Series:
    """The slow path: padding, quotes, NA, 1e+05, 1,234,567 and 0,5."""
    text = frame[column].str.strip_chars(' "\xa0')
    rows = pl.DataFrame({"line": frame["line"], "text": text}).with_columns(column=pl.lit(column))
    value = pl.col("text")
    grouped = value.str.contains(_GROUPED)
    either = grouped & (value.str.count_matches(",") == 1)  # 1,234: a thousand, or just over one?
    if kind == "integer" or not decimal_comma:
        if kind == "number" or decimal_comma:
            message = "{column} {text!r} is ambiguous; write it without the comma"
            refuse_rows(rows, either, message, path)
        value = pl.when(grouped).then(value.str.replace_all(",", "")).otherwise(value)
    if not text.str.contains(r"\.\d").any():  # beside decimal points, 1,2 is a list
        value = value.str.replace(",", ".", literal=True)
    value = value.cast(pl.Float64, strict=False)
    present = ~pl.col("text").is_in(MISSING_NUMBERS)
    rows = rows.with_columns(value=pl.when(present).then(value))
    value = pl.col("value")
    bad = present & ~value.is_finite().fill_null(False)
    if kind == "number":
        refuse_rows(rows, bad, "{column} should be a finite number, not {text!r}", path)
        return rows["value"].alias(column)
    bad |= (value != value.floor()) | (value.abs() > _LARGEST_EXACT)
    bad |= pl.col("text").str.contains(r"^[1-9]\d{0,2}\.000$")  # may mean thousands
    refuse_rows(rows, bad, "{column} should be a whole number, not {text!r}", path)
    # R's 1.2e+07 is exact; a spreadsheet's 1.23E+08 has lost its last digits.
    parts = pl.col("text").str.extract_groups(r"^\d[.,](\d+)E\+(\d{1,2})$").struct
    rounded = parts[0].str.len_bytes() < parts[1].cast(pl.Int64)
    message = "{column} {text!r} looks rounded by a spreadsheet; export it with all its digits"
    refuse_rows(rows, rounded, message, path)
    return rows["value"].cast(pl.Int64).alias(column)
