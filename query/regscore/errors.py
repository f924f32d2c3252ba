"""Faults that a user can act on. Any other exception is a bug, and keeps its traceback."""

import os


class RegscoreError(Exception):
    """A message for the user, led by the file and line that it concerns."""

    def __init__(
        self, message: str, path: str | os.PathLike[str] | None = None, line: int | None = None
    ) -> None:
        place = [os.fspath(path)] if path is not None else []
        if line is not None:
            place.append(f"line {line}")
        super().__init__(f"{', '.join(place)}: {message}" if place else message)
        self.message = message
        self.path = path
        self.line = line


class InputError(RegscoreError):
    """A file, recipe or argument that cannot be used as it is."""


class AssemblyError(InputError):
    """Coordinates that belong to another genome assembly."""


class LimitError(InputError):
    """Input past one of the stated limits."""


class StoreError(RegscoreError):
    """A database that is missing, damaged, unreachable or of another format version."""
