"""The lines that annotation adds to a VCF's header."""

import re

from regscore.io.variants.reader import FILE_FORMAT, VariantFile
from regscore.lookup.alleles import STATUS_NAMES
from regscore.lookup.beside import INFO_ENDINGS, Beside
from regscore.store import Store
from regscore.version import VERSION

_FIELDS = {
    "": ("Float", "Score from {database}; {higher} is worse; missing unless the status is scored"),
    "_PCT": ("Float", "Percentile of the score in {database}; 100 is worst; missing for SVs"),
    "_STATUS": ("String", f"One of {', '.join(STATUS_NAMES)}"),
    "_GENES": ("String", "Target genes of the scored bases, joined by |"),
    "_POS": ("Integer", "The base that gave the score, in rows with a scored non-SNV"),
    "_EVIDENCE": (
        "String",
        "The band of likelihood ratios of a scored SNV, in rows that have one. It holds only for "
        "variants like the labels of {database}, and is not a classification",
    ),
}
_MAIN = "REGSCORE"


def info_keys(beside: Beside) -> list[str]:
    """Every key that this annotation replaces. Those of other databases are left alone."""
    others = [key + ending for key in beside.info_keys for ending in INFO_ENDINGS]
    return [*(_MAIN + ending for ending in _FIELDS), *others]


def annotated_header(store: Store, beside: Beside, file: VariantFile) -> bytes:
    endings = [ending for ending in _FIELDS if ending != "_EVIDENCE" or store.about.bands]
    added = _lines(store, _MAIN, endings)
    for other, key in zip(beside.stores, beside.info_keys, strict=True):
        added += _lines(other, key, list(INFO_ENDINGS))
    suffixes = "|".join(key.removeprefix(_MAIN) for key in (_MAIN, *beside.info_keys))
    earlier = re.compile(
        f"##INFO=<ID=({'|'.join(info_keys(beside))}),"
        f"|##regscore(Database|Validation|Lifted)({suffixes})=".encode()
    )
    *above, titles = (line for line in file.header if not earlier.match(line))
    ending = b"\r\n" if titles.endswith(b"\r\n") else b"\n"
    if not any(line.startswith(b"##fileformat=") for line in above):
        above.insert(0, FILE_FORMAT + ending)
    lines = [*above, *(line.encode() + ending for line in added), titles.removesuffix(b"\n"), b"\n"]
    return b"".join(lines)


def _lines(store: Store, key: str, endings: list[str]) -> list[str]:
    about, lines = store.about, []
    words = {"database": about.title, "higher": "higher" if store.scale.sign > 0 else "lower"}
    for ending in endings:
        kind, text = _FIELDS[ending]
        description = f'Description="{text.format_map(words)}"'
        lines.append(f"##INFO=<ID={key}{ending},Number=A,Type={kind},{description}>")
    lifted = about.published and about.published.lifted
    facts = {
        "Database": f"{about.name}; assembly={about.assembly}; "
        f"build={store.manifest.build_id}; regscore={VERSION}",
        "Validation": about.validation.verdict if about.validation else "",
        "Lifted": lifted.sentence if lifted else "",
    }
    suffix = key.removeprefix(_MAIN)
    return lines + [
        f"##regscore{name}{suffix}={_plain(text)}" for name, text in facts.items() if text
    ]


def _plain(text: str) -> str:
    """A database's own words, as a value that cannot end the line or open a structured one."""
    return re.sub(r"[\x00-\x1f\s]+", " ", text).lstrip("< ")
