"""A database's files on a web server, read by range requests."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import httpx

from regscore.errors import StoreError
from regscore.store.files import BLOCK_SIZE, MissingFileError


@cache
def _client(process: int) -> httpx.Client:
    """One pool of connections for each process, since a fork must not share sockets."""
    return httpx.Client(follow_redirects=True, timeout=60)


class RemoteFiles:
    gap = 1 << 15

    def __init__(self, url: str) -> None:
        try:
            self.url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise StoreError(f"the database's URL is not valid: {error}") from None

    def _url_of(self, name: str) -> httpx.URL:
        return self.url.copy_with(path=posixpath.normpath(posixpath.join(self.url.path, name)))

    def below(self, folder: str) -> "RemoteFiles":
        return RemoteFiles(str(self._url_of(folder)))

    def describe(self, name: str) -> str:
        return str(self._url_of(name).copy_with(userinfo=b"", query=None))

    def stream(self, name: str) -> Iterator[bytes]:
        # Servers label .gz files as gzip-encoded, so only JSON is taken compressed and decoded.
        is_json = name.endswith(".json")
        with self._get(name, {} if is_json else {"Accept-Encoding": "identity"}) as response:
            yield from (response.iter_bytes if is_json else response.iter_raw)(BLOCK_SIZE)

    def read(self, name: str, start: int, stop: int) -> bytes:
        headers = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
        with self._get(name, headers) as response:
            if response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                return b""
            if response.status_code != httpx.codes.PARTIAL_CONTENT:
                raise StoreError(
                    "the server does not answer range requests. Download the database, or host it "
                    "with `regscore serve` or another server that does",
                    self.describe(name),
                )
            return response.read()

    @contextmanager
    def _get(self, name: str, headers: dict[str, str]) -> Iterator[httpx.Response]:
        try:
            with _client(os.getpid()).stream("GET", self._url_of(name), headers=headers) as answer:
                status = answer.status_code
                if answer.is_error and status != httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                    # Object stores answer 403 for a missing file unless they may be listed.
                    kind = MissingFileError if status in (403, 404) else StoreError
                    message = f"the server answered {status} {answer.reason_phrase}"
                    raise kind(message, self.describe(name))
                yield answer
        except httpx.HTTPError as error:
            message = f"the connection failed ({error or type(error).__name__}). Try again"
            raise StoreError(message, self.describe(name)) from None
