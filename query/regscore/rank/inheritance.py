"""How each ALT was inherited, as far as its own record can tell."""

import numpy as np
import polars as pl

from regscore.rank.chromosomes import Linkage, linkage_of, usual_copies
from regscore.rank.filters import Filters
from regscore.rank.genotypes import Sample
from regscore.rank.pedigree import Family
from regscore.store import Store

ROLES = ("father", "mother")


def parent_columns(role: str, parent: Sample, filters: Filters) -> dict[str, object]:
    """Whether a parent `has` each ALT, surely `lacks` it, or surely has `only` it."""
    calls = parent.calls()
    sure = (calls.called == calls.ploidy) & (calls.ploidy > 0)
    sure &= parent.reaches("DP", filters.min_parent_dp) & parent.reaches(
        "GQ", filters.min_parent_gq
    )
    return {
        f"{role}_genotype": parent.genotypes,
        f"{role}_has": calls.copies > 0,
        f"{role}_lacks": sure & (calls.copies == 0),
        f"{role}_only": sure & (calls.copies == calls.ploidy),
    }


def with_inheritance(store: Store, family: Family | None, frame: pl.DataFrame) -> pl.DataFrame:
    """Add `zygosity`, `inherited_from`, `inheritance` short of `compound`, and `can_pair`."""
    sex = family.child.sex if family else None
    linkages = linkage_of(store, frame["starts"].to_numpy())
    frame = frame.with_columns(linkage=linkages, usual=usual_copies(linkages, sex).astype(np.int8))
    on = {linkage: pl.col("linkage") == linkage.value for linkage in Linkage}
    copies, called, ploidy, usual = map(pl.col, ("copies", "called", "ploidy", "usual"))

    def parent(role: str, fact: str) -> pl.Expr:
        return pl.col(f"{role}_{fact}") if family and role in family.parents else pl.lit(False)

    is_single = (usual == 1) | ((ploidy == 1) & ~on[Linkage.M])
    zygosity = _first(
        (ploidy == 0, None),
        (is_single & (copies == called), "hemizygous"),
        (copies == ploidy, "homozygous"),
        (copies == called, "unknown"),
        otherwise="heterozygous",
    )
    frame = frame.with_columns(zygosity=zygosity)
    zygosity = pl.col("zygosity")

    # A call that the sex rules out, such as two alleles on a boy's X, is an error or a mosaic.
    is_odd = (usual == 0) | ((usual == 1) & (zygosity == "heterozygous")) | (ploidy == 0)
    can_pair = zygosity.is_in(["heterozygous", "unknown"]) & ~is_odd & ~on[Linkage.M]
    passes_on = {
        "father": ~(on[Linkage.M] | (on[Linkage.X] & (usual == 1))),
        "mother": ~on[Linkage.Y],
    }
    gave = {role: passes_on[role] & parent(role, "has") for role in ROLES}
    did_not = {
        role: parent(role, "lacks") | ~(passes_on[role] | parent(role, "has")) for role in ROLES
    }

    def alone_gave(role: str, other: str) -> pl.Expr:
        must_have = can_pair & parent(role, "only") & ~parent(other, "only")
        one_copy = (zygosity != "homozygous") | on[Linkage.M]
        return (
            gave[role]
            & ~is_odd
            & one_copy
            & (parent(other, "lacks") | ~passes_on[other] | must_have)
        )

    return frame.with_columns(
        can_pair=can_pair,
        inherited_from=_first(
            (alone_gave("father", "mother"), "father"), (alone_gave("mother", "father"), "mother")
        ),
        inheritance=_first(
            (is_odd, "unknown"),
            ((zygosity == "homozygous") & ~on[Linkage.M], "homozygous"),
            (did_not["father"] & did_not["mother"], "de_novo"),
            (zygosity == "hemizygous", "hemizygous"),
            (gave["father"] | gave["mother"], "inherited"),
            otherwise="unknown",
        ),
    )


def _first(*cases: tuple[pl.Expr, str | None], otherwise: str | None = None) -> pl.Expr:
    """The name of the first case that holds."""
    result = pl.lit(otherwise, pl.String)
    for holds, name in reversed(cases):
        result = pl.when(holds).then(pl.lit(name, pl.String)).otherwise(result)
    return result
