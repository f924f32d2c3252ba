"""Variants as arrays: sites, each with one or more ALT alleles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regscore.errors import InputError, LimitError
from regscore.genome.bases import UPPER
from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Int64s, expand
from regscore.genome.texts import Flags, Texts, first_set
from regscore.limits import MAX_ALLELE_LENGTH, MAX_CONTIG_LENGTH

# Past the end of any contig, yet short of the next one's loci.
FAR = 2 * MAX_CONTIG_LENGTH


@dataclass(frozen=True)
class Variants:
    """Per site: `contigs` (-1 if unknown), 1-based `positions` and `refs`. Per ALT, in the order
    of the sites: its `site`, its text in `alts`, and in `ends` a symbolic ALT's END, or else 0."""

    contigs: Int64s
    positions: Int64s
    refs: Texts
    site: Int64s
    alts: Texts
    ends: Int64s

    @staticmethod
    def of(
        contigs: Int64s,
        positions: ArrayLike,
        refs: Texts,
        alts: Texts,
        ends: ArrayLike | None = None,
    ) -> "Variants":
        """One site for each ALT."""
        count = len(contigs)
        last = np.zeros(count, np.int64) if ends is None else np.asarray(ends, np.int64)
        variants = Variants(
            contigs, np.asarray(positions, np.int64), refs, np.arange(count), alts, last
        )
        if (lowest := variants.positions.min(initial=0)) < 0:
            raise InputError(f"position {lowest} is negative; positions count from 1")
        for alleles in (variants.refs, variants.alts):
            if (longest := alleles.lengths.max(initial=0)) > MAX_ALLELE_LENGTH:
                raise LimitError(long_allele_message(longest))
        return variants

    @cached_property
    def loci(self) -> Int64s:
        """The first REF base of each site. Unknown contigs lie below zero, where no region does."""
        return to_loci(self.contigs, np.minimum(self.positions, FAR) - 1)

    @property
    def unplaced(self) -> Flags:
        """The sites that were given no coordinates, which is written as no contig and 0."""
        unplaced: Flags = (self.contigs < 0) & (self.positions == 0)
        return unplaced

    @cached_property
    def alt_counts(self) -> Int64s:
        return np.bincount(self.site, minlength=len(self.refs))

    @cached_property
    def alt_number(self) -> Int64s:
        """Each ALT's number in its site, from 1, as genotypes give it."""
        counts = self.alt_counts
        return expand(np.ones_like(counts), counts)

    def take(self, sites: Int64s) -> tuple["Variants", Int64s]:
        """These sites, and the rows of their ALTs."""
        counts = self.alt_counts
        rows = expand((np.cumsum(counts) - counts)[sites], counts[sites])
        taken = Variants(
            self.contigs[sites],
            self.positions[sites],
            self.refs.take(sites),
            np.repeat(np.arange(len(sites)), counts[sites]),
            self.alts.take(rows),
            self.ends[rows],
        )
        return taken, rows


def long_allele_message(length: int) -> str:
    return (
        f"an allele of {length:,} bases is past the limit of {MAX_ALLELE_LENGTH:,}; "
        "write it as a symbolic allele, such as <DEL> with END"
    )


_STARTS_STRUCTURAL = np.isin(UPPER, list(b"CDI"))


def maybe_structural(alts: Texts) -> list[int]:
    """The ALTs worth a closer look, which a gVCF's millions of <NON_REF> and <*> are not."""
    rows = np.flatnonzero((alts.data[alts.starts] == ord("<")) & (alts.lengths > 1))
    return list(rows[_STARTS_STRUCTURAL[alts.data[alts.starts[rows] + 1]]].tolist())


def shared_ends(refs: Texts, alts: Texts) -> tuple[Int64s, Int64s]:
    """The lengths of the prefix and the suffix that REF and ALT share; the suffix goes first."""
    shorter = np.minimum(refs.lengths, alts.lengths)
    suffix = _shared(refs, alts, shorter, backwards=True)
    return _shared(refs, alts, shorter - suffix, backwards=False), suffix


def _shared(refs: Texts, alts: Texts, limits: Int64s, backwards: bool) -> Int64s:
    """How many letters REF and ALT have in common at one end, up to `limits`."""

    def letters(texts: Texts) -> NDArray[np.uint8]:
        at = -expand(1 - texts.ends, limits) if backwards else expand(texts.starts, limits)
        return UPPER[texts.data[at]]

    return first_set(letters(refs) != letters(alts), limits)
