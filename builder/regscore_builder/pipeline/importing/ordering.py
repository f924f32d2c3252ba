"""Put rows from any files, in any order, into the genome's order, in bounded memory.

Rows wait in a scratch file, compressed and grouped by window of the genome. Each window is then
small enough to sort in memory, and usually is in order already.
"""

import io
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from regscore.errors import InputError
from regscore.genome.contigs import Contigs, contig_of, position_of

WINDOW = 1 << 21


class RowSorter:
    """Takes rows of `file` (an index of `paths`), `line`, the loci `start` and `end`, and more."""

    def __init__(self, scratch: IO[bytes], contigs: Contigs, paths: Sequence[Path]) -> None:
        self._scratch, self._contigs, self._paths = scratch, contigs, paths
        # Windows run on across contigs, so that 100,000 scaffolds do not make as many pieces.
        self._contig_starts = np.cumsum(contigs.lengths) - contigs.lengths
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def add(self, rows: pl.DataFrame) -> None:
        rows = self._in_order(rows)  # most overlaps are found here, before the rest is read
        starts = rows["start"].to_numpy()
        windows = (self._contig_starts[contig_of(starts)] + position_of(starts)) // WINDOW
        firsts = np.flatnonzero(np.diff(windows, prepend=-1)).tolist()
        for first, stop in pairwise([*firsts, rows.height]):
            packed = _pack(rows[first:stop])
            self._pieces[int(windows[first])].append((self._scratch.tell(), len(packed)))
            self._scratch.write(packed)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Sorted, disjoint rows, a window at a time."""
        self._scratch.flush()
        last: list[pl.DataFrame] = []  # a window's last row may reach into the next windows
        for _, pieces in sorted(self._pieces.items()):
            parts = [_unpack(os.pread(self._scratch.fileno(), size, at)) for at, size in pieces]
            rows = self._in_order(pl.concat([*last, *parts], rechunk=True))
            yield rows[len(last) :]
            last = [rows.tail(1)]

    def _in_order(self, rows: pl.DataFrame) -> pl.DataFrame:
        if not rows["start"].is_sorted():
            rows = rows.sort("start", maintain_order=True)
        clashes = rows["start"].to_numpy()[1:] < rows["end"].to_numpy()[:-1]
        if clashes.any():
            pair = rows.slice(int(clashes.argmax()), 2)
            locus = pair["start"][1]
            earlier, later = pair.sort("file", "line").iter_rows(named=True)
            other = (
                "" if earlier["file"] == later["file"] else f" of {self._paths[earlier['file']]}"
            )
            raise InputError(
                f"this row and line {earlier['line']}{other} both score "
                f"{self._contigs.names[contig_of(locus)]}:{position_of(locus) + 1}. "
                "A position takes one row: remove or merge the overlap",
                self._paths[later["file"]],
                later["line"],
            )
        return rows


def _pack(rows: pl.DataFrame) -> bytes:
    """As differences, the coordinates and lines of a per-base file compress to nearly nothing."""
    steps = (pl.col(name) - pl.col(name).shift(fill_value=0) for name in ("line", "start"))
    packed = io.BytesIO()
    rows.with_columns(*steps, end=pl.col("end") - pl.col("start")).write_ipc(
        packed, compression="lz4"
    )
    return packed.getvalue()


def _unpack(packed: bytes) -> pl.DataFrame:
    rows = pl.read_ipc(packed).with_columns(pl.col("line", "start").cum_sum())
    return rows.with_columns(end=pl.col("start") + pl.col("end"))
