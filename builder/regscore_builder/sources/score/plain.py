"""A compiled reader for the tidy rows that large score tables consist of.

It gives up on a block with anything else, such as a quote, an exponent, an indel or a fault. The
one table reader then reads that block, so every message and unusual spelling has one home.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import Contigs, to_loci
from regscore.genome.intervals import Int64s
from regscore.io.placing import OTHER_CONTIGS
from regscore_builder.sources.score.spans import Spans, sorted_spans
from regscore_builder.sources.tally import Tally

# What a column holds. Score number n is `_SCORE + n`.
_UNUSED, _CHROM, _START, _END, _REF, _ALT, _SCORE = range(7)
_ROLES = {"chrom": _CHROM, "start": _START, "pos": _START, "end": _END, "ref": _REF, "alt": _ALT}
_TAB, _NEWLINE, _RETURN, _QUOTE, _HASH, _MINUS, _POINT, _ZERO = b'\t\n\r"#-.0'
_IS_BASE = np.isin(np.arange(256), list(b"ACGT"))
_CONTIG = re.compile(r"(?!NA$)\w[\w.-]*", re.ASCII)
_EXACT_DIGITS = 15  # a float holds these, and dividing two exact floats rounds as parsing does
_POWERS = 10.0 ** np.arange(_EXACT_DIGITS + 1)


class _Scanned(NamedTuple):
    """`runs` holds the first row of each run of one contig, and the bytes that name it."""

    places: Int64s
    alleles: NDArray[np.uint8]
    scores: NDArray[np.float64]
    runs: Int64s


class PlainReader:
    """`columns` gives the index of each coordinate, allele and field, and the `width`."""

    def __init__(
        self,
        columns: Mapping[str, int],
        fields: Sequence[str],
        allowed: tuple[float, float] | None,
        contigs: Contigs,
    ) -> None:
        self._columns, self._fields, self._contigs = columns, fields, contigs
        self._allowed = allowed or (-np.inf, np.inf)
        wanted = {key: role for key, role in _ROLES.items() if key in columns}
        wanted |= {field: _SCORE + at for at, field in enumerate(fields)}
        self._roles = np.full(columns["width"], _UNUSED, np.int64)
        self._roles[[columns[key] for key in wanted]] = list(wanted.values())
        self._shares_a_column = np.count_nonzero(self._roles) < len(wanted)
        self._shortest_row = columns["width"] + len(wanted)
        self._room = self._room_for(0)

    def _room_for(self, rows: int) -> _Scanned:
        return _Scanned(
            np.empty((2, rows), np.int64),
            np.empty((2, rows), np.uint8),
            np.empty((len(self._fields), rows)),
            np.empty((rows, 3), np.int64),
        )

    def read(self, text: bytes, first_line: int) -> tuple[Spans, Tally] | None:
        if self._shares_a_column:
            return None
        # The arrays are used again, since fresh memory costs as much as the scan does.
        if len(self._room.runs) <= (most := len(text) // self._shortest_row):
            self._room = self._room_for(2 * most + 1)
        rows, count = _scan(np.frombuffer(text, np.uint8), self._roles, *self._room)
        if rows <= 0:
            return None
        places, alleles, scores = (array[:, :rows] for array in self._room[:3])
        firsts, runs = self._room.runs[:count, 0], self._room.runs[:count, 1:].tolist()
        names = [text[at:stop].decode(errors="replace") for at, stop in runs]
        found = {name: self._contigs.index(name) for name in dict.fromkeys(names)}
        contig, lengths = np.array([found[name] for name in names]), np.diff(firsts, append=rows)

        per_alt = "alt" in self._columns
        starts = places[0] - ("pos" in self._columns)
        ends = places[1] if "end" in self._columns else starts + 1
        spans = ends - starts
        is_tidy = (
            all(map(_CONTIG.fullmatch, found))
            and starts.min() >= 0
            and spans.min() > 0
            and (np.maximum.reduceat(ends, firsts) <= self._contigs.lengths[contig])[
                contig >= 0
            ].all()
            and self._allowed[0] <= scores.min() <= scores.max() <= self._allowed[1]
            and not (per_alt and (spans.max() > 1 or (alleles[0] == alleles[1]).any()))
        )
        if not is_tidy:
            return None

        starts += to_loci(contig, 0).repeat(lengths)
        lines = np.arange(first_line, first_line + rows)
        kept = slice(None) if contig.min() >= 0 else (contig >= 0).repeat(lengths)
        columns: list[NDArray[Any]] = [starts, starts + spans, lines, scores]
        columns += list(alleles) if per_alt else []
        others, placed = (
            [name for name in found if found[name] < 0],
            int(lengths[contig >= 0].sum()),
        )
        tally = Tally(
            rows=rows,
            kept=placed,
            dropped={OTHER_CONTIGS: rows - placed},
            other_contigs=others,
            on_genome=placed > 0,
        )
        return sorted_spans(*(column[..., kept] for column in columns)), tally


@numba.njit(cache=True, nogil=True)
def _scan(
    text: NDArray[np.uint8],
    roles: Int64s,
    places: Int64s,
    alleles: NDArray[np.uint8],
    scores: NDArray[np.float64],
    runs: Int64s,
) -> tuple[int, int]:
    """The number of rows, or -1, and of runs.

    The text ends with a newline, at which every inner loop stops. An unsigned index spares numba
    its test for a negative one.
    """
    at = row = count = name = name_length = 0
    while at < len(text):
        for column in range(len(roles)):
            role, first = roles[column], at
            if role in (_START, _END) or role >= _SCORE:
                negative = role >= _SCORE and text[at] == _MINUS
                at += negative
                digits, point, whole = 0, -1, 0
                while True:
                    digit = int(np.int64(text[np.uint64(at)])) - _ZERO
                    if 0 <= digit <= 9:
                        whole, digits = 10 * whole + digit, digits + 1
                    elif digit == _POINT - _ZERO and point < 0 and role >= _SCORE:
                        point = digits
                    else:
                        break
                    at += 1
                if not 0 < digits <= _EXACT_DIGITS:
                    return -1, 0
                if role < _SCORE:
                    places[role - _START, row] = whole
                else:
                    value = whole / _POWERS[digits - point if point >= 0 else 0]
                    scores[role - _SCORE, row] = -value if negative else value
            elif role in (_REF, _ALT):
                if not _IS_BASE[text[np.uint64(at)]]:
                    return -1, 0
                alleles[role - _REF, row] = text[np.uint64(at)]
                at += 1
            else:
                if text[at] == _QUOTE or (column == 0 and text[at] == _HASH):
                    return -1, 0
                while text[np.uint64(at)] > _RETURN:
                    at += 1
                if role == _CHROM:
                    if at == first:
                        return -1, 0
                    same = at - first == name_length
                    for offset in range(name_length if same else 0):
                        same &= text[np.uint64(first + offset)] == text[np.uint64(name + offset)]
                    if not same:
                        name, name_length = first, at - first
                        runs[count, 0], runs[count, 1], runs[count, 2] = row, first, at
                        count += 1
            if text[np.uint64(at)] != (_TAB if column < len(roles) - 1 else _NEWLINE):
                return -1, 0
            at += 1
        row += 1
    return row, count
