"""Which of a table's columns give the variants, and the variants that they give."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from regscore.errors import InputError
from regscore.genome.notation import NOTATION, advice_for
from regscore.io.tables import CHROM, END, POS_NAMES, START, Column, convert, refuse_rows
from regscore.io.tables.columns import ALT_NAMES, REF_NAMES, with_mapped
from regscore.io.tables.frames import FRAME, head_of, typed
from regscore.io.tables.titles import missing_column, named_in, plain_titles, rival_titles
from regscore.io.tables.values import whole_numbers
from regscore.io.variants.spans import Spans

Rows = Sequence[Sequence[str]]
Mapped = Mapping[str, str] | None

ADVICE = "Name the columns, as in --columns chrom=CHR,pos=BP,ref=A2,alt=A1"
FIELDS = {
    "chrom": Column("text", None, CHROM.names, nullable=True),
    "pos": Column("integer", None, POS_NAMES, nullable=True),
    "start": Column("integer", None, START.names, nullable=True),
    "end": Column("text", None, (*END.names, "end_position"), nullable=True),
    "variant": Column(nullable=True),  # such as 1:1001:A:G
    "id": Column(names=("id", "rsid", "name", "variant_id", "snp", "markername"), nullable=True),
    "ref": Column(names=REF_NAMES, nullable=True),
    "alt": Column(names=ALT_NAMES, nullable=True),
    "filter": Column(names=("filter",), nullable=True),
    "info": Column(names=("info",), nullable=True),
    "gt": Column(names=("gt",), nullable=True),
}
# Association studies name alleles by their role, so either may be the reference.
_ALLELE_PAIRS = [
    ("other_allele", "effect_allele"),
    ("non_effect_allele", "effect_allele"),
    ("nea", "ea"),
    ("oa", "ea"),
    ("a2", "a1"),
    ("a0", "a1"),
    ("allele2", "allele1"),
    ("allele0", "allele1"),
]
_OTHER_TUMOUR_ALLELE = {"alt1": Column(names=("tumor_seq_allele1",), nullable=True)}
_NOTATION = re.compile(NOTATION)
_MAX_WORD = 10_000  # longer cells are not worth matching when columns are only being told apart


def most(rows: Rows, index: int, fits: Callable[[str], object]) -> bool:
    """Whether at least half of the rows have such a cell in this column."""
    count = sum(len(row) > index and bool(fits(row[index][:_MAX_WORD])) for row in rows)
    return 2 * count >= len(rows) > 0


def is_notation(text: str, alleles: bool = True) -> bool:
    """Whether this is `1:1001:A:G` or, if other columns give the alleles, `1:1001`."""
    match = _NOTATION.match(text[:_MAX_WORD])
    return bool(match and (match["ref"] or (not alleles and ":" in text and not match["end"])))


class VariantColumns:
    """`at` has the index of each field that a table gives. Its alleles may be `unordered`."""

    def __init__(self, at: dict[str, int], name: str, unordered: bool = False) -> None:
        self.at, self.name, self.unordered = at, name, unordered
        self.columns = {key: (FIELDS | _OTHER_TUMOUR_ALLELE)[key] for key in at}
        self._spans = Spans()

    def variants(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add `chrom`, `pos`, `ref`, `alt` and `end` to rows of `columns`."""
        if "variant" in self.at:
            parts = rows["variant"].str.extract_groups(NOTATION).struct.unnest()
            parts = parts.with_columns(pl.col("pos").str.replace_all(",", "").cast(pl.Int64))
            rows = rows.with_columns(part for part in parts if part.name not in self.at)
        rows = rows.with_columns(pl.col("ref", "alt").replace("na", None))  # ClinVar's, not bases
        if "alt1" in self.at:  # a MAF may have the reference as the second tumour allele
            is_ref = pl.col("alt") == pl.col("ref")
            rows = rows.with_columns(alt=pl.when(is_ref).then("alt1").otherwise("alt"))
        rows = rows.with_columns(end=self._ends(rows))
        if "pos" not in rows:
            rows = self._placed_by_start(rows)
        refuse_rows(
            rows, pl.col("pos") < 0, "pos {pos} is negative; positions count from 1", self.name
        )
        return rows

    def placed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`variants`, with any row that has no coordinates at position 0 of the contig "."."""
        pos = pl.col("pos")
        # PLINK writes 0 for an unknown chromosome, and in a .bim for an unknown position.
        is_placed = (pl.col("chrom") != "0") & (pos > (0 if self.unordered else -1))
        if rows.select(is_placed.all(ignore_nulls=False)).item():
            return rows
        return rows.with_columns(
            chrom=pl.when(is_placed).then("chrom").otherwise(pl.lit(".")),
            pos=pl.when(is_placed).then(pos).otherwise(0),
        )

    def _ends(self, rows: pl.DataFrame) -> pl.Series | pl.Expr:
        """Beside a `pos`, an end matters only to a symbolic ALT, so nothing else need be one."""
        if "end" not in rows:
            return pl.lit(None, pl.Int64)
        matters = pl.col("alt").str.starts_with("<") | ("pos" not in rows)
        return convert(
            rows.select("line", pl.when(matters).then("end")), "end", "integer", self.name
        )

    def _placed_by_start(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "end" not in self.at:
            is_before = pl.col("alt").str.starts_with("<") | (pl.col("ref") == "-")
            return rows.with_columns(pos=pl.col("start") + ~is_before.fill_null(False))
        rows = self._spans.place(rows)
        message = (
            "start {start} and end {end} do not span REF {ref} as in a BED or an ANNOVAR table, "
            "or as the other rows do. Give the 1-based column with --columns pos=NAME"
        )
        refuse_rows(rows, ~pl.col("fits"), message, self.name)
        return rows


def by_titles(titles: Sequence[str], rows: Rows, mapped: Mapped, name: str) -> VariantColumns:
    """The columns that a header names, or that the user did. `rows` are the first below it."""
    mapped = mapped or {}
    fields = with_mapped(FIELDS, mapped)
    at = named_in(titles, fields)
    for key in mapped:
        if (number := fields[key].number) and abs(number) <= len(titles):
            at[key] = (number - (number > 0)) % len(titles)
        elif key not in at:
            raise InputError(missing_column(key, fields[key], titles), name)
    # What the user names outranks what the header does.
    taken = {at[key] for key in mapped}
    at = {key: index for key, index in at.items() if key in mapped or index not in taken}
    places = [key for key in ("variant", "pos", "start") if key in mapped]
    for key in {"variant", "pos", "start"}.difference(places[:1]) if places else ():
        at.pop(key, None)

    pair = {} if at.keys() & {"ref", "alt"} else _allele_pair(titles)
    at |= pair
    if not places and not ("chrom" in at and at.keys() & {"pos", "start"}):
        at |= _notation_column(titles, rows, "ref" not in at, name)
    if "variant" in at:
        at = {key: at[key] for key in at.keys() - {"chrom", "pos", "start"}}
        at.setdefault("id", at["variant"])
    else:
        _choose_position(at, titles, rows, bool(places), name)
    if "alt" in at and plain_titles(titles)[at["alt"]] == "tumorseqallele2":
        at |= named_in(titles, _OTHER_TUMOUR_ALLELE)

    needed = ["chrom", "start" if "start" in at else "pos", "ref", "alt"]
    for key in (key for key in needed if "variant" not in at):
        if key not in at:
            raise InputError(f"{missing_column(key, fields[key], titles)}. {ADVICE}", name)
        column = replace(fields[key], names=(titles[at[key]],)) if key in pair else fields[key]
        for rival in rival_titles(titles, column, at[key]) if column.names else ():
            # GENPOS is the position in REGENIE, but beside BP in BOLT-LMM it is in morgans.
            if titles[rival].lower() == "genpos":
                continue
            if any(row[rival : rival + 1] != row[at[key] : at[key] + 1] for row in rows):
                both = f"{titles[at[key]]!r} (column {at[key] + 1}) and {titles[rival]!r}"
                raise InputError(f"{both} could both be {key}. {ADVICE}", name)
    return VariantColumns(at, name, unordered=bool(pair))


def _allele_pair(titles: Sequence[str]) -> dict[str, int]:
    for ref, alt in _ALLELE_PAIRS:
        pair = named_in(titles, {"ref": Column(names=(ref,)), "alt": Column(names=(alt,))})
        if len(pair) == 2:
            return pair
    return {}


def _notation_column(titles: Sequence[str], rows: Rows, alleles: bool, name: str) -> dict[str, int]:
    found = [
        index
        for index in range(len(titles))
        if any(len(row) > index and is_notation(row[index], alleles) for row in rows)
    ]
    if len({tuple(tuple(row[index : index + 1]) for row in rows) for index in found}) > 1:
        listed = " and ".join(repr(titles[index]) for index in found[:2])
        raise InputError(f"{listed} both hold variants; choose with --columns variant=NAME", name)
    for cell in rows[0] if rows and not found else ():
        if advice := advice_for(cell):
            raise InputError(f"{missing_column('pos', FIELDS['pos'], titles)}. {advice}", name)
    return {"variant": found[0]} if found else {}


def _choose_position(
    at: dict[str, int], titles: Sequence[str], rows: Rows, is_mapped: bool, name: str
) -> None:
    """Leave `pos` or `start`. Beside a position, start and end are often a gene's or a peak's."""
    if "start" not in at or is_mapped:
        return
    start = titles[at["start"]]
    if "pos" in at:
        pos, spanned = titles[at["pos"]], is_spanned(at, rows)
        offsets = {b - a for a, b in whole_numbers(rows, at["start"], at["pos"])}
        if spanned and not offsets <= {0, 1}:
            raise InputError(f"{pos!r} and {start!r} could both be the position. {ADVICE}", name)
        del at["start"]
    elif "end" not in at and plain_titles([start]) != ["chromstart"]:
        raise InputError(
            f"without an end, nothing tells whether {start!r} counts from 0 or 1. Give "
            f"--columns pos={start} if from 1, or --columns start={start} if from 0",
            name,
        )


def is_spanned(at: Mapping[str, int], rows: Rows) -> bool:
    """Whether start and end are as far apart as REF is long, in most rows."""
    if not at.keys() >= {"start", "end", "ref"}:
        return False
    count = sum(
        -1 <= end - start <= len(row[at["ref"]])
        for row in rows
        if len(row) > at["ref"]
        for start, end in whole_numbers([row], at["start"], at["end"])
    )
    return 2 * count >= len(rows) > 0


def variants_in(frame: pl.DataFrame, mapped: Mapped = None) -> tuple[pl.DataFrame, bool]:
    """A frame's `chrom`, `pos`, `ref`, `alt` and `end`, and whether its alleles are unordered."""
    found = by_titles(frame.columns, head_of(frame), mapped, FRAME)
    needed = {
        key: c for key, c in found.columns.items() if key not in ("id", "filter", "info", "gt")
    }
    rows = found.placed(found.variants(typed(frame, needed, found.at)))
    return rows.select("chrom", "pos", "ref", "alt", "end"), found.unordered
