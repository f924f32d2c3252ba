"""A few values from a chunk, or from each of many, without decoding the chunks in full.

A genome's variants touch every chunk, but want about one value in a thousand. Two things then
cost most: a call into Blosc for each chunk, and undoing the bit shuffle of values that nobody
reads. A chunk is one Blosc block, so many are decoded as the blocks of one frame; and the frame
does not declare the shuffle, so that only the wanted values are put together from their bits.

A shuffled chunk holds bit 0 of all its values, eight to a byte, then bit 1, and so on. These
functions give up on chunks that are damaged or laid out otherwise; the caller then decodes
those in full, which names a damaged file.
"""

import struct
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import google_crc32c
import numpy as np
from numcodecs import blosc
from numpy.typing import NDArray

WORD = 64  # values, of which one bit each makes a machine word

# Format version, codec version, flags, item size; then decoded, block and encoded bytes.
_HEADER = struct.Struct("<4B3I")
_BLOCK_START = _HEADER.size + 4  # after the list of block starts, which has one entry
_UNCOMPRESSED, _BIT_SHUFFLED, _UNSPLIT = 2, 4, 16
_DIGIT_OF_BIT = [bytes(b"01"[octet >> bit & 1] for octet in range(256)) for bit in range(8)]


def item_getter(
    packed: bytes, checksum: int, dtype: np.dtype[Any], length: int
) -> Callable[[int], Any] | None:
    """A function from a place in this chunk to its value."""
    flags = _flags_of(packed, dtype.itemsize, length)
    if flags is None or google_crc32c.value(packed) != checksum:
        return None
    frame = bytearray(packed)
    frame[2] &= ~_BIT_SHUFFLED
    try:
        block = blosc.decompress(frame)
    except RuntimeError:
        return None
    if not flags & _BIT_SHUFFLED:
        return np.frombuffer(block, dtype).item

    def item(place: int) -> int:
        digits = block[place >> 3 :: length >> 3].translate(_DIGIT_OF_BIT[place & 7])
        return int(digits[::-1], 2)

    if dtype.kind == "i":
        sign = 1 << 8 * dtype.itemsize - 1
        return lambda place: (item(place) ^ sign) - sign  # from two's complement
    return item if dtype.kind == "u" else None


def gather(
    chunks: Sequence[tuple[bytes, int]], places: NDArray[Any], scratch: NDArray[Any]
) -> NDArray[Any] | None:
    """The values at `places` in chunks (bytes and crc32c) laid end to end, as `scratch`'s rows."""
    length, size = scratch.shape[1], scratch[0].nbytes
    flags = _decode(chunks, scratch, ignored=_BIT_SHUFFLED)
    if flags is None:
        return None
    if not flags & _BIT_SHUFFLED:
        return scratch.take(places)

    chunk, within = np.divmod(places, length)
    planes = np.arange(0, size, length >> 3)
    octets = scratch.view(np.uint8).take((chunk * size + (within >> 3))[:, None] + planes)
    bits = octets & (1 << (within & 7)).astype(np.uint8)[:, None]
    return np.packbits(bits, bitorder="little").view(scratch.dtype)


def gather_words(
    chunks: Sequence[tuple[bytes, int]], words: NDArray[Any], scratch: NDArray[Any]
) -> NDArray[Any] | None:
    """`gather` for runs of values: a row of `WORD` values from each place `WORD * word`."""
    length = scratch.shape[1]
    is_sparse = 3 * WORD * len(words) < scratch.size
    ignored = _BIT_SHUFFLED if is_sparse else 0
    flags = None if length % WORD else _decode(chunks, scratch, ignored)
    if flags is None:
        return None
    if not flags & ignored:
        return scratch.reshape(-1, WORD).take(words, axis=0)

    # The wanted words of each bit are themselves a shuffled block. Blosc takes a block that is as
    # long as its values for one that needs unshuffling only.
    chunk, within = np.divmod(words, length // WORD)
    planes = np.arange(8 * scratch.itemsize)[:, None] * (length // WORD)
    block = scratch.view(np.uint64).take(planes + (chunk * (scratch[0].nbytes // 8) + within))
    size, versions = block.nbytes, chunks[0][0][:2]
    header = _HEADER.pack(
        *versions, flags | _UNSPLIT, scratch.itemsize, size, size, _BLOCK_START + 4 + size
    )
    values = np.empty((len(words), WORD), scratch.dtype)
    blosc.decompress(b"".join([header, struct.pack("<2I", _BLOCK_START, size), block.data]), values)
    return values


def _decode(chunks: Sequence[tuple[bytes, int]], scratch: NDArray[Any], ignored: int) -> int | None:
    """Decode the chunks as one frame that lacks the `ignored` flags, and give their own flags."""
    first, length, size = chunks[0][0], scratch.shape[1], scratch[0].nbytes
    flags = _flags_of(first, scratch.itemsize, length)
    if flags is None:
        return None
    shared, block_start = first[:12], _BLOCK_START.to_bytes(4, "little")
    for packed, checksum in chunks:
        alike = packed.startswith(shared) and packed.startswith(block_start, _HEADER.size)
        if not alike or google_crc32c.value(packed) != checksum:
            return None

    parts = [packed for packed, _ in chunks]
    *starts, end = accumulate(map(len, parts), initial=_HEADER.size + 4 * len(parts))
    header = _HEADER.pack(*first[:2], flags & ~ignored, first[3], scratch.nbytes, size, end)
    block_starts = struct.pack(f"<{len(parts)}I", *(start + _BLOCK_START for start in starts))
    try:
        blosc.decompress(b"".join([header, block_starts, *parts]), scratch)
    except RuntimeError:
        return None
    return flags


def _flags_of(packed: bytes, item_size: int, length: int) -> int | None:
    """The flags of a chunk that is one compressed block of the right size. Blosc trusts these."""
    if len(packed) < _BLOCK_START or length % 8:
        return None
    header, size = _HEADER.unpack_from(packed), item_size * length
    is_usual = header[0] == 2 and header[3:] == (item_size, size, size, len(packed))
    return header[2] if is_usual and not header[2] & _UNCOMPRESSED else None
