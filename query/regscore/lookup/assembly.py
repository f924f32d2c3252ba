"""The one check that variants are on a database's assembly, for every interface."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from regscore.errors import AssemblyError, InputError
from regscore.genome.assembly import Evidence, past_the_end
from regscore.genome.bases import IS_BASE
from regscore.genome.variants import Variants
from regscore.lookup.alleles import Scores
from regscore.store import Store

if TYPE_CHECKING:
    from regscore.lookup.rows import VariantScore

Place = tuple[str, str | None, int | None]  # a site as the user wrote it, its file and its line


def check_positions(
    store: Store, variants: Variants, describe: Callable[[int], Place] | None = None
) -> None:
    """Refuse a site that is not on its contig.

    VCF writes a telomere at the position just past the end, or at 0 with no base as REF.
    """
    contigs, positions, refs = variants.contigs, variants.positions, variants.refs

    def by_name(site: int) -> Place:
        return f"{store.contigs.names[contigs[site]]}:{positions[site]}", None, None

    describe = describe or by_name
    zeros = np.flatnonzero((positions == 0) & (contigs >= 0))
    for site in zeros[IS_BASE[refs.data[refs.starts[zeros]]]][:1].tolist():
        place, path, line = describe(site)
        raise InputError(f"{place} is no base: positions count from 1", path, line)
    past_the_end(store.contigs, contigs, positions - 1, remedy(store), describe)


def evidence_of(store: Store, variants: Variants, *scores: Scores) -> Evidence:
    """The REFs that could be checked, by `store` or by any database beside it."""
    rows = np.flatnonzero(np.any([each.ref_checked for each in scores], axis=0))
    rows = rows[np.diff(variants.site[rows], prepend=-1) > 0]  # one ALT of each site
    rows = rows[variants.contigs[variants.site[rows]] >= 0]
    differs = np.any([each.ref_differs[rows] for each in scores], axis=0)
    return Evidence.of(store.contigs, variants.contigs[variants.site[rows]], differs)


def check_evidence(
    store: Store, evidence: Evidence, path: str | None = None, at_least: int = 0
) -> None:
    """Refuse variants with many wrong REFs: a quarter of another assembly's SNVs fit by chance."""
    if doubt := evidence.doubt(remedy(store), at_least):
        raise AssemblyError(f"{doubt} (for alleles in either order there is --any-order)", path)


def check_answers(store: Store, answers: Iterable[VariantScore]) -> None:
    """`check_evidence` for variants that were scored one at a time, by one database or several."""
    sites: dict[tuple[str, int, str], bool] = {}
    for each in answers:
        if each.ref_checked and store.contigs.index(each.chrom) >= 0:
            site = each.chrom, each.pos, each.ref
            sites[site] = sites.get(site, False) or each.status == "ref_mismatch"
    indices = store.contigs.indices(chrom for chrom, _, _ in sites)
    differs = np.fromiter(sites.values(), bool)
    check_evidence(store, Evidence.of(store.contigs, indices, differs))


def remedy(store: Store) -> str:
    return (
        f"The variants seem to be on another assembly than this database's "
        f"{store.about.assembly}: lift them over, or use a database of their assembly."
    )
