"""UCSC's 2bit: four bases to a byte, and a table of the runs of N."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import IO, BinaryIO

import numpy as np

from regscore.genome.contigs import Contigs
from regscore_builder.formats.appending import append
from regscore_builder.formats.file import NamedFile, damaged

SIGNATURE = 0x1A412743
BASES = b"TCAG"
CODES = np.array([max(BASES.find(byte), 0) for byte in range(256)], np.uint8)
CHUNK_BYTES = 1 << 22
TWO_BIT_MAGIC = struct.pack("<I", SIGNATURE)
_FOUR_BASES = np.frombuffer(BASES, np.uint8)[np.arange(256)[:, None] >> [6, 4, 2, 0] & 3]


@dataclass(frozen=True)
class TwoBitRecords:
    """The records of some contigs, end to end, and the size of each by its contig."""

    data: bytes
    sizes: dict[int, int]


def encode_record(length: int, gaps: bytes, bases: bytes | memoryview) -> bytes:
    """`gaps` has the start of each run of N, then the length of each."""
    # The zeros say that nothing is masked, and fill a reserved field.
    return b"".join([struct.pack("<2I", length, len(gaps) // 8), gaps, bytes(8), bases])


class TwoBitWriter:
    def __init__(self, file: BinaryIO, contigs: Contigs) -> None:
        self._file, self._contigs = file, contigs
        self._offsets: dict[int, int] = {}
        # Version 1 has 64-bit offsets. It is newer, so only a genome that needs it gets it.
        self._version = int(contigs.lengths.sum() > 1 << 32)
        append(file, self._index())

    def add(self, part: TwoBitRecords) -> None:
        starts = accumulate(part.sizes.values(), initial=append(self._file, part.data))
        self._offsets |= zip(part.sizes, starts, strict=False)

    def finish(self) -> None:
        for number, length in enumerate(self._contigs.lengths.tolist()):
            if number not in self._offsets:
                all_n = encode_record(length, struct.pack("<2I", 0, length), bytes(-(-length // 4)))
                self._offsets[number] = append(self._file, all_n)
        self._file.seek(0)
        append(self._file, self._index())

    def _index(self) -> bytes:
        fields = [struct.pack("<4I", SIGNATURE, self._version, len(self._contigs), 0)]
        for number, name in enumerate(name.encode() for name in self._contigs.names):
            offset = self._offsets.get(number, 0).to_bytes(4 << self._version, "little")
            fields += [bytes([len(name)]), name, offset]
        return b"".join(fields)


def read_two_bit(stream: IO[bytes], file: NamedFile) -> Iterator[str | bytes]:
    size = file.size

    def read(length: int) -> bytes:
        if stream.tell() + length > size:
            raise damaged(file.name, "it ends too early")
        return stream.read(length)

    def number(width: int = 4) -> int:
        return int.from_bytes(read(width), "little")

    version, count, _ = number(), number(), number()
    index = [(read(number(1)), number(8 if version else 4)) for _ in range(count)]
    for name, offset in index:
        stream.seek(min(offset, size))
        length = number()
        gap_starts, gap_lengths = np.frombuffer(read(8 * number()), "<u4").reshape(2, -1).tolist()
        read(8 * number() + 4)  # lower-case runs, and a reserved word
        bases = _FOUR_BASES[np.frombuffer(read((length + 3) // 4), np.uint8)].ravel()[:length]
        for start, gap in zip(gap_starts, gap_lengths, strict=True):
            bases[start : start + gap] = ord("N")
        yield name.decode(errors="replace")
        for start in range(0, length, CHUNK_BYTES):
            yield bases[start : start + CHUNK_BYTES].tobytes()
