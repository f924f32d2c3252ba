"""A digest of the code that computes a result, so that a fix never meets a stale one."""

import hashlib
import re
from functools import cache
from pathlib import Path

import regscore
from regscore.version import VERSION

_ROOTS = {"regscore": Path(regscore.__file__).parent, "regscore_builder": Path(__file__).parents[1]}
_IMPORT = re.compile(r"^ *from (regscore\S*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def code_digest(module: str) -> str:
    """Covers the module, those of ours that it imports at any remove, and their templates."""
    found, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in found and (read := _read(name)):
            found[name], imported = read
            waiting += imported
    return hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()


@cache
def _read(module: str) -> tuple[str, list[str]] | None:
    """A module's own digest and what it imports; None if the name is not a module's."""
    package, *parts = module.split(".")
    place = _ROOTS[package].joinpath(*parts)
    path = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
    if not path.is_file():
        return None
    source = path.read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    for template in sorted(filter(Path.is_file, path.with_name("templates").rglob("*"))):
        digest.update(template.read_bytes())
    imported = [
        name
        for origin, names in _IMPORT.findall(source)
        for name in (origin, *(f"{origin}.{each}" for each in re.findall(r"\w+", names)))
    ]
    return digest.hexdigest(), imported


def build_version() -> str:
    """What every worker of one build must share."""
    return f"{VERSION} (code {code_digest('regscore_builder.pipeline')[:8]})"
