"""The work folder: results kept under a hash of what they depend on.

This is the one way in which a killed build resumes, and a rebuild redoes only what changed. A
result is a folder with a receipt of its files' checksums. Nothing is flushed to disk: what a power
cut tears, or what is damaged later, fails its checksum and is made again.
"""

import hashlib
import json
from collections.abc import Callable, Container
from functools import lru_cache
from pathlib import Path
from typing import Any

import deflate
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.io.atomic import partial_path, remove, replacing
from regscore.io.checksums import sha256_of
from regscore_builder.runtime.code import code_digest

_RECEIPT = ".receipt"


def key_of(module: str, *parts: object) -> str:
    """A hash of JSON values, and of the code that `module` runs to compute from them."""
    return _hash(code_digest(module), *parts)


def digest_of(*arrays: NDArray[Any]) -> str:
    """Stands for large arrays in a key."""
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def _receipt(folder: Path) -> bytes:
    files = sorted(path for path in folder.rglob("*") if path.name != _RECEIPT and path.is_file())
    sums = {str(path.relative_to(folder)): _crc32(path, *fingerprint(path)) for path in files}
    return json.dumps(sums).encode()


@lru_cache(1 << 14)
def _crc32(path: Path, *fingerprint: int) -> int:
    """A file is read again only if its fingerprint has changed."""
    checksum = 0
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 18):
            checksum = deflate.crc32(block, checksum)
    return checksum


def fingerprint(path: Path) -> list[int]:
    """Changes when the file does, even if its modification time is put back."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


class Work:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def checksum(self, path: Path) -> str:
        """An input's SHA-256, read again only when the file has changed."""
        before = fingerprint(path)
        note = self.folder / "checksums" / _hash(str(path.resolve()), before)
        if not note.exists():
            digest = sha256_of(path)
            if fingerprint(path) != before:
                raise InputError("the file changed while it was read. Run the command again", path)
            with replacing(note) as temporary:
                temporary.write_text(digest)
        return note.read_text()

    def path(self, kind: str, key: str) -> Path:
        return self.folder / kind / key

    def has(self, kind: str, key: str) -> bool:
        """Whether the result is finished and undamaged."""
        folder = self.path(kind, key)
        try:
            return (folder / _RECEIPT).read_bytes() == _receipt(folder)
        except FileNotFoundError:
            return False

    def cached(self, kind: str, key: str, make: Callable[[Path], object]) -> Path:
        """The folder that `make` filled for this key, now or in an earlier run."""
        folder = self.path(kind, key)
        if folder.is_dir():
            if self.has(kind, key):
                return folder
            remove(folder)
        temporary = partial_path(folder)
        temporary.mkdir(parents=True)
        try:
            make(temporary)
            (temporary / _RECEIPT).write_bytes(_receipt(temporary))
            temporary.rename(folder)
        except OSError as error:
            if not folder.is_dir():  # otherwise a rerun of the same task got there first
                if error.errno and not error.filename:  # a full disk names no file
                    error.filename = str(self.folder)
                raise
        finally:
            remove(temporary)
        return folder

    def keep_only(self, kind: str, keys: Container[str] = ()) -> None:
        for folder in list((self.folder / kind).glob("*")):
            if folder.name not in keys:
                remove(folder)


def work_beside(output: Path) -> Work:
    output = output.resolve()
    return Work(output.with_name(f"{output.name}.work"))
