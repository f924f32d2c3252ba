"""The release's own files, with the ranges and CORS that genome browsers need."""

import os
from pathlib import Path

from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from regscore.io.checksums import is_ours
from regscore.io.layout import MANIFEST, STORE_FOLDER, is_store_file
from regscore.store import Store
from regscore.store.files import LocalFiles


class ReleaseFiles(StaticFiles):
    """Any web page may read these, so a file that someone saved in the folder is never one."""

    def __init__(self, store: Path) -> None:
        super().__init__(directory=store.parent)
        self._store = StaticFiles(directory=store)
        self._release = store.parent if store.name == STORE_FOLDER else None

    def lookup_path(self, path: str) -> tuple[str, os.stat_result | None]:
        top, _, rest = path.partition("/")
        if top == STORE_FOLDER and is_store_file(rest):
            return self._store.lookup_path(rest)
        if self._release and is_ours(self._release, path):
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
