"""A block of VCF lines, split into columns without leaving its bytes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

import nanoarrow
import numpy as np
import polars as pl

from regscore.errors import InputError, LimitError
from regscore.genome.contigs import Contigs
from regscore.genome.intervals import Int64s, expand
from regscore.genome.texts import Bytes, Flags, Texts
from regscore.genome.variants import Variants, long_allele_message, maybe_structural
from regscore.io.placing import contig_indices
from regscore.io.tables.values import MISSING_TEXT
from regscore.limits import MAX_ALLELE_LENGTH, MAX_ALTS, MAX_REPEATS

if TYPE_CHECKING:
    from regscore.io.variants.cells import Cells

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

    Text that was made from a table has the `table`'s variants beside it, with their own line
    numbers, and all its `cells`.
    """

    text: bytes
    first_line: int
    table: pl.DataFrame | None = None
    cells: Cells | None = None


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

    def cells(self, title: str) -> pl.Series | None:
        """A table's own column as text, null where it is missing; None if there is none such."""
        cells = self.block.cells
        if cells is None or title not in cells.titles:
            return None
        return cells.column(cells.titles.index(title)).replace(MISSING_TEXT, None)

    def info(self, key: str) -> pl.Series:
        """Each record's value for a key of INFO: "1" for a flag that is set, or else null."""
        pattern = f"(?:^|;){pl.escape_regex(key)}(=[^;]*|)(?:;|$)"
        return self.column(INFO).str.extract(pattern).replace("", "1").str.strip_prefix("=")

    def variants(self, contigs: Contigs) -> Variants:
        positions = self.positions()
        refs = self.texts(REF)
        site, alts = self._alts()
        for name, alleles, rows in (("REF", refs, np.arange(len(self))), ("ALT", alts, site)):
            lengths = alleles.lengths
            if lengths.min(initial=1) == 0:
                self.refuse(rows[lengths.argmin()], f"{name} holds an empty allele")
            if lengths.max(initial=0) > MAX_ALLELE_LENGTH:
                self.refuse(rows[lengths.argmax()], long_allele_message(lengths.max()), LimitError)
        indices = contig_indices(contigs, self.column(CHROM))
        variants = Variants(indices, positions, refs, site, alts, np.zeros(len(site), np.int64))
        self._fill_ends(variants)
        return variants

    def refuse(self, row: int, message: str, kind: type[InputError] = InputError) -> NoReturn:
        raise kind(message, self.name, int(self.lines[row]))

    def ends(self) -> Int64s:
        """The last base that each record covers: that of REF, or END if that is later."""
        stated = self.info("END").cast(pl.Int64, strict=False).fill_null(0).to_numpy()
        ends: Int64s = np.maximum(self.positions() + self.texts(REF).lengths - 1, stated)
        return ends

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

    def positions(self) -> Int64s:
        texts = self.texts(POS)
        positions = as_series(texts).cast(pl.Int64, strict=False)
        unsigned = _IS_DIGIT[self.data[texts.starts]].all()
        if positions.has_nulls() or not unsigned or texts.lengths.max(initial=0) > _MAX_DIGITS:
            valid: Flags = texts.made_of(_IS_DIGIT) & (texts.lengths <= _MAX_DIGITS)
            row = int(valid.argmin())
            self.refuse(row, f"POS should be a position in digits, not {texts[row][:40]!r}")
        return positions.to_numpy()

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
        if counts.max(initial=0) > MAX_REPEATS:
            self._check_repeats(counts, field)
        starts = np.insert(field.starts, owners + 1, commas + 1)
        alts = Texts(self.data, starts, np.insert(field.ends, owners, commas))
        return np.repeat(np.arange(len(self)), counts), alts

    def _check_repeats(self, counts: Int64s, alts: Texts) -> None:
        """A long REF with many short ALTs would make gigabytes of a few bytes."""
        cells = self.block.cells
        repeated = cells.row_lengths() - alts.lengths if cells else alts.starts - self._starts
        excess = repeated * counts - MAX_REPEATS * (repeated + alts.lengths)
        for row in np.flatnonzero(excess > 0)[:1].tolist():
            message = (
                f"a row for each of these {counts[row]:,} ALTs is past the limit of "
                f"{MAX_REPEATS} times this line's size; split it, or use symbolic alleles"
            )
            self.refuse(row, message, LimitError)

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
    chosen = texts if rows is None else texts.take(rows)
    lengths = chosen.lengths
    if lengths.sum() < len(texts.data) // 8:
        # A small share is copied, so that the result does not keep the whole block in memory.
        values = _between(chosen.letters(), np.append(0, np.cumsum(lengths)))
    else:
        edges = np.append(0, np.column_stack([texts.starts, texts.ends]))
        values = _between(texts.data, edges)[1:].gather_every(2)
        values = values if rows is None else values.gather(rows)
    try:
        return values.cast(pl.String)
    except pl.exceptions.PolarsError:  # old files hold Latin-1
        return pl.Series([value.decode(errors="replace") for value in values])


def _between(data: Bytes, edges: Int64s) -> pl.Series:
    """The bytes between each edge and the next, handed to polars without a copy."""
    buffers = [None, edges, data]
    array = nanoarrow.c_array_from_buffers(nanoarrow.large_binary(), len(edges) - 1, buffers)
    return pl.Series(array)
