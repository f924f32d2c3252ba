"""Contig names and their aliases, and the loci that put every contig on one axis.

A locus is `contig index << 40 | 0-based position`. Loci sort as the genome does, and the wide
gap after each contig keeps spans, flanks and merges from reaching into the next one.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regscore.errors import InputError, LimitError
from regscore.limits import MAX_CONTIG_LENGTH, MAX_CONTIG_NAME_BYTES, MAX_CONTIGS

POSITION_BITS = 40
Coordinate = TypeVar("Coordinate", int, NDArray[Any])

# Human chromosomes in RefSeq's order: accession version in GRCh37 (one more in GRCh38), then the
# length in each.
HUMAN = {
    "1": (10, 249_250_621, 248_956_422),
    "2": (11, 243_199_373, 242_193_529),
    "3": (11, 198_022_430, 198_295_559),
    "4": (11, 191_154_276, 190_214_555),
    "5": (9, 180_915_260, 181_538_259),
    "6": (11, 171_115_067, 170_805_979),
    "7": (13, 159_138_663, 159_345_973),
    "8": (10, 146_364_022, 145_138_636),
    "9": (11, 141_213_431, 138_394_717),
    "10": (10, 135_534_747, 133_797_422),
    "11": (9, 135_006_516, 135_086_622),
    "12": (11, 133_851_895, 133_275_309),
    "13": (10, 115_169_878, 114_364_328),
    "14": (8, 107_349_540, 107_043_718),
    "15": (9, 102_531_392, 101_991_189),
    "16": (9, 90_354_753, 90_338_345),
    "17": (10, 81_195_210, 83_257_441),
    "18": (9, 78_077_248, 80_373_285),
    "19": (9, 59_128_983, 58_617_616),
    "20": (10, 63_025_520, 64_444_167),
    "21": (8, 48_129_895, 46_709_983),
    "22": (10, 51_304_566, 50_818_468),
    "X": (10, 155_270_560, 156_040_895),
    "Y": (9, 59_373_566, 57_227_415),
}
_ACCESSION = re.compile(r"NC_0000(0[1-9]|1\d|2[0-4])(?:\.(\d{1,3}))?")
_GENBANK_SCAFFOLD = re.compile(r"(?:\w+_)?([A-Z]{2}\d{6})(?:[.V]\d+)?(?:_RANDOM|_ALT|_FIX)?")
OLD_MITOCHONDRION, MITOCHONDRION = 16_571, 16_569  # the length in hg19, and in every later one
_MITOCHONDRIAL = {
    "M": None,
    **dict.fromkeys(["MT", "NC_012920", "NC_012920.1"], MITOCHONDRION),
    **dict.fromkeys(["NC_001807", "NC_001807.4"], OLD_MITOCHONDRION),
}
# PLINK numbers the other human chromosomes on from 22, and keeps X's pseudoautosomal part apart.
_PLINK_CODES = {"24": "Y", "26": "MT", **dict.fromkeys(["23", "25", "XY", "PAR1", "PAR2"], "X")}


def to_loci(contig: ArrayLike, position: ArrayLike) -> NDArray[np.int64]:
    firsts: NDArray[np.int64] = np.asarray(contig, np.int64) << POSITION_BITS
    return firsts + np.asarray(position, np.int64)


def contig_of(loci: Coordinate) -> Coordinate:
    contig: Coordinate = loci >> POSITION_BITS
    return contig


def position_of(loci: Coordinate) -> Coordinate:
    position: Coordinate = loci & ((1 << POSITION_BITS) - 1)
    return position


def is_mitochondrial(name: str) -> bool:
    return _stem(name) in _MITOCHONDRIAL


def plain_name(name: str) -> str:
    """A chromosome as Ensembl names it (`1`, `X`, `MT`). Scaffolds keep their names."""
    key = _alias_key(name)
    return key if re.fullmatch(r"\d+[LR]?|[XYWZ]|[IVX]+|MT", key) else name


def ucsc_name(name: str) -> str:
    """A chromosome as UCSC names it (`chr1`, `chrX`, `chrM`). Scaffolds keep their names."""
    plain = plain_name(name)
    if name.startswith("chr") or plain_name(f"chr{plain}") != plain:
        return name
    return "chrM" if plain == "MT" else f"chr{plain}"


def _stem(name: str) -> str:
    stem = name.strip().upper().removeprefix("CHR")
    # A column of numbers with gaps is saved as 8.0.
    return stem[:-2] if stem.endswith(".0") and stem[:-2].isdecimal() else stem


def _alias_key(name: str) -> str:
    stem = _stem(name)
    if stem in _MITOCHONDRIAL:
        return "MT"
    if accession := _ACCESSION.fullmatch(stem):
        return list(HUMAN)[int(accession[1]) - 1]
    if scaffold := _GENBANK_SCAFFOLD.fullmatch(stem):
        return scaffold[1]
    return stem


def _is_other_version(name: str, length: int) -> bool:
    """Whether a name stands for another sequence than the one of this length.

    A RefSeq accession says whether it is GRCh37's or GRCh38's. GRCh37's `MT` is not hg19's `chrM`.
    """
    if is_mitochondrial(name):
        own = _MITOCHONDRIAL[_stem(name)]
        return own is not None and length != own and length in (OLD_MITOCHONDRION, MITOCHONDRION)
    accession = _ACCESSION.fullmatch(_stem(name))
    if not accession or not accession[2]:
        return False
    version, *lengths = HUMAN[_alias_key(name)]
    return length in lengths and int(accession[2]) != version + lengths.index(length)


def _check_name(name: str) -> None:
    if len(name.encode()) > MAX_CONTIG_NAME_BYTES:
        message = (
            f"the contig name {name[:40]!r}... is past the limit of {MAX_CONTIG_NAME_BYTES} bytes"
        )
        raise LimitError(message)
    if name[:1] in ("", "#") or not name.isprintable():  # no exported row could start with it
        raise InputError(f"{name!r} cannot be a contig's name. Rename that contig")


class Contigs:
    """A genome's contigs in order, found by any of their usual names."""

    def __init__(self, names: Sequence[str], lengths: ArrayLike) -> None:
        self.names = list(names)
        self.lengths = np.asarray(lengths, np.int64)
        if len(self.names) > MAX_CONTIGS:
            raise LimitError(f"{len(self.names):,} contigs are past the limit of {MAX_CONTIGS:,}")
        if self.lengths.max(initial=0) > MAX_CONTIG_LENGTH:
            longest = self.names[self.lengths.argmax()]
            raise LimitError(f"contig {longest} is past the limit of {MAX_CONTIG_LENGTH:,} bases")
        for name in self.names:
            _check_name(name)
        self._exact = {name: index for index, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def index(self, name: str) -> int:
        """The contig's index, or -1. An exact name wins over an alias."""
        if name in self._exact:
            return self._exact[name]
        # The stem goes first: a genome may hold both chrM and chrMT, and MT means the second.
        by_stem, by_key = self._aliases
        if _stem(name) in _PLINK_CODES and by_stem.keys().isdisjoint(_PLINK_CODES):
            name = _PLINK_CODES[_stem(name)]
        index = by_stem.get(_stem(name), by_key.get(_alias_key(name), -1))
        return -1 if index < 0 or _is_other_version(name, self.lengths[index]) else index

    def indices(self, names: Iterable[str]) -> NDArray[np.int64]:
        """`index` of each name. Pass distinct names where there are millions."""
        return np.fromiter(map(self.index, names), np.int64)

    @cached_property
    def _aliases(self) -> list[dict[str, int]]:
        tables: list[dict[str, int]] = [{}, {}]
        for index, name in enumerate(self.names):
            for table, alias in zip(tables, (_stem(name), _alias_key(name)), strict=True):
                table[alias] = -1 if alias in table else index  # an ambiguous alias finds nothing
        return tables
