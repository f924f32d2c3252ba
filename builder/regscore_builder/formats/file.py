"""A file to read, as the readers of every format see it."""

from dataclasses import dataclass
from pathlib import Path

from regscore.errors import InputError

NO_ROWS = "there are no rows here. Download the file again"


@dataclass(frozen=True)
class NamedFile:
    """`name` is what messages call the file: its URL, or its place in an archive."""

    path: Path
    name: str

    @property
    def size(self) -> int:
        return self.path.stat().st_size


def damaged(name: str, what: str) -> InputError:
    return InputError(f"the file is truncated or damaged ({what}). Copy or download it again", name)
