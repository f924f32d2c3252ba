"""FASTA and 2bit, as a stream of contig names (str), each followed by its bases (bytes)."""

import codecs
from collections.abc import Iterator
from typing import IO

from regscore.errors import InputError
from regscore.io.streams import open_bytes
from regscore.limits import MAX_LINE_BYTES
from regscore_builder.formats.file import NamedFile
from regscore_builder.formats.twobit import CHUNK_BYTES, TWO_BIT_MAGIC, read_two_bit

_WHITESPACE = b" \t\r\n"
_UPPER = bytes(
    ord(letter if letter in "ACGT" else "N" if letter in "NRYKMSWBDHVX-" else "?")
    for letter in (chr(code).upper()[0] if code < 128 else "?" for code in range(256))
)


def read_sequences(file: NamedFile) -> Iterator[str | bytes]:
    """Bases are upper case, with N for every ambiguity code."""
    with file.path.open("rb") as stream:
        if stream.read(4) == TWO_BIT_MAGIC:
            yield from read_two_bit(stream, file)
            return
    with open_bytes(file.path, file.name) as unpacked:
        yield from _fasta(unpacked, file.name)


def _fasta(stream: IO[bytes], name: str) -> Iterator[str | bytes]:
    # Chunks rather than lines, since a contig may be one line of 250 MB.
    line, named = 1, False
    while chunk := stream.read(CHUNK_BYTES):
        first, *records = (chunk if named else chunk.removeprefix(codecs.BOM_UTF8)).split(b">")
        if not named and first.strip():
            raise InputError("this is not FASTA, which starts with '>', nor 2bit", name)
        yield _bases(first, name, line)
        line += first.count(b"\n")
        title = b""
        for number, record in enumerate(records, 1):
            if number == len(records) and b"\n" not in record:
                record += stream.readline(MAX_LINE_BYTES)
            text, ended, bases = record.partition(b"\n")
            title += text
            if not ended and number < len(records):
                title += b">"  # inside a description
                continue
            if not title.strip() or b"\r" in title.rstrip():
                raise InputError("'>' must be followed by a name and a line feed", name, line)
            yield title.split()[0].decode(errors="replace")
            yield _bases(bases, name, line + 1)
            line, named, title = line + record.count(b"\n"), True, b""


def _bases(text: bytes, name: str, line: int) -> bytes:
    bases = text.translate(_UPPER, _WHITESPACE)
    if b"?" in bases:
        code = text.translate(None, _WHITESPACE)[bases.index(b"?")]
        line += text.count(b"\n", 0, text.index(code))
        raise InputError(f"{chr(code)!r} is not a DNA base", name, line)
    return bases
