"""Alleles against the reference bases, which a database stores only in and near its regions."""

import numpy as np

from regscore.genome.bases import IS_BASE, UPPER
from regscore.genome.intervals import Int64s, expand
from regscore.genome.texts import Flags, Texts, first_set
from regscore.store import Store

_FIRST_WINDOW = 8
_MAX_WINDOW_CELLS = 1 << 21


def check_refs(store: Store, loci: Int64s, refs: Texts) -> tuple[Flags, Flags]:
    """Which REFs could be compared at one base or more, and which of those differ."""
    ends = loci + refs.lengths
    regions = store.regions_near(loci, ends)
    first, stop = regions.rank(loci), regions.rank(ends)
    rows = np.flatnonzero(stop > first)
    counts = stop[rows] - first[rows]
    offsets = expand(first[rows], counts)
    letters = np.repeat(refs.starts[rows] - loci[rows], counts) + regions.loci_at(offsets)
    given = UPPER[refs.data[letters]]
    stored = store["ref"].take(offsets)
    known = IS_BASE[given] & IS_BASE[stored]
    checked, differs = np.zeros((2, len(loci)), bool)
    checked[rows] = first_set(known, counts) < counts
    differs[rows] = first_set(known & (given != stored), counts) < counts
    return checked, differs


def left_shifts(store: Store, loci: Int64s, refs: Texts, alts: Texts) -> Int64s:
    """How far each indel, of whose REF and ALT one is empty, can move left with equal effect.

    It moves while the bases before it repeat it, read backwards. They are compared in windows
    that grow, since most indels stop at once and a few sit in long repeats.
    """
    shifts = np.zeros(len(loci), np.int64)
    lengths, is_insertion = refs.lengths + alts.lengths, refs.lengths == 0
    moving = np.flatnonzero(store.holds_bases(loci - 1))
    width = _FIRST_WINDOW
    while len(moving):
        width = max(1, min(width, _MAX_WINDOW_CELLS // len(moving)))
        back = shifts[moving, None] + np.arange(width, 0, -1)
        before = store.bases_at((loci[moving, None] - back).ravel()).reshape(back.shape)
        places = -back % lengths[moving, None]
        inserted, deleted = (
            texts.data.take(texts.starts[moving, None] + places, mode="clip")
            for texts in (alts, refs)
        )
        letters = UPPER[np.where(is_insertion[moving, None], inserted, deleted)]
        stops = (before != letters) | ~IS_BASE[before]
        steps = first_set(stops[:, ::-1].ravel(), np.full(len(moving), width))
        shifts[moving] += steps
        moving = moving[steps == width]
        width *= 8
    return shifts
