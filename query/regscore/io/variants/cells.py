"""A table's own cells, which pass to the output as bytes however many columns there are."""

import re
from functools import cached_property

import numpy as np
import polars as pl

from regscore.genome.intervals import Int64s
from regscore.genome.texts import Texts
from regscore.io.tsv import FORMULA_STARTS, HARMLESS
from regscore.io.variants.records import as_series

_TAB, _LINE_FEED = b"\t\n"
_PADDING = re.compile(rb"(?<![^\t\n]) +|(?<! ) ++(?=[\t\n])")
_QUOTED = re.compile(rb'"(?<![^\t\n]")([^\t\n]*)"(?=[\t\n])')
_STARTS_FORMULA = np.isin(np.arange(256), list(FORMULA_STARTS.encode()))


class Cells:
    """The lines at `rows` of tab-separated text, as `width` cells each, unquoted and unpadded."""

    def __init__(self, text: bytes, rows: Int64s, titles: list[str]) -> None:
        self._text, self._rows, self.titles = text, rows, titles

    @cached_property
    def _all(self) -> Texts:
        """Every cell, row by row."""
        text, width = self._text, len(self.titles)
        if b" " in text:
            text = _PADDING.sub(b"", text) if _is_padded(text) else text
        if b'"' in text:
            text = _QUOTED.sub(lambda cell: cell[1].replace(b'""', b'"'), text)
        cells = _split(text)
        is_last = cells.data[cells.ends] == _LINE_FEED
        count = len(self._rows)
        if (
            len(cells) == count * width
            and is_last.sum() == is_last[width - 1 :: width].sum() == count
        ):
            return cells
        # There are comments, or rows that are too short or end in a separator.
        lines, filler = text.split(b"\n"), [b""] * width
        rows = ((lines[row].split(b"\t") + filler)[:width] for row in self._rows.tolist())
        return _split(b"".join(b"\t".join(row) + b"\n" for row in rows))

    def row_lengths(self) -> Int64s:
        return _spans(self._all, len(self.titles), 0, len(self.titles)).lengths

    def column(self, index: int) -> pl.Series:
        return as_series(_spans(self._all, len(self.titles), index, index + 1))

    def frame(self, names: dict[int, str]) -> pl.DataFrame:
        """Some columns, under these names. An empty cell is null."""
        cells, width = as_series(self._all).replace("", None), len(self.titles)
        return pl.DataFrame({name: cells.gather_every(width, at) for at, name in names.items()})

    def runs(self, indices: list[int]) -> list[pl.Series]:
        """These columns with formulas escaped, and neighbours still joined by their tabs."""
        cells, width, chosen = _escaped(self._all), len(self.titles), set(indices)
        firsts = [at for at in indices if at - 1 not in chosen]
        lasts = [at for at in indices if at + 1 not in chosen]
        return [
            as_series(_spans(cells, width, first, last + 1)).alias(f"\t{first}")
            for first, last in zip(firsts, lasts, strict=True)
        ]


def _is_padded(text: bytes) -> bool:
    return text.startswith(b" ") or any(pair in text for pair in (b"\t ", b" \t", b" \n", b"\n "))


def _split(text: bytes) -> Texts:
    data = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(data - np.uint8(_TAB) <= _LINE_FEED - _TAB)  # lower bytes wrap round
    return Texts(data, np.append(0, ends[:-1] + 1)[: len(ends)], ends)


def _spans(cells: Texts, width: int, first: int, stop: int) -> Texts:
    return Texts(cells.data, cells.starts[first::width], cells.ends[stop - 1 :: width])


def _escaped(cells: Texts) -> Texts:
    suspects = np.flatnonzero(_STARTS_FORMULA[cells.data[cells.starts]])
    texts = as_series(cells.take(suspects))
    # Most are negative numbers, which parse several times faster than they match.
    others = texts.cast(pl.Float64, strict=False).is_null().arg_true()
    formulas = suspects[others.filter(~texts.gather(others).str.contains(HARMLESS)).to_numpy()]
    if not len(formulas):
        return cells
    return _split(np.insert(cells.data, cells.starts[formulas], ord("'")).tobytes())
