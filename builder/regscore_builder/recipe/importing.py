"""The recipe that `regscore import` stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from regscore.errors import InputError
from regscore.io.streams import open_bytes
from regscore.io.tables import CHROM, END, POS_NAMES, START, Column, Table, open_table
from regscore.io.tables.columns import with_mapped
from regscore.store.scores import CLASSES
from regscore_builder.formats.file import NO_ROWS
from regscore_builder.recipe.document import Recipe

_SPAN = {"chrom": CHROM, "start": START, "end": END}
_ADVICE = "Check --format, or say where the fields are with --columns"


def _score(number: int, *names: str) -> Column:
    return Column("number", number, names, nullable=True)


class _Layout(NamedTuple):
    """Without a header, only the number of columns tells one layout from another."""

    columns: dict[str, Column]
    needs: str
    least_width: int | None = None  # if other columns may be present


_BED_NEEDS = "chrom, start, end and one score, or transition and transversion"
_BED_BY_CLASS = _Layout(_SPAN | {n: _score(at, n) for at, n in enumerate(CLASSES, 4)}, _BED_NEEDS)
_LAYOUTS = {
    "bed": _Layout(_SPAN | {"score": _score(4, "score")}, _BED_NEEDS),
    "finsurf": _Layout(
        _SPAN | {"transition": _score(6, "transition"), "transversion": _score(-1, "transversion")},
        "7 or more",
        least_width=7,
    ),
    "ncer": _Layout(
        _SPAN | {"score": _score(4, "percentile", "ncER_perc", "ncER")},
        "chrom, start, end and percentile",
    ),
    "remm": _Layout(
        {
            "chrom": CHROM,
            "pos": Column("integer", 2, POS_NAMES),
            "score": _score(3, "score", "probability"),
        },
        "chrom, position and score",
    ),
}


def import_recipe(
    paths: Sequence[Path],
    format: str,
    mapped: Mapping[str, str],
    genome: Path,
    assembly: str,
    name: str,
) -> Recipe:
    """For files of one `format`: bed, finsurf, ncer or remm."""
    columns, *others = (_column_numbers(path, format, mapped) for path in paths)
    for path, own in zip(paths[1:], others, strict=True):
        if own != columns:
            what = "other columns" if own.keys() == columns.keys() else "one score a row, or two"
            raise InputError(f"{what}? An earlier file differs. Import them apart", path)
    source = "imported" if format == "bed" else format
    score: dict[str, Any] = {"source": source, "decimals": 4}
    score |= {field: field for field in CLASSES if field in columns}
    score |= {"percentiles": True, "divide_by": 100} if format == "ncer" else {"range": [0, 1]}
    files = [str(path.absolute()) for path in paths]
    kind = "fasta" if holds_sequences(genome) else "sizes"
    recipe = Recipe.model_validate(
        {
            "name": name,
            "genome": {"assembly": assembly, kind: str(genome.absolute())},
            "sources": {source: {"path": files, "format": "table", "columns": columns}},
            "score": score,
        }
    )
    # There is no recipe file, and the faults that would name one are about the genome.
    recipe._path, recipe._command = genome.absolute(), "import"
    return recipe


def holds_sequences(genome: Path) -> bool:
    """Whether it is a FASTA or 2bit file, and not contig sizes."""
    with open_bytes(genome) as stream:
        return stream.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b">", b"C'A\x1a"))


def _column_numbers(path: Path, format: str, mapped: Mapping[str, str]) -> dict[str, int]:
    with open_table(path) as table:
        row = table.typical_row
        if not row:
            raise InputError(NO_ROWS, path)
        layout = _LAYOUTS[format]
        if format == "bed" and _has_both_classes(table, mapped):
            layout = _BED_BY_CLASS
        columns = with_mapped(layout.columns, mapped)
        places = {field: column for field, column in columns.items() if column.kind != "number"}
        if any(column.names for column in places.values()) and table.named_layout(places):
            # There is a header, so a column that it does not name is not the one meant.
            columns = {k: replace(c, number=None) if c.names else c for k, c in columns.items()}
        elif not mapped:
            extra = not layout.least_width and "".join(row[len(columns) :]).strip()
            if extra or len(row) < (layout.least_width or len(columns)):
                message = f"the rows have {len(row)} columns, but --format {format} has"
                raise InputError(f"{message} {layout.needs}. {_ADVICE}", path)
        found = table.layout(columns, _ADVICE)
        if not table.first_rows(found):
            raise InputError(NO_ROWS, path)
    return {field: index + 1 for field, index in found.indices.items()}


def _has_both_classes(table: Table, mapped: Mapping[str, str]) -> bool:
    if mapped.keys() & {"score", *CLASSES}:
        return "score" not in mapped
    if table.named_layout({name: _BED_BY_CLASS.columns[name] for name in CLASSES}):
        return True
    is_named = table.named_layout({"score": _LAYOUTS["bed"].columns["score"]})
    return not is_named and len(table.typical_row) > len(_LAYOUTS["bed"].columns)
