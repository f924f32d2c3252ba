"""Where a database keeps its files, and the one guard that keeps other output away from them."""

import os
from contextlib import suppress
from pathlib import Path, PurePath

from regscore.errors import InputError

STORE_FOLDER, MANIFEST, CHECKSUMS = "scores.zarr", "manifest.json", "SHA256SUMS"
PAGE, DOWNLOADS, HUB_FOLDER, REPORT_FOLDER = "index.html", "downloads", "hub", "report"
BESIDE_STORE = (CHECKSUMS, PAGE, DOWNLOADS, HUB_FOLDER, REPORT_FOLDER)


def is_store(folder: Path) -> bool:
    """Told without the manifest, since a damaged database is still a database."""
    return (folder / "regions" / "offset").is_dir()


def is_store_file(name: str) -> bool:
    """Whether a path within a store has the form of its manifest, its metadata or a shard."""
    path = PurePath(name)
    is_shard = path.parent.name == "c" and path.name.isdigit()
    return is_shard or path.name == "zarr.json" or name == MANIFEST


def resolved(path: str | os.PathLike[str]) -> Path:
    """`Path.resolve`, except that a loop of symbolic links is an OSError that names the path."""
    with suppress(FileNotFoundError):
        Path(path).stat()
    return Path(path).resolve()


def check_output(path: str | os.PathLike[str]) -> Path:
    """The resolved path of a file or folder to write, unless a database keeps its files there."""
    target = resolved(path)
    for folder in (target, *target.parents):
        is_reserved = folder.name in BESIDE_STORE and is_store(folder.parent / STORE_FOLDER)
        if is_reserved or is_store(folder):
            raise InputError("this belongs to a database. Choose an output outside it", path)
    return target
