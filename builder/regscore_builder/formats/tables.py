"""Where each tabular format keeps its fields."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from regscore.errors import InputError
from regscore.io.tables import (
    CHROM,
    END,
    GENE_NAMES,
    POS_NAMES,
    START,
    Column,
    Table,
    refuse_rows,
)
from regscore.io.tables.columns import ALT_NAMES, REF_NAMES, Kind, placed_at
from regscore.io.tables.layout import TableLayout
from regscore.io.variants.layouts import by_values

Mapped = Mapping[str, str | int]  # a source's `columns`

_BED = ("chrom", "start", "end", "name", "score", "strand")
_BED12 = (*_BED, "thickStart", "thickEnd", "itemRgb", "blockCount", "blockSizes", "blockStarts")
_BROAD_PEAK = (*_BED, "signalValue", "pValue", "qValue")
_GFF = ("chrom", "source", "type", "pos", "end", "score", "strand", "phase", "attributes")
FIELDS: dict[str, tuple[str, ...]] = {
    "bed": _BED12,
    "broadPeak": _BROAD_PEAK,
    "narrowPeak": (*_BROAD_PEAK, "peak"),
    "bedGraph": ("chrom", "start", "end", "score"),
    "bedpe": (*_BED[:3], "chrom2", "start2", "end2", "name", "score", "strand1", "strand2"),
    "gtf": _GFF,
    "gff3": _GFF,
    "vcf": ("chrom", "pos", "id", "ref", "alt", "qual", "filter", "info"),
    "table": ("chrom", "start", "end"),
}
COORDINATES: dict[str, Kind] = {
    **dict.fromkeys(["chrom", "chrom2"], "text"),
    **dict.fromkeys(["start", "end", "pos", "start2", "end2"], "integer"),
}
# The column of key-value pairs in which a format keeps any other field.
_PAIRS = {"gtf": "attributes", "gff3": "attributes"}
_HEADER_NAMES = {
    "chrom": CHROM.names,
    "start": START.names,
    "end": END.names,
    "pos": POS_NAMES,
    "gene": GENE_NAMES,
    "score": ("score", "value", "data_value"),
    "ref": REF_NAMES,
    "alt": ALT_NAMES,
}
_ALLELE = re.compile("[ACGTN]+|-", re.IGNORECASE)
_ALLELES = re.compile("[ACGT][ACGTN,]*|-", re.IGNORECASE)
_INTEGER = re.compile(r"\d+")


def column_of(field: str, kind: Kind, format: str, mapped: Mapped) -> Column:
    """A field's column: the one that the recipe maps, else the format's, else its header's."""
    place = mapped.get(field, field)
    nullable = field not in COORDINATES or (format == "bedpe" and kind == "text")
    if not (column := placed_at(Column(kind, nullable=nullable), place)).names:
        return column
    number = FIELDS[format].index(place) + 1 if place in FIELDS[format] else None
    if number and format in ("bedpe", "gtf", "gff3"):  # their headers name things otherwise
        return Column(kind, number, nullable=nullable)
    names = column.names if field in mapped else _HEADER_NAMES.get(field, (field,))
    return Column(kind, number, names, nullable=nullable)


def coordinate_columns(
    table: Table, format: str, mapped: Mapped, given: set[str], variants: bool
) -> dict[str, Column]:
    """The columns that place a row, apart from the `given` fields, which come from elsewhere."""
    named = {*mapped, *given}
    if format == "table" and not named & {"start", "end", "pos"}:
        columns = _unmapped_coordinates(table, variants)
    else:
        fields = [field for field in FIELDS[format] if field in COORDINATES]
        if "pos" in named:
            fields = ["chrom", "pos", *({"end"} & named)]
        columns = {field: column_of(field, COORDINATES[field], format, {}) for field in fields}
    if variants:
        for allele in ("ref", "alt"):
            column = column_of(allele, "text", format, {})
            columns.setdefault(allele, replace(column, optional=column.number is None))
    for field in columns.keys() & mapped.keys():
        columns[field] = column_of(field, COORDINATES.get(field, "text"), format, mapped)
    return {field: column for field, column in columns.items() if field not in given}


def _unmapped_coordinates(table: Table, variants: bool) -> dict[str, Column]:
    bed = {"chrom": CHROM, "start": START, "end": END}
    single = {"chrom": CHROM, "pos": Column("integer", 2, POS_NAMES)}
    # Beside a variant's position, start and end may be its gene's.
    for columns in (single, bed) if variants else (bed, single):
        if table.named_layout({key: c for key, c in columns.items() if key != "chrom"}):
            return columns
    is_integer = [bool(_INTEGER.fullmatch(field)) for field in table.typical_row[:4]]
    if is_integer == [True, False, True, True]:  # UCSC's tables start with a bin number
        return {key: replace(column, number=at) for at, (key, column) in enumerate(bed.items(), 2)}
    if variants and len(is_integer) == 2:
        return single
    if variants and len(is_integer) == 4:
        at = by_values([table.typical_row], table.name).at
        if "ref" in at and (not is_integer[2] or _ALLELE.fullmatch(table.typical_row[at["ref"]])):
            keys = [key for key in ("chrom", "pos", "start", "end", "ref", "alt") if key in at]
            columns = {
                key: column_of(key, COORDINATES.get(key, "text"), "table", {}) for key in keys
            }
            return {key: replace(column, number=at[key] + 1) for key, column in columns.items()}
    return bed


def layout_of(table: Table, columns: Mapping[str, Column]) -> TableLayout:
    return table.layout(columns, "Say where the fields are with the source's 'columns' or 'format'")


def refuse_unread_alleles(table: Table, layout: TableLayout) -> None:
    """Labels may lack alleles, but those that a file has must not be passed over."""
    rows = table.first_rows(layout)
    alleles = []
    for at, cells in enumerate(zip(*rows, strict=False)):
        texts = [cell.strip('" \r') for cell in cells]
        # Most, since a few may be symbolic or missing. A column of "-" alone is a strand.
        share = sum(bool(_ALLELES.fullmatch(text)) for text in texts) / len(texts)
        if share > 0.5 and any(_ALLELES.fullmatch(text.strip("-")) for text in texts):
            alleles.append(at)
    if alleles[1:]:
        first, second = (repr(layout.header[at]) if layout.header else at + 1 for at in alleles[:2])
        raise InputError(
            f"columns {first} and {second} hold alleles, but nothing says which is REF. Title "
            "them 'ref' and 'alt', or give those two in the source's 'columns'",
            table.name,
        )


def read_fields(
    table: Table,
    format: str,
    mapped: Mapped,
    columns: dict[str, Column],
    fields: Mapping[str, Kind],
) -> Iterator[pl.DataFrame]:
    """Batches of `columns` and `fields`. Those from key-value pairs are always text."""
    columns = dict(columns)
    keys = {}
    for field, kind in fields.items():
        column = column_of(field, kind, format, mapped)
        if column.number is None and format in _PAIRS:
            keys[field] = str(mapped.get(field, field))
            columns[_PAIRS[format]] = column_of(_PAIRS[format], "text", format, {})
        else:
            columns.setdefault(field, column)
    layout_of(table, columns)
    for batch in table.batches(columns):
        batch = batch.with_columns(**{field: attribute(key) for field, key in keys.items()})
        for field in (field for field in keys if fields[field] == "number"):
            message = "{field} is a list here, not one number. Give each allele a row of its own"
            listed = pl.col(field).str.contains(",")
            refuse_rows(batch.with_columns(field=pl.lit(field)), listed, message, table.name)
        yield batch


def attribute(key: str) -> pl.Expr:
    """A value of GTF's `key "value";` or GFF3's `key=value;`, or null."""
    if key == "gene":
        return pl.coalesce(_attribute(name) for name in ("gene_name", "gene", "gene_id"))
    return _attribute(key)


def _attribute(key: str) -> pl.Expr:
    # Cutting at the key first is several times faster than a capturing pattern.
    pairs = pl.lit(";") + pl.col("attributes")
    pattern = rf'; ?{pl.escape_regex(key)}[ =]+"?[^";]+'
    found = pairs.str.extract(pattern, 0)
    return found.str.strip_chars_start("; ").str.slice(len(key)).str.strip_chars(' ="')
