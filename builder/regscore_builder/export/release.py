"""Export a database: everything is made and read back in a hidden folder, then moved into place."""

import errno
import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np

from regscore.errors import InputError, LimitError
from regscore.genome.contigs import to_loci
from regscore.io.atomic import flush_to_disk, keep_access, link_or_copy, partial_path, remove
from regscore.io.checksums import is_ours, read_checksums, sha256_of, write_checksums
from regscore.io.layout import (
    CHECKSUMS,
    DOWNLOADS,
    HUB_FOLDER,
    MANIFEST,
    PAGE,
    STORE_FOLDER,
    check_output,
    resolved,
)
from regscore.store import Store
from regscore_builder.export.hub import hub_files, is_hub_of
from regscore_builder.export.kinds import KINDS, Request, naming_of
from regscore_builder.export.naming import renamed, simplest
from regscore_builder.export.pages import HUB, REPORT, settings_of, write_download_page
from regscore_builder.export.writing import Content, write_contents
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers

log = logging.getLogger(__name__)

MAX_CONTIG_FILES = 1000
INDEXES = (".tbi", ".csi")
_NOT_OURS = "this was not exported from this database. Move it away, or export to another folder"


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
    output = resolved(output)
    root = output.parent if output.name in (DOWNLOADS, HUB_FOLDER) else output
    if Path(store.files.describe("")) == root / STORE_FOLDER:
        if (root / PAGE).exists() and not is_ours(root, PAGE):
            raise InputError(_NOT_OURS, root / PAGE)
        _check_hub(store, request, root / HUB_FOLDER)
        _export(store, request, _Places(root, DOWNLOADS, HUB_FOLDER), workers)
        write_download_page(store, root)
    else:
        check_output(output / CHECKSUMS)
        _check_hub(store, request, output)
        _export(store, request, _Places(output, "", ""), workers)


def keep_exports(staged: Path, output: Path) -> None:
    """Add to a new release what was exported into the last one, if their stores are the same."""
    listed, manifest = read_checksums(output), f"{STORE_FOLDER}/{MANIFEST}"
    if listed.get(manifest) != sha256_of(staged / manifest):
        return
    added = defaultdict(list)  # a file goes with its index, or not at all
    for name in listed:
        if name.startswith((f"{DOWNLOADS}/", f"{HUB_FOLDER}/")) and ".." not in Path(name).parts:
            added[name[:-4] if name.endswith(INDEXES) else name].append(name)
    kept = [
        name
        for data, names in added.items()
        if not (staged / data).exists()
        and not data.endswith(".sha256")  # the page writes it anew
        and all((output / n).is_file() and sha256_of(output / n) == listed[n] for n in names)
        for name in names
    ]
    for name in kept:
        link_or_copy(output / name, staged / name)
    if kept:
        write_checksums(staged, kept)
        write_download_page(Store(staged), staged)


def _check_hub(store: Store, request: Request, folder: Path) -> None:
    """Every other file is named after its database, but any hub is called hub.txt."""
    hub = folder / HUB
    if "hub" in request.kinds and hub.exists() and not is_hub_of(store, hub):
        raise InputError(_NOT_OURS, hub)


@dataclass(frozen=True)
class _Places:
    """The folder to export to, and where in it the downloads and the hub go."""

    root: Path
    downloads: str
    hub: str

    def of(self, kind: str) -> Path:
        return Path(self.hub if kind == "hub" else self.downloads)

    def links(self) -> dict[str, str]:
        """From the hub's pages to the others of its release, if it is part of one."""
        pages = {"Downloads": PAGE} if self.hub else {}
        if self.hub and (self.root / REPORT).is_file():
            pages["Validation report"] = REPORT
        return {title: f"../{page}" for title, page in pages.items()}


def _export(
    store: Store, request: Request, places: _Places, workers: Workers, work: Work | None = None
) -> None:
    contents: dict[Path, Content] = {}
    for kind in dict.fromkeys(request.kinds):
        for name, content in _contents(kind, store, request, workers):
            if contents.setdefault(places.of(kind) / name, content) != content:
                message = f"the hub needs other contig names in {name}. Export it to another folder"
                raise InputError(message)
    scratch = partial_path(places.root / "export")
    staged = scratch / "files"
    for kind in request.kinds:
        (staged / places.of(kind)).mkdir(parents=True, exist_ok=True)
    try:
        distinct = list(dict.fromkeys(contents.values()))
        written = write_contents(store, distinct, scratch, work, workers)
        for path, content in contents.items():
            for suffix in ("", *INDEXES):
                if content in written and (source := Path(f"{written[content]}{suffix}")).exists():
                    link_or_copy(source, staged / f"{path}{suffix}")
        for kind in request.kinds:
            _write_texts(kind, store, request, staged / places.of(kind), places.links())
        prefix = "" if places.downloads else f"{store.about.name}."
        write_checksums(places.root, _move_into_place(staged, places.root), prefix)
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
    if KINDS[kind].by_contig or (request.per_contig and kind != "hub"):
        names = renamed(store, naming).names
        bounds = store.regions().rank(to_loci(np.arange(len(names) + 1), 0)).tolist()
        stems = {
            f"{store.about.name}.{quote(name, safe='')}": (first, stop)
            for name, first, stop in zip(names, bounds, bounds[1:], strict=False)
            if stop > first
        }
        if len(stems) > MAX_CONTIG_FILES and not KINDS[kind].by_contig:
            raise LimitError(
                f"{len(stems):,} contigs have scores, and the limit for a file each is "
                f"{MAX_CONTIG_FILES:,}. Leave out --per-contig"
            )
    for ending, exporter in KINDS[kind].exporters(store, request, workers).items():
        for stem, (first, stop) in stems.items():
            yield f"{stem}.{ending}", Content(exporter, naming, first, stop)


def _write_texts(
    kind: str, store: Store, request: Request, folder: Path, links: dict[str, str]
) -> None:
    if kind == "hub":
        texts = hub_files(store, folder, request.email, links)
    else:
        contigs = renamed(store, naming_of(kind, store, request))
        texts = {} if request.per_contig else settings_of(kind, store, contigs)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def _move_into_place(staged: Path, root: Path) -> list[str]:
    paths = [path.relative_to(staged) for path in staged.rglob("*") if path.is_file()]
    for path in paths:
        flush_to_disk(staged / path)
        keep_access(root / path, staged / path)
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
