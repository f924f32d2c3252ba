"""SHA256SUMS files, as `sha256sum --check` reads them."""

import hashlib
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from regscore.output import replacing
from regscore.store.manifest import MANIFEST, STORE_FOLDER

CHECKSUMS = "SHA256SUMS"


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


def write_checksums(folder: Path) -> None:
    """List every file below `folder`. A store is listed by its manifest, which covers the rest."""
    names = sorted(
        name
        for path in folder.rglob("*")
        if path.is_file() and (name := path.relative_to(folder).as_posix()) != CHECKSUMS
        if not name.startswith(f"{STORE_FOLDER}/") or name == f"{STORE_FOLDER}/{MANIFEST}"
    )
    digests = sha256_of_each([folder / name for name in names])
    lines = [f"{digest}  {name}\n" for digest, name in zip(digests, names, strict=True)]
    with replacing(folder / CHECKSUMS) as temporary:
        temporary.write_text("".join(lines), encoding="utf-8")


def parse_checksums(text: str) -> dict[str, str]:
    """The checksum of each file name."""
    return {name: digest for digest, name in re.findall(r"(?m)^([0-9a-f]{64}) [ *](.+)$", text)}
