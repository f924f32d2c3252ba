"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from regscore.io.layout import check_output, resolved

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


def keep_access(old: Path, new: Path) -> None:
    """Give `new` the group and mode of what it will replace, so that a private file stays so."""
    if not old.exists() or old.is_dir() != new.is_dir():
        return
    before, now = old.stat(), new.stat()
    # A folder that its owner cannot write to could be neither moved into place nor cleared away.
    mode = stat.S_IMODE(before.st_mode) | stat.S_IRWXU * new.is_dir()
    if before.st_gid != now.st_gid:
        try:
            os.chown(new, -1, before.st_gid)
        except PermissionError:  # the old group's rights must not pass to another
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    if mode != stat.S_IMODE(now.st_mode):
        with suppress(PermissionError):  # some file systems have no modes
            new.chmod(mode)


@contextmanager
def replacing(
    path: str | os.PathLike[str], durable: bool = True, in_database: bool = False
) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block ends without an error.

    A database's own files are refused, except to the code that publishes them (`in_database`).
    """
    target = Path(path)
    if target.exists() and (not target.is_file() or target.parent in _DEVICE_FOLDERS):
        yield target  # a pipe or a device, such as /dev/stdout, must not be renamed over
        return
    target = resolved(target) if in_database else check_output(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = partial_path(target)
    try:
        if target.exists():
            temporary.touch(0o600)  # private while it is written, in case the old file is
        yield temporary
        if durable:
            flush_to_disk(temporary)
        keep_access(target, temporary)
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
