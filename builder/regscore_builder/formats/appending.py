"""Writes that are read back as they are made."""

import errno
import os
from typing import BinaryIO


def append(file: BinaryIO, data: bytes) -> int:
    """Write at the file's position, check that the bytes are there, and return their offset."""
    offset = file.tell()
    file.write(data)
    file.flush()
    confirm(os.pread(file.fileno(), len(data), offset) == data)
    return offset


def confirm(found_as_written: bool) -> None:
    if not found_as_written:
        raise OSError(errno.EIO, "the file does not read back as it was written")
