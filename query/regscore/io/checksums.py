"""SHA256SUMS files, as `sha256sum --check` reads them, and which files of a release are ours."""

import hashlib
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from regscore.io.atomic import replacing
from regscore.io.layout import BESIDE_STORE, STORE_FOLDER, is_store, is_store_file
from regscore.io.layout import CHECKSUMS as CHECKSUMS


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_of_each(paths: list[Path]) -> list[str]:
    """Checksums made in threads; the hard links of one file are read once."""
    identities = [(status.st_dev, status.st_ino) for status in map(Path.stat, paths)]
    distinct = dict(zip(identities, paths, strict=True))
    with ThreadPoolExecutor(4) as pool:
        digests = dict(zip(distinct, pool.map(sha256_of, distinct.values()), strict=True))
    return [digests[identity] for identity in identities]


def write_checksums(folder: Path, names: Sequence[str], prefix: str = "") -> None:
    """Add these files of `folder` to its list, and drop from it those that are gone.

    In a folder shared with others, lines for files without our `prefix` stay as they are.
    """
    listing, theirs = folder / CHECKSUMS, b""
    digests: dict[str, str] = {}
    for line in listing.read_bytes().splitlines() if listing.is_file() else ():
        entry = parse_checksums(line.decode(errors="replace"))
        if prefix and not any(name.startswith(prefix) or name in names for name in entry):
            theirs += line + b"\n"
        else:
            digests |= entry
    digests |= zip(names, sha256_of_each([folder / name for name in names]), strict=True)
    present = {name: digest for name, digest in digests.items() if (folder / name).exists()}
    with replacing(listing, in_database=True) as temporary:
        temporary.write_bytes(theirs + checksum_lines(present).encode())


def checksum_lines(digests: dict[str, str]) -> str:
    return "".join(f"{digests[name]}  {name}\n" for name in sorted(digests))


def parse_checksums(text: str) -> dict[str, str]:
    """The checksum of each file name."""
    return {name: digest for digest, name in re.findall(r"(?m)^([0-9a-f]{64}) [ *](.+)$", text)}


def read_checksums(folder: Path) -> dict[str, str]:
    """What a folder's list holds; nothing if it has none."""
    listing = folder / CHECKSUMS
    if not listing.is_file():
        return {}
    return parse_checksums(listing.read_text(encoding="utf-8", errors="replace"))


def is_ours(release: Path, name: str) -> bool:
    """Whether regscore wrote this file of a release. No other may be served, replaced or deleted.

    Ours are the store's files, and those that the list at the top names in the places that we
    write to. A list further down is someone else's, and counts for nothing.
    """
    top, _, rest = name.partition("/")
    if not is_store(release / STORE_FOLDER):
        return False
    if top == STORE_FOLDER:
        return is_store_file(rest)
    if top not in BESIDE_STORE or not (release / CHECKSUMS).is_file():
        return False
    status = (release / CHECKSUMS).stat()
    return name in _listed(release, status.st_ino, status.st_ctime_ns, status.st_size)


@lru_cache(16)
def _listed(release: Path, *version: int) -> set[str]:
    return {CHECKSUMS, *read_checksums(release)}
