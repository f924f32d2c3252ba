"""UCSC's documented rules for a single-file hub.

They are those of the hub help page and the trackDb reference that bear on the tracks made here.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pyBigWig

from regscore.errors import RegscoreError

LABEL_LENGTHS = {
    "hub": {"shortLabel": 17, "longLabel": 69},
    "track": {"shortLabel": 17, "longLabel": 76},
}
REQUIRED = {
    "hub": ["shortLabel", "longLabel", "email", "useOneFile", "descriptionUrl"],
    "track": ["type", "shortLabel", "longLabel", "html"],
}
ASSEMBLY_SETTINGS = ["organism", "description", "defaultPos"]
FILE_SETTINGS = ["bigDataUrl", "html", "descriptionUrl", "htmlPath", "twoBitPath"]
NUMBER = r"-?\d+(\.\d+)?"
FORMS = {
    "hub": r"\S+",
    "genome": r"\S+",
    "useOneFile": "on",
    "track": r"[A-Za-z][A-Za-z0-9_-]*",
    "type": rf"bigWig( {NUMBER} {NUMBER})?|bigBed( \d+( [+.])?)?|bigInteract",
    "visibility": "hide|dense|squish|pack|full",
    "viewLimits": f"{NUMBER}:{NUMBER}",
    "yLineMark": NUMBER,
    "maxHeightPixels": r"\d+:\d+:\d+",
    "color": r"\d{1,3},\d{1,3},\d{1,3}",
}
INTERACT_FIELDS = 18


def check_hub(path: Path) -> None:
    if faults := list(_faults(path)):
        raise RegscoreError(f"the hub would break UCSC's rules: {'; '.join(faults)}")


def _faults(path: Path) -> Iterator[str]:
    stanzas = []
    for block in re.split(r"\n\s*\n", path.read_text(encoding="utf-8").strip()):
        settings = [line.strip().partition(" ")[::2] for line in block.splitlines()]
        stanzas.append(dict(settings))
        if len(stanzas[-1]) < len(settings):
            yield f"{' '.join(settings[0])} repeats a setting"
    kinds = [next(iter(stanza)) for stanza in stanzas]
    if kinds != ["hub", "genome"] + ["track"] * max(len(kinds) - 2, 1):
        yield "the stanzas must be a hub, a genome and then tracks"
        return
    for kind, stanza in zip(kinds, stanzas, strict=True):
        faults = list(_setting_faults(kind, stanza, path.parent))
        if kind == "track" and not faults:
            faults += _track_faults(stanza, stanzas[2:], path.parent)
        yield from (f"{kind} {stanza[kind]} {fault}" for fault in faults)
    names = Counter(stanza["track"] for stanza in stanzas[2:])
    yield from (f"track {name} is there twice" for name, count in names.items() if count > 1)


def _setting_faults(kind: str, stanza: dict[str, str], folder: Path) -> Iterator[str]:
    required = ASSEMBLY_SETTINGS if "twoBitPath" in stanza else REQUIRED.get(kind, [])
    yield from (f"lacks {setting}" for setting in required if not stanza.get(setting))
    for setting, value in stanza.items():
        if not re.fullmatch(FORMS.get(setting, ".+"), value):
            yield f"has the invalid {setting} {value!r}"
        elif len(value) > LABEL_LENGTHS.get(kind, {}).get(setting, len(value)):
            yield f"has too long a {setting}"
        elif setting in FILE_SETTINGS and not (folder / value).is_file():
            yield f"names the missing file {value}"


def _track_faults(
    track: dict[str, str], tracks: list[dict[str, str]], folder: Path
) -> Iterator[str]:
    kind, *arguments = track["type"].split()
    containers = [each["track"] for each in tracks if "container" in each]
    if "parent" in track and (track["parent"] not in containers or kind != "bigWig"):
        yield "is not a bigWig inside a multiWig container"
    if "container" in track:
        if sum(each.get("parent") == track["track"] for each in tracks) < 2:
            yield "needs two or more children"
        if "bigDataUrl" in track:
            yield "is a container, which has no bigDataUrl"
    elif "bigDataUrl" not in track:
        yield "lacks bigDataUrl"
    else:
        with pyBigWig.open(str(folder / track["bigDataUrl"])) as file:
            if bool(file.isBigWig()) != (kind == "bigWig"):
                yield f"is not a {kind} file"
            elif kind != "bigWig":
                fields = re.findall(r"(?m)^\s*\w+\s+(\w+);", file.SQL().decode())
                needed = INTERACT_FIELDS if kind == "bigInteract" else int([*arguments, "3"][0])
                if len(fields) < needed:
                    yield f"has fewer than {needed} fields"
                for name in re.findall(r"\$\{?(\w+)", track.get("mouseOver", "")):
                    if name not in fields:
                        yield f"has a mouseOver with the unknown field {name}"
