"""Read a table in batches, with each row's line number."""

import io
import itertools
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.errors import InputError, LimitError
from regscore.io.streams import PathOrStream, name_of, open_bytes, read_blocks
from regscore.io.tables.columns import Column, Columns, Kind
from regscore.io.tables.layout import (
    SEPARATOR_NAMES,
    Line,
    TableLayout,
    find_layout,
    layout_from,
    likely_separators,
    named_layout,
)
from regscore.io.tables.values import convert, refuse_rows, run_heads
from regscore.limits import MAX_HEADER_LINES

HEAD_ROWS = 50  # titles and the header must be among these, comments aside
_HEAD_REMARKS = 1000
_REMARK = r'^"?#|^track( +\w+=|$)|^browser( |$)'
# A whole quoted value with a tab or a line break inside. It starts with a literal, for speed.
_SPLIT_VALUE = re.compile(rb'"(?<![^\t\n]")[^"\t\n]*+[\t\n][^"]*+"(?=[\t\n])')
DTYPES = {"text": pl.String, "integer": pl.Int64, "number": pl.Float64}


class Table:
    """An open table: look at its first lines, then read it once."""

    def __init__(
        self, stream: IO[bytes], name: str, block_bytes: Callable[[], int] | None = None
    ) -> None:
        self.name = name
        self.comments: list[str] = []
        self.rows: list[Line] = []  # the first ones, titles and header included
        self._blocks = read_blocks(stream, name, block_bytes)
        self._seen: list[tuple[int, bytes]] = []
        # Only the last comments can be a header, and a VCF may list 100,000 contigs above them.
        above: deque[Line] = deque(maxlen=_HEAD_REMARKS)
        self._unread = self._lines()
        for line in self._unread:
            if not line.is_remark:
                self.rows.append(line)
            elif not self.rows:
                self.comments.append(line.text)
                above.append(line)
            elif len(above) < _HEAD_REMARKS:  # a commented header may follow a title
                above.append(line)
            if len(self.rows) == HEAD_ROWS:
                break
        self._head = sorted([*above, *self.rows], key=lambda line: line.number)

    def _lines(self) -> Iterator[Line]:
        for first, block in self._blocks:
            self._seen.append((first, block))
            for number, text in enumerate(io.BytesIO(block), first):
                if number > MAX_HEADER_LINES and len(self.rows) < HEAD_ROWS:
                    message = f"the header is over the limit of {MAX_HEADER_LINES:,} lines"
                    raise LimitError(message, self.name, number)
                line = Line(number, text[:-1].decode(errors="replace"))
                if not line.is_blank:
                    yield line

    @property
    def typical_row(self) -> list[str]:
        """The fields of a row below any title and header, to tell layouts apart."""
        return self.rows[-1].split(likely_separators(self.rows)[0]) if self.rows else []

    def layout(self, columns: Columns, advice: str = "") -> TableLayout:
        """Where `columns` are. If they cannot be found, the message ends with `advice`."""
        try:
            return find_layout(self._head, columns, self.name)
        except InputError as error:
            message = f"{error.message}. {advice}" if advice else error.message
            raise InputError(message, self.name, error.line) from None

    def named_layout(self, columns: Columns) -> TableLayout | None:
        """The layout under a header that names `columns`, if there is one."""
        return named_layout(self._head, columns, self.name)

    def layout_from(self, first: Line, separator: str) -> TableLayout:
        return layout_from(self._head, first, separator)

    def header(self, columns: Columns) -> list[str]:
        """The header above `columns`; empty if there is none."""
        return self.layout(columns).header

    def first_rows(self, layout: TableLayout) -> list[list[str]]:
        """The cells of the first rows of data."""
        return [row.split(layout.separator) for row in self.rows if row.number >= layout.first_line]

    def lines(self) -> list[Line]:
        """Every line but the blank ones and the remarks, in place of reading columns."""
        return [*self.rows, *(line for line in self._unread if not line.is_remark)]

    def read(self, columns: Columns, others: Kind | None = None) -> pl.DataFrame:
        return pl.concat(self.batches(columns, others), rechunk=True)

    def batches(
        self, columns: Columns, others: Kind | None = None, until: bytes | None = None
    ) -> Iterator[pl.DataFrame]:
        """Yield at least one frame of `line`, `columns` and, as `others`, the remaining ones.

        The table ends early at a line that starts with `until`.
        """
        layout = self.layout(columns)
        if others:
            columns = {**columns, **self._add_others(layout, columns, others)}
        empty = True
        for rows, _, _ in self.parts(columns, layout, until):
            empty = False
            yield rows
        if empty:
            schema = {key: DTYPES[column.kind] for key, column in columns.items()}
            yield pl.DataFrame(schema={"line": pl.Int64, **schema})

    def parts(
        self, columns: Columns, layout: TableLayout, until: bytes | None = None
    ) -> Iterator[tuple[pl.DataFrame, bytes, int]]:
        """Each block's frame, its text with tabs as separators, and that text's first line."""
        for first, block in itertools.chain(self._seen, self._blocks) if self.rows else ():
            if first < layout.first_line:
                block = block.split(b"\n", layout.first_line - first)[-1]
                first = layout.first_line
            end = (b"\n" + block).find(b"\n" + until) if until else -1
            if block := block[:end] if end >= 0 else block:
                if layout.separator != "\t":
                    block = _with_tabs(block, first, layout.separator, self.name)
                elif b'"' in block:
                    _refuse_split_values(block, first, self.name)
                yield _parse(block, first, layout, columns, self.name), block, first
            if end >= 0:
                break

    def _add_others(self, layout: TableLayout, columns: Columns, kind: Kind) -> Columns:
        others, taken = {}, set(layout.indices.values())
        for index, title in enumerate(layout.header):
            if title and index not in taken:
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
        else pl.lit(None, DTYPES[column.kind]).alias(key)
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
