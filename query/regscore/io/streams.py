"""Bytes of a plain or gzipped file, in blocks of whole lines."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

from isal import igzip, isal_zlib

from regscore.errors import InputError, LimitError
from regscore.io import bgzf
from regscore.limits import MAX_LINE_BYTES

PathOrStream = Path | str | IO[bytes]

BLOCK_BYTES = 8 << 20

_GZIP_MAGIC = b"\x1f\x8b"


class NotTextError(InputError):
    """Binary data where text belongs."""


def name_of(source: PathOrStream, name: Path | str | None = None) -> str:
    """What messages call a source."""
    return str(name or (source if isinstance(source, Path | str) else "input"))


@contextmanager
def open_bytes(source: PathOrStream, name: Path | str | None = None) -> Iterator[IO[bytes]]:
    """Open a file or stream, unpacking gzip. Damage met while reading is an `InputError`."""
    name = name_of(source, name)
    with ExitStack() as stack:
        if isinstance(source, Path | str):
            try:
                source = stack.enter_context(Path(source).open("rb"))
            except OSError as error:
                raise InputError(f"cannot be read: {error.strerror}", name) from None
        stream = io.BufferedReader(cast(io.RawIOBase, source))
        stack.callback(stream.detach)  # the caller's stream stays open
        is_gzip = stream.peek(bgzf.HEADER_SIZE).startswith(_GZIP_MAGIC)
        yield stream_of(_unpack(stream, name)) if is_gzip else stream


def _unpack(stream: "io.BufferedReader[io.RawIOBase]", name: str) -> Iterator[bytes | bytearray]:
    try:
        # BGZF cut between two blocks is valid gzip: only its own reader sees the loss.
        if bgzf.is_bgzf(stream.peek(bgzf.HEADER_SIZE)):
            yield from bgzf.decompress(stream)
        else:
            unpacked = igzip.IGzipFile(fileobj=stream)  # type: ignore[no-untyped-call]
            while chunk := unpacked.read(1 << 20):
                yield chunk
    except (EOFError, OSError, isal_zlib.error) as error:  # type: ignore[misc]
        raise InputError(
            f"the gzip data is truncated or damaged ({error}); copy or download it again", name
        ) from None


def stream_of(chunks: Iterable[bytes | bytearray]) -> IO[bytes]:
    return io.BufferedReader(_Chunks(chunks))


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes | bytearray]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def read_blocks(
    stream: IO[bytes], name: Path | str, size: Callable[[], int] | None = None
) -> Iterator[tuple[int, bytes]]:
    """Yield (number of the first line, whole lines each ending in LF), of about `size()` bytes."""
    line, rest = 1, b""
    while data := stream.read(size() if size else BLOCK_BYTES):
        if line == 1 and not rest:
            data = _without_byte_order_mark(data, name)
        data = rest + data
        # A CR at the very end may be the first half of a CRLF, so it waits for the next block.
        cut = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        block, rest = _with_line_feeds(data[:cut]), data[cut:]
        if (block.find(b"\n") if block else len(rest)) > MAX_LINE_BYTES:
            raise LimitError(f"the line is over the limit of {MAX_LINE_BYTES >> 20} MB", name, line)
        if block:
            yield line, block
            line += block.count(b"\n")
    if rest:
        yield line, _with_line_feeds(rest + b"\n")


def _without_byte_order_mark(data: bytes, name: Path | str) -> bytes:
    if b"\0" in data[:4096]:
        raise NotTextError(
            "this is not UTF-8 text (a spreadsheet, an archive or UTF-16?); "
            "save it as tab- or comma-separated UTF-8, plain or gzipped",
            name,
        )
    return data.removeprefix(codecs.BOM_UTF8)


def _with_line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
