"""The one encoder of bigWig sections: fixed steps where the values vary, and spans elsewhere."""

import numba
import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import contig_of
from regscore.genome.intervals import Int64s
from regscore_builder.formats.bbi.layout import (
    BED_GRAPH,
    FIXED_STEP,
    SECTION_HEADER_WORDS,
)
from regscore_builder.formats.bbi.writing import BigPart, Blocks, compress_blocks
from regscore_builder.formats.bbi.zooms import summarise

Words = NDArray[np.uint32]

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
    blocks = encode_sections(starts, ends, values, *cut_sections(starts, ends), SHORTEST_COMPRESSED)
    probes = [(int(starts[0]), float(values[0])), (int(ends[-1]) - 1, float(values[-1]))]
    return BigPart(blocks, *summarise(starts, ends, values, bin_sizes), probes)


def encode_sections(
    starts: Int64s,
    ends: Int64s,
    values: NDArray[np.float32],
    firsts: Int64s,
    steps: Int64s,
    shortest: int = 0,
) -> Blocks:
    """Runs as the sections that begin at the runs `firsts`.

    A section has a value for every `steps` bases, or with a step of 0 a span for every run.
    """
    extent = starts[firsts], np.maximum.reduceat(ends, firsts)
    edges = np.append(firsts, len(starts))
    items = np.where(steps, (extent[1] - extent[0]) // np.maximum(steps, 1), np.diff(edges))
    cuts = np.append(0, np.cumsum(SECTION_HEADER_WORDS + items * np.where(steps, 1, SPAN_WORDS)))
    words = np.empty(cuts[-1], np.uint32)
    # A word takes the low 32 bits of a locus, which are its position.
    kinds = np.where(steps, FIXED_STEP, BED_GRAPH)
    for at, field in enumerate([contig_of(extent[0]), *extent, steps, steps, kinds | items << 16]):
        words[cuts[:-1] + at] = field
    _write_items(starts, ends, values.view(np.uint32), edges, steps, cuts, words)
    return compress_blocks(words.view(np.uint8), cuts * 4, *extent, len(firsts), shortest)


@numba.njit(cache=True, error_model="numpy")
def _write_items(
    starts: Int64s,
    ends: Int64s,
    values: Words,
    edges: Int64s,
    steps: Int64s,
    cuts: Int64s,
    words: Words,
) -> None:
    for section, step in enumerate(steps):
        at = cuts[section] + SECTION_HEADER_WORDS
        for run in range(edges[section], edges[section + 1]):
            if step:
                left = ends[run] - starts[run]
                while left > 0:
                    words[at] = values[run]
                    at, left = at + 1, left - step
            else:
                words[at], words[at + 1], words[at + 2] = starts[run], ends[run], values[run]
                at += SPAN_WORDS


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
def cut_sections(starts: Int64s, ends: Int64s) -> tuple[Int64s, Int64s]:
    """The first run and the step of each section, for runs that are sorted by their starts."""
    firsts, steps = np.empty(len(starts), np.int64), np.empty(len(starts), np.int64)
    section = run = 0
    while run < len(starts):
        first, run = run, _fixed_step_stop(starts, ends, run)
        firsts[section], steps[section] = first, run > first
        while (
            not steps[section]
            and run < len(starts)
            and SECTION_HEADER_WORDS + SPAN_WORDS * (run - first) < SECTION_WORDS
            and starts[run] >> 32 == starts[first] >> 32
            and _fixed_step_stop(starts, ends, run) == run
        ):
            run += 1
        section += 1
    return firsts[:section], steps[:section]
