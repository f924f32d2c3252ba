"""Variants that a table places by start and end: the span and REF tell where counting starts."""

import polars as pl

_start, _end, _ref = pl.col("start"), pl.col("end"), pl.col("ref")
_span, _length = _end - _start, _ref.str.len_bytes().cast(pl.Int64)
_is_symbolic = pl.col("alt").str.starts_with("<").fill_null(False)
_is_insertion = _ref == "-"
_is_sequence = _ref.str.contains("^(?i:[ACGTN]+)$") & ~_is_symbolic
_IS_TELLING = (_is_sequence & _span.is_not_null()).fill_null(False)


class Spans:
    """Places batches of `start`, `end`, `ref` and `alt`. The first to tell does so for all."""

    def __init__(self) -> None:
        self.first_base: int | None = None

    def place(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add `pos`, from 1, and `fits`: whether the span is that of REF, as in the other rows."""
        if self.first_base is None:
            self.first_base = _first_base(rows.filter(_IS_TELLING))
        base = self.first_base or 0
        # Some writers give every variant the span of its first base.
        fits = (_span == _length - base) | (_span == 1 - base)
        # ANNOVAR, MAF, VEP and BED differ on insertions, but in each it follows the lower number.
        # A symbolic ALT's start is the base before it, in BED as in VCF.
        pos = (
            pl.when(_is_insertion)
            .then(pl.min_horizontal(_start, _end))
            .when(_is_symbolic | (_span == 0))
            .then(_start)
            .otherwise(_start + 1 - base)
        )
        return rows.with_columns(pos=pos, fits=fits | ~_IS_TELLING)


def _first_base(rows: pl.DataFrame) -> int | None:
    single = rows.filter(_length == 1)
    excess = (single if single.height else rows).select(_length - _span).to_series()
    zero, one = (excess == 0).sum(), (excess == 1).sum()
    return int(one > zero) if zero or one else None
