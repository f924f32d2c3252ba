"""Read a table in batches, with each row's line number."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.io.streams import PathOrStream, name_of, open_bytes, read_blocks
from regscore.io.tables.columns import Column, Columns, Kind
from regscore.io.tables.layout import (
    SEPARATOR_NAMES,
    Line,
    TableLayout,
    find_layout,
    likely_separators,
)
from regscore.io.tables.values import convert, refuse_rows, run_heads

HEAD_ROWS = 50  # titles and the header must be among these, comments aside
_HEAD_REMARKS = 1000
_REMARK = r'^"?#|^track( +\w+=|$)|^browser( |$)'
# A whole quoted value with a tab or a line break inside. It starts with a literal, for speed.
_SPLIT_VALUE = re.compile(rb'"(?<![^\t\n]")[^"\t\n]*+[\t\n][^"]*+"(?=[\t\n])')
_DTYPES = {"text": pl.String, "integer": pl.Int64, "number": pl.Float64}


class Table:
    """An open table: look at its first lines, then read it once."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.name = name
        self.comments: list[str] = []
        self._blocks = read_blocks(stream, name)
        self._seen: list[tuple[int, bytes]] = []
        self._head: list[Line] = []
        self._rows: list[Line] = []
        self._unread = self._lines()
        for line in self._unread:
            if not line.is_remark:
                self._rows.append(line)
            elif not self._rows:
                self.comments.append(line.text)
            self._head.append(line)
            if len(self._rows) == HEAD_ROWS:
                break
        # Only the last comments can be a header, and a VCF may list 100,000 contigs above them.
        del self._head[: max(0, len(self.comments) - _HEAD_REMARKS)]

    def _lines(self) -> Iterator[Line]:
        for first, block in self._blocks:
            self._seen.append((first, block))
            for number, text in enumerate(io.BytesIO(block), first):
                line = Line(number, text[:-1].decode(errors="replace"))
                if not line.is_blank:
                    yield line

    @property
    def typical_row(self) -> list[str]:
        """The fields of a row below any title and header, to tell layouts apart."""
        return self._rows[-1].split(likely_separators(self._rows)[0]) if self._rows else []

    def header(self, columns: Columns) -> list[str]:
        """The header above `columns`; empty if there is none."""
        return find_layout(self._head, columns, self.name).header

    def has_header(self, columns: Columns) -> bool:
        try:
            return bool(self.header(columns))
        except InputError:
            return False

    def first_cells(self) -> list[str]:
        """Each row up to its first tab; the whole row if there is only one."""
        rest = (line for line in self._unread if not line.is_remark)
        rows = [line.text for line in (*self._rows, *rest)]
        return rows if len(rows) == 1 else [row.strip().partition("\t")[0] for row in rows]

    def read(self, columns: Columns, others: Kind | None = None) -> pl.DataFrame:
        return pl.concat(self.batches(columns, others), rechunk=True)

    def batches(
        self, columns: Columns, others: Kind | None = None, until: bytes | None = None
    ) -> Iterator[pl.DataFrame]:
        """Yield at least one frame of `line`, `columns` and, as `others`, the remaining ones.

        The table ends early at a line that starts with `until`.
        """
        layout = find_layout(self._head, columns, self.name)
        if others:
            columns = {**columns, **self._add_others(layout, columns, others)}
        empty = True
        for first, block in itertools.chain(self._seen, self._blocks) if self._rows else ():
            if first < layout.first_line:
                block = block.split(b"\n", layout.first_line - first)[-1]
                first = layout.first_line
            end = (b"\n" + block).find(b"\n" + until) if until else -1
            if block := block[:end] if end >= 0 else block:
                empty = False
                yield _parse(block, first, layout, columns, self.name)
            if end >= 0:
                break
        if empty:
            schema = {key: _DTYPES[column.kind] for key, column in columns.items()}
            yield pl.DataFrame(schema={"line": pl.Int64, **schema})

    def _add_others(self, layout: TableLayout, columns: Columns, kind: Kind) -> Columns:
        others = {}
        for index, title in enumerate(layout.header):
            if title and index not in layout.indices.values():
                if title in others:
                    raise InputError(f"two columns are named {title!r}; rename one", self.name)
                key = f"{title}_" if title in ("line", *columns) else title
                others[key] = Column(kind, nullable=True)
                layout.indices[key] = index
        return others


@contextmanager
def open_table(source: PathOrStream, name: Path | str | None = None) -> Iterator[Table]:
    with open_bytes(source, name) as stream:
        yield Table(stream, name_of(source, name))


def read_table(
    source: PathOrStream,
    columns: Columns,
    others: Kind | None = None,
    name: Path | str | None = None,
) -> pl.DataFrame:
    """A whole table: `line`, then `columns` under their keys."""
    with open_table(source, name) as table:
        return table.read(columns, others)


def _parse(
    block: bytes, first: int, layout: TableLayout, columns: Columns, name: str
) -> pl.DataFrame:
    if layout.separator != "\t":
        block = _with_tabs(block, first, layout.separator, name)
    elif b'"' in block:
        _refuse_split_values(block, first, name)
    rows = _split(block, first, layout)
    _check_widths(rows, block, first, layout, columns, name)
    text = rows.select("line", **{key: str(index) for key, index in layout.indices.items()})
    return text.select("line").with_columns(
        convert(
            text,
            key,
            column.kind,
            name,
            nullable=column.nullable or column.optional,
            decimal_comma=layout.separator == ";",
        )
        if key in layout.indices
        else pl.lit(None, _DTYPES[column.kind]).alias(key)
        for key, column in columns.items()
    )


def _refuse_split_values(block: bytes, first: int, name: str) -> None:
    """A spreadsheet quotes a cell with a tab or a line break, either of which shifts the row."""
    opens_a_cell = block.startswith(b'"') or b'\t"' in block or b'\n"' in block
    if opens_a_cell and (match := _SPLIT_VALUE.search(block)):
        message = "a quoted value holds a tab or a line break; remove that, or the quotes"
        raise InputError(message, name, first + block.count(b"\n", 0, match.start()))


def _with_tabs(block: bytes, first: int, separator: str, name: str) -> bytes:
    """Rewrite separators as tabs, except inside quotes."""
    block = block.replace(b"\t", b" ")
    if separator == " " and (b"  " in block or b"\n " in block or block.startswith(b" ")):
        block = re.sub(rb"(?m)^ +|(?<= ) +", b"", block)
    if b'"' not in block:
        return block.replace(separator.encode(), b"\t")
    data = np.frombuffer(block, np.uint8).copy()
    quoted = np.logical_xor.accumulate(data == ord('"'))
    unclosed = quoted[data == ord("\n")]
    if unclosed.any():
        message = "a quote is not closed on this line; remove it, or the line break in the value"
        raise InputError(message, name, first + int(unclosed.argmax()))
    data[(data == ord(separator)) & ~quoted] = ord("\t")
    return data.tobytes()


def _split(block: bytes, first: int, layout: TableLayout) -> pl.DataFrame:
    """The data rows of a block as text, in columns named by index."""
    overflow = [layout.width] if layout.is_strict else []
    wanted = sorted({0, *layout.indices.values(), *overflow})
    rows = pl.read_csv(
        # A first row of our own fixes the width, and hides text that looks like a zlib header.
        b"\t" * wanted[-1] + b"\n" + block,
        has_header=False,
        separator="\t",
        quote_char=None,
        schema={str(index): pl.String for index in range(wanted[-1] + 1)},
        columns=wanted,
        truncate_ragged_lines=True,
        encoding="utf8" if block.isascii() else "utf8-lossy",  # the first is faster
    )[1:]
    rows = rows.with_columns(line=pl.int_range(first, first + rows.height))
    cells = {index: pl.col(str(index)).str.strip_chars(' "').fill_null("") for index in wanted}
    remark = pl.col("0").str.contains(_REMARK).fill_null(False)
    if (
        not run_heads(rows["0"])
        .to_frame()
        .select((remark | cells[0].is_in(["", *layout.header[:1]])).any())
        .item()
    ):
        return rows
    skip = remark | pl.all_horizontal(cell == "" for cell in cells.values())
    if layout.header:  # joined files repeat it
        skip |= pl.all_horizontal(cells[i] == layout.header[i] for i in wanted if i < layout.width)
    return rows.filter(~skip)


def _check_widths(
    rows: pl.DataFrame, block: bytes, first: int, layout: TableLayout, columns: Columns, name: str
) -> None:
    separators = SEPARATOR_NAMES[layout.separator]
    if layout.is_strict:
        message = (
            f"this row has more than the table's {layout.width} columns; "
            f"name every column in the header, and look for {separators} inside a value"
        )
        refuse_rows(rows, pl.col(str(layout.width)).str.strip_chars() != "", message, name)
    needed = max((i for key, i in layout.indices.items() if not columns[key].optional), default=0)
    if rows[str(needed)].has_nulls():
        widths = pl.Series(_widths(block)[rows["line"].to_numpy() - first])
        message = f"this row has {{width}} of {layout.width} columns separated by {separators}"
        refuse_rows(rows.with_columns(width=widths), widths <= needed, message, name)


def _widths(block: bytes) -> NDArray[np.intp]:
    data = np.frombuffer(block, np.uint8)
    tabs, ends = np.flatnonzero(data == ord("\t")), np.flatnonzero(data == ord("\n"))
    return np.diff(np.searchsorted(tabs, ends), prepend=0) + 1
