"""A block of VCF lines, split into columns without leaving its bytes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from regscore.annotate import strings
from regscore.contigs import Contigs
from regscore.errors import InputError, LimitError
from regscore.intervals import Int64s, expand
from regscore.limits import MAX_ALLELE_LENGTH, MAX_ALTS
from regscore.lookup.changes import maybe_structural
from regscore.lookup.texts import Flags, Texts
from regscore.lookup.variants import Variants, long_allele_message

CHROM, POS, ID, REF, ALT, QUAL, FILTER, INFO, FORMAT = range(9)

_TAB, _LINE_FEED, _RETURN = b"\t\n\r"
_IS_DIGIT = np.isin(np.arange(256), list(b"0123456789"))
_MAX_DIGITS = 18
_END = re.compile(r"(?:^|;)END=(\d{1,18})(?:;|$)", re.ASCII)
_SVLEN = re.compile(r"(?:^|;)SVLEN=([^;]*)")
_LENGTH = re.compile(r"[-+]?(\d{1,18})", re.ASCII)


@dataclass(frozen=True)
class Block:
    """Whole lines of VCF text from `first_line` on.

    Text that was made from a table has the `table`'s rows beside it, with their own line numbers.
    """

    text: bytes
    first_line: int
    table: pl.DataFrame | None = None


class Records:
    """The rows of a block, blank lines aside. `lines` are their line numbers."""

    def __init__(self, block: Block, columns: int, name: str) -> None:
        self.block, self.columns, self.name = block, columns, name
        self.data = np.frombuffer(block.text, np.uint8)
        # One pass finds tabs and line feeds together; a record's columns end at consecutive ones.
        self._breaks = np.flatnonzero(self.data <= _LINE_FEED)
        found = self.data[self._breaks]
        last = np.flatnonzero(found == _LINE_FEED)
        self._first = np.append(0, last[:-1] + 1)
        self._starts = np.append(0, self._breaks[last[:-1]] + 1)
        self.lines = (
            block.first_line + np.arange(len(last))
            if block.table is None
            else block.table["line"].to_numpy()
        )
        if found.min() < _TAB:
            row = int(np.searchsorted(last, np.argmax(found < _TAB)))
            self.refuse(row, "this line holds binary data; the file is damaged, or not a VCF")
        odd = last - self._first + 1 != columns
        odd_rows = np.flatnonzero(odd | (self.data[self._starts] <= ord("#"))).tolist()
        blank = [row for row in odd_rows if self._is_blank(row, self._breaks[last[row]])]
        if blank:
            self._first, self._starts, self.lines = (
                np.delete(values, blank) for values in (self._first, self._starts, self.lines)
            )

    def __len__(self) -> int:
        return len(self.lines)

    def texts(self, column: int) -> Texts:
        starts = self._breaks[self._first + (column - 1)] + 1 if column else self._starts
        ends = self._breaks[self._first + column]
        if column == self.columns - 1:
            ends -= self.data[ends - 1] == _RETURN
        return Texts(self.data, starts, ends)

    def column(self, column: int, rows: Int64s | None = None) -> pl.Series:
        """A column's text, for all records or those at `rows`."""
        return as_series(self.texts(column), rows)

    def variants(self, contigs: Contigs) -> Variants:
        positions = self._positions()
        refs = self.texts(REF)
        site, alts = self._alts()
        for name, alleles, rows in (("REF", refs, np.arange(len(self))), ("ALT", alts, site)):
            lengths = alleles.lengths
            if lengths.min(initial=1) == 0:
                self.refuse(rows[lengths.argmin()], f"{name} holds an empty allele")
            if lengths.max(initial=0) > MAX_ALLELE_LENGTH:
                self.refuse(rows[lengths.argmax()], long_allele_message(lengths.max()), LimitError)
        chroms = strings.from_texts(self.texts(CHROM)).dictionary_encode()
        names = (name.decode(errors="replace") for name in chroms.dictionary.to_pylist())
        indices = contigs.indices(names)[strings.to_integers(chroms.indices)]
        variants = Variants(indices, positions, refs, site, alts, np.zeros(len(site), np.int64))
        self._fill_ends(variants)
        return variants

    def refuse(self, row: int, message: str, kind: type[InputError] = InputError) -> NoReturn:
        raise kind(message, self.name, int(self.lines[row]))

    def _is_blank(self, row: int, end: int) -> bool:
        """Judge a line of an odd shape: blank, a record with trailing tabs, or else refused."""
        line = self.block.text[self._starts[row] : end]
        if not line.strip():
            return True
        if line.startswith(b"#"):
            self.refuse(row, "a header line among the records; join VCFs with `bcftools concat`")
        if line.startswith(b"\t"):
            self.refuse(row, "CHROM is empty")
        found = line.count(b"\t") + 1
        if not line.rstrip().count(b"\t") < self.columns <= found:
            self.refuse(
                row,
                f"{found} tab-separated columns where the header has {self.columns}, in "
                f"{line[:60].decode(errors='replace')!r}; is the file cut short?",
            )
        return False

    def _positions(self) -> Int64s:
        texts = self.texts(POS)
        digits = strings.from_texts(texts).view(pa.large_string())
        fits = texts.lengths.max(initial=0) <= _MAX_DIGITS
        if not fits or pc.all(pc.ascii_is_decimal(digits)).as_py() is False:
            valid: Flags = texts.made_of(_IS_DIGIT) & (texts.lengths <= _MAX_DIGITS)
            row = int(valid.argmin())
            self.refuse(row, f"POS should be a position in digits, not {texts[row][:40]!r}")
        return strings.to_integers(digits)

    def _alts(self) -> tuple[Int64s, Texts]:
        """Each ALT allele's record, and its text."""
        field = self.texts(ALT)
        longer = field.take(np.flatnonzero(field.lengths > 1))
        letters = expand(longer.starts, longer.lengths)
        commas = letters[self.data[letters] == ord(",")]
        owners = np.searchsorted(field.ends, commas)
        counts = np.bincount(owners, minlength=len(self)) + 1
        if counts.max(initial=0) > MAX_ALTS:
            message = f"{counts.max():,} ALT alleles are past the limit of {MAX_ALTS:,} in one row"
            self.refuse(int(counts.argmax()), f"{message}; split it", LimitError)
        starts = np.insert(field.starts, owners + 1, commas + 1)
        alts = Texts(self.data, starts, np.insert(field.ends, owners, commas))
        return np.repeat(np.arange(len(self)), counts), alts

    def _fill_ends(self, variants: Variants) -> None:
        """END, or else POS + SVLEN. Where each ALT has an SVLEN, END is only the longest one's."""
        rows = np.array(maybe_structural(variants.alts), np.int64)
        sites, firsts = np.unique(variants.site[rows], return_index=True)
        infos, numbers = self.texts(INFO), variants.alt_number if len(rows) else rows
        for site, group in zip(sites, np.split(rows, firsts[1:]), strict=False):
            end, listed = _END.search(infos[site]), _SVLEN.search(infos[site])
            lengths = listed[1].split(",") if listed else []
            for row in group:
                own = lengths[numbers[row] - 1 : numbers[row]] if len(lengths) > 1 else lengths
                length = _LENGTH.fullmatch(own[0]) if own else None
                has_end = end is not None and int(end[1]) > variants.positions[site]
                if length and (len(lengths) > 1 or not has_end):
                    variants.ends[row] = variants.positions[site] + int(length[1])
                elif end:
                    variants.ends[row] = int(end[1])


def as_series(texts: Texts, rows: Int64s | None = None) -> pl.Series:
    """Ascending spans, or those at `rows`, as text."""
    values = pl.Series(strings.from_texts(texts, rows))
    try:
        return values.cast(pl.String)
    except pl.exceptions.PolarsError:  # old files hold Latin-1
        return pl.Series([value.decode(errors="replace") for value in values])
