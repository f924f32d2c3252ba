"""The container of bigWig and bigBed (Kent et al. 2010): contigs, a block index and blocks."""

import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import deflate
import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.contigs import Contigs
from regscore.errors import InputError
from regscore.intervals import Int64s
from regscore_builder.sources.files import File

BIGWIG_MAGIC = struct.pack("<I", 0x888FFC26)
BIGBED_MAGIC = struct.pack("<I", 0x8789F2EB)
MAX_BLOCK_BYTES = 1 << 28

_HEADER = struct.Struct("<4s4xQ8xQ4xQ8xI")
_BOUNDS = [(name, "<u4") for name in ("first_contig", "start", "last_contig", "end")]
_INDEX_BRANCH = np.dtype([*_BOUNDS, ("offset", "<u8")])
_INDEX_LEAF = np.dtype([*_BOUNDS, ("offset", "<u8"), ("size", "<u8")])
_BED_RECORD = re.compile(rb"(.{12})([^\0]*)\0", re.DOTALL)
_BED_BLOCKS_A_BATCH = 512
_WORTH_READING = 1 << 13  # a shorter gap between blocks costs less than another system call


def damaged(name: str, what: str) -> InputError:
    return InputError(f"the file is truncated or damaged ({what}). Copy or download it again", name)


@dataclass(frozen=True)
class Container:
    contigs: Contigs  # in the order of the file's ids
    blocks: NDArray[Any]  # of _INDEX_LEAF
    block_bytes: int  # the most that a block unpacks to; 0 if blocks are not compressed
    fields: list[str]  # a bigBed's own names for its columns


def read_container(file: File, magic: bytes) -> Container:
    size = file.size
    with file.path.open("rb", buffering=0) as stream:

        def read(offset: int, length: int) -> bytes:
            if offset + length > size:
                raise damaged(file.name, "it ends too early")
            return os.pread(stream.fileno(), length, offset)

        def leaves(root: int, leaf: np.dtype[Any], branch: np.dtype[Any]) -> NDArray[Any]:
            found, waiting, total = [], [root], 0
            while waiting:
                offset = waiting.pop()
                is_leaf, count = struct.unpack("<?xH", read(offset, 4))
                kind = leaf if is_leaf else branch
                items = np.frombuffer(read(offset + 4, count * kind.itemsize), kind)
                if (total := total + 4 + items.nbytes) > size:
                    raise damaged(file.name, "its index runs in circles")
                if is_leaf:
                    found.append(items.tobytes())
                else:
                    waiting += items["offset"][::-1].tolist()
            return np.frombuffer(b"".join(found), leaf)

        found, names_at, index_at, schema_at, block_bytes = _HEADER.unpack(read(0, _HEADER.size))
        if found != magic:
            kind = "bigWig" if magic == BIGWIG_MAGIC else "bigBed"
            raise InputError(f"this is not a {kind} file (little-endian, not gzipped)", file.name)
        (name_bytes,) = struct.unpack("<I", read(names_at + 8, 4))
        if not 0 < name_bytes <= 4096 or block_bytes > MAX_BLOCK_BYTES:
            raise damaged(file.name, "its header is impossible")
        name = ("name", f"S{name_bytes}")
        names = leaves(
            names_at + 32,
            np.dtype([name, ("id", "<u4"), ("length", "<u4")]),
            np.dtype([name, ("offset", "<u8")]),
        )
        blocks = leaves(index_at + 48, _INDEX_LEAF, _INDEX_BRANCH)
        schema = read(schema_at, max(0, min(size - schema_at, 1 << 16))) if schema_at else b""
    names = names[np.argsort(names["id"])]
    if (
        (names["id"] != np.arange(len(names))).any()
        or (np.maximum(blocks["first_contig"], blocks["last_contig"]) >= len(names)).any()
        or (blocks["offset"].astype(float) + blocks["size"] > size).any()
    ):
        raise damaged(file.name, "its index is impossible")
    contigs = Contigs([name.decode(errors="replace") for name in names["name"]], names["length"])
    return Container(contigs, blocks, block_bytes, _field_names(schema))


def _field_names(schema: bytes) -> list[str]:
    """From an autoSql table, whose lines read `uint chromStart; "Start position"`."""
    text = re.sub(r'"[^"]*"', "", schema.partition(b"\0")[0].decode(errors="replace"))
    return re.findall(r"\b(\w+)\s*;", text)


def read_packed(path: Path, offsets: Int64s, sizes: Int64s) -> tuple[NDArray[np.uint8], Int64s]:
    """Some blocks as they are stored, and where each starts. Neighbours are read in one call."""
    stops = offsets + sizes
    apart = np.ones(len(offsets), bool)
    apart[1:] = (offsets[1:] < stops[:-1]) | (offsets[1:] > stops[:-1] + _WORTH_READING)
    origins = offsets[apart]
    lengths = stops[np.roll(apart, -1)] - origins
    places = np.cumsum(lengths) - lengths
    data = np.zeros(lengths.sum(), np.uint8)
    view = data.data
    with path.open("rb", buffering=0) as stream:
        for origin, place, length in np.column_stack([origins, places, lengths]).tolist():
            os.preadv(stream.fileno(), [view[place : place + length]], origin)
    return data, offsets + (places - origins)[np.cumsum(apart) - 1]


def _unpacked(file: File, container: Container) -> Iterator[list[bytes]]:
    offsets, sizes = (container.blocks[key].astype(np.int64) for key in ("offset", "size"))
    for first in range(0, max(1, len(offsets)), _BED_BLOCKS_A_BATCH):
        part = slice(first, first + _BED_BLOCKS_A_BATCH)
        data, starts = read_packed(file.path, offsets[part], sizes[part])
        blocks = [data[at : at + n].tobytes() for at, n in zip(starts, sizes[part], strict=True)]
        try:
            most = container.block_bytes
            yield [bytes(deflate.zlib_decompress(b, most)) for b in blocks] if most else blocks
        except deflate.DeflateError:
            raise damaged(file.name, "a block does not unpack") from None


def bigbed_rows(file: File, container: Container) -> Iterator[pl.DataFrame]:
    """`line` (the record number), `chrom`, `start`, `end` and `rest`, a list of other fields."""
    names, line = pl.Series(container.contigs.names, dtype=pl.String), 1
    for blocks in _unpacked(file, container):
        if not all(block.endswith(b"\0") for block in blocks):
            raise damaged(file.name, "a record is cut short")
        records = _BED_RECORD.findall(b"".join(blocks))
        spans = np.frombuffer(b"".join(span for span, _ in records), "<u4").reshape(-1, 3)
        if (spans[:, 0] >= len(names)).any():
            raise damaged(file.name, "a record is on no contig")
        rest = b"".join(rest + b"\0" for _, rest in records).decode(errors="replace").split("\0")
        yield pl.DataFrame(
            {
                "line": np.arange(line, line + len(records)),
                "chrom": names.gather(spans[:, 0]),
                "start": spans[:, 1].astype(np.int64),
                "end": spans[:, 2].astype(np.int64),
                "rest": pl.Series(rest[:-1], dtype=pl.String).str.split("\t"),
            }
        )
        line += len(records)
