"""The Python interface to a database. Positions are 1-based and ranges inclusive, as in VCF."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, overload

from regscore.errors import InputError
from regscore.lookup.rows import VariantScore
from regscore.lookup.single import score_variant
from regscore.store import Store

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import xarray as xr

    from regscore.explain import Explanation

Targets = str | Path | Iterable[str | Path]


class Database:
    """An open database. Threads can share it, and it can be pickled for other processes."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.store = Store(location)

    def __repr__(self) -> str:
        about = self.store.about
        return f"<Database {about.name}: {about.assembly}, {self.store.positions:,} positions>"

    def score(
        self, chrom: str | float, pos: int, ref: str, alt: str, end: int | None = None
    ) -> VariantScore:
        """Score one allele. `end` is the last base of a symbolic ALT such as `<DEL>`."""
        if isinstance(chrom, float):  # 8.0, from a pandas column with a missing value
            chrom = f"{chrom:g}"
        return score_variant(self.store, chrom, pos, ref, alt, end)

    @overload
    def lookup(
        self,
        chroms: pl.DataFrame,
        *,
        features: bool = ...,
        any_order: bool = ...,
        columns: Mapping[str, str] | None = ...,
    ) -> pl.DataFrame: ...

    @overload
    def lookup(
        self,
        chroms: pd.DataFrame | Collection[Any],
        positions: Collection[Any] | None = ...,
        refs: Collection[Any] | None = ...,
        alts: Collection[Any] | None = ...,
        ends: Collection[Any] | None = ...,
        *,
        features: bool = ...,
        any_order: bool = ...,
        columns: Mapping[str, str] | None = ...,
    ) -> pd.DataFrame: ...

    def lookup(
        self,
        chroms: Any,
        positions: Collection[Any] | None = None,
        refs: Collection[Any] | None = None,
        alts: Collection[Any] | None = None,
        ends: Collection[Any] | None = None,
        *,
        features: bool = False,
        any_order: bool = False,
        columns: Mapping[str, str] | None = None,
    ) -> pd.DataFrame | pl.DataFrame:
        """Score the alleles of one frame, or of four columns: a row for each, in input order.

        A polars frame gives a polars frame. Anything else gives a pandas frame, with the input's
        index. `columns` names those of a frame that are not found, as in `{"pos": "BP38"}`.
        `any_order` is for two alleles of which either may be the reference.
        """
        import polars as pl

        from regscore.lookup.columns import score_columns, score_frame
        from regscore.lookup.frames import as_pandas, as_polars, index_of, is_frame

        index = index_of(chroms, positions, refs, alts, ends)
        usage = "give `lookup` one frame, or the columns chroms, positions, refs and alts"
        if is_frame(chroms):
            if any(column is not None for column in (positions, refs, alts, ends)):
                raise InputError(usage)
            answers = score_frame(self.store, as_polars(chroms), columns, features, any_order)
        elif positions is None or refs is None or alts is None or columns:
            raise InputError(usage)
        else:
            given = chroms, positions, refs, alts, ends
            answers = score_columns(self.store, *given, features=features, any_order=any_order)
        return answers if isinstance(chroms, pl.DataFrame) else as_pandas(answers, index)

    def region(self, target: Targets, features: bool = False) -> xr.Dataset:
        """The scored positions of ranges such as `chr1:1001-2000`, contigs, genes or BED files.

        Several are pooled, so that each position appears once, in genome order.
        """
        from regscore.lookup.regions import pooled_intervals, region_dataset

        return region_dataset(self.store, pooled_intervals(self.store, _listed(target)), features)

    def summarize(
        self,
        regions: Targets | pd.DataFrame | pl.DataFrame,
        *,
        columns: Mapping[str, str] | None = None,
    ) -> pd.DataFrame:
        """A row for each region, in input order: its scored bases, their mean, and the worst.

        A frame's starts count from 0, as a BED file's do. A pandas index is kept.
        """
        from regscore.io.tables.regions import regions_in
        from regscore.lookup.frames import as_pandas, as_polars, index_of, is_frame
        from regscore.lookup.summary import summarize_rows, summarize_targets

        if is_frame(regions):
            rows = regions_in(as_polars(regions), columns)
            summary = summarize_rows(self.store, rows, "the frame")
        else:
            summary = summarize_targets(self.store, _listed(regions), columns)
        index = index_of(regions)
        if index is not None and len(index) != summary.height:
            raise InputError("a pandas series must hold ranges, contigs or genes, and no files")
        return as_pandas(summary, index)

    def explain(
        self, chrom: str, pos: int, ref: str, alt: str, end: int | None = None
    ) -> Explanation:
        """What each feature contributes to an allele's score."""
        from regscore.explain import explain

        return explain(self, chrom, pos, ref, alt, end)


def _listed(targets: object) -> list[str | Path]:
    from regscore.lookup.frames import is_frame

    is_many = isinstance(targets, Iterable) and not isinstance(targets, str)
    if is_frame(targets):
        raise InputError("give ranges, contigs, genes or BED files; `summarize` takes a frame")
    listed = list(cast(Iterable[Any], targets)) if is_many else [targets]
    for target in listed:
        if not isinstance(target, str | Path):
            raise InputError(
                f"{target!r:.80} is no target; write a range as text, such as 'chr1:1001-2000'"
            )
    return cast(list[str | Path], listed)
