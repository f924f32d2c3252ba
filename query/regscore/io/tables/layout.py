"""Find a table's separator, header and first data row from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from regscore.errors import InputError
from regscore.io.tables.columns import Column, Columns
from regscore.io.tables.values import MISSING_NUMBERS

SEPARATOR_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", " ": "spaces"}

_QUOTED = re.compile(r'"[^"]*"')
_SEPARATOR = re.compile(r"[,;]|(?<=[^ ]) (?! *[,;])")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_BROWSER_LINE = re.compile(r"track +\w+=|track\t\w+=|track\s*$|browser\s")
_CHROMOSOME = re.compile(r"(chr)?(\d+|[XY]|MT?)", re.IGNORECASE)
_BLANK = re.compile(r'[\s,;"]*')


@dataclass(frozen=True)
class Line:
    number: int
    text: str

    @property
    def is_remark(self) -> bool:
        """A comment, or an instruction to a genome browser."""
        return self.text.lstrip('"').startswith("#") or bool(_BROWSER_LINE.match(self.text))

    @property
    def is_blank(self) -> bool:
        return bool(_BLANK.fullmatch(self.text))

    def split(self, separator: str) -> list[str]:
        text = " ".join(self.text.split()) if separator == " " else self.text
        fields = text.split(separator)
        if separator != "\t" and '"' in text and len(text) < csv.field_size_limit():
            fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        return [field.strip().strip('"') for field in fields]


@dataclass(frozen=True)
class TableLayout:
    separator: str
    header: list[str]  # empty without one
    width: int
    first_line: int  # where the data starts
    indices: dict[str, int]  # of the requested columns that are present

    @property
    def is_strict(self) -> bool:
        """Whether a column too many is a fault. Only BED and its kin have rows of any length."""
        return bool(self.header) or self.separator != "\t"


def likely_separators(rows: Sequence[Line]) -> list[str]:
    """Separators by how many rows have them first: later ones are often inside values."""
    votes: Counter[str] = Counter()
    for row in reversed(rows):  # ties go to the data rather than its title
        if "\t" in row.text:
            votes["\t"] += 1
        elif match := _SEPARATOR.search(_QUOTED.sub("q", row.text.strip())):
            votes[match[0]] += 1
        else:
            votes[""] += 1
    return [separator or "\t" for separator, _ in votes.most_common()] or ["\t"]


def find_layout(head: Sequence[Line], columns: Columns, name: str) -> TableLayout:
    """Fit `columns` to the non-blank lines at the top of a file."""
    rows = [line for line in head if not line.is_remark]
    separators = likely_separators(rows)
    for separator in separators:
        layout = _below_names(head, columns, separator) or _by_numbers(head, columns, separator)
        if layout:
            _check_no_row_is_skipped(rows, columns, layout, name)
            return layout
    if not rows:
        return TableLayout("\t", [], 1, head[-1].number + 1 if head else 1, {})
    raise _explain_misfit(head, columns, separators[0], name)


def _below_names(head: Sequence[Line], columns: Columns, separator: str) -> TableLayout | None:
    """The layout under a header that names every required column that has a name."""
    needed = {key for key, column in columns.items() if column.names and not column.optional}
    for at, line in enumerate(head):
        named = _named(line.split(separator), columns)
        if not named or not needed <= named.keys():
            continue
        below = next((row for row in head[at + 1 :] if not row.is_remark), None)
        header = _header_over(line, below, separator)
        if line.is_remark and below and len(header) != len(below.split(separator)):
            continue  # prose that happens to mention the names
        # An optional column that such a header does not name is not in the file.
        wanted = {key: c for key, c in columns.items() if key in named or not c.names}
        indices = _indices(header, len(header), wanted)
        if indices is not None:
            return TableLayout(separator, header, len(header), line.number + 1, indices)
    return None


def _by_numbers(head: Sequence[Line], columns: Columns, separator: str) -> TableLayout | None:
    """The layout from the first row that has numbers where numbers belong."""
    anchored = bool(_anchor_keys(columns))
    for at, line in enumerate(head):
        if line.is_remark:
            continue
        fields = line.split(separator)
        header = _header_over(head[at - 1], line, separator) if at else []
        if len(header) != len(fields) or any(_NUMBER.fullmatch(field) for field in header[:3]):
            header = []
        indices = _indices(header, len(fields), columns)
        if indices is not None and _is_data(fields, columns, indices):
            return TableLayout(separator, header, len(fields), line.number, indices)
        if not anchored and all(c.number or c.optional for c in columns.values()):
            break  # without numbers, nothing tells a title from a short row
    return None


def _header_over(line: Line, below: Line | None, separator: str) -> list[str]:
    header = Line(line.number, line.text.lstrip("# ")).split(separator)
    # R writes row names as a first column that the header does not mention.
    if below and line.text.startswith('"') and len(below.split(separator)) == len(header) + 1:
        return ["", *header]
    return header


def _plain(name: str) -> str:
    return re.sub(r"[\s_#.-]", "", name.casefold())


def _named(header: Sequence[str], columns: Columns) -> dict[str, int]:
    """Columns that the header names; an exact spelling wins over another case."""
    plain = [_plain(field) for field in header]
    found = {}
    for key, column in columns.items():
        for name in column.names:
            if name in header or _plain(name) in plain:
                found[key] = header.index(name) if name in header else plain.index(_plain(name))
                break
    return found


def _indices(header: Sequence[str], width: int, columns: Columns) -> dict[str, int] | None:
    indices = _named(header, columns)
    taken = set(indices.values())
    for key, column in columns.items():
        if key in indices:
            continue
        index = _index(column, width)
        if index is not None and not (column.names and index in taken):
            indices[key] = index
        elif not column.optional:
            return None
    return indices


def _index(column: Column, width: int) -> int | None:
    if column.number is None or abs(column.number) > width:
        return None
    return column.number - 1 if column.number > 0 else width + column.number


def _anchor_keys(columns: Columns) -> list[str]:
    """The columns whose numbers mark a row as data: the required ones, or else any."""
    numeric = [key for key, c in columns.items() if c.kind != "text" and not c.optional]
    return [key for key in numeric if not columns[key].nullable] or numeric


def _anchors(fields: Sequence[str], columns: Columns, indices: dict[str, int]) -> list[str]:
    places = [indices[key] for key in _anchor_keys(columns)]
    return [fields[at] for at in places if at < len(fields)]


def _is_data(fields: Sequence[str], columns: Columns, indices: dict[str, int]) -> bool:
    anchors, keys = _anchors(fields, columns, indices), _anchor_keys(columns)
    allowed = MISSING_NUMBERS if keys and columns[keys[0]].nullable and any(anchors) else []
    return all(_NUMBER.fullmatch(anchor) or anchor in allowed for anchor in anchors)


def _check_no_row_is_skipped(
    rows: Sequence[Line], columns: Columns, layout: TableLayout, name: str
) -> None:
    """A damaged first row must not pass for a title."""
    for row in rows:
        if row.number >= layout.first_line:
            return
        for separator in SEPARATOR_NAMES:
            fields = row.split(separator)
            anchors = _anchors(fields, columns, layout.indices)
            numeric = [bool(_NUMBER.fullmatch(a)) or a in MISSING_NUMBERS for a in anchors if a]
            if separator == layout.separator != " ":
                is_data = any(numeric) and (len(fields) >= layout.width or not layout.header)
                # With one number a row, a fault in it leaves only the contig to go by.
                is_data |= len(anchors) == 1 and bool(_CHROMOSOME.fullmatch(fields[0]))
            else:
                is_data = bool(numeric) and all(numeric) and len(fields) == layout.width
            if is_data:
                raise InputError(
                    f"{row.text[:80]!r} is not like the rows below it, which have {layout.width} "
                    f"columns separated by {SEPARATOR_NAMES[layout.separator]}; "
                    "correct it, or start it with # if it is a title",
                    name,
                    row.number,
                )


def _explain_misfit(
    head: Sequence[Line], columns: Columns, separator: str, name: str
) -> InputError:
    rows = [line for line in head if not line.is_remark]
    line = max(head, key=lambda line: len(_named(line.split(separator), columns)))
    header = line.split(separator)
    if not _named(header, columns):
        line = max(rows[:10], key=lambda line: len(line.split(separator)))
        header = line.split(separator)
    named = _named(header, columns)
    row = rows[min(1, len(rows) - 1)]
    fields = row.split(separator)
    for key, column in columns.items():
        if column.optional or key in named:
            continue
        index = _index(column, len(fields))
        if column.names and (column.number is None or index in named.values()):
            shown = ", ".join(header[:40])[:400]
            message = f"no column is named {column.names[0]!r}; this line has: {shown}"
            return InputError(message, name, line.number)
        if index is None:
            message = (
                f"{key} should be column {column.number}, but {row.text[:80]!r} has "
                f"{len(fields)} (separated by {SEPARATOR_NAMES[separator]})"
            )
            return InputError(message, name, row.number)
        if key in _anchor_keys(columns) and not _NUMBER.fullmatch(fields[index]):
            message = f"{key} (column {index + 1}) should be a number, not {fields[index][:80]!r}"
            return InputError(message, name, row.number)
    message = f"expected the columns {', '.join(columns)}, found {row.text[:80]!r}"
    return InputError(message, name, row.number)
