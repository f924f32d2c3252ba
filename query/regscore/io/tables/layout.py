"""Find a table's separator, header and first data row from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from regscore.errors import InputError
from regscore.io.tables.columns import Column, Columns
from regscore.io.tables.titles import missing_column, named_in, rival_titles
from regscore.io.tables.values import MISSING_NUMBERS

SEPARATOR_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", " ": "spaces"}

_QUOTED = re.compile(r'"[^"]*"')
_SEPARATOR = re.compile(r"[,;]|(?<=[^ ]) (?! *[,;])")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_BROWSER_LINE = re.compile(r"track +\w+=|track\t\w+=|track\s*$|browser\s")
_CHROMOSOME = re.compile(r"(chr)?(\d+|[XY]|MT?)", re.IGNORECASE)
_LINES_ABOVE = 50  # how far above the data a header may be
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
        if layout := _below_names(head, columns, separator):
            _check_no_row_is_skipped(rows, columns, layout, name)
            _check_no_rival(rows, columns, layout, name)
            return layout
        if layout := _by_numbers(head, columns, separator):
            _check_no_row_is_skipped(rows, columns, layout, name)
            _check_header_agrees(head, columns, layout, name)
            return layout
    if not rows:
        return TableLayout("\t", [], 1, head[-1].number + 1 if head else 1, {})
    raise _explain_misfit(head, columns, separators[0], name)


def named_layout(head: Sequence[Line], columns: Columns, name: str) -> TableLayout | None:
    """`find_layout`, but only under a header that names the columns."""
    rows = [line for line in head if not line.is_remark]
    for separator in likely_separators(rows):
        if layout := _below_names(head, columns, separator):
            _check_no_row_is_skipped(rows, columns, layout, name)
            return layout
    return None


def layout_from(head: Sequence[Line], first: Line, separator: str) -> TableLayout:
    """The layout whose data starts at this line, with the header above it if there is one."""
    at, width = head.index(first), len(first.split(separator))
    header = _header_over(head[at - 1], first, separator) if at else []
    is_title = width > 2 and sum(map(bool, header)) < 2  # as a spreadsheet pads it
    if is_title or len(header) != width or any(map(_NUMBER.fullmatch, header[:3])):
        header = []
    elif head[at - 1].is_remark and (separator == " " or head[at - 1].text.startswith("##")):
        header = []  # prose may have as many words as the table has columns
    return TableLayout(separator, header, width, first.number, {})


def _below_names(head: Sequence[Line], columns: Columns, separator: str) -> TableLayout | None:
    """The layout under a header that names every required column that has a name."""
    needed = {key for key, column in columns.items() if column.names and not column.optional}
    for at, line in enumerate(head):
        named = named_in(line.split(separator), columns)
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
    for line in head:
        if line.is_remark:
            continue
        fields = line.split(separator)
        layout = layout_from(head, line, separator)
        indices = _indices(layout.header, len(fields), columns)
        if indices is not None and _is_data(fields, columns, indices):
            named = named_in(layout.header, columns)
            # An optional column that the header does not name is not in the file.
            unnamed = {key for key, c in columns.items() if c.optional and c.names} - named.keys()
            kept = indices.keys() - unnamed if layout.header else indices.keys()
            return replace(layout, indices={key: indices[key] for key in indices if key in kept})
        if not anchored and all(c.number or c.optional for c in columns.values()):
            break  # without numbers, nothing tells a title from a short row
    return None


def _header_over(line: Line, below: Line | None, separator: str) -> list[str]:
    header = Line(line.number, line.text.lstrip("# ")).split(separator)
    # R writes row names as a first column that the header does not mention.
    if below and line.text.startswith('"') and len(below.split(separator)) == len(header) + 1:
        return ["", *header]
    return header


def _check_header_agrees(
    head: Sequence[Line], columns: Columns, layout: TableLayout, name: str
) -> None:
    """Never take a column by its number under a header that calls it something else."""
    above = [line for line in head if line.number < layout.first_line]
    needed = {key: c for key, c in columns.items() if c.names and not c.optional}
    for line in above[-_LINES_ABOVE:]:
        titles = layout.header if layout.header and line is above[-1] else None
        if not (titles := titles or _misshapen_header(line, needed, layout)):
            continue
        named = named_in(titles, needed)
        unnamed = [key for key in needed if named.get(key) != layout.indices[key]]
        if line.is_remark and not layout.header:  # it may be prose, unless it contradicts
            unnamed = [key for key in unnamed if key in named]
        # The only column beside the coordinates is the value, whatever it is called.
        is_only_value = len(unnamed) == 1 and needed[unnamed[0]].kind == "number"
        if unnamed and not (is_only_value and len(titles) == layout.width == len(needed)):
            message = missing_column(unnamed[0], needed[unnamed[0]], titles)
            if unnamed[0] in named:
                message = f"the header does not line up with the {layout.width} columns below it"
            raise InputError(message, name, line.number)


def _misshapen_header(line: Line, columns: Columns, layout: TableLayout) -> list[str]:
    """The titles of a line that is a header, though not as wide as the rows or not next to them."""
    if line.text.startswith("##") or _BROWSER_LINE.match(line.text):
        return []
    for separator in SEPARATOR_NAMES:
        titles = _header_over(line, None, separator)
        is_prose = separator == " " and len(titles) != layout.width
        is_ours = separator == layout.separator != " " and not line.is_remark
        if (len(named_in(titles, columns)) > 1 and not is_prose) or (
            is_ours and sum(map(bool, titles)) >= max(3, len(columns))
        ):
            return titles
    return []


def _check_no_rival(rows: Sequence[Line], columns: Columns, layout: TableLayout, name: str) -> None:
    """Two columns with one claim must hold the same, or neither is taken."""
    titles = layout.header
    for key, index in layout.indices.items():
        is_needed = columns[key].names and not columns[key].optional
        for rival in rival_titles(titles, columns[key], index) if is_needed else ():
            below = (row.split(layout.separator) for row in rows if row.number >= layout.first_line)
            if any(row[rival : rival + 1] != row[index : index + 1] for row in below):
                both = f"{titles[index]!r} (column {index + 1}) and {titles[rival]!r}"
                raise InputError(f"{both} could both be {key}", name, layout.first_line - 1)


def _indices(header: Sequence[str], width: int, columns: Columns) -> dict[str, int] | None:
    indices = named_in(header, columns)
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
    line = max(head, key=lambda line: len(named_in(line.split(separator), columns)))
    header = line.split(separator)
    if not named_in(header, columns):
        line = max(rows[:10], key=lambda line: len(line.split(separator)))
        header = line.split(separator)
    named = named_in(header, columns)
    row = rows[min(1, len(rows) - 1)]
    fields = row.split(separator)
    for key, column in columns.items():
        if column.optional or key in named:
            continue
        index = _index(column, len(fields))
        is_header = len(named) > 1 or (named and not line.is_remark)
        if column.names and (column.number is None or is_header):
            return InputError(missing_column(key, column, header), name, line.number)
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
