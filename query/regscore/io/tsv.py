"""Result tables as TSV and CSV: a header, a dot for a missing value, and text that stays text."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from regscore.genome.gene_names import GENE_SEPARATOR

if TYPE_CHECKING:
    import polars as pl

DECIMALS = 4  # of percentiles, and of any other column that `Decimals` does not list

Decimals = Mapping[str, int] | None

# A spreadsheet would run these as formulas, also behind a quote. A number is safe, and so is a
# string of signs, such as METAL's directions of effect: neither can name a function or a cell.
FORMULA_STARTS = '=+-@"'
HARMLESS = (
    r"^[-+](?:[-+?0]*|(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?%?|(?i:inf|infinity|nan))$"
)


def frame_tsv(frame: pl.DataFrame, header: bool = True, decimals: Decimals = None) -> bytes:
    """Scores and percentiles get fixed decimals; float32 features their shortest exact text."""
    return row_tsv(frame.columns) * header + tsv_lines(escape_formulas(frame), decimals)


def tsv_lines(frame: pl.DataFrame, decimals: Decimals = None) -> bytes:
    """The rows of a frame whose text is already safe."""
    text = io.BytesIO()
    _with_decimals(frame, decimals or {}).write_csv(
        text,
        separator="\t",
        include_header=False,
        null_value=".",
        quote_style="never",
        float_precision=DECIMALS,
    )
    return text.getvalue()


def frame_csv(frame: pl.DataFrame, header: bool = True, decimals: Decimals = None) -> bytes:
    """As `frame_tsv`, but a missing value is empty, as readers of CSV expect."""
    text = io.BytesIO()
    frame = _with_decimals(escape_formulas(frame), decimals or {}).rename(_escaped)
    frame.write_csv(text, include_header=header, float_precision=DECIMALS)
    return text.getvalue()


def _with_decimals(frame: pl.DataFrame, decimals: Mapping[str, int]) -> pl.DataFrame:
    import polars as pl

    # Decimals are written several times faster than floats of fixed precision.
    fixed = [
        column.cast(pl.Decimal(18, decimals.get(column.name, DECIMALS)))
        for column in frame
        if column.dtype == pl.Float64 and (column.abs() < 1e9).all()
    ]
    return frame.with_columns(*fixed, pl.col(pl.Float32).cast(pl.String))


def _escaped(text: str) -> str:
    is_formula = text.startswith(tuple(FORMULA_STARTS)) and not re.match(HARMLESS, text)
    return f"'{text}" if is_formula else text


def row_tsv(values: Iterable[Any] | Mapping[str, Any], decimals: Decimals = None) -> bytes:
    """One row as `frame_tsv` writes it, for answers too small to be worth loading polars."""

    def cell(name: str, value: Any) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float):
            return f"{value:.{(decimals or {}).get(name, DECIMALS)}f}"
        if isinstance(value, tuple):
            value = GENE_SEPARATOR.join(value) or None
        return _escaped("." if value is None else str(value))

    named = values.items() if isinstance(values, Mapping) else (("", each) for each in values)
    return "\t".join(cell(*each) for each in named).encode(errors="replace") + b"\n"


def escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    import polars as pl

    texts = [column for column in frame if column.dtype == pl.String]
    if not texts:
        return frame
    # All columns are searched as one, since a table may have thousands and each call has a cost.
    cells = pl.concat(texts)
    suspects = cells.str.head(1).is_in(list(FORMULA_STARTS)).arg_true()
    formulas = suspects.filter(~cells.gather(suspects).str.contains(HARMLESS))
    if not len(formulas):
        return frame
    cells, height = cells.scatter(formulas, "'" + cells.gather(formulas)), frame.height
    return frame.with_columns(
        cells.slice(number * height, height).alias(column.name)
        for number, column in enumerate(texts)
    )
