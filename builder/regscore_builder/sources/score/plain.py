"""A compiled reader for the tidy rows that large score tables consist of.

It gives up on a block with anything else, such as a quote, an exponent or an indel. The one table
reader then reads that block, so every message and every unusual spelling has one home.
"""

from collections.abc import Mapping, Sequence

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genome.intervals import Int64s

# What a column holds. Score number n is `_SCORE + n`.
_UNUSED, _CHROM, _START, _END, _REF, _ALT, _SCORE = range(7)
_ROLES = {"chrom": _CHROM, "start": _START, "pos": _START, "end": _END, "ref": _REF, "alt": _ALT}
_TAB, _NEWLINE, _QUOTE, _MINUS, _POINT, _ZERO = b'\t\n"-.0'
_EXACT_DIGITS = 15  # a float holds these, and dividing two exact floats rounds as parsing does
_POWERS = 10.0 ** np.arange(_EXACT_DIGITS + 1)


def read_plain(
    text: bytes, first_line: int, columns: Mapping[str, int], width: int, fields: Sequence[str]
) -> pl.DataFrame | None:
    """`line`, `chrom`, `start`, `end`, `fields`, and any `ref` and `alt` as bytes."""
    roles = np.full(width, _UNUSED, np.int64)
    wanted = {key: role for key, role in _ROLES.items() if key in columns}
    wanted |= {field: _SCORE + at for at, field in enumerate(fields)}
    roles[[columns[key] for key in wanted]] = list(wanted.values())
    if np.count_nonzero(roles) != len(wanted):  # one column serves twice
        return None
    most = len(text) // (width + len(wanted)) + 1
    places, alleles = np.empty((2, most), np.int64), np.empty((2, most), np.uint8)
    scores, runs = np.empty((len(fields), most)), np.empty((most, 3), np.int64)
    rows, count = _scan(np.frombuffer(text, np.uint8), roles, places, alleles, scores, runs)
    if rows <= 0:
        return None
    names = pl.Series([text[at:stop].decode(errors="replace") for _, at, stop in runs[:count]])
    if not names.str.contains(r"^\w[\w.-]*$").all() or names.is_in(["NA"]).any():
        return None
    starts = places[0, :rows] - ("pos" in columns)
    ends = places[1, :rows] if "end" in columns else starts + 1
    if "alt" in columns and "end" in columns and (ends != starts + 1).any():
        return None
    return pl.DataFrame(
        {
            "line": np.arange(first_line, first_line + rows),
            "chrom": names[np.arange(count).repeat(np.diff(runs[:count, 0], append=rows))],
            "start": starts,
            "end": ends,
            **dict(zip(fields, scores[:, :rows], strict=True)),
            **({"ref": alleles[0, :rows], "alt": alleles[1, :rows]} if "alt" in columns else {}),
        }
    )


@numba.njit(cache=True, nogil=True)
def _scan(
    text: NDArray[np.uint8],
    roles: Int64s,
    places: Int64s,
    alleles: NDArray[np.uint8],
    scores: NDArray[np.float64],
    runs: Int64s,
) -> tuple[int, int]:
    """The number of rows, or -1, and of `runs`: a contig's first row, and its name's bytes.

    The text ends with a newline, at which every inner loop stops.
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
                base = text[at]
                if not (base == 65 or base == 67 or base == 71 or base == 84):
                    return -1, 0
                alleles[role - _REF, row] = base
                at += 1
            else:
                if text[at] == _QUOTE or (column == 0 and text[at] == ord("#")):
                    return -1, 0
                while text[np.uint64(at)] > ord("\r"):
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
