"""A score's rows in the work folder, in compressed blocks that each lie in one window.

Files and rows may come in any order. The blocks of a window are few enough to read together.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
from numcodecs import blosc
from numpy.typing import NDArray

from regscore.genome.contigs import Contigs, contig_of, position_of
from regscore.genome.intervals import Int64s, Intervals
from regscore.store.scores import PER_ALT_ARRAYS, SUBSTITUTION, Scale
from regscore_builder.runtime.saving import save_array

WINDOW = 1 << 21
_AS_FLOATS = -1  # in place of a block's decimals
_PLACE_ROWS = 4  # of a block's matrix, above the values


class Spans(NamedTuple):
    """Sorted rows. `values` has a row for each array of the store, with NaN for no score.

    The ALTs of a base share one span, whose `refs` is the byte of their REF. Otherwise that is 0.
    """

    starts: Int64s
    ends: Int64s
    lines: Int64s
    refs: NDArray[np.uint8]
    values: NDArray[np.float64]

    def take(self, rows: slice | NDArray[np.bool_]) -> "Spans":
        return Spans._make(column[..., rows] for column in self)


def sorted_spans(
    starts: Int64s,
    ends: Int64s,
    lines: Int64s,
    scores: NDArray[np.float64],
    *alleles: NDArray[np.uint8],
) -> Spans:
    """From rows in any order. With the bytes of REF and ALT as `alleles`, they are SNVs."""
    if (starts[1:] < starts[:-1]).any():
        order = np.argsort(starts, kind="stable")
        columns: list[NDArray[Any]] = [starts, ends, lines, scores, *alleles]
        return sorted_spans(*(column[..., order] for column in columns))
    if not alleles:
        return Spans(starts, ends, lines, np.zeros(len(starts), np.uint8), scores.copy())
    refs, alts, values = *alleles, np.empty((len(PER_ALT_ARRAYS), len(starts)))
    firsts = _gather_alleles(starts, refs, alts, scores[0], SUBSTITUTION, values)
    return Spans(
        starts[firsts], ends[firsts], lines[firsts], refs[firsts], values[:, : len(firsts)]
    )


@numba.njit(cache=True, nogil=True)
def _gather_alleles(
    loci: Int64s,
    refs: NDArray[np.uint8],
    alts: NDArray[np.uint8],
    scores: NDArray[np.float64],
    substitution: NDArray[np.uint8],
    values: NDArray[np.float64],
) -> Int64s:
    """The first row of each span. An ALT that comes again opens another span."""
    firsts, span = np.empty(len(loci), np.int64), -1
    for row in range(len(loci)):
        array = substitution[refs[row], alts[row]]
        same_base = row > 0 and loci[row] == loci[row - 1] and refs[row] == refs[row - 1]
        if not (same_base and np.isnan(values[array, span])):
            span += 1
            firsts[span] = row
            for each in range(len(values)):
                values[each, span] = np.nan
        values[array, span] = scores[row]
    return firsts[: span + 1]


@dataclass(frozen=True)
class SpanBlocks:
    """`name` is the file that the rows came from."""

    folder: Path
    name: str

    def covered(self) -> Intervals:
        """The bases of every row that was read, whether it was kept or not."""
        return Intervals(*np.load(self.folder / "covered.npy"))

    def extent(self) -> tuple[int, int]:
        """The loci between which the blocks lie."""
        starts, ends = np.load(self.folder / "index.npy")[:2]
        return (int(starts.min()), int(ends.max())) if len(starts) else (0, 0)

    def near(self, intervals: Intervals) -> Iterator[Spans]:
        """The blocks that may hold some of these bases."""
        index = np.load(self.folder / "index.npy")
        with (self.folder / "blocks").open("rb") as file:
            for block in index[:, intervals.overlaps(index[0], index[1])].T.tolist():
                _, _, offset, size, count, decimals = block
                file.seek(offset)
                yield _unpack(file.read(size), count, decimals)


def write_spans(
    batches: Iterable[Spans], contigs: Contigs, wanted: Intervals | None, folder: Path
) -> None:
    """Keep the spans that touch `wanted`, or all, in the memory of one batch."""
    # Windows run on across contigs, so that 100,000 scaffolds do not make as many blocks.
    contig_starts = np.cumsum(contigs.lengths) - contigs.lengths
    index, covered = [], [Intervals.at([])]
    with (folder / "blocks").open("wb") as file:
        for spans in batches:
            covered.append(Intervals(spans.starts, spans.ends).merged())
            if sum(map(len, covered[1:])) > len(covered[0]):  # often enough to bound the memory
                covered = [Intervals.union(covered)]
            if wanted is not None and len(spans.starts):
                extent = Intervals(spans.starts[:1], spans.ends.max(keepdims=True))
                near = extent.intersect(wanted)
                if near.size < extent.size:
                    spans = spans.take(near.overlaps(spans.starts, spans.ends))
            windows = (contig_starts[contig_of(spans.starts)] + position_of(spans.starts)) // WINDOW
            firsts = np.flatnonzero(np.diff(windows, prepend=-1)).tolist()
            for first, stop in pairwise([*firsts, len(windows)]):
                block = spans.take(slice(first, stop))
                packed, decimals = _pack(block)
                place = [file.tell(), file.write(packed)]
                index.append([block.starts[0], block.ends.max(), *place, stop - first, decimals])
    every = Intervals.union(covered)
    save_array(folder / "covered.npy", [every.starts, every.ends])
    save_array(folder / "index.npy", np.array(index, np.int64).reshape(-1, 6).T)


def _pack(spans: Spans) -> tuple[bytes, int]:
    """As differences, the places and lines of a per-base file compress to nearly nothing."""
    scale = Scale.fitting(spans.values)
    matrix = np.empty((_PLACE_ROWS + len(spans.values), len(spans.starts)), np.int64)
    matrix[0], matrix[1] = np.diff(spans.starts, prepend=0), spans.ends - spans.starts
    matrix[2], matrix[3] = np.diff(spans.lines, prepend=0), spans.refs
    exact = not scale.rounded
    matrix[_PLACE_ROWS:] = scale.encode(spans.values) if exact else spans.values.view(np.int64)
    return blosc.compress(matrix, b"lz4", 5), scale.decimals if exact else _AS_FLOATS


def _unpack(packed: bytes, count: int, decimals: int) -> Spans:
    matrix = np.frombuffer(blosc.decompress(packed), np.int64).reshape(-1, count)
    steps, lengths, line_steps, refs = matrix[:_PLACE_ROWS]
    starts, held = np.cumsum(steps), matrix[_PLACE_ROWS:]
    values = held.view(float) if decimals == _AS_FLOATS else Scale(decimals=decimals).decode(held)
    return Spans(starts, starts + lengths, np.cumsum(line_steps), refs.astype(np.uint8), values)
