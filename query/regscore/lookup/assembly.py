"""What scored variants say about their assembly."""

import numpy as np

from regscore.genome.assembly import Evidence
from regscore.genome.variants import Variants
from regscore.lookup.alleles import Scores
from regscore.store import Store


def evidence_of(store: Store, variants: Variants, scores: Scores) -> Evidence:
    rows = np.flatnonzero(scores.ref_checked)
    rows = rows[np.diff(variants.site[rows], prepend=-1) > 0]  # one ALT of each site
    return Evidence.of(
        store.contigs, variants.contigs[variants.site[rows]], scores.ref_differs[rows]
    )


def remedy(store: Store) -> str:
    return (
        f"The variants seem to be on another assembly than this database's "
        f"{store.about.assembly}: lift them over, or use a database of their assembly."
    )
