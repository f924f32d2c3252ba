"""The release's own files, with the ranges and CORS that genome browsers need."""

import os
from functools import lru_cache
from pathlib import Path, PurePath

from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from regscore.io.checksums import CHECKSUMS, parse_checksums
from regscore.store import Store
from regscore.store.files import LocalFiles
from regscore.store.manifest import MANIFEST, STORE_FOLDER

_PUBLISHED = {"index.html", "downloads", "hub", "report", CHECKSUMS}


class ReleaseFiles(StaticFiles):
    """Any web page may read these, so a file that someone saved in the folder is never one."""

    def __init__(self, store: Path) -> None:
        super().__init__(directory=store.parent)
        self._store = StaticFiles(directory=store)
        self._release = store.parent if store.name == STORE_FOLDER else None

    def lookup_path(self, path: str) -> tuple[str, os.stat_result | None]:
        top, _, rest = path.partition("/")
        if top == STORE_FOLDER:
            return self._store.lookup_path(rest)
        if self._release and top in _PUBLISHED and _is_listed(self._release, PurePath(path)):
            return super().lookup_path(path)
        return "", None

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if path.endswith(".gz"):  # .vcf.gz would otherwise be sent as a business card
            response.headers["Content-Type"] = "application/gzip"
        return response

    def entry_points(self) -> list[str]:
        names = ["index.html", "hub/hub.txt", "report/report.html", f"{STORE_FOLDER}/{MANIFEST}"]
        return [name for name in names if self.lookup_path(name)[1]]

    def shared(self) -> ASGIApp:
        return CORSMiddleware(
            self,
            allow_origins=["*"],
            allow_methods=["GET", "HEAD"],
            allow_headers=["*"],
            expose_headers=["Accept-Ranges", "Content-Length", "Content-Range", "ETag"],
        )


def release_files(store: Store) -> ReleaseFiles | None:
    """None for a remote database, whose own host serves its files."""
    return ReleaseFiles(Path(store.files.root)) if isinstance(store.files, LocalFiles) else None


def _is_listed(release: Path, path: PurePath) -> bool:
    """Whether a checksum list of the release, or of an export made into it, names the file."""
    for folder in reversed(path.parents):
        listing, name = release / folder / CHECKSUMS, str(path.relative_to(folder))
        if listing.is_file() and name in _names_in(listing, listing.stat().st_mtime_ns):
            return True
    return False


@lru_cache(16)
def _names_in(listing: Path, modified: int) -> set[str]:
    return {CHECKSUMS, *parse_checksums(listing.read_text(encoding="utf-8", errors="replace"))}
