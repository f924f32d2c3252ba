"""Read the container: its contigs, its block index and its blocks."""

import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import deflate
import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.genome.contigs import Contigs
from regscore.genome.intervals import Int64s
from regscore_builder.formats.bbi.layout import (
    BIGWIG_MAGIC,
    BLOCK_TREE_HEADER_BYTES,
    CONTIG_TREE_HEADER_BYTES,
    HEADER,
    NODE,
)
from regscore_builder.formats.file import NamedFile, damaged

MAX_BLOCK_BYTES = 1 << 28

_BOUNDS = [(name, "<u4") for name in ("first_contig", "start", "last_contig", "end")]
_INDEX_BRANCH = np.dtype([*_BOUNDS, ("offset", "<u8")])
_INDEX_LEAF = np.dtype([*_BOUNDS, ("offset", "<u8"), ("size", "<u8")])
_BED_RECORD = re.compile(rb"(.{12})([^\0]*)\0", re.DOTALL)
_BED_BLOCKS_A_BATCH = 512
_WORTH_READING = 1 << 13  # a shorter gap between blocks costs less than another system call


@dataclass(frozen=True)
class Container:
    contigs: Contigs  # in the order of the file's ids
    blocks: NDArray[Any]  # of _INDEX_LEAF
    block_bytes: int  # the most that a block unpacks to; 0 if blocks are not compressed
    fields: list[str]  # a bigBed's own names for its columns


def read_container(file: NamedFile, magic: bytes) -> Container:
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
                is_leaf, count = NODE.unpack(read(offset, NODE.size))
                kind = leaf if is_leaf else branch
                items = np.frombuffer(read(offset + 4, count * kind.itemsize), kind)
                if (total := total + 4 + items.nbytes) > size:
                    raise damaged(file.name, "its index runs in circles")
                if is_leaf:
                    found.append(items.tobytes())
                else:
                    waiting += items["offset"][::-1].tolist()
            return np.frombuffer(b"".join(found), leaf)

        _, _, _, names_at, _, index_at, _, _, schema_at, _, block_bytes, _ = HEADER.unpack(
            read(0, HEADER.size)
        )
        if read(0, len(magic)) != magic:
            kind = "bigWig" if magic == BIGWIG_MAGIC else "bigBed"
            raise InputError(f"this is not a {kind} file (little-endian, not gzipped)", file.name)
        (name_bytes,) = struct.unpack("<I", read(names_at + 8, 4))
        if not 0 < name_bytes <= 4096 or block_bytes > MAX_BLOCK_BYTES:
            raise damaged(file.name, "its header is impossible")
        name = ("name", f"S{name_bytes}")
        names = leaves(
            names_at + CONTIG_TREE_HEADER_BYTES,
            np.dtype([name, ("id", "<u4"), ("length", "<u4")]),
            np.dtype([name, ("offset", "<u8")]),
        )
        blocks = leaves(index_at + BLOCK_TREE_HEADER_BYTES, _INDEX_LEAF, _INDEX_BRANCH)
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


def read_blocks(file: NamedFile, offsets: Int64s, sizes: Int64s, most: int) -> list[Any]:
    """Some blocks, which unpack to `most` bytes or fewer; 0 means that they are not compressed."""
    # Neighbouring blocks are read in one call.
    stops = offsets + sizes
    apart = np.ones(len(offsets), bool)
    apart[1:] = (offsets[1:] < stops[:-1]) | (offsets[1:] > stops[:-1] + _WORTH_READING)
    origins = offsets[apart]
    lengths = stops[np.roll(apart, -1)] - origins
    places = np.cumsum(lengths) - lengths
    data = np.zeros(lengths.sum(), np.uint8).data
    with file.path.open("rb", buffering=0) as stream:
        for origin, place, length in np.column_stack([origins, places, lengths]).tolist():
            os.preadv(stream.fileno(), [data[place : place + length]], origin)
    starts = offsets + (places - origins)[np.cumsum(apart) - 1]
    # A block unpacks in microseconds, so `map` keeps the interpreter out of the loop.
    blocks = map(data.__getitem__, map(slice, starts.tolist(), (starts + sizes).tolist()))
    try:
        return list(map(deflate.zlib_decompress, blocks, repeat(most)) if most else blocks)
    except deflate.DeflateError:
        raise damaged(file.name, "a block does not unpack") from None


def bigbed_rows(file: NamedFile, container: Container) -> Iterator[pl.DataFrame]:
    """`line` (the record number), `chrom`, `start`, `end` and `rest`, a list of other fields."""
    names, line = pl.Series(container.contigs.names, dtype=pl.String), 1
    offsets, sizes = (container.blocks[key].astype(np.int64) for key in ("offset", "size"))
    for first in range(0, max(1, len(offsets)), _BED_BLOCKS_A_BATCH):
        part = slice(first, first + _BED_BLOCKS_A_BATCH)
        blocks = read_blocks(file, offsets[part], sizes[part], container.block_bytes)
        if not all(block[-1:] == b"\0" for block in blocks):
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
