"""The Python interface to a database. Positions are 1-based and ranges inclusive, as in VCF."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from regscore.lookup.rows import VariantScore
from regscore.lookup.single import score_variant
from regscore.store import Store

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from regscore.explain import Explanation


class Database:
    """An open database. Threads can share it, and it can be pickled for other processes."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.store = Store(location)

    def __repr__(self) -> str:
        about = self.store.about
        return f"<Database {about.name}: {about.assembly}, {self.store.positions:,} positions>"

    def score(
        self, chrom: str | int, pos: int, ref: str, alt: str, end: int | None = None
    ) -> VariantScore:
        """Score one allele. `end` is the last base of a symbolic ALT such as `<DEL>`."""
        return score_variant(self.store, chrom, pos, ref, alt, end)

    def lookup(
        self,
        chroms: Collection[Any],
        positions: Collection[Any],
        refs: Collection[Any],
        alts: Collection[Any],
        ends: Collection[Any] | None = None,
    ) -> pd.DataFrame:
        """Score many alleles: one row each, in input order. Genes are joined by `|`."""
        from regscore.lookup.columns import as_pandas, score_columns

        return as_pandas(score_columns(self.store, chroms, positions, refs, alts, ends))

    def region(self, target: str, features: bool = False) -> xr.Dataset:
        """The scored positions of a range such as `chr1:1001-2000`, a contig or a gene."""
        from regscore.lookup.regions import region_dataset
        from regscore.lookup.targets import intervals_of, parse_target

        return region_dataset(self.store, intervals_of(self.store, parse_target(target)), features)

    def explain(
        self, chrom: str, pos: int, ref: str, alt: str, end: int | None = None
    ) -> Explanation:
        """What each feature contributes to an allele's score."""
        from regscore.explain import explain

        return explain(self, chrom, pos, ref, alt, end)
