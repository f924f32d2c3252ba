"""The second half of the allele rule: the status and the score of each ALT."""

import os
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from regscore.genome.intervals import Int64s
from regscore.genome.texts import Flags
from regscore.genome.variants import Variants
from regscore.lookup.changes import NOT_AN_SNV, Changes, Kind, find_changes
from regscore.lookup.reference import check_refs
from regscore.lookup.spans import best_of
from regscore.store import NO_SCORE, Scale, Store
from regscore.store.scores import Codes


class Status(IntEnum):
    SCORED = 0
    OUTSIDE_REGIONS = 1
    CODING = 2
    REF_MISMATCH = 3
    UNKNOWN_CONTIG = 4
    UNSUPPORTED = 5
    NO_SCORE = 6
    NO_POSITION = 7
    AMBIGUOUS = 8
    BEYOND_SUBSET = 9


STATUS_NAMES = [status.name.lower() for status in Status]
# For callers with many batches. Part of the work holds the GIL, so many more would only wait.
THREADS = min(os.cpu_count() or 1, 4)


@dataclass(frozen=True)
class Scores:
    """One value per ALT in each array, and the scale of the codes.

    `starts..ends` are the loci that could give the score, and `first..stop` the stored positions
    among them. The base that gave it is at `offset` and `locus`. Without a score, `first..stop`
    is empty, `offset` and `locus` are -1, and `code` is NO_SCORE.
    """

    status: NDArray[np.uint8]
    kind: NDArray[np.uint8]
    code: Codes
    offset: Int64s
    locus: Int64s
    transversion: Flags
    ref_checked: Flags
    ref_differs: Flags
    starts: Int64s
    ends: Int64s
    first: Int64s
    stop: Int64s
    scale: Scale

    def take(self, rows: Int64s) -> "Scores":
        arrays = {name: values[rows] for name, values in vars(self).items() if name != "scale"}
        return replace(self, **arrays)


def score_alleles(store: Store, variants: Variants) -> Scores:
    """Apply the allele rule to variants in any order."""
    loci = variants.loci
    if not is_scattered(loci):
        return _score(store, variants)
    # In genome order, searches stay in the processor's cache and each chunk is read once.
    ordered, rows = variants.take(np.argsort(loci))
    return _score(store, ordered).take(inverse(rows))


def inverse(order: Int64s) -> Int64s:
    """The order that undoes this one."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def is_scattered(loci: Int64s) -> bool:
    """Whether loci jump back more often than those of a sorted file, whatever its contig order."""
    return bool(np.count_nonzero(loci[1:] < loci[:-1]) > len(loci) // 100)


def _score(store: Store, variants: Variants) -> Scores:
    checked, differs = check_refs(store, variants.loci, variants.refs)
    checked, differs = checked[variants.site], differs[variants.site]
    changes = find_changes(store, variants)
    flank = changes.kind != Kind.SNV
    starts, ends = changes.starts - flank, changes.ends + flank
    regions = store.regions_near(starts, ends)
    first, stop = regions.rank(starts), regions.rank(ends)

    # Each reason overrules those above it.
    status = np.full(len(first), Status.SCORED, np.uint8)
    if omitted := store.omitted():  # the most damaging base of a span may be among them
        status[omitted.overlaps(starts, ends)] = Status.BEYOND_SUBSET
    status[first == stop] = Status.OUTSIDE_REGIONS
    status[_changes_coding(store, changes)] = Status.CODING
    status[differs] = Status.REF_MISMATCH
    status[changes.kind == Kind.OTHER] = Status.UNSUPPORTED
    status[variants.contigs[variants.site] < 0] = Status.UNKNOWN_CONTIG
    status[variants.unplaced[variants.site]] = Status.NO_POSITION

    code = np.full(len(first), NO_SCORE, np.int32)
    offset, locus = np.full((2, len(first)), -1)
    placed = np.flatnonzero(status == Status.SCORED)
    for name in dict.fromkeys(store.score_arrays):
        rows = placed[_reads(store, name)[changes.substitution[placed]]]
        best, where = best_of(store[name], first[rows], stop[rows])
        if store.per_alt:  # a span is read in each array, and its first worst base counts
            wins = (best > code[rows]) | ((best == code[rows]) & (where < offset[rows]))
            rows, best, where = rows[wins], best[wins], where[wins]
        code[rows], offset[rows] = best, where
    scored = code != NO_SCORE
    status[(status == Status.SCORED) & ~scored] = Status.NO_SCORE
    offset[~scored] = -1
    locus[scored] = regions.loci_at(offset[scored])
    return Scores(
        status=status,
        kind=changes.kind,
        code=code,
        offset=offset,
        locus=locus,
        transversion=changes.substitution > 0,
        ref_checked=checked,
        ref_differs=differs,
        starts=starts,
        ends=ends,
        first=first,
        stop=np.where(scored, stop, first),
        scale=store.scale,
    )


def _reads(store: Store, array: str) -> Flags:
    """Whether this array scores each of the three substitutions, and then any other change.

    That takes the worst ALT where each has a score, and otherwise counts as a transversion.
    """
    reads = np.empty(NOT_AN_SNV + 1, bool)
    reads[:NOT_AN_SNV] = [name == array for name in store.substitution_arrays]
    reads[NOT_AN_SNV] = store.per_alt or array == store.score_arrays[-1]
    return reads


def _changes_coding(store: Store, changes: Changes) -> Flags:
    """Which ALTs replace a coding base, or are inserted between two."""
    starts, ends = changes.starts, changes.ends
    coding = store.coding_near(starts - 1, ends + 1)
    result = coding.overlaps(starts, ends)
    rows = np.flatnonzero(starts == ends)
    result[rows] = (coding.find(starts[rows] - 1) >= 0) & (coding.find(starts[rows]) >= 0)
    return result
