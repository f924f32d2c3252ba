"""Read regscore databases: `regscore.open(path_or_url)` answers look-ups."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from regscore.errors import AssemblyError, InputError, LimitError, RegscoreError, StoreError
from regscore.version import VERSION

if TYPE_CHECKING:
    from regscore.database import Database

__version__ = VERSION
__all__ = ["AssemblyError", "InputError", "LimitError", "RegscoreError", "StoreError", "open"]


def open(location: str | os.PathLike[str]) -> Database:
    """Open a build's output folder, its `scores.zarr`, or the URL of either."""
    from regscore.database import Database

    return Database(location)
