"""Many short strings as spans of one buffer, so that alleles never become Python objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from regscore.genome.intervals import Int64s, expand

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Texts:
    """String `i` is `data[starts[i]:ends[i]]`. A byte follows each, so `data[starts]` is safe."""

    data: Bytes
    starts: Int64s
    ends: Int64s

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Texts":
        joined = "\n".join([*strings, ""])
        sized = strings if joined.isascii() else [text.encode(errors="replace") for text in strings]
        lengths = np.fromiter(map(len, sized), np.int64, len(strings))
        ends = np.cumsum(lengths + 1) - 1
        return cls(np.frombuffer(joined.encode(errors="replace"), np.uint8), ends - lengths, ends)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> str:
        return self.data[self.starts[index] : self.ends[index]].tobytes().decode(errors="replace")

    @property
    def lengths(self) -> Int64s:
        return self.ends - self.starts

    def take(self, rows: Int64s) -> "Texts":
        return Texts(self.data, self.starts[rows], self.ends[rows])

    def trimmed(self, before: Int64s, after: Int64s) -> "Texts":
        return Texts(self.data, self.starts + before, self.ends - after)

    def letters(self) -> Bytes:
        """All the strings, end to end."""
        return self.data[expand(self.starts, self.lengths)]

    def made_of(self, allowed: Flags) -> Flags:
        """Which strings are not empty and hold only bytes that the table `allowed` marks."""
        lengths = self.lengths
        result: Flags = allowed[self.data[self.starts]] & (lengths > 0)
        longer = np.flatnonzero(result & (lengths > 1))
        lengths = lengths[longer]
        result[longer] = first_set(~allowed[self.take(longer).letters()], lengths) == lengths
        return result


def first_set(flags: Flags, lengths: Int64s) -> Int64s:
    """For consecutive runs of these lengths: where each has its first flag, or else its length."""
    starts = np.cumsum(lengths) - lengths
    flagged = np.append(np.flatnonzero(flags), len(flags))
    first: Int64s = np.minimum(flagged[np.searchsorted(flagged, starts)] - starts, lengths)
    return first
