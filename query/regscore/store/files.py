"""The bytes of a database's files, from a folder, a web server or an object store."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from regscore.errors import StoreError
from regscore.io.layout import PAGE
from regscore.io.urls import public_name, scheme_of

BLOCK_SIZE = 1 << 20

Item = TypeVar("Item")
Result = TypeVar("Result")


class MissingFileError(StoreError):
    """A file of the database is not there."""


class RefusedError(MissingFileError):
    """Access was refused. A bucket that may not be listed says the same of a missing file."""


class Files(Protocol):
    """Files below one root. `gap` is how many unwanted bytes are cheaper than another read."""

    gap: int

    def below(self, folder: str) -> "Files":
        """The files of a subfolder."""

    def describe(self, name: str) -> str:
        """The file's path or URL, without credentials."""

    def stream(self, name: str) -> Iterator[bytes]:
        """The whole file, in blocks."""

    def read(self, name: str, start: int, stop: int) -> bytes:
        """A range of the file; fewer bytes if it ends before `stop`."""

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """`map` for a function that reads these files: many calls at once, where that is faster."""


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

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return map(function, items)


def files_at(location: str | os.PathLike[str]) -> Files:
    """The address of a release's download page, as a browser shows it, stands for its folder."""
    if not isinstance(location, str) or not (scheme := scheme_of(location)):
        path = Path(location).expanduser()
        return LocalFiles(path.parent if path.name == PAGE else path)
    location = re.sub(rf"^([^?#]*)/{re.escape(PAGE)}(?=$|[?#])", r"\1", location)
    if scheme in ("http", "https"):
        from regscore.store.web import WebFiles

        return WebFiles(location)
    if scheme in ("s3", "gs"):
        from regscore.store.buckets import BucketFiles

        return BucketFiles(location)
    raise StoreError(
        f"a database cannot be read by {scheme}://. Give a folder, or a URL that starts with "
        "https://, http://, s3:// or gs://",
        public_name(location),
    )
