"""The download cache: resumed and retried transfers, and checksums pinned on first use."""

import fcntl
import ftplib
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Event
from typing import IO
from urllib.parse import unquote, urlsplit

import httpx
from rich.console import Console
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from regscore.errors import InputError
from regscore.io.atomic import flush_to_disk, replacing
from regscore.io.urls import public_name
from regscore_builder.runtime.work import Work

RETRY_WAITS = (1.0, 3.0, 10.0)  # seconds; the count starts again after any progress
TIMEOUT_SECONDS = 60
PARALLEL_DOWNLOADS = 4

_tls_context = lru_cache(httpx.create_ssl_context)  # loading certificates is slow

Report = Callable[[int, int | None], None]  # bytes held, and the total if known


class _Refused(Exception):
    """A failure that another attempt would not cure."""


@dataclass(frozen=True)
class _Transfer:
    start: int  # where the server starts, which is 0 if it cannot resume
    size: int | None
    version: str  # changes when the file on the server does
    chunks: Iterator[bytes]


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


def fetch_all(urls: Sequence[str]) -> dict[str, InputError]:
    """Download what the cache lacks, and return the failures. One does not stop the others."""
    console = Console(stderr=True)
    columns = [*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn()]
    interrupted = Event()

    def fetch(url: str) -> InputError | None:
        task = bars.add_task(cached_path(url).name[-40:], total=None)

        def report(held: int, size: int | None) -> None:
            if interrupted.is_set():
                raise _Refused("interrupted")
            bars.update(task, completed=held, total=size)

        try:
            _download(url, report)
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
        with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
            try:
                errors = list(pool.map(fetch, urls))
            finally:
                interrupted.set()  # or Ctrl-C would wait for the transfers to finish
    return {url: error for url, error in zip(urls, errors, strict=True) if error}


def _download(url: str, report: Report) -> None:
    path = cached_path(url)
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(".partial")
    with path.with_name(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another process may be fetching the same file
        if path.exists():
            return
        with partial.open("ab") as file:
            failure = _transfer_with_retries(url, file, path.with_name(".version"), report)
        if failure:
            raise InputError(
                f"cannot be downloaded: {failure}. Try again, change the recipe's path, "
                f"or save the file by hand as {path}",
                public_name(url),
            )
        flush_to_disk(partial)
        partial.rename(path)


def _transfer_with_retries(url: str, file: IO[bytes], note: Path, report: Report) -> str | None:
    """Returns why it failed."""
    waits, furthest = iter(RETRY_WAITS), file.tell()
    while True:
        try:
            _transfer(url, file, note, report)
            return None
        except (_Refused, httpx.InvalidURL, ftplib.error_perm, ValueError) as error:
            return str(error)
        except (httpx.HTTPError, ftplib.Error, OSError, EOFError) as error:
            if file.tell() > furthest:
                waits, furthest = iter(RETRY_WAITS), file.tell()
            if (wait := next(waits, None)) is None:
                return str(error) or type(error).__name__
            time.sleep(wait)


def _transfer(url: str, file: IO[bytes], note: Path, report: Report) -> None:
    report(file.tell(), None)
    connect = _over_ftp if url.lower().startswith("ftp:") else _over_http
    with connect(url, file.tell()) as transfer:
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


@contextmanager
def _over_http(url: str, start: int) -> Iterator[_Transfer]:
    # Servers label .gz files as gzip-encoded; the raw bytes are the file.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with httpx.stream(
        "GET",
        url,
        headers=headers,
        follow_redirects=True,
        verify=_tls_context(),
        timeout=TIMEOUT_SECONDS,
    ) as answer:
        status = f"the server answered {answer.status_code} {answer.reason_phrase}"
        if answer.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            yield _Transfer(start, None, "", iter([]))  # no version matches, so it starts again
            return
        if answer.is_server_error or answer.status_code in (408, 429):
            raise ConnectionError(status)
        if not answer.is_success:
            raise _Refused(status)
        if answer.headers.get("Content-Type", "").startswith("text/html"):
            raise _Refused("the server sent a web page, not a data file")
        part = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", answer.headers.get("Content-Range", ""))
        size = part[2] if part else answer.headers.get("Content-Length")
        version = [size, answer.headers.get("ETag"), answer.headers.get("Last-Modified")]
        yield _Transfer(
            int(part[1]) if part else 0,
            int(size) if size else None,
            str(version),
            answer.iter_raw(),
        )


@contextmanager
def _over_ftp(url: str, start: int) -> Iterator[_Transfer]:
    parts = urlsplit(url)
    path = unquote(parts.path)
    with closing(ftplib.FTP(timeout=TIMEOUT_SECONDS)) as server:
        server.connect(parts.hostname or "", parts.port or ftplib.FTP_PORT)
        server.login(unquote(parts.username or ""), unquote(parts.password or ""))
        server.voidcmd("TYPE I")
        size = server.size(path)
        version = str([size, server.voidcmd(f"MDTM {path}")])
        with server.transfercmd(f"RETR {path}", start or None) as data:
            yield _Transfer(start, size, version, iter(lambda: data.recv(1 << 16), b""))
