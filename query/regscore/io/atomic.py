"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial"
_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"))


def partial_path(path: Path) -> Path:
    """A name beside `path` that no other process uses, and that nobody takes for a result."""
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}{PARTIAL}")


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: str | os.PathLike[str], durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block ends without an error."""
    target = Path(path)
    if target.exists() and (not target.is_file() or target.parent in _DEVICE_FOLDERS):
        yield target  # a pipe or a device, such as /dev/stdout, must not be renamed over
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = partial_path(target)
    try:
        yield temporary
        if durable:
            flush_to_disk(temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(target)
        raise
    finally:
        remove(temporary)


def link_or_copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # the file system has no hard links
        shutil.copyfile(source, target)
