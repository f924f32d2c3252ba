"""The download cache: resumed transfers, and checksums pinned on first use."""

import fcntl
import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from rich.console import Console
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from regscore.errors import InputError
from regscore.io.atomic import flush_to_disk, replacing
from regscore.io.urls import public_name
from regscore_builder.runtime.work import Work
from regscore_builder.sources.transfers import PASSING_FAULTS, Advanced, Client, Failed, Refused

PARALLEL_DOWNLOADS = 4

Report = Callable[[int, int | None], None]  # bytes held, and the total if known
Mirrors = Mapping[str, Sequence[str]]  # the other addresses of each URL


class DownloadError(InputError):
    """No address gave the file. A wrong checksum is another matter."""


def cache() -> Work:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Work(Path(os.environ.get("REGSCORE_CACHE") or home / "regscore"))


def cached_path(url: str) -> Path:
    """Where a URL's file belongs. Its credentials and checksum are no part of its identity."""
    address = re.sub(r"(?<=//)[^/]*@", "", url.partition("#")[0])
    name = re.sub(r"[^\w.+-]", "_", unquote(public_name(url).rstrip("/").rpartition("/")[2]))
    digest = hashlib.sha256(address.encode()).hexdigest()[:16]
    return cache().folder / "downloads" / digest / (name.lstrip(".")[-150:] or "download")


def pinned_checksum(url: str) -> str:
    """The cached file's SHA-256, which must be the one that the URL states or that it first had."""
    path = cached_path(url)
    digest = cache().checksum(path)
    pin = cache().folder / "pins" / path.parent.name
    if stated := re.search(r"#sha256=(\w+)", url):
        expected, remedy = stated[1].lower(), "correct the URL's #sha256"
    elif pin.exists():
        expected, remedy = pin.read_text(), f"delete {pin}"
    else:
        with replacing(pin) as temporary:
            temporary.write_text(digest)
        return digest
    if digest != expected:
        raise InputError(
            f"its SHA-256 is {digest}, not the pinned {expected}. To download it again, delete "
            f"{path}; if the publisher changed the file and you accept that, {remedy}",
            public_name(url),
        )
    return digest


def fetch_all(urls: Sequence[str], mirrors: Mirrors | None = None) -> dict[str, InputError]:
    """Download what the cache lacks, and return the failures. One does not stop the others."""
    console = Console(stderr=True)
    columns = [*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn()]
    client = Client()

    def fetch(url: str) -> InputError | None:
        task = bars.add_task(cached_path(url).name[-40:], total=None)

        def report(held: int, size: int | None) -> None:
            if client.interrupted.is_set():
                raise Refused("interrupted")
            bars.update(task, completed=held, total=size)

        try:
            _download(client, [url, *(mirrors or {}).get(url, [])], report)
            pinned_checksum(url)
        except InputError as error:
            return error
        finally:
            bars.remove_task(task)
            bars.advance(whole)
        return None

    urls = list(dict.fromkeys(urls))
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:
        whole = bars.add_task(f"{len(urls)} files", total=len(urls))
        errors = client.map(fetch, urls, PARALLEL_DOWNLOADS)
    return {url: error for url, error in zip(urls, errors, strict=True) if error}


def read_range(url: str, start: int, stop: int, mirrors: Sequence[str] = ()) -> tuple[bytes, int]:
    """The bytes `start..stop` of a URL, or fewer at its end, and the size of the whole file."""
    client = _client_of(os.getpid())
    try:
        part = client.read([url, *mirrors], start, stop)
    except Failed as failure:
        client.unreachable.clear()  # a worker may outlive the outage
        raise cannot_download(url, failure) from None
    if not part.in_parts or part.size is None:
        message = "the server did not send the part asked for. Run `regscore fetch --whole`"
        raise DownloadError(message, public_name(url))
    return part.data, part.size


@lru_cache(1)
def _client_of(process: int) -> Client:
    """One keeps its connections open, which a forked process must not share."""
    return Client()


def cannot_download(url: str, failure: Failed) -> DownloadError:
    return DownloadError(
        f"cannot be downloaded: {failure}. Try again, change the recipe's path, "
        f"or save the file by hand as {cached_path(url)}",
        public_name(url),
    )


def _download(client: Client, addresses: Sequence[str], report: Report) -> None:
    """The file is kept under its first address, whichever one it comes from."""
    path = cached_path(addresses[0])
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    furthest: dict[str, int] = {}

    def attempt(address: str) -> Path:
        # Each address has its own, so that trying a mirror never costs what has arrived.
        partial = path.with_name(f".partial{addresses.index(address) or ''}")
        with partial.open("ab") as file:
            furthest.setdefault(address, file.tell())
            try:
                _transfer(client, address, file, Path(f"{partial}.version"), report)
            except PASSING_FAULTS as error:
                if file.tell() <= furthest[address]:
                    raise
                furthest[address] = file.tell()
                raise Advanced(str(error)) from None
        return partial

    with path.with_name(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another process may be fetching the same file
        if path.exists():
            return
        try:
            whole = client.persist(attempt, addresses)
        except Failed as failure:
            raise cannot_download(addresses[0], failure) from None
        flush_to_disk(whole)
        whole.rename(path)
        for leftover in path.parent.glob(".partial*"):
            leftover.unlink()


def _transfer(client: Client, url: str, file: IO[bytes], note: Path, report: Report) -> None:
    report(file.tell(), None)
    with client.open(url, file.tell()) as transfer:
        resumed = transfer.start > 0
        same = note.exists() and note.read_text() == transfer.version
        if not (resumed and same and transfer.start == file.tell()):
            file.truncate(0)
            file.seek(0)
            if resumed:
                raise ConnectionError("the file changed on the server")
            note.write_text(transfer.version)
        for chunk in transfer.chunks:
            file.write(chunk)
            report(file.tell(), transfer.size)
    if transfer.size not in (None, file.tell()):
        raise ConnectionError(f"{file.tell():,} of {transfer.size:,} bytes arrived")
