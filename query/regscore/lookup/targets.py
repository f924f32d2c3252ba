"""Variants, ranges and genes as people type them."""

import os
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from regscore.errors import AssemblyError, InputError
from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Int64s, Intervals
from regscore.genome.notation import advice_for
from regscore.store import Store


class Variant(NamedTuple):
    """The arguments of `Database.score`."""

    chrom: str
    pos: int
    ref: str
    alt: str
    end: int | None = None


class Region(NamedTuple):
    """1-based and inclusive."""

    chrom: str
    start: int
    end: int


class Name(NamedTuple):
    """A whole contig, or else a gene."""

    name: str


Target = Variant | Region | Name

_MAX_TYPED = 1000
_NUMBER = r"\d{1,3}(?:,\d{3}){1,4}|\d{1,15}"
_TO = r"\s*(?:[-\u2013]|\.\.)\s*"
_EMPTY = r"(?<=:)-"  # only after a colon, since a dash also separates
_ALT = rf"[ACGTN]+|<[^<>\s]+>|[*.]|{_EMPTY}"
_VARIANT = re.compile(
    rf"(?P<chrom>\S{{1,{_MAX_TYPED}}}?)(?::\s*(?:[gm]\.)?|[-_]|\s+)"
    rf"(?P<pos>{_NUMBER})(?:-(?P<end>{_NUMBER})(?=.*<))?(?:[-:_]|\s*)"
    rf"(?P<ref>[ACGTN]+|{_EMPTY}(?=:))(?:\s*[-:_>/]\s*|\s+)(?P<alt>(?:{_ALT})(?:,(?:{_ALT}))*)",
    re.IGNORECASE | re.ASCII,
)
_REGION = re.compile(rf"(\S+?)\s*:\s*({_NUMBER})(?:{_TO}({_NUMBER}))?", re.ASCII)
_FORMS = "chr1:1001:A:G, 1-1001-A-G, chr1:1,001-2,000, a contig or a gene"


def parse_target(text: str) -> Target:
    text = text.strip()
    if advice := advice_for(text[:_MAX_TYPED]):
        raise InputError(advice)
    if match := _VARIANT.fullmatch(text):
        end = _number(match["end"]) if match["end"] else None
        return Variant(match["chrom"], _number(match["pos"]), match["ref"], match["alt"], end)
    if len(text) <= _MAX_TYPED:
        if match := _REGION.fullmatch(text):
            region = Region(match[1], _number(match[2]), _number(match[3] or match[2]))
            if not 1 <= region.start <= region.end:
                raise InputError(f"{text!r} must start at 1 or later, and not after its end")
            return region
        if re.fullmatch(r"[^\s:]+", text):
            return Name(text)
    raise InputError(f"cannot read the target {text[:80]!r}; write it as {_FORMS}")


def is_file(target: str | os.PathLike[str]) -> bool:
    """A folder named after a gene is no BED file, and a mistyped path is no gene."""
    if not isinstance(target, str) or target.lower().removesuffix(".gz").endswith(".bed"):
        return True
    return os.path.exists(target) and not os.path.isdir(target)  # noqa: PTH110, PTH112 (no error if long)


def parse_variant(text: str) -> Variant:
    """A variant with one ALT."""
    target = parse_target(text)
    if not isinstance(target, Variant) or "," in target.alt:
        raise InputError(f"{text[:80]!r} is not one allele; write it as chr1:1001:A:G")
    return target


def intervals_of(store: Store, target: Target) -> Intervals:
    """The loci of a range, a contig or a gene (its body and the elements linked to it)."""
    return grouped_intervals(store, [target])[0]


def grouped_intervals(store: Store, targets: Iterable[Target]) -> tuple[Intervals, Int64s]:
    """The targets' intervals, and the number of the target that each belongs to."""
    spans: list[tuple[int, int, int, int]] = []
    genes: dict[int, str] = {}
    index = cache(store.contigs.index)
    for number, target in enumerate(targets):
        if isinstance(target, Variant):
            raise InputError(
                f"a variant is not a range; write {target.chrom}:{target.pos} for its base"
            )
        if (contig := index(target[0])) >= 0:
            spans.append((number, contig, *_span_of(store, contig, target)))
        elif isinstance(target, Name):
            genes[number] = target.name
        else:
            raise InputError(f"the database has no contig {target[0]!r}; {some_contigs(store)}")
    numbers, contigs, starts, ends = np.array(spans, np.int64).reshape(-1, 4).T
    starts, ends = to_loci(contigs, starts), to_loci(contigs, ends)
    if genes:
        from regscore.lookup.gene_targets import gene_intervals

        more, owners = gene_intervals(store, genes)
        starts, ends = np.append(starts, more.starts), np.append(ends, more.ends)
        numbers = np.append(numbers, owners)
    return Intervals(starts, ends), numbers


def _span_of(store: Store, contig: int, target: Region | Name) -> tuple[int, int]:
    length = int(store.contigs.lengths[contig])
    if isinstance(target, Name):
        return 0, length
    if target.start > length:
        raise AssemblyError(
            f"{target.chrom}:{target.start:,} is past the end of that contig, which has {length:,} "
            f"bases in {store.about.assembly}. Is it a position on another assembly?"
        )
    return target.start - 1, min(target.end, length)


def some_contigs(store: Store) -> str:
    names = store.contigs.names
    return f"its contigs are {', '.join(names[:3])}{', ...' * (len(names) > 3)}"


def _number(text: str) -> int:
    return int(text.replace(",", ""))
