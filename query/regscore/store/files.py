"""The bytes of a database's files, from a folder or a web server."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from regscore.errors import StoreError
from regscore.io.urls import is_url

BLOCK_SIZE = 1 << 20


class MissingFileError(StoreError):
    """A file of the database is not there."""


class Files(Protocol):
    """Files below one root. `gap` is how many unwanted bytes are cheaper than another read."""

    gap: int

    def below(self, folder: str) -> "Files":
        """The files of a subfolder, or with `..` of the parent."""

    def describe(self, name: str) -> str:
        """The file's path or URL, without credentials."""

    def stream(self, name: str) -> Iterator[bytes]:
        """The whole file, in blocks."""

    def read(self, name: str, start: int, stop: int) -> bytes:
        """A range of the file; fewer bytes if it ends before `stop`."""


class LocalFiles:
    gap = 1 << 13

    def __init__(self, root: Path) -> None:
        self.root = str(root.resolve())  # workers and later calls may have another directory

    def below(self, folder: str) -> "LocalFiles":
        return LocalFiles(Path(self.root, folder))

    def describe(self, name: str) -> str:
        return f"{self.root}/{name}"

    def stream(self, name: str) -> Iterator[bytes]:
        start = 0
        while block := self.read(name, start, start + BLOCK_SIZE):
            yield block
            start += len(block)

    def read(self, name: str, start: int, stop: int) -> bytes:
        # Opening for each read costs microseconds, and leaves nothing to share, close or pickle.
        path = self.describe(name)
        try:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                return os.pread(descriptor, stop - start, start)
            finally:
                os.close(descriptor)
        except (FileNotFoundError, NotADirectoryError):
            raise MissingFileError("the file is missing. Copy or build it again", path) from None
        except OSError as error:
            raise StoreError(f"cannot be read: {error.strerror}", path) from None


def files_at(location: str | os.PathLike[str]) -> Files:
    if isinstance(location, str) and is_url(location):
        from regscore.store.remote import RemoteFiles

        return RemoteFiles(location)
    return LocalFiles(Path(location).expanduser())
