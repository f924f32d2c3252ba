"""A database's files on a web server, read by range requests."""

import logging
import os
import random
import time
from collections.abc import Iterator
from functools import cache
from itertools import islice
from urllib.parse import quote, urlsplit

import httpx

from regscore.errors import StoreError
from regscore.io.urls import is_transient, public_name, retry_wait
from regscore.store.files import BLOCK_SIZE, MissingFileError, RefusedError
from regscore.store.remote import REQUESTS_AT_ONCE, RemoteFiles

RETRY_WAITS = (0.2, 0.5, 1.0, 3.0, 8.0, 15.0)  # seconds
_NOTICEABLE_WAIT = 5


@cache
def _client(process: int) -> httpx.Client:
    """One pool of connections for each process, since a fork must not share sockets."""
    limits = httpx.Limits(max_connections=REQUESTS_AT_ONCE)
    try:
        return httpx.Client(
            follow_redirects=True, timeout=httpx.Timeout(60, pool=None), limits=limits
        )
    except (ValueError, ImportError, httpx.InvalidURL) as error:
        # The library's own message may quote the proxy's password.
        socks = " A SOCKS proxy needs `pip install socksio`." * isinstance(error, ImportError)
        raise StoreError(
            "the proxy setting cannot be used. Correct or unset HTTPS_PROXY, HTTP_PROXY, ALL_PROXY "
            f"and NO_PROXY; a proxy is written as http://host:port.{socks}"
        ) from None


class WebFiles(RemoteFiles):
    def __init__(self, url: str) -> None:
        try:
            host, self.url = httpx.URL(url).host, urlsplit(url)
        except (httpx.InvalidURL, ValueError) as error:
            raise StoreError(f"the database's URL is not valid: {error}") from None
        if not host:
            raise StoreError("the database's URL names no host", public_name(url))

    def _url_of(self, name: str) -> str:
        """The user's part of the URL stays as it was written: a server may tell %2F from /."""
        return self.url._replace(path=f"{self.url.path.rstrip('/')}/{quote(name)}").geturl()

    def below(self, folder: str) -> "WebFiles":
        return WebFiles(self._url_of(folder))

    def describe(self, name: str) -> str:
        return public_name(self._url_of(name))

    def stream(self, name: str) -> Iterator[bytes]:
        return self._blocks(name, {})

    def read(self, name: str, start: int, stop: int) -> bytes:
        return b"".join(self._blocks(name, {"Range": f"bytes={start}-{stop - 1}"}))

    def _blocks(self, name: str, headers: dict[str, str]) -> Iterator[bytes]:
        """An answer's body. A failure that may pass is waited out, and no block is given twice."""
        # Servers label .gz files as gzip-encoded, so only JSON is taken compressed and decoded.
        is_json, is_range = name.endswith(".json"), "Range" in headers
        if not is_json:
            headers = headers | {"Accept-Encoding": "identity"}
        client, given = _client(os.getpid()), 0
        for attempt, usual in enumerate([*RETRY_WAITS, None], 1):
            retry_after = None
            try:
                with client.stream("GET", self._url_of(name), headers=headers) as answer:
                    if is_range and answer.status_code == 416:  # past the file's end
                        return
                    if not is_transient(answer.status_code):
                        self._check(name, answer, is_range)
                        body = answer.iter_bytes if is_json else answer.iter_raw
                        for block in islice(body(BLOCK_SIZE), given, None):
                            given += 1
                            yield block
                        return
                    failure, retry_after = _answered(answer), answer.headers.get("Retry-After")
            except httpx.HTTPError as error:
                failure = f"the connection failed ({error or type(error).__name__})"
                if not _may_pass(error, is_range):
                    usual = None
            if usual is None:
                tries = f", {attempt} times" * (attempt > 1)
                raise StoreError(f"{failure}{tries}. Try again", self.describe(name))
            # The spread keeps requests that failed together from coming back together.
            wait = retry_wait(retry_after, usual * random.uniform(1, 1.5))
            if wait is None:
                message = f"{failure}, with Retry-After {retry_after!r:.40}. Try again later"
                raise StoreError(message, self.describe(name))
            if wait >= _NOTICEABLE_WAIT:
                message = "%s: %s; trying again in %.0f s"
                logging.getLogger(__name__).warning(message, self.describe(name), failure, wait)
            time.sleep(wait)

    def _check(self, name: str, answer: httpx.Response, is_range: bool) -> None:
        if answer.status_code in (401, 403):
            raise RefusedError(
                f"access was refused: {_answered(answer)}. Check the URL, and any password or "
                "token in it",
                self.describe(name),
            )
        if not answer.is_success:
            kind = MissingFileError if answer.status_code == 404 else StoreError
            raise kind(_answered(answer), self.describe(name))
        if is_range and answer.status_code != httpx.codes.PARTIAL_CONTENT:
            raise StoreError(
                "the server does not answer range requests. Download the database, or host it "
                "with `regscore serve` or another server that does",
                self.describe(name),
            )


def _answered(answer: httpx.Response) -> str:
    return f"the server answered {answer.status_code} {answer.reason_phrase}"


def _may_pass(error: httpx.HTTPError, is_range: bool) -> bool:
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        # Ranges follow the manifest, so that server exists. Before that, a typo is likelier.
        return is_range
    return isinstance(
        error, httpx.NetworkError | httpx.TimeoutException | httpx.RemoteProtocolError
    )
