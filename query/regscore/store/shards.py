"""Zarr v3 shards, encoded and decoded directly: zarr-python takes 30 times as long for a chunk.

A shard is its chunks, then a tail: a copy of each chunk's crc32c (bytes that Zarr ignores), and
Zarr's index. The manifest seals the tail and the tail vouches for each chunk, so a chunk from
another build is caught without reading the whole file.
"""

import hashlib
import struct
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
from numcodecs import VLenUTF8, blosc
from numpy.typing import NDArray

from regscore.store.manifest import FileRecord
from regscore.store.scores import MISSING_CODE, NO_SCORE, SCORE_ARRAYS

CHUNK_LENGTH = 1 << 14
SHARD_LENGTH = 1 << 21
_VARYING_LEVEL = 3
_MAX_CHUNK_BYTES = 1 << 28
_BLOSC_SIZES = struct.Struct("<4xI4xI")  # decoded and encoded bytes, from a Blosc header

blosc.use_threads = False  # Blosc's own pool only slows chunks this small, and holds a lock


class Compression(NamedTuple):
    codec: str
    level: int
    shuffle: str


_SHUFFLES = {"noshuffle": blosc.NOSHUFFLE, "shuffle": blosc.SHUFFLE, "bitshuffle": blosc.BITSHUFFLE}


def compression_for(dtype: str, name: str = "") -> Compression:
    if dtype in ("uint8", "uint16") or name in SCORE_ARRAYS:  # read by every look-up
        return Compression("lz4", 5, "bitshuffle")
    if dtype == "int32":  # long runs of one element
        return Compression("lz4", 5, "noshuffle")
    if dtype == "int64":
        return Compression("lz4", 5, "shuffle")
    return Compression("zstd", 1, "noshuffle")  # tracks repeat few values, which a shuffle hides


def fill_value(dtype: str, name: str = "") -> Any:
    if dtype == "int32" and name in SCORE_ARRAYS:
        return NO_SCORE
    fills = {"uint8": ord("N"), "uint16": MISSING_CODE, "bool": False, "str": ""}
    return fills.get(dtype, np.nan if dtype.startswith("float") else -1)


def dtype_name(values: NDArray[Any]) -> str:
    return "str" if values.dtype.kind in "OUT" else values.dtype.name


def numpy_dtype(dtype: str) -> np.dtype[Any]:
    return np.dtype(object) if dtype == "str" else np.dtype(dtype).newbyteorder("<")


def tail_size(chunks_per_shard: int) -> int:
    return 20 * chunks_per_shard + 4


def seal_of(tail: bytes) -> str:
    return hashlib.sha256(tail).hexdigest()[:16]


def _crc32c(data: bytes) -> bytes:
    return int(google_crc32c.value(data)).to_bytes(4, "little")


def encode_shard(
    values: NDArray[Any], chunk_length: int, chunks_per_shard: int, name: str = ""
) -> tuple[bytes, FileRecord]:
    dtype = dtype_name(values)
    codec, level, shuffle = compression_for(dtype, name)
    values = np.ascontiguousarray(values, numpy_dtype(dtype))
    index = np.full((chunks_per_shard, 2), np.iinfo(np.uint64).max, "<u8")
    parts: list[bytes] = []
    size = 0
    for number, first in enumerate(range(0, len(values), chunk_length)):
        chunk = values[first : first + chunk_length]
        if len(chunk) < chunk_length:
            padding = np.full(chunk_length - len(chunk), fill_value(dtype, name), values.dtype)
            chunk = np.concatenate([chunk, padding])
        raw = VLenUTF8().encode(chunk.copy()) if dtype == "str" else chunk
        # A track that varies at every base needs zstd's short matches: a third smaller, but slow.
        varies = dtype == "float32" and bool(parts) and len(parts[-2]) > chunk.nbytes // 4
        effort = _VARYING_LEVEL if varies else level
        packed = blosc.compress(raw, codec.encode(), effort, _SHUFFLES[shuffle])
        parts += [packed, _crc32c(packed)]
        index[number] = size, len(packed) + 4
        size += len(packed) + 4
    checksums = b"".join(parts[1::2]).ljust(4 * chunks_per_shard, b"\0")
    tail = checksums + index.tobytes() + _crc32c(index.tobytes())
    data = b"".join([*parts, tail])
    return data, FileRecord(len(data), hashlib.sha256(data).hexdigest(), seal_of(tail))


def decode_tail(tail: bytes) -> NDArray[np.int64]:
    """A row for each chunk: its first byte, the end of its compressed bytes, and their crc32c."""
    count = len(tail) // 20
    spans = np.empty((count, 3), np.int64)
    spans[:, :2] = np.frombuffer(tail, "<i8", 2 * count, 4 * count).reshape(count, 2)
    spans[:, 1] += spans[:, 0] - 4
    spans[:, 2] = np.frombuffer(tail, "<u4", count)
    return spans


def decode_chunk(packed: bytes, checksum: int, out: NDArray[Any]) -> bool:
    """Fill `out`, which is one chunk long. False if the bytes are not that chunk."""
    if len(packed) < _BLOSC_SIZES.size or google_crc32c.value(packed) != checksum:
        return False
    # Blosc trusts its header, and a stranger's checksums may be right for wrong bytes.
    decoded_size, packed_size = _BLOSC_SIZES.unpack_from(packed)
    if packed_size != len(packed) or decoded_size > _MAX_CHUNK_BYTES:
        return False
    try:
        if out.dtype.hasobject:
            text = blosc.decompress(packed)
            if int.from_bytes(text[:4], "little") != len(out):
                return False
            VLenUTF8().decode(text, out)
        elif decoded_size == out.nbytes:
            blosc.decompress(packed, out)
        else:
            return False
    except (RuntimeError, ValueError):
        return False
    return True
