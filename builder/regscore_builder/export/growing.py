"""A file that grows part by part, and that a later run can take up where a killed one stopped."""

import os
import pickle
import struct
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from google_crc32c import value as crc32c

from regscore_builder.export.layout import Part, Writer

# The size and checksum of a journal's entry, then those of the part's data in the file.
_ENTRY = struct.Struct("<QIQI")


class GrowingFile(ExitStack):
    """Beside the file lies a journal of its parts, each without the data that the file holds.

    Neither is flushed to disk: what a power cut tears fails its checksum, and is made again.
    """

    def __init__(self, path: Path, start_writer: Callable[[BinaryIO], Writer]) -> None:
        super().__init__()
        self.path = path
        self.has_rows = False
        self._start_writer = start_writer
        self._journal = path.with_name(f"{path.name}.journal")

    def resume(self) -> int:
        """Keep the parts that an earlier run left undamaged, and return how many those are."""
        if self.path.exists() and self.path.stat().st_nlink > 1:
            self.path.unlink()  # a release holds it, and must not see it change
        kept = end = 0
        with self._journal.open("a+b") as journal:
            journal.seek(0)
            while self._replay(journal):
                kept, end = kept + 1, journal.tell()
            journal.truncate(end)
        return kept

    def add(self, part: Part | None) -> None:
        self._append(part)
        data, entry = part.data if part else b"", pickle.dumps(part and part.with_data(b""))
        with self._journal.open("ab") as journal:
            journal.write(_ENTRY.pack(len(entry), crc32c(entry), len(data), crc32c(data)) + entry)

    def finish(self) -> None:
        if self.has_rows:
            file, writer = self._opened
            file.truncate()  # an earlier run may have got further
            writer.finish()
            del self._opened  # its index would stay in memory until the last file ends
        self.close()

    def _append(self, part: Part | None) -> None:
        if part:
            self.has_rows = True
            self._opened[1].add(part)

    def _replay(self, journal: BinaryIO) -> bool:
        """Give the writer the journal's next part again, if that is whole."""
        head = journal.read(_ENTRY.size)
        if len(head) < _ENTRY.size:
            return False
        entry_size, entry_checksum, size, checksum = _ENTRY.unpack(head)
        if not (entry := _read_checked(journal, entry_size, entry_checksum)):
            return False
        if part := pickle.loads(entry):
            file, _ = self._opened
            start = file.tell()
            data = _read_checked(file, size, checksum)
            file.seek(start)
            if not data:
                return False
            self._append(part.with_data(data))
        return True

    @cached_property
    def _opened(self) -> tuple[BinaryIO, Writer]:
        """Opened with the first rows, since an export may have a thousand files."""
        self.path.touch()
        file = self.enter_context(self.path.open("r+b"))
        return file, self._start_writer(file)


def _read_checked(file: BinaryIO, size: int, checksum: int) -> bytes | None:
    data = file.read(min(size, os.fstat(file.fileno()).st_size))
    return data if len(data) == size and crc32c(data) == checksum else None
