"""Compiled loops that write the values of bigWig sections at the bases that are asked for."""

from itertools import accumulate
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import POSITION_BITS
from regscore.genome.intervals import Int64s, Regions
from regscore_builder.formats.bbi.layout import (
    BED_GRAPH,
    FIXED_STEP,
    SECTION_HEADER_WORDS,
)

Floats = NDArray[np.float32]

LARGEST = np.finfo(np.float32).max


def decode_sections(
    sections: list[Any], loci: Int64s, regions: Regions, highest: bool, out: Floats
) -> bool:
    """Write sections that start at `loci` into `out`, a value for each base of `regions`.

    False if a section is damaged.
    """
    edges = np.fromiter(accumulate(map(len, sections), initial=0), np.int64)
    if (edges % 4).any():
        return False
    words = np.frombuffer(b"".join(sections), np.uint32)
    where = (regions.starts, regions.ends, regions.offsets)
    return bool(_decode_each(words, edges // 4, loci, where, highest, out))


@numba.njit(cache=True, nogil=True)
def _decode_each(
    words: NDArray[np.uint32],
    edges: Int64s,
    loci: Int64s,
    where: tuple[Int64s, Int64s, Int64s],
    highest: bool,
    out: Floats,
) -> bool:
    for at in range(len(loci)):
        if not _decode_section(words[edges[at] : edges[at + 1]], loci[at], *where, highest, out):
            return False
    return True


@numba.njit(cache=True, nogil=True)
def _decode_section(
    words: NDArray[np.uint32],
    locus: int,
    starts: Int64s,
    ends: Int64s,
    offsets: Int64s,
    highest: bool,
    out: Floats,
) -> bool:
    """Write one section, which starts at `locus`, over the intervals that it touches."""
    if len(words) < SECTION_HEADER_WORDS:
        return False
    contig = locus >> POSITION_BITS << POSITION_BITS
    first, step, span = contig + np.int64(words[1]), np.int64(words[3]), np.int64(words[4])
    kind, count = np.int64(words[5] & 0xFF), np.int64(words[5] >> 16)
    width, items = 4 - kind, words[SECTION_HEADER_WORDS:]  # words an item; its value is the last
    if not BED_GRAPH <= kind <= FIXED_STEP or width * count > len(items):
        return False
    values = items.view(np.float32)
    interval = np.searchsorted(ends, locus, side="right")

    if kind == FIXED_STEP and step == span == 1:
        while interval < len(starts) and starts[interval] < first + count:
            begin, end = max(first, starts[interval]), min(first + count, ends[interval])
            source = values[begin - first :]
            target = out[offsets[interval] + begin - starts[interval] :]
            for base in range(end - begin):
                target[base] = _better(target[base], source[base], highest)
            interval += 1
        return True

    previous, item = np.int64(locus), 0
    while item < count and interval < len(starts):
        word = item * width
        low = first + item * step if kind == FIXED_STEP else contig + np.int64(items[word])
        high = contig + np.int64(items[word + 1]) if kind == BED_GRAPH else low + span
        if low < previous:
            return False
        previous, item = low, item + 1
        if high <= starts[interval]:
            if kind == FIXED_STEP and step:
                item += (starts[interval] - high) // step  # these end before the interval too
            continue
        while interval < len(starts) and ends[interval] <= low:
            interval += 1
        touched, value = interval, values[word + width - 1]
        while touched < len(starts) and starts[touched] < high:
            begin, end = max(low, starts[touched]), min(high, ends[touched])
            target = out[offsets[touched] + begin - starts[touched] :]
            for base in range(end - begin):
                target[base] = _better(target[base], value, highest)
            touched += 1
    return True


@numba.njit(cache=True, nogil=True, inline="always")
def _better(held: np.float32, value: np.float32, highest: bool) -> np.float32:
    """NaN loses to any value. Infinity, which models refuse, becomes the largest float."""
    value = LARGEST if value > LARGEST else -LARGEST if value < -LARGEST else value
    wins = (value > held) if highest else (value < held)
    return value if wins or held != held else held


@numba.njit(cache=True, nogil=True)
def lift_values(
    values: Floats,
    origins: Int64s,
    targets: Int64s,
    lengths: Int64s,
    reverse: NDArray[np.bool_],
    highest: bool,
    out: Floats,
) -> None:
    """Copy pieces of `values` to their places in another assembly."""
    for piece in range(len(lengths)):
        source = values[origins[piece] : origins[piece] + lengths[piece]]
        source = source[::-1] if reverse[piece] else source[::1]
        target = out[targets[piece] :]
        for base in range(len(source)):
            target[base] = _better(target[base], source[base], highest)
