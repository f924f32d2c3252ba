"""The fields that a file declares, and the per-transcript entries of VEP's CSQ and SnpEff's ANN."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from regscore.annotate.stream import Batch
from regscore.genome.texts import Flags
from regscore.io.variants.reader import VariantFile
from regscore.io.variants.records import as_series
from regscore.rank.fields import Fields, info_values, marks_of

_INFO = re.compile(r"##INFO=<\s*ID=([^,>\s]+)(.*)")
_LAYOUT = re.compile(r"(?:Format:|annotations:)\s*'?\s*(Allele\s*\|[^'\"]*)", re.IGNORECASE)
_OTHER_LAYOUT = re.compile(r"Format:\s*([^'\"]*\|Allele\b[^'\"]*)")  # after VEP's --fields


class Declared(NamedTuple):
    """A key of INFO. `parts` are the names within an annotation's entries."""

    definition: str
    parts: list[str]


def declared_fields(file: VariantFile) -> dict[str, Declared]:
    declared = {}
    for line in file.header:
        if line.startswith(b"##INFO") and (match := _INFO.match(line.decode(errors="replace"))):
            layout = _LAYOUT.search(match[2]) or _OTHER_LAYOUT.search(match[2])
            parts = [name.strip() for name in layout[1].split("|")] if layout else []
            declared[match[1]] = Declared(match[2], parts)
    return declared


def annotated_values(
    batch: Batch, key: str, parts: list[str], name: str, kept: Flags
) -> pl.DataFrame:
    """The `text` that the entries give each ALT's `row` in the part `name`.

    Where an entry may be another allele's, it is `doubtful`.
    """
    records, variants = batch.records, batch.variants
    sites, lists = info_values(records, marks_of(records, ";"), key)
    owners, entries = Fields(lists, marks_of(records, ",")).every()
    sites, fields = sites[owners], Fields(entries, marks_of(records, "|"))
    wanted = np.zeros(len(records), bool)
    wanted[variants.site[kept]] = True
    odd = (fields.counts != len(parts)) & (entries.lengths > 1) & wanted[sites]
    for at in np.flatnonzero(odd)[:1]:
        message = f"{key} has an entry of {fields.counts[at]} fields, but the header names"
        records.refuse(sites[at], f"{message} {len(parts)}; annotate the file again")

    def part(title: str) -> pl.Series:
        return as_series(fields.at(titles.index(title.lower())))

    titles = [title.lower() for title in parts]
    given = {
        "site": sites,
        "allele": part("Allele"),
        "text": as_series(fields.at(parts.index(name))),
    }
    if "allele_num" in titles:
        given["number"] = part("ALLELE_NUM")
    frame = pl.DataFrame(given)
    differs = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
    return _by_allele(batch, frame.filter(differs))


def _by_allele(batch: Batch, entries: pl.DataFrame) -> pl.DataFrame:
    variants, sites = batch.variants, entries["site"].to_numpy()
    firsts = np.cumsum(variants.alt_counts) - variants.alt_counts
    # Most records have one ALT, and entries that all name one allele: it, or it less a first base.
    alts = as_series(variants.alts, np.arange(len(variants.site))).gather(firsts[sites])
    names, trimmed = entries["allele"], alts.str.slice(1).replace("", "-")
    is_indel = variants.refs.lengths[sites] != variants.alts.lengths[firsts[sites]]
    matches = (names == alts).to_numpy() | ((names == trimmed).to_numpy() & is_indel)
    alone = np.bincount(sites, minlength=len(firsts))[sites] == 1
    plain = matches & alone & (variants.alt_counts[sites] == 1)
    found = pl.DataFrame({"row": firsts[sites], "text": entries["text"]}).with_columns(
        doubtful=False
    )

    others: dict[int, list[tuple[str, ...]]] = {}
    for site, *entry in entries.filter(~plain).iter_rows():
        others.setdefault(site, []).append(tuple(entry))
    rows = []
    for site, own in others.items():
        numbers = range(firsts[site], firsts[site] + variants.alt_counts[site])
        matched = _match(
            variants.refs[site].upper(), [variants.alts[n].upper() for n in numbers], own
        )
        rows += [(numbers[alt], text, doubtful) for alt, text, doubtful in matched]
    return pl.concat([found.filter(plain), pl.DataFrame(rows, found.schema, orient="row")])


def _match(
    ref: str, alts: list[str], entries: list[tuple[str, ...]]
) -> list[tuple[int, str, bool]]:
    """Each ALT's index with the texts of its entries, and whether they may be another's."""
    if len(alts) > 1 and all(number and number[0].isdecimal() for _, _, *number in entries):
        numbered = [(int(number[:9]) - 1, text, False) for _, text, number in entries]
        if all(0 <= alt < len(alts) for alt, _, _ in numbered):
            return numbered
    texts: dict[str, set[str]] = {}
    for name, text, *_ in entries:
        texts.setdefault(name.upper(), set()).add(text)
    spellings = [_spellings(ref, alt) for alt in alts]
    if len(alts) == 1 and alts[0].startswith("<") and len(texts) == 1:
        spellings = [(*texts,) * 3]  # VEP calls <DEL> "deletion"
    # An annotator spells all of a record's alleles in one way. Where several ways fit, as after
    # a record was split, the entries of each are given.
    real = [names for alt, names in zip(alts, spellings, strict=True) if alt != "*"]
    ways = [way for way in range(3) if all(names[way] in texts for names in real)]
    exact = [way for way in ways if texts.keys() - {"*"} == {names[way] for names in real}]
    ways = exact or ways or [0, 1, 2]
    found = [{names[way] for way in ways} & texts.keys() for names in spellings]
    claimed = Counter(name for names in found for name in names)
    return [
        (alt, text, len(names) > 1 or claimed[name] > 1)
        for alt, names in enumerate(found)
        for name in names
        for text in texts[name]
    ]


def _spellings(ref: str, alt: str) -> tuple[str, ...]:
    """An ALT as written, without the base that anchors it, and without all it shares with REF."""
    start = _shared(ref, alt)
    end = _shared(ref[start:][::-1], alt[start:][::-1])
    return alt, alt[min(start, 1) :] or "-", alt[start : len(alt) - end] or "-"


def _shared(first: str, second: str) -> int:
    """How many letters two texts start with in common."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))
