"""The first half of the allele rule: what each ALT changes, and where."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from regscore.genome.bases import IS_BASE, IS_SNV, UPPER
from regscore.genome.intervals import Int64s
from regscore.genome.texts import Flags, Texts
from regscore.genome.variants import (
    FAR,
    Variants,
    maybe_structural,
    shared_ends,
)
from regscore.lookup.reference import left_shifts
from regscore.store import Store
from regscore.store.scores import SUBSTITUTION


class Kind(IntEnum):
    SNV = 0
    INSERTION = 1
    DELETION = 2
    SUBSTITUTION = 3
    SV = 4
    OTHER = 5


KIND_NAMES = [kind.name.lower() for kind in Kind]
MAX_SMALL_ALLELE = 50
NOT_AN_SNV = 3  # follows the three values of `SUBSTITUTION`


_IN_SEQUENCE = np.isin(UPPER, list(b"ACGTN"))
_STRUCTURAL = re.compile(r"<(?:(INS)|DEL|DUP|INV|CNV|CN\d+)(?::[^<>]*)?>", re.IGNORECASE)


@dataclass(frozen=True)
class Changes:
    """Per ALT, the loci that it replaces. An insertion replaces none, and sits before `starts`."""

    kind: NDArray[np.uint8]
    starts: Int64s
    ends: Int64s
    substitution: NDArray[np.uint8]


def find_changes(store: Store, variants: Variants) -> Changes:
    refs, alts = variants.refs.take(variants.site), variants.alts
    loci = variants.loci[variants.site]
    changes = _single_bases(loci, refs, alts)

    # A long REF is read once, however many ALTs it has.
    is_sequence = _is_sequence(variants.refs)[variants.site] & _is_sequence(alts)
    rows = np.flatnonzero(is_sequence & (changes.kind != Kind.SNV))
    ref, alt = _bases(refs.take(rows)), _bases(alts.take(rows))
    # Without a REF base, POS is the base before the insertion.
    longer = _sequences(store, loci[rows] + (ref.lengths == 0), ref, alt)
    for name, values in vars(longer).items():
        getattr(changes, name)[rows] = values

    for row in maybe_structural(alts):
        if symbol := _STRUCTURAL.fullmatch(alts[row]):
            bases = min(variants.ends[row], FAR) - variants.positions[variants.site[row]]
            if symbol[1] or bases > 0:
                changes.kind[row] = Kind.SV
                changes.starts[row] = loci[row] + 1  # POS is the base before the event
                changes.ends[row] = loci[row] + 1 + (0 if symbol[1] else bases)
    return changes


def _is_dash(alleles: Texts) -> Flags:
    """MAF and ANNOVAR write `-` for an allele without bases."""
    is_dash: Flags = (alleles.lengths == 1) & (alleles.data[alleles.starts] == ord("-"))
    return is_dash


def _is_sequence(alleles: Texts) -> Flags:
    return _is_dash(alleles) | alleles.made_of(_IN_SEQUENCE)


def _bases(alleles: Texts) -> Texts:
    return replace(alleles, ends=alleles.ends - _is_dash(alleles))


def _single_bases(loci: Int64s, refs: Texts, alts: Texts) -> Changes:
    """SNVs where both alleles are one base; all else is OTHER until it is looked at."""
    pairs = refs.data[refs.starts].astype(np.intp) << 8 | alts.data[alts.starts]
    is_snv = IS_SNV.take(pairs) & (refs.lengths == 1) & (alts.lengths == 1)
    kind = np.where(is_snv, np.uint8(Kind.SNV), np.uint8(Kind.OTHER))
    substitution = np.where(is_snv, SUBSTITUTION.take(pairs), np.uint8(NOT_AN_SNV))
    return Changes(kind, loci.copy(), loci + 1, substitution)


def _sequences(store: Store, loci: Int64s, refs: Texts, alts: Texts) -> Changes:
    prefix, suffix = shared_ends(refs, alts)
    refs, alts = refs.trimmed(prefix, suffix), alts.trimmed(prefix, suffix)
    single = _single_bases(loci + prefix, refs, alts)

    kind, starts = single.kind, single.starts
    longer = np.maximum(refs.lengths, alts.lengths)
    kind[longer > 1] = Kind.SUBSTITUTION
    rows = np.flatnonzero((refs.lengths == 0) != (alts.lengths == 0))
    kind[rows] = np.where(refs.lengths[rows], Kind.DELETION, Kind.INSERTION)
    # The suffix was trimmed first, so a base that is left before an indel does not repeat it.
    # That holds for all that a variant caller writes, which then needs no reference.
    rows = rows[(prefix[rows] == 0) | ~IS_BASE[refs.data[refs.starts[rows] - 1]]]
    starts[rows] -= left_shifts(store, starts[rows], refs.take(rows), alts.take(rows))
    kind[longer > MAX_SMALL_ALLELE] = Kind.SV
    return Changes(kind, starts, starts + refs.lengths, single.substitution)
