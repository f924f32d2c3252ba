"""Rows of text from columns, several times faster than a data-frame library prints them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genome.intervals import Int64s
from regscore.store.scores import NO_SCORE

Bytes = NDArray[np.uint8]
BATCH = 1 << 15  # rows whose text stays in the processor's cache until it is compressed
LONGEST_NUMBER = 20  # in digits


@dataclass(frozen=True)
class TextColumn:
    """Integers, printed with their last digits as `decimals`, or as indexed `words`.

    NO_SCORE is printed as a dot. A column that `extends` a list is led by a comma, and is left out
    where it has NO_SCORE.
    """

    values: NDArray[np.integer]
    decimals: int = 0
    words: Sequence[str] = ()
    then: str = "\t"
    extends: bool = False


@dataclass(frozen=True)
class TextRows:
    """Lines of text and the loci that each covers. Line i is text[offsets[i]:offsets[i + 1]]."""

    starts: Int64s
    ends: Int64s
    text: Bytes
    offsets: Int64s

    def line(self, row: int) -> bytes:
        return self.text[self.offsets[row] : self.offsets[row + 1] - 1].tobytes()


def format_rows(starts: Int64s, ends: Int64s, columns: Sequence[TextColumn]) -> TextRows:
    """Print each column, followed by its `then`, or the last by a line end."""
    words = [*(column.then.encode() for column in columns[:-1]), b"\n"]
    first_words, width = [], sum(map(len, words))
    for column in columns:
        own = [word.encode() for word in column.words]
        first_words.append(len(words) if own else 0)
        width += max(map(len, own), default=LONGEST_NUMBER + len(",-."))
        words += own
    text = np.empty(len(starts) * width, np.uint8)
    offsets = _print(
        np.stack([column.values for column in columns], dtype=np.int64, casting="unsafe"),
        np.array([column.decimals for column in columns], np.uint64),
        np.array([column.extends for column in columns]),
        np.array(first_words, np.uint64),
        np.frombuffer(b"".join(words), np.uint8),
        np.cumsum([0, *map(len, words)], dtype=np.uint64),
        text,
    )
    return TextRows(starts, ends, text[: offsets[-1]], offsets)


def frame_rows(starts: Int64s, ends: Int64s, frame: pl.DataFrame) -> TextRows:
    """The rows of a table of mixed types. Missing is a dot; text cannot leave its cell."""
    cells = frame.with_columns(
        pl.col(pl.String).str.replace_all(r"[[:cntrl:]]", " ").replace("", None),
        pl.col(pl.Float32, pl.Float64).fill_nan(None),
    )
    lines = cells.write_csv(
        separator="\t", include_header=False, null_value=".", quote_style="never"
    )
    text = np.frombuffer(lines.encode(), np.uint8)
    return TextRows(starts, ends, text, np.append(0, np.flatnonzero(text == ord("\n")) + 1))


# Indexes are unsigned throughout, which spares numba a test for negative ones at every byte.
ZERO, ONE, FOUR, TEN, GROUP = np.array([0, 1, 4, 10, 10_000], np.uint64)
COMMA, MINUS, POINT, DIGIT_ZERO = np.frombuffer(b",-.0", np.uint8)
POWERS = TEN ** np.arange(LONGEST_NUMBER, dtype=np.uint64)
GROUPS = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10 + DIGIT_ZERO).astype(np.uint8)
Unsigned = NDArray[np.uint64]


# One function, since numba counts references whenever an array is passed on, at thrice the cost.
@numba.njit(cache=True, error_model="numpy")
def _print(
    values: Int64s,
    decimals: Unsigned,
    extends: NDArray[np.bool_],
    first_words: Unsigned,
    words: Bytes,
    word_starts: Unsigned,
    text: Bytes,
) -> Int64s:
    columns, rows = values.shape
    offsets = np.zeros(rows + 1, np.int64)
    at = ZERO
    for row in range(rows):
        for column in range(columns):
            signed, places = values[column, row], decimals[column]
            value = np.uint64(abs(signed))
            if first_words[column]:
                word = first_words[column] + value
                for letter in range(word_starts[word], word_starts[word + ONE]):
                    text[at] = words[letter]
                    at += ONE
            elif signed != NO_SCORE:
                # Each sign is written, and kept only if it is wanted.
                text[at] = COMMA
                at += np.uint64(extends[column])
                text[at] = MINUS
                at += np.uint64(signed < 0)
                digits = places + ONE
                while value >= POWERS[digits]:
                    digits += ONE
                # The digits are written from the last one back, four at a time where possible.
                start = at
                at = left = start + digits + np.uint64(places > ZERO)
                if places == FOUR:
                    left -= FOUR
                    for digit in range(FOUR):
                        text[left + digit] = GROUPS[value % GROUP, digit]
                    value //= GROUP
                else:
                    for _ in range(places):
                        left -= ONE
                        text[left] = DIGIT_ZERO + value % TEN
                        value //= TEN
                if places:
                    left -= ONE
                    text[left] = POINT
                while left - start >= FOUR:
                    left -= FOUR
                    for digit in range(FOUR):
                        text[left + digit] = GROUPS[value % GROUP, digit]
                    value //= GROUP
                for digit in range(left - start):
                    text[start + digit] = GROUPS[value, FOUR - (left - start) + digit]
            elif not extends[column]:
                text[at] = POINT
                at += ONE
            for letter in range(word_starts[column], word_starts[column + 1]):
                text[at] = words[letter]
                at += ONE
        offsets[row + 1] = at
    return offsets
