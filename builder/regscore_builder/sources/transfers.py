"""Requests over HTTP and FTP, repeated while that may help, and then sent to a mirror."""

import ftplib
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from threading import Event
from typing import NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

import httpx

from regscore.io.urls import is_transient, public_name, retry_wait, scheme_of

RETRY_WAITS = (1.0, 3.0, 10.0)  # seconds; the count starts again after any progress
TIMEOUT_SECONDS = 60
CONNECT_SECONDS = 10

_tls_context = lru_cache(httpx.create_ssl_context)  # loading certificates is slow
Item = TypeVar("Item")
Result = TypeVar("Result")


class Refused(Exception):
    """A failure that another attempt would not cure."""


class Advanced(ConnectionError):
    """A failure after getting further than before, which does not count as an attempt."""


class Failed(Exception):
    """No address gave the file. `refused` means that each of them answered, and said no."""

    def __init__(self, reason: str, refused: bool) -> None:
        super().__init__(reason)
        self.refused = refused


class _Busy(ConnectionError):
    def __init__(self, status: str, retry_after: str | None) -> None:
        super().__init__(status)
        self.retry_after = retry_after


PASSING_FAULTS = (httpx.HTTPError, ftplib.Error, OSError, EOFError)


@dataclass(frozen=True)
class Transfer:
    start: int  # where the server starts, which is 0 if it cannot resume
    size: int | None  # of the whole file
    version: str  # changes when the file on the server does
    chunks: Iterator[bytes]
    in_parts: bool  # whether the server honoured the range


class Part(NamedTuple):
    data: bytes
    size: int | None
    in_parts: bool
    address: str  # the URL or the mirror that answered


class Client:
    """Threads may share one. It remembers the hosts that it could not reach, and skips them.

    One that is not `patient` gives its verdict in seconds.
    """

    def __init__(self, patient: bool = True) -> None:
        self.unreachable: dict[str, str] = {}
        self.interrupted = Event()  # ends the waits of other threads, which Ctrl-C does not reach
        self._patient = patient
        self._timeout = TIMEOUT_SECONDS if patient else CONNECT_SECONDS
        timeout = httpx.Timeout(self._timeout, connect=CONNECT_SECONDS)
        self._http = httpx.Client(follow_redirects=True, verify=_tls_context(), timeout=timeout)

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], threads: int
    ) -> list[Result]:
        """Run tasks that use this client side by side, and close it."""
        with closing(self._http), ThreadPoolExecutor(threads) as pool:
            try:
                return list(pool.map(task, items))
            finally:
                self.interrupted.set()  # or Ctrl-C would wait for the transfers to finish

    def pause(self, seconds: float) -> None:
        if self.interrupted.wait(seconds):
            raise Failed("interrupted", refused=False)

    def persist(self, attempt: Callable[[str], Result], addresses: Sequence[str]) -> Result:
        """The result of `attempt` at the first address that gives one."""
        failures: list[Failed] = []
        for address in addresses:
            try:
                return self._repeat(attempt, address)
            except Failed as failure:
                failures.append(failure)
        at_mirrors = [
            f"; at the mirror {public_name(address)}, {failure}"
            for address, failure in zip(addresses[1:], failures[1:], strict=True)
        ]
        refused = all(failure.refused for failure in failures)
        raise Failed(f"{failures[0]}{''.join(at_mirrors)}", refused)

    def _repeat(self, attempt: Callable[[str], Result], address: str) -> Result:
        host, failed = "/".join(public_name(address).split("/")[:3]), 0
        waits = RETRY_WAITS if self._patient else RETRY_WAITS[:1]
        while host not in self.unreachable:
            try:
                return attempt(address)
            except (Refused, httpx.InvalidURL, ftplib.error_perm, ValueError) as error:
                raise Failed(str(error), refused=True) from None
            except PASSING_FAULTS as error:
                reason = str(error) or type(error).__name__
                failed = 0 if isinstance(error, Advanced) else failed
                if failed == len(waits):
                    if isinstance(error, httpx.ConnectError | httpx.TimeoutException):
                        self.unreachable[host] = f"its host does not answer ({reason})"
                    raise Failed(self.unreachable.get(host, reason), refused=False) from None
                asked = error.retry_after if isinstance(error, _Busy) else None
                wait = retry_wait(asked, waits[failed])
                if wait is None or (not self._patient and wait > self._timeout):
                    reason += f" and asks for a wait (Retry-After: {asked})"
                    raise Failed(reason, refused=False) from None
                failed += 1
                self.pause(wait)
        raise Failed(self.unreachable[host], refused=False)

    def read(self, addresses: Sequence[str], start: int, stop: int) -> Part:
        """The bytes `start..stop`, or fewer at the file's end."""

        def attempt(address: str) -> Part:
            with self.open(address, start, stop) as transfer:
                if transfer.start != start:
                    raise Refused("the server does not send parts of a file")
                data = bytearray()
                for chunk in transfer.chunks:
                    data += chunk
                    # Reading a part to its end keeps the connection for the next.
                    if len(data) >= stop - start and not transfer.in_parts:
                        break
            if transfer.size is not None and start + len(data) < min(stop, transfer.size):
                raise ConnectionError(f"{len(data):,} of {stop - start:,} bytes arrived")
            return Part(bytes(data[: stop - start]), transfer.size, transfer.in_parts, address)

        return self.persist(attempt, addresses)

    def open(
        self, url: str, start: int, stop: int | None = None
    ) -> AbstractContextManager[Transfer]:
        if scheme_of(url) == "ftp":
            return _over_ftp(url, start, self._timeout)
        return _over_http(self._http, url, start, stop)


@contextmanager
def _over_http(http: httpx.Client, url: str, start: int, stop: int | None) -> Iterator[Transfer]:
    # Servers label .gz files as gzip-encoded; the raw bytes are the file.
    headers = {"Accept-Encoding": "identity"}
    if start or stop:
        headers["Range"] = f"bytes={start}-{stop - 1 if stop else ''}"
    with http.stream("GET", url, headers=headers) as answer:
        status = f"the server answered {answer.status_code} {answer.reason_phrase}"
        if answer.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            yield Transfer(start, None, "", iter([]), True)  # no version matches this one
            return
        if is_transient(answer.status_code):
            raise _Busy(status, answer.headers.get("Retry-After"))
        if not answer.is_success:
            raise Refused(status)
        if answer.headers.get("Content-Type", "").startswith("text/html"):
            raise Refused("the server sent a web page, not a data file")
        part = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", answer.headers.get("Content-Range", ""))
        size = part[2] if part else answer.headers.get("Content-Length")
        version = [size, answer.headers.get("ETag"), answer.headers.get("Last-Modified")]
        yield Transfer(
            int(part[1]) if part else 0,
            int(size) if size else None,
            str(version),
            answer.iter_raw(),
            bool(part),
        )


@contextmanager
def _over_ftp(url: str, start: int, timeout: float) -> Iterator[Transfer]:
    parts = urlsplit(url)
    path = unquote(parts.path)
    with closing(ftplib.FTP(timeout=timeout)) as server:
        server.connect(parts.hostname or "", parts.port or ftplib.FTP_PORT)
        server.login(unquote(parts.username or ""), unquote(parts.password or ""))
        server.voidcmd("TYPE I")
        size = server.size(path)
        version = str([size, server.voidcmd(f"MDTM {path}")])
        with server.transfercmd(f"RETR {path}", start or None) as data:
            yield Transfer(start, size, version, iter(lambda: data.recv(1 << 16), b""), False)
