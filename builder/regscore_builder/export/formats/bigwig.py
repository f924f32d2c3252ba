"""bigWig sections: a value a base where the values vary, and spans where they do not."""

import numba
import numpy as np
from numpy.typing import NDArray

from regscore.contigs import contig_of
from regscore.intervals import Int64s
from regscore_builder.export.formats.bbi import BigPart, compress_blocks
from regscore_builder.export.formats.zooms import summarise

Words = NDArray[np.uint32]

SPANS, FIXED_STEP = 1, 3
HEADER_WORDS = 6
SPAN_WORDS = 3
SECTION_WORDS = 3072
# A fixed-step section ends at the first gap. With fewer runs, its header and index cost too much.
FEWEST_RUNS = 32
# A shorter section of scores shrinks by a tenth, and compressing it doubles the cost of the track.
SHORTEST_COMPRESSED = 2048


def encode_values(
    starts: Int64s, ends: Int64s, values: NDArray[np.float32], bin_sizes: tuple[int, ...]
) -> BigPart | None:
    """Sorted, disjoint runs as a part of a bigWig."""
    if not len(starts):
        return None
    words, cuts, first_runs = _pack(starts, ends, values.view(np.uint32))
    extent = starts[first_runs[:-1]], ends[first_runs[1:] - 1]
    words[cuts[:-1]] = contig_of(extent[0])
    blocks = compress_blocks(
        words.view(np.uint8), cuts * 4, *extent, len(cuts) - 1, SHORTEST_COMPRESSED
    )
    probes = [(int(starts[0]), float(values[0])), (int(ends[-1]) - 1, float(values[-1]))]
    return BigPart(blocks, *summarise(starts, ends, values, bin_sizes), probes)


@numba.njit(cache=True, inline="always")
def _fixed_step_stop(starts: Int64s, ends: Int64s, first: int) -> int:
    """The run that a fixed-step section from `first` stops before; `first` if spans are smaller."""
    stop = first
    while stop < len(starts) and (stop == first or starts[stop] == ends[stop - 1]):
        bases = ends[stop] - starts[first]
        if bases > min(SECTION_WORDS, SPAN_WORDS * (stop - first + 1) + FEWEST_RUNS):
            break
        stop += 1
    return stop if stop - first >= FEWEST_RUNS else first


@numba.njit(cache=True)
def _pack(starts: Int64s, ends: Int64s, values: Words) -> tuple[Words, Int64s, Int64s]:
    """Sections, less their contig ids; the word where each begins; and its first run.

    A word takes the low 32 bits of a locus, which are its position.
    """
    runs = len(starts)
    words = np.empty(runs * (HEADER_WORDS + SPAN_WORDS), np.uint32)
    cuts, first_runs = np.empty(runs + 1, np.int64), np.empty(runs + 1, np.int64)
    section = run = at = 0
    while run < runs:
        header, first = at, run
        at += HEADER_WORDS
        stop = _fixed_step_stop(starts, ends, first)
        if stop > first:
            for run in range(first, stop):
                for _ in range(ends[run] - starts[run]):
                    words[at] = values[run]
                    at += 1
            run, kind, step, items = stop, FIXED_STEP, 1, at - header - HEADER_WORDS
        else:
            while (
                run < runs
                and at - header < SECTION_WORDS
                and starts[run] >> 32 == starts[first] >> 32
                and _fixed_step_stop(starts, ends, run) == run
            ):
                words[at], words[at + 1], words[at + 2] = starts[run], ends[run], values[run]
                at += SPAN_WORDS
                run += 1
            kind, step, items = SPANS, 0, run - first
        words[header + 1], words[header + 2] = starts[first], ends[run - 1]
        words[header + 3], words[header + 4], words[header + 5] = step, step, kind | items << 16
        cuts[section], first_runs[section] = header, first
        section += 1
    cuts[section], first_runs[section] = at, runs
    return words[:at], cuts[: section + 1], first_runs[: section + 1]
