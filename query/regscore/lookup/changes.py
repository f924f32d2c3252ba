"""The first half of the allele rule: what each ALT changes, and where."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from regscore.intervals import Int64s, expand
from regscore.lookup.reference import IS_BASE, UPPER, left_shifts
from regscore.lookup.texts import Flags, Texts, first_set
from regscore.lookup.variants import FAR, Variants
from regscore.store import Store


class Kind(IntEnum):
    SNV = 0
    INSERTION = 1
    DELETION = 2
    SUBSTITUTION = 3
    SV = 4
    OTHER = 5


KIND_NAMES = [kind.name.lower() for kind in Kind]
MAX_SMALL_ALLELE = 50

# Both are indexed by a REF byte and an ALT byte.
_IS_PURINE = np.isin(UPPER, list(b"AG"))
IS_SNV = np.outer(IS_BASE, IS_BASE) & np.not_equal.outer(UPPER, UPPER)
IS_TRANSVERSION = np.not_equal.outer(_IS_PURINE, _IS_PURINE)

_IN_SEQUENCE = np.isin(UPPER, list(b"ACGTN"))
_STRUCTURAL = re.compile(r"<(?:(INS)|DEL|DUP|INV|CNV|CN\d+)(?::[^<>]*)?>", re.IGNORECASE)
_STARTS_STRUCTURAL = np.isin(UPPER, list(b"CDI"))


@dataclass(frozen=True)
class Changes:
    """Per ALT, the loci that it replaces. An insertion replaces none, and sits before `starts`."""

    kind: NDArray[np.uint8]
    starts: Int64s
    ends: Int64s
    transversion: Flags


def find_changes(store: Store, variants: Variants) -> Changes:
    refs, alts = variants.refs.take(variants.site), variants.alts
    loci = variants.loci[variants.site]
    changes = _single_bases(loci, refs, alts)

    is_sequence = variants.refs.made_of(_IN_SEQUENCE)[variants.site] & alts.made_of(_IN_SEQUENCE)
    rows = np.flatnonzero(is_sequence & (refs.lengths + alts.lengths > 2))
    longer = _sequences(store, loci[rows], refs.take(rows), alts.take(rows))
    for name, values in vars(longer).items():
        getattr(changes, name)[rows] = values

    for row in maybe_structural(alts):
        if symbol := _STRUCTURAL.fullmatch(alts[row]):
            bases = min(variants.ends[row], FAR) - variants.positions[variants.site[row]]
            if symbol[1] or bases > 0:
                changes.kind[row], changes.transversion[row] = Kind.SV, True
                changes.starts[row] = loci[row] + 1  # POS is the base before the event
                changes.ends[row] = loci[row] + 1 + (0 if symbol[1] else bases)
    return changes


def maybe_structural(alts: Texts) -> list[int]:
    """The ALTs worth a closer look, which a gVCF's millions of <NON_REF> and <*> are not."""
    rows = np.flatnonzero((alts.data[alts.starts] == ord("<")) & (alts.lengths > 1))
    return list(rows[_STARTS_STRUCTURAL[alts.data[alts.starts[rows] + 1]]].tolist())


def _single_bases(loci: Int64s, refs: Texts, alts: Texts) -> Changes:
    """SNVs where both alleles are one base; all else is OTHER until it is looked at."""
    pairs = refs.data[refs.starts].astype(np.intp) << 8 | alts.data[alts.starts]
    is_snv = IS_SNV.take(pairs) & (refs.lengths == 1) & (alts.lengths == 1)
    kind = np.where(is_snv, np.uint8(Kind.SNV), np.uint8(Kind.OTHER))
    return Changes(kind, loci.copy(), loci + 1, IS_TRANSVERSION.take(pairs) | ~is_snv)


def shared_ends(refs: Texts, alts: Texts) -> tuple[Int64s, Int64s]:
    """The lengths of the prefix and the suffix that REF and ALT share; the suffix goes first."""
    shorter = np.minimum(refs.lengths, alts.lengths)
    suffix = _shared(refs, alts, shorter, backwards=True)
    return _shared(refs, alts, shorter - suffix, backwards=False), suffix


def _sequences(store: Store, loci: Int64s, refs: Texts, alts: Texts) -> Changes:
    prefix, suffix = shared_ends(refs, alts)
    refs, alts = refs.trimmed(prefix, suffix), alts.trimmed(prefix, suffix)
    single = _single_bases(loci + prefix, refs, alts)

    kind, starts = single.kind, single.starts
    longer = np.maximum(refs.lengths, alts.lengths)
    kind[longer > 1] = Kind.SUBSTITUTION
    for indel, moved, empty in ((Kind.INSERTION, alts, refs), (Kind.DELETION, refs, alts)):
        rows = np.flatnonzero((empty.lengths == 0) & (moved.lengths > 0))
        kind[rows] = indel
        starts[rows] -= left_shifts(store, starts[rows], moved.take(rows))
    kind[longer > MAX_SMALL_ALLELE] = Kind.SV
    return Changes(kind, starts, starts + refs.lengths, single.transversion)


def _shared(refs: Texts, alts: Texts, limits: Int64s, backwards: bool) -> Int64s:
    """How many letters REF and ALT have in common at one end, up to `limits`."""

    def letters(texts: Texts) -> NDArray[np.uint8]:
        at = -expand(1 - texts.ends, limits) if backwards else expand(texts.starts, limits)
        return UPPER[texts.data[at]]

    return first_set(letters(refs) != letters(alts), limits)
