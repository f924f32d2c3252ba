"""Result tables as TSV: a header, a dot for a missing value, and text that stays text."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from regscore.genome.gene_names import GENE_SEPARATOR

if TYPE_CHECKING:
    import polars as pl

DECIMALS = 4  # of scores and percentiles

# A spreadsheet would run these as formulas, also behind a quote. A lone sign or a number is safe.
_FORMULA_STARTS = '=+-@"'
_HARMLESS = r"^[-+]?(?:[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)?$"


def frame_tsv(frame: pl.DataFrame, header: bool = True) -> bytes:
    """Scores and percentiles get fixed decimals; float32 features their shortest exact text."""
    import polars as pl

    # Decimals are written several times faster than floats of fixed precision.
    decimals = [
        column.cast(pl.Decimal(18, DECIMALS))
        for column in frame
        if column.dtype == pl.Float64 and (column.abs() < 1e9).all()
    ]
    frame = escape_formulas(frame).with_columns(*decimals, pl.col(pl.Float32).cast(pl.String))
    text = io.BytesIO()
    frame.write_csv(
        text,
        separator="\t",
        include_header=False,
        null_value=".",
        quote_style="never",
        float_precision=DECIMALS,
    )
    return row_tsv(frame.columns) * header + text.getvalue()


def row_tsv(values: Iterable[Any]) -> bytes:
    """One row as `frame_tsv` writes it, for answers too small to be worth loading polars."""

    def cell(value: Any) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float):
            return f"{value:.{DECIMALS}f}"
        if isinstance(value, tuple):
            value = GENE_SEPARATOR.join(value) or None
        text = "." if value is None else str(value)
        is_formula = text.startswith(tuple(_FORMULA_STARTS)) and not re.match(_HARMLESS, text)
        return f"'{text}" if is_formula else text

    return "\t".join(map(cell, values)).encode(errors="replace") + b"\n"


def escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    import polars as pl

    return frame.with_columns(_as_text(column) for column in frame if column.dtype == pl.String)


def _as_text(column: pl.Series) -> pl.Series:
    suspects = column.str.head(1).is_in(list(_FORMULA_STARTS)).arg_true()
    suspects = suspects.filter(~column.gather(suspects).str.contains(_HARMLESS))
    return (
        column.clone().scatter(suspects, "'" + column.gather(suspects)) if len(suspects) else column
    )
