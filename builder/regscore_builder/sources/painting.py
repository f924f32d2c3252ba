"""The compiled loops that unpack bigWig sections and write their values over intervals."""

import ctypes
from typing import Any

import numba
import numpy as np
from deflate import _deflate
from numpy.typing import NDArray

from regscore.contigs import POSITION_BITS
from regscore.intervals import Int64s, Regions

Floats = NDArray[np.float32]

BED_GRAPH, VARIABLE_STEP, FIXED_STEP = 1, 2, 3
LARGEST = np.finfo(np.float32).max
_HEADER_WORDS = 6

# A block takes a few microseconds to unpack, so a Python call for each would add half again.
# The loop calls the libdeflate inside the `deflate` package instead.
_library = ctypes.CDLL(_deflate.__file__)
_WORD = ctypes.c_ssize_t  # a pointer or a size
_allocate = ctypes.CFUNCTYPE(_WORD)(("libdeflate_alloc_decompressor", _library))
_free = ctypes.CFUNCTYPE(None, _WORD)(("libdeflate_free_decompressor", _library))
_inflate = ctypes.CFUNCTYPE(ctypes.c_int, *[_WORD] * 6)(("libdeflate_zlib_decompress", _library))


def paint_blocks(
    data: NDArray[np.uint8], blocks: Int64s, most: int, regions: Regions, highest: bool, out: Floats
) -> bool:
    """False if a block is damaged.

    `blocks` has a row each of their start in `data`, size and first locus. They unpack to `most`
    bytes or fewer; 0 means that they are not compressed.
    """
    words = np.empty(int(most or blocks[1].max()) // 4 + 1, np.uint32)
    where = (regions.starts, regions.ends, regions.offsets)
    if not (state := _allocate()):
        raise MemoryError
    try:
        return bool(_paint_blocks(_inflate, state, data, blocks, most, words, where, highest, out))
    finally:
        _free(state)


@numba.njit(cache=True, nogil=True)
def _paint_blocks(
    inflate: Any,
    state: int,
    data: NDArray[np.uint8],
    blocks: Int64s,
    most: int,
    words: NDArray[np.uint32],
    where: tuple[Int64s, Int64s, Int64s],
    highest: bool,
    out: Floats,
) -> bool:
    size = np.zeros(1, np.intp)
    for block in range(blocks.shape[1]):
        packed = data[blocks[0, block] : blocks[0, block] + blocks[1, block]]
        if not most:
            words.view(np.uint8)[: len(packed)], size[0] = packed, len(packed)
        elif inflate(
            state, packed.ctypes.data, len(packed), words.ctypes.data, most, size.ctypes.data
        ):
            return False
        if not _paint(words[: size[0] // 4], blocks[2, block], *where, highest, out):
            return False
    return True


@numba.njit(cache=True, nogil=True)
def _paint(
    words: NDArray[np.uint32],
    locus: int,
    starts: Int64s,
    ends: Int64s,
    offsets: Int64s,
    highest: bool,
    out: Floats,
) -> bool:
    """Write one section, which starts at `locus`, over the intervals that it touches."""
    if len(words) < _HEADER_WORDS:
        return False
    contig = locus >> POSITION_BITS << POSITION_BITS
    first, step, span = contig + np.int64(words[1]), np.int64(words[3]), np.int64(words[4])
    kind, count = np.int64(words[5] & 0xFF), np.int64(words[5] >> 16)
    width, items = 4 - kind, words[_HEADER_WORDS:]  # words an item; its value is the last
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
def move(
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
