"""Signs that variants belong to another assembly than the database does."""

from dataclasses import astuple, dataclass

import numpy as np

from regscore.contigs import is_mitochondrial
from regscore.intervals import Int64s
from regscore.lookup.alleles import Scores
from regscore.lookup.texts import Flags
from regscore.lookup.variants import Variants
from regscore.store import Store

MIN_CHECKED = 20
MAX_MISMATCH_SHARE = 0.1


@dataclass(frozen=True)
class Evidence:
    """Counts of sites: with a REF that was compared, and with one that differs."""

    checked: int = 0
    differing: int = 0

    @staticmethod
    def of(store: Store, variants: Variants, scores: Scores) -> "Evidence":
        rows = np.flatnonzero(scores.ref_checked)
        rows = rows[np.diff(variants.site[rows], prepend=-1) > 0]
        rows = rows[is_nuclear(store, variants.contigs[variants.site[rows]])]
        return Evidence(len(rows), int(scores.ref_differs[rows].sum()))

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def doubt(self, store: Store, at_least: int = MIN_CHECKED) -> str | None:
        """Why the variants cannot be trusted, if so."""
        if self.checked < at_least or self.differing <= MAX_MISMATCH_SHARE * self.checked:
            return None
        return (
            f"{self.differing:,} of {self.checked:,} checked REF alleles differ from the "
            f"reference. {remedy(store)}; check also that positions count from 1 and that REF and "
            "ALT are not swapped"
        )


def is_nuclear(store: Store, contigs: Int64s) -> Flags:
    """Mitochondrial sequences differ within one assembly (hg19 and GRCh37), and prove nothing."""
    names = store.contigs.names
    mitochondrial = [index for index in np.unique(contigs) if is_mitochondrial(names[index])]
    return np.isin(contigs, mitochondrial, invert=True)


def remedy(store: Store) -> str:
    return (
        f"The variants seem to be on another assembly than this database's "
        f"{store.about.assembly}: lift them over, or use a database of their assembly"
    )
