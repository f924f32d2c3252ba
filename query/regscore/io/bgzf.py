"""BGZF, the blocked gzip of VCF and tabix files, on libdeflate, which releases the GIL."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO

import deflate

# Leaves room in a 64 KiB block for data that does not compress.
BLOCK_SIZE = 0xFF00
HEADER_SIZE = 18
EOF = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")

_HEADER = EOF[:16]
_FOOTER = struct.Struct("<II")
_MAX_BLOCK = 1 << 16


def compress(data: bytes | memoryview, level: int = 1) -> bytes:
    """Whole blocks that hold `data`. Results can be joined; the file must then end with `EOF`."""
    view = memoryview(data).cast("B")
    parts: list[bytes | bytearray] = []
    for start in range(0, len(view), BLOCK_SIZE):
        block = view[start : start + BLOCK_SIZE]
        packed = deflate.deflate_compress(block, level)
        last_byte = HEADER_SIZE + len(packed) + _FOOTER.size - 1
        footer = _FOOTER.pack(deflate.crc32(block), len(block))
        parts += [_HEADER, last_byte.to_bytes(2, "little"), packed, footer]
    return b"".join(parts)


@contextmanager
def packing(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """A stream that compresses into `file`. After an error the end marker is left out."""

    class Blocks(io.RawIOBase):
        def writable(self) -> bool:
            return True

        def write(self, data: Any) -> int:
            file.write(compress(data))
            return len(data)

    with io.BufferedWriter(Blocks(), 16 * BLOCK_SIZE) as stream:
        yield stream
    file.write(EOF)


def is_bgzf(head: bytes) -> bool:
    """Whether these bytes start a block."""
    return head[:4] == _HEADER[:4] and head[10:16] == _HEADER[10:]


def decompress(stream: BinaryIO) -> Iterator[bytearray]:
    """The content of each block. Raises EOFError if the file is cut, OSError if it is damaged."""
    size = -1
    while header := stream.read(HEADER_SIZE):
        length = int.from_bytes(header[16:], "little") + 1
        if len(header) < HEADER_SIZE:
            raise EOFError("it ends inside a block")
        if not is_bgzf(header) or length < len(EOF):
            raise OSError("a block has no BGZF header")
        block = header + stream.read(length - HEADER_SIZE)
        if len(block) < length:
            raise EOFError("it ends inside a block")
        size = int.from_bytes(block[-4:], "little")
        try:
            # The stated size is not trusted with an allocation.
            yield deflate.gzip_decompress(block, _MAX_BLOCK)
        except deflate.DeflateError:
            raise OSError("a block fails its checksum") from None
    if size:
        raise EOFError("it has no end-of-file marker")
