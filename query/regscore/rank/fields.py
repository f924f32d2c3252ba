"""The parts within a VCF's columns, found without leaving the block's bytes."""

import numpy as np

from regscore.genome.intervals import Int64s, expand
from regscore.genome.texts import Texts
from regscore.io.variants.records import INFO, Records


def marks_of(records: Records, separator: str) -> Int64s:
    """Where a block has this character. Its end is added, so that a mark follows every text."""
    return np.append(np.flatnonzero(records.data == ord(separator)), len(records.data))


class Fields:
    """Texts that are cut at `marks`. `counts` says how many fields each has."""

    def __init__(self, texts: Texts, marks: Int64s) -> None:
        self._texts, self._marks = texts, marks
        self._first = np.searchsorted(marks, texts.starts)
        self.counts = np.searchsorted(marks, texts.ends) - self._first + 1

    def at(self, index: Int64s | int) -> Texts:
        """One field of each text; empty where the index is negative, or the text has too few."""
        return self._cut(slice(None), index)

    def every(self) -> tuple[Int64s, Texts]:
        """All the fields, and the text that each is from."""
        owners = np.repeat(np.arange(len(self.counts)), self.counts)
        return owners, self._cut(owners, expand(np.zeros_like(self.counts), self.counts))

    def _cut(self, rows: Int64s | slice, index: Int64s | int) -> Texts:
        texts, marks = self._texts, self._marks
        exists = (index >= 0) & (index < self.counts[rows])
        after = self._first[rows] + index * exists
        starts = np.where(index > 0, marks[after - 1] + 1, texts.starts[rows])
        ends = np.minimum(marks[after], texts.ends[rows])
        return Texts(texts.data, np.where(exists, starts, ends), ends)


def info_values(records: Records, semicolons: Int64s, key: str) -> tuple[Int64s, Texts]:
    """Every value of a key of INFO, in the file's order, and the record that each is in."""
    info, data = records.texts(INFO), records.data
    starts = np.concatenate([info.starts, semicolons[:-1] + 1])
    prefix = f"{key}=".encode(errors="replace")
    for at, letter in enumerate(prefix):  # a block ends in a line feed, which no key holds
        starts = starts[data.take(starts + at, mode="clip") == letter]
    starts.sort()
    sites = np.searchsorted(info.starts, starts, "right") - 1
    inside = (sites >= 0) & (starts < info.ends[sites])
    sites, starts = sites[inside], starts[inside] + len(prefix)
    ends = np.minimum(semicolons[np.searchsorted(semicolons, starts)], info.ends[sites])
    return sites, Texts(data, starts, ends)
