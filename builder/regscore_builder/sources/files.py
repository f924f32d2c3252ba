"""From a recipe's paths, globs, URLs and archive members to files with checksums."""

import errno
import glob
import json
import lzma
import math
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from regscore.errors import InputError, LimitError
from regscore.io.urls import is_url, public_name
from regscore_builder.formats.file import NamedFile
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.sources import downloads

MAX_BRACE_PATHS = 100_000

_BRACES = re.compile(r"\{([^{},]*(?:,[^{},]*)+)\}")
_INDEX_SUFFIXES = (".tbi", ".csi", ".fai", ".gzi", ".md5")
_ARCHIVE_ERRORS = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


class AbsentError(InputError):
    """A file that is not there, which an optional source may be."""


@dataclass(frozen=True)
class File(NamedFile):
    """A file as it was when the build began."""

    sha256: str
    work: Work  # remembers the checksum

    @staticmethod
    def at(path: Path, work: Work, name: str | None = None) -> "File":
        try:
            with path.open("rb"):
                pass
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", name or path) from None
        return File(path, name or str(path), work.checksum(path), work)

    def check_unchanged(self) -> None:
        if not self.path.exists() or self.work.checksum(self.path) != self.sha256:
            raise InputError("the file changed during the build. Run the command again", self.name)


def cached_from(
    files: Sequence[File], work: Work, kind: str, key: str, make: Callable[[Path], None]
) -> Path:
    """As `work.cached`, but never keeping what was made from a file that changed meanwhile."""

    def make_and_check(folder: Path) -> None:
        make(folder)
        for file in files:
            file.check_unchanged()

    return work.cached(kind, key, make_and_check)


def expand_braces(locations: str | Sequence[str] | None) -> list[str]:
    """Each location, with `{a,b}` standing for each of its words."""
    expanded = []
    for location in [locations] if isinstance(locations, str) else locations or []:
        parts = _BRACES.split(location)
        choices = [part.split(",") if at % 2 else [part] for at, part in enumerate(parts)]
        if math.prod(map(len, choices)) > MAX_BRACE_PATHS:
            raise LimitError(
                f"its braces make over {MAX_BRACE_PATHS:,} paths", public_name(location)
            )
        paths = [""]
        for words in choices:
            paths = [path + word for path in paths for word in words]
        expanded += paths
    return list(dict.fromkeys(expanded))


def find_files(location: str, folder: Path, work: Work) -> list[File]:
    """The files of one path, glob or downloaded URL."""
    if is_url(location):
        path, name = downloads.cached_path(location), public_name(location)
        if not path.exists():
            raise AbsentError("it is not downloaded yet. Run `regscore fetch`", name)
        return [File(path, name, downloads.pinned_checksum(location), downloads.cache())]
    return [File.at(path, work) for path in matching_paths(location, folder)]


def matching_paths(location: str, folder: Path) -> list[Path]:
    pattern = Path(location).expanduser() if location.startswith("~/") else Path(location)
    if (folder / pattern).exists():
        return [folder / pattern]
    names = sorted(glob.glob(str(pattern), root_dir=folder, recursive=True))  # noqa: PTH207
    paths = [folder / name for name in names if not name.endswith(_INDEX_SUFFIXES)]
    if paths := [path for path in paths if not path.is_dir()]:
        return paths
    problem = "no file matches this pattern" if glob.has_magic(location) else "no such file"
    raise AbsentError(f"{problem}. Paths are relative to the recipe's folder", folder / pattern)


def unpack_members(archive: File, patterns: Sequence[str], work: Work) -> list[File]:
    """The members of a tar or zip that match, by their path or their bare name."""
    key = key_of(__name__, archive.sha256, patterns)
    folder = cached_from([archive], work, "members", key, partial(_unpack, archive, patterns))
    names = json.loads((folder / "names.json").read_text())
    return [
        File.at(folder / str(number), work, f"{archive.name}/{name}")
        for name, number in sorted(names.items())
    ]


def patterns_matching(member: str, patterns: Sequence[str]) -> set[str]:
    bare = PurePosixPath(member).name
    if bare.startswith("._"):  # macOS's copies of file attributes
        return set()
    return {each for each in patterns if fnmatchcase(member, each) or fnmatchcase(bare, each)}


def _unpack(archive: File, patterns: Sequence[str], folder: Path) -> None:
    # Members are stored by number, so that no name in the archive decides where a file goes.
    numbers: dict[str, int] = {}
    unused, seen = set(patterns), []
    try:
        for name, open_member in _members(archive.path):
            seen.append(name)
            if matching := patterns_matching(name, patterns):
                unused -= matching
                number = numbers.setdefault(name, len(numbers))
                with open_member() as member, (folder / str(number)).open("wb") as copy:
                    shutil.copyfileobj(member, copy)
    except _ARCHIVE_ERRORS as error:
        if getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise  # the disk's fault, not the archive's
        reason = str(error).partition("\n")[0]
        raise InputError(f"not a whole tar or zip archive: {reason}", archive.name) from None
    if unused:
        message = f"no member matches {min(unused)!r}. It holds: {', '.join(seen[:10])}"
        raise InputError(message, archive.name)
    (folder / "names.json").write_text(json.dumps(numbers))


def _members(path: Path) -> Iterator[tuple[str, Callable[[], IO[bytes]]]]:
    if not tarfile.is_tarfile(path):
        with zipfile.ZipFile(path) as zipped:
            for entry in zipped.infolist():
                if not entry.filename.endswith("/"):
                    yield entry.filename, partial(zipped.open, entry)
        return
    with tarfile.open(path) as tar:
        for member in tar:
            if member.isfile() and (stream := tar.extractfile(member)):
                yield member.name, partial(lambda opened: opened, stream)
        # A tar cut between members, or a gzip checksum, shows only at the very end.
        assert tar.fileobj
        tar.fileobj.seek(tar.offset)
        if not tar.fileobj.read(1 << 20):
            raise EOFError("it has no end marker")
