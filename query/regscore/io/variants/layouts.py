"""Find a file's layout: under a header, around its ids, or from its values alone."""

import re
from collections.abc import Mapping
from dataclasses import replace

from regscore.errors import InputError
from regscore.genome.notation import advice_for
from regscore.io.tables import CHROM, POS_NAMES, START, Column, Table
from regscore.io.tables.columns import ALT_NAMES, REF_NAMES, with_mapped
from regscore.io.tables.layout import TableLayout, likely_separators
from regscore.io.tables.values import MISSING_TEXT
from regscore.io.variants.columns import (
    ADVICE,
    FIELDS,
    Rows,
    VariantColumns,
    by_titles,
    is_notation,
    is_spanned,
    most,
)

NOT_VARIANTS = "this is not a VCF or a list of variants"

_BY_NUMBER = {
    "chrom": CHROM,
    "pos": Column("integer", 2, POS_NAMES),
    "start": START,
    "ref": Column(names=REF_NAMES),
    "alt": Column(names=ALT_NAMES),
}
_ALLELES = re.compile(r"[ACGTN,]+|[-0*]|<.*>", re.IGNORECASE).fullmatch
_BASES = re.compile("[ACGTN,]+|-", re.IGNORECASE).fullmatch


def find_columns(table: Table, mapped: Mapping[str, str]) -> tuple[TableLayout, VariantColumns]:
    fields, name = with_mapped(FIELDS, mapped), table.name
    layout = None
    for keys in (["variant"], ["chrom", "pos"], ["chrom", "start"]):
        layout = layout or table.named_layout({key: fields[key] for key in keys})
    if layout is None and not table.rows:
        return table.layout({}), VariantColumns({}, name)
    separator = likely_separators(table.rows)[0]
    rows = [row.split(separator) for row in table.rows]
    rows = [row for row in rows if len(row) == len(rows[-1])]
    has_numbers = any(re.match(r"-?\d[\d,.eE+]*$", cell) for row in rows for cell in row[1:4])
    is_list = has_numbers and not any(is_notation(row[0]) for row in rows)
    if layout is None and not mapped.keys() & {"pos", "start"}:
        layout = _around_notation(table, separator, is_list)
    if layout is None and (not has_numbers or advice_for(rows[-1][0])) and not mapped:
        advice = next(filter(None, map(advice_for, rows[-1])), None)
        found = table.rows[0].text[:60]
        message = f"{NOT_VARIANTS}: give chrom, pos, ref and alt, or ids such as 1:1001:A:G"
        raise InputError(advice or f"{message}, not {found!r}", name, table.rows[0].number)
    if layout is None:
        guess = by_values(rows, name)
        at = {key: index for key, index in guess.at.items() if key in _BY_NUMBER}
        if mapped.keys() & {"pos", "start"}:
            at = {key: index for key, index in at.items() if key not in ("pos", "start")}
        wanted = {key: replace(_BY_NUMBER[key], number=index + 1) for key, index in at.items()}
        wanted |= {key: replace(fields[key], nullable=False) for key in mapped}
        layout = table.layout(wanted, ADVICE)
        if not mapped:
            return layout, guess
        if not layout.header:
            mapped = {key: str(index + 1) for key, index in layout.indices.items()}
    titles = layout.header or numbered_titles(layout.width)
    return layout, by_titles(titles, table.first_rows(layout), mapped, name)


def _around_notation(table: Table, separator: str, is_list: bool) -> TableLayout | None:
    """The layout of a table whose variants are ids. The row above the first id is its header."""
    if not is_list and most([[row.text.strip()] for row in table.rows], 0, is_notation):
        separator = "\t"  # commas and spaces are then part of the ids
    rows = [row.split(separator) for row in table.rows]
    places = ((row, at) for row in rows for at, cell in enumerate(row) if is_notation(cell, False))
    cells, index = next(places, ([], 0))
    if not cells:
        return None
    first = rows.index(cells)
    while (
        first and _is_id(rows[first - 1][index : index + 1]) and len(rows[first - 1]) == len(cells)
    ):
        first -= 1
    layout = table.layout_from(table.rows[first], separator)
    # Without a header, a list's own columns come before its ids.
    return None if is_list and not layout.header and index else layout


def _is_id(cells: list[str]) -> bool:
    """Whether a cell is a variant that cannot be placed, rather than a title."""
    return any(
        cell in MISSING_TEXT or advice_for(cell) or re.search(r":\d", cell) for cell in cells
    )


def by_values(rows: Rows, name: str) -> VariantColumns:
    """The layout of rows without a header: a .bim, ANNOVAR's input, or VCF's first columns."""
    is_bim = most(rows, 3, str.isdecimal) and most(rows, 4, _ALLELES) and most(rows, 5, _ALLELES)
    if is_bim and len(rows[-1]) == 6:
        return VariantColumns({"chrom": 0, "id": 1, "pos": 3, "alt": 4, "ref": 5}, name, True)
    at = {"chrom": 0, "start": 1, "end": 2, "ref": 3, "alt": 4}
    is_symbolic = most(rows, 2, str.isdecimal) and most(rows, 4, lambda alt: alt.startswith("<"))
    if not (is_symbolic or is_spanned(at, rows)):
        bases = [most(rows, index, _BASES) for index in (2, 3, 4)]
        has_id = len(rows[-1]) >= 5 and (not bases[0] or all(bases))
        keys = ["chrom", "pos", *["id"] * has_id, "ref", "alt"]
        at = {key: index for index, key in enumerate(keys)}
    for index in range(len(at), len(rows[-1])):
        if any(row[index : index + 1] == ["PASS"] for row in rows):
            at.setdefault("filter", index)
    return VariantColumns(at, name)


def numbered_titles(width: int) -> list[str]:
    return [f"column_{number}" for number in range(1, width + 1)]
