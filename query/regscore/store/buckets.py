"""A database's files in an S3 or Google Cloud bucket. obstore finds credentials, and retries."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from obstore import exceptions
from obstore.store import GCSStore, S3Store

from regscore.errors import StoreError
from regscore.store.files import BLOCK_SIZE, MissingFileError, RefusedError
from regscore.store.remote import RemoteFiles

_SETTINGS = {
    "s3": "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION (or for a public bucket, "
    "AWS_SKIP_SIGNATURE=true)",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS (or for a public bucket, GOOGLE_SKIP_SIGNATURE=true)",
}


@cache
def _client(scheme: str, bucket: str, process: int, settings: int) -> S3Store | GCSStore:
    """One for each process, since a fork must not share sockets, and for each set of `settings`."""
    return S3Store(bucket) if scheme == "s3" else GCSStore(bucket)


class BucketFiles(RemoteFiles):
    def __init__(self, url: str) -> None:
        # As in `aws s3` and `gsutil`, what follows the bucket is a key: % and # are themselves.
        scheme, _, rest = url.partition("://")
        self.scheme = scheme.lower()
        self.bucket, _, folder = rest.partition("/")
        if not self.bucket or "@" in self.bucket:
            raise StoreError(
                f"write the URL as {self.scheme}://bucket/folder; credentials come from "
                f"{_SETTINGS[self.scheme]}"
            )
        self.prefix = f"{folder.rstrip('/')}/".lstrip("/")
        # A notebook's user who corrects a key and opens the database again needs a new client.
        self._settings = hash(frozenset(os.environ.items()))

    def below(self, folder: str) -> "BucketFiles":
        return BucketFiles(self.describe(folder))

    def describe(self, name: str) -> str:
        return f"{self.scheme}://{self.bucket}/{self.prefix}{name}"

    def stream(self, name: str) -> Iterator[bytes]:
        with self._reading(name) as client:
            yield from map(bytes, client.get(self.prefix + name).stream(BLOCK_SIZE))

    def read(self, name: str, start: int, stop: int) -> bytes:
        with self._reading(name) as client:
            return bytes(client.get_range(self.prefix + name, start=start, end=stop))

    @contextmanager
    def _reading(self, name: str) -> Iterator[S3Store | GCSStore]:
        place, advice = self.describe(name), f"Check the URL, and {_SETTINGS[self.scheme]}"
        try:
            yield _client(self.scheme, self.bucket, os.getpid(), self._settings)
        except FileNotFoundError:
            raise MissingFileError("the file or its bucket is missing", place) from None
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
            raise RefusedError(f"access was refused. {advice}", place) from None
        except (exceptions.BaseError, ValueError, OSError) as error:
            # What follows the first line or an XML tag is the server's echo of the signed request.
            reason = str(error).partition("\n")[0].partition("<")[0].rstrip(": .")
            raise StoreError(f"cannot be read ({reason}). {advice}", place) from None
