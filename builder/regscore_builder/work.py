"""The work folder: results kept under a hash of what they depend on.

That one mechanism resumes a killed build and limits a rebuild to what changed.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from regscore.checksums import sha256_of
from regscore.errors import InputError
from regscore.output import flush_to_disk, partial_path, remove, replacing
from regscore.version import VERSION


def key_of(*parts: object) -> str:
    """A hash of JSON values, and of the version of the code that computes from them."""
    text = json.dumps([VERSION, *parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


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
        note = self.folder / "checksums" / key_of(str(path.resolve()), before)
        if not note.exists():
            digest = sha256_of(path)
            if fingerprint(path) != before:
                raise InputError("the file changed while it was read. Run the command again", path)
            with replacing(note) as temporary:
                temporary.write_text(digest)
        return note.read_text()

    def has(self, kind: str, key: str) -> bool:
        return (self.folder / kind / key).is_dir()

    def cached(self, kind: str, key: str, make: Callable[[Path], None]) -> Path:
        """The folder that `make` filled for this key, now or in an earlier run."""
        folder = self.folder / kind / key
        if not folder.is_dir():
            temporary = partial_path(folder)
            temporary.mkdir(parents=True)
            try:
                make(temporary)
                for path in temporary.rglob("*"):
                    flush_to_disk(path)
                try:
                    temporary.rename(folder)
                except OSError:
                    if not folder.is_dir():  # otherwise a rerun of the same task got there first
                        raise
            except OSError as error:
                if error.errno and not error.filename:  # a full disk names no file
                    error.filename = str(self.folder)
                raise
            finally:
                remove(temporary)
        return folder


def work_beside(output: Path) -> Work:
    output = output.resolve()
    return Work(output.with_name(f"{output.name}.work"))
