"""Put a finished release in place whole, and never over anything that is not ours."""

import ctypes
import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from regscore.errors import InputError, StoreError
from regscore.inspect.verify import verify
from regscore.io.atomic import PARTIAL, flush_to_disk, keep_access, partial_path, remove
from regscore.io.checksums import is_ours, read_checksums, write_checksums
from regscore.io.layout import CHECKSUMS, MANIFEST, STORE_FOLDER, check_output
from regscore_builder.runtime.work import Work, work_beside

log = logging.getLogger(__name__)

LOCK = "regscore.lock"
_NAMES_SHOWN = 12
_FILE_MANAGER_LITTER = {".DS_Store", "Thumbs.db"}


def files_in(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _refuse_foreign(output: Path) -> None:
    if output.exists() and not output.is_dir():
        raise InputError("this is a file, and a database is a folder. Choose another name", output)
    if os.path.ismount(output) or Path.cwd().is_relative_to(output):
        message = "a mount point or the current folder cannot be replaced. Name a folder inside it"
        raise InputError(message, output)
    for name in files_in(output):
        if not is_ours(output, name) and Path(name).name not in _FILE_MANAGER_LITTER:
            raise InputError(
                f"the folder holds {name}, which is not part of a regscore database and would be "
                "lost. Move it away, or choose another folder",
                output,
            )


@contextmanager
def claim(output: Path) -> Iterator[Work]:
    """Hold the right to write `output`. The lock ends with the process, however that ends."""
    output = check_output(output)
    _refuse_foreign(output)
    work = work_beside(output)
    work.folder.mkdir(parents=True, exist_ok=True)
    if any(work.folder.iterdir()) and not (work.folder / LOCK).exists():
        message = "regscore needs this name for its work folder. Move it, or choose another output"
        raise InputError(message, work.folder)
    with (work.folder / LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            message = "another regscore is writing this database. Wait for it, or stop it"
            raise InputError(message, output) from None
        for leftover in list(work.folder.rglob(f".*{PARTIAL}")):
            remove(leftover)
        yield work


def is_intact(output: Path) -> bool:
    """Whether every file of a release matches its checksum."""
    try:
        return not verify(output).faults
    except StoreError:
        return False


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system can (Linux, on most local file systems)."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    at_cwd, exchange = -100, 2
    return renameat2 is not None and not renameat2(
        at_cwd, bytes(first), at_cwd, bytes(second), exchange
    )


def publish(staged: Path, output: Path) -> None:
    """Make the folder `staged` the output. The old release is deleted only after that."""
    output = output.resolve()
    listed = {CHECKSUMS, *read_checksums(staged)}  # exports list their files as they make them
    others = [n for n in files_in(staged) if n not in listed and not n.startswith(STORE_FOLDER)]
    write_checksums(staged, [f"{STORE_FOLDER}/{MANIFEST}", *others])  # the manifest lists the store
    for path in [*staged.rglob("*"), staged]:
        flush_to_disk(path)
        keep_access(output / path.relative_to(staged), path)
    _refuse_foreign(output)  # something may have been saved there during a long build
    if gone := [name for name in read_checksums(output) if not (staged / name).exists()]:
        log.warning(
            "The old release's %s went with it. `regscore export` makes such files anew",
            ", ".join(gone[:_NAMES_SHOWN]) + ", ..." * (len(gone) > _NAMES_SHOWN),
        )
    # The swap leaves the old release at the staging folder's path. Renaming that folder first keeps
    # a later run from mistaking the old release for its own unfinished one.
    outgoing = staged.rename(partial_path(staged))
    if not output.exists():
        outgoing.rename(output)
    elif not _exchange(outgoing, output):
        incoming, outgoing = outgoing, output.rename(partial_path(staged))
        incoming.rename(output)
    flush_to_disk(output.parent)
    remove(outgoing)


@contextmanager
def new_release(output: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes `output` if the block ends without an error."""
    with claim(output) as work:
        staged = partial_path(work.folder / "release")
        staged.mkdir()
        try:
            yield staged
            publish(staged, output)
        finally:
            remove(staged)
            if [path.name for path in work.folder.iterdir()] == [LOCK]:
                remove(work.folder)
