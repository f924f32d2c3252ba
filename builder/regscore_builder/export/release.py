"""Export a database: everything is made and read back in a hidden folder, then moved into place."""

import errno
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np

from regscore.errors import InputError, LimitError
from regscore.genome.contigs import to_loci
from regscore.io.atomic import flush_to_disk, link_or_copy, partial_path, remove
from regscore.io.checksums import write_checksums
from regscore.store import Store
from regscore.store.manifest import STORE_FOLDER
from regscore_builder.export.hub import HUB, hub_files
from regscore_builder.export.kinds import KINDS, Request, naming_of
from regscore_builder.export.naming import renamed, simplest
from regscore_builder.export.pages import DOWNLOADS, HUB_FOLDER, settings_of, write_download_page
from regscore_builder.export.writing import Content, write_contents
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers

log = logging.getLogger(__name__)

MAX_CONTIG_FILES = 1000
INDEXES = (".tbi", ".csi")


def export_release(folder: Path, workers: Workers, work: Work | None = None) -> None:
    """Add the usual downloads, the hub and the download page to a folder that holds a store.

    With `work`, a later call for the same store takes up the parts that this one finished.
    """
    store = Store(folder)
    kinds = ("bed", "bigwig", "hub", *(["elements"] if "element" in store else []))
    _export(store, Request(kinds), _Places(folder, DOWNLOADS, HUB_FOLDER), workers, work)
    write_download_page(store, folder)


def export(store: Store, request: Request, output: Path, workers: Workers) -> None:
    """Export into `output`. If that is the store's own release, the files join it."""
    output = output.resolve()
    root = output.parent if output.name in (DOWNLOADS, HUB_FOLDER) else output
    if Path(store.files.describe("")) == root / STORE_FOLDER:
        names = _export(store, request, _Places(root, DOWNLOADS, HUB_FOLDER), workers)
        write_checksums(root, [*names, write_download_page(store, root)])
    elif (root / STORE_FOLDER).exists() or STORE_FOLDER in output.parts:
        raise InputError("this belongs to a database. Export to another folder", output)
    else:
        write_checksums(output, _export(store, request, _Places(output, "", ""), workers))


@dataclass(frozen=True)
class _Places:
    """The folder to export to, and where in it the downloads and the hub go."""

    root: Path
    downloads: str
    hub: str

    def of(self, kind: str) -> Path:
        return Path(self.hub if kind == "hub" else self.downloads)


def _export(
    store: Store, request: Request, places: _Places, workers: Workers, work: Work | None = None
) -> list[str]:
    """The names of the new files, from `places.root`."""
    contents: dict[Path, Content] = {}
    for kind in dict.fromkeys(request.kinds):
        for name, content in _contents(kind, store, request, workers):
            if contents.setdefault(places.of(kind) / name, content) != content:
                message = f"the hub needs other contig names in {name}. Export it to another folder"
                raise InputError(message)
    scratch = partial_path(places.root / "export")
    staged = scratch / "files"
    staged.mkdir(parents=True)
    try:
        distinct = list(dict.fromkeys(contents.values()))
        written = write_contents(store, distinct, scratch, work, workers)
        for path, content in contents.items():
            for suffix in ("", *INDEXES):
                if content in written and (source := Path(f"{written[content]}{suffix}")).exists():
                    link_or_copy(source, staged / f"{path}{suffix}")
        for kind in request.kinds:
            _write_texts(kind, store, request, staged / places.of(kind))
        return _move_into_place(staged, places.root)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
            error.filename = str(places.root)
        raise
    finally:
        remove(scratch)


def _contents(
    kind: str, store: Store, request: Request, workers: Workers
) -> Iterator[tuple[str, Content]]:
    naming = simplest(store, naming_of(kind, store, request))
    stems = {store.about.name: (0, store.positions)}
    if request.per_contig and kind != "hub":
        names = renamed(store, naming).names
        bounds = store.regions().rank(to_loci(np.arange(len(names) + 1), 0)).tolist()
        stems = {
            f"{store.about.name}.{quote(name, safe='')}": (first, stop)
            for name, first, stop in zip(names, bounds, bounds[1:], strict=False)
            if stop > first
        }
        if len(stems) > MAX_CONTIG_FILES:
            raise LimitError(
                f"{len(stems):,} contigs have scores, and the limit for a file each is "
                f"{MAX_CONTIG_FILES:,}. Leave out --per-contig"
            )
    for ending, exporter in KINDS[kind].exporters(store, request, workers).items():
        for stem, (first, stop) in stems.items():
            yield f"{stem}.{ending}", Content(exporter, naming, first, stop)


def _write_texts(kind: str, store: Store, request: Request, folder: Path) -> None:
    if kind == "hub":
        texts = hub_files(store, folder, request.email)
    else:
        contigs = renamed(store, naming_of(kind, store, request))
        texts = {} if request.per_contig else settings_of(kind, store, contigs)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def _move_into_place(staged: Path, root: Path) -> list[str]:
    paths = [path.relative_to(staged) for path in staged.rglob("*") if path.is_file()]
    for path in paths:
        flush_to_disk(staged / path)
        (root / path).parent.mkdir(exist_ok=True)
    # An old index would silently give no rows of new data, so it goes first. The hub comes last.
    paths.sort(key=lambda path: (path.name == HUB, path))
    for path in paths:
        for suffix in INDEXES:
            (root / f"{path}{suffix}").unlink(missing_ok=True)
        (staged / path).replace(root / path)
    size = sum((root / path).stat().st_size for path in paths)
    log.info("Exported %d files (%.1f MB)", len(paths), size / 1e6)
    return [path.as_posix() for path in paths]
