"""A file's first bytes as a small, valid file of its format, which the real parsers can read."""

import io
import tarfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from regscore.errors import InputError
from regscore_builder.formats.bbi.layout import BIGBED_MAGIC, BIGWIG_MAGIC, HEADER
from regscore_builder.formats.file import damaged
from regscore_builder.sources.files import patterns_matching

HEAD_BYTES = 1 << 18
_MOST_UNPACKED = 1 << 24
_GZIP_MAGIC, _ZIP_MAGIC = b"\x1f\x8b", b"PK\3\4"


@dataclass(frozen=True)
class Head:
    """`read` gives HEAD_BYTES from an offset. It is None where only the start can be had."""

    name: str
    data: bytes
    size: int | None
    read: Callable[[int], bytes] | None = None

    @property
    def is_whole(self) -> bool:
        return len(self.data) == self.size or (self.size is None and len(self.data) < HEAD_BYTES)

    @property
    def bbi_magic(self) -> bytes | None:
        return self.data[:4] if self.data.startswith((BIGWIG_MAGIC, BIGBED_MAGIC)) else None

    def unpacked(self) -> "Head":
        """Without gzip. The size of a file that is not all here is scaled up from its head."""
        if not self.data.startswith(_GZIP_MAGIC):
            return self
        data, rest, ended = b"", self.data, False
        while rest.startswith(_GZIP_MAGIC) and len(data) < _MOST_UNPACKED:  # bgzip has many members
            member = zlib.decompressobj(wbits=31)
            try:
                data += member.decompress(rest, _MOST_UNPACKED - len(data))
            except zlib.error as error:
                raise damaged(self.name, str(error)) from None
            rest, ended = member.unused_data or member.unconsumed_tail, member.eof
        if self.is_whole and len(data) < _MOST_UNPACKED:
            if not ended:
                raise damaged(self.name, "its gzip data ends too early")
            return Head(self.name, data, len(data))
        scale = (self.size or len(self.data)) / (len(self.data) - len(rest))
        return Head(self.name, data, max(round(len(data) * scale), len(data) + 1))

    def first_member(self, patterns: Sequence[str]) -> "Head | None":
        """The first member of a tar that matches, if it begins within these bytes."""
        if self.data.startswith(_ZIP_MAGIC):
            return None  # a zip is read from its end
        data, names = self.unpacked().data, []
        with suppress(tarfile.TarError, EOFError), tarfile.open(fileobj=io.BytesIO(data)) as tar:
            for member in tar:
                names.append(member.name)
                start, size = member.offset_data, member.size
                if member.isfile() and patterns_matching(member.name, patterns):
                    assert tar.fileobj
                    tar.fileobj.seek(start)
                    return Head(f"{self.name}/{member.name}", tar.fileobj.read(size), size)
        if self.is_whole:
            holds = f"It holds: {', '.join(names[:10])}" if names else "It is no tar or zip archive"
            raise InputError(f"no member matches {min(patterns)!r}. {holds}", self.name)
        return None

    def save_text(self, path: Path, before: bytes = b"") -> bool:
        """Cut where the last line that starts with `before` begins. False if nothing is left."""
        text = self.unpacked()
        stop = len(text.data) if text.is_whole else text.data.rfind(b"\n" + before) + 1
        path.write_bytes(text.data[:stop])
        return bool(stop) or text.is_whole

    def save_bbi(self, path: Path) -> bool:
        """A bigWig or bigBed with its header and contigs. False if those cannot be had.

        The rest is a hole in the file, so that its index reads as having no blocks.
        """
        if self.is_whole:
            return bool(path.write_bytes(self.data))
        _, _, _, names_at, _, index_at, *_ = HEADER.unpack_from(self.data)
        if not self.size or not self.read:
            return False
        with path.open("wb") as file:
            file.write(self.data[:index_at])
            if names_at < self.size:
                file.seek(names_at)
                names = self.read(names_at)
                file.write(names[: index_at - names_at] if names_at < index_at else names)
            file.truncate(self.size)
        return True
