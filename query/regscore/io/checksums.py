"""SHA256SUMS files, as `sha256sum --check` reads them."""

import hashlib
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from regscore.io.atomic import replacing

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


def write_checksums(folder: Path, names: Sequence[str]) -> None:
    """Add these files of `folder` to its list, and drop from it those that are gone."""
    listing = folder / CHECKSUMS
    digests = parse_checksums(listing.read_text(encoding="utf-8")) if listing.exists() else {}
    digests |= zip(names, sha256_of_each([folder / name for name in names]), strict=True)
    lines = [f"{digests[name]}  {name}\n" for name in sorted(digests) if (folder / name).exists()]
    with replacing(listing) as temporary:
        temporary.write_text("".join(lines), encoding="utf-8")


def parse_checksums(text: str) -> dict[str, str]:
    """The checksum of each file name."""
    return {name: digest for digest, name in re.findall(r"(?m)^([0-9a-f]{64}) [ *](.+)$", text)}
