"""A finished ranking, narrowed and sorted as its reader asks."""

import re
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from regscore.errors import InputError
from regscore.genome.gene_names import GENE_SEPARATOR
from regscore.rank.ranking import Ranking


@dataclass(frozen=True)
class View:
    """`score` keeps that score and worse, and never hides a variant that has none."""

    gene: str = ""
    score: float | None = None
    inheritance: str = ""
    sort: str = ""
    descending: bool = False


def viewed(ranking: Ranking, view: View) -> Ranking:
    """The ranking must not have been cut by `top`. Its rows keep their ranks."""
    tables, sign = ranking.tables(), ranking.db.store.scale.sign
    if view.sort and not any(view.sort in frame.columns for frame in tables.values()):
        raise InputError(f"there is no column {view.sort[:40]!r} to sort by")
    conditions: dict[str, pl.Expr] = {}
    if genes := re.findall(r"[^\s,;|]+", view.gene.upper()):
        named = pl.concat_str(
            pl.col("^(genes|listed)$"), separator=GENE_SEPARATOR, ignore_nulls=True
        )
        fenced = "|" + named.str.to_uppercase() + "|"  # so that APP is not found in APPL1
        conditions[f"gene {' or '.join(genes)}"] = fenced.str.contains_any(
            [f"|{g}|" for g in genes]
        )
    if view.score is not None:
        reaches = (pl.col("score") * sign >= view.score * sign).fill_null(True)
        conditions[f"score {view.score:g} or {'more' if sign > 0 else 'less'}"] = reaches
    if view.inheritance:
        conditions[f"inheritance {view.inheritance}"] = pl.col("inheritance") == view.inheritance

    shown: dict[str, Any] = {
        name: _sorted(frame.filter(True, *conditions.values()), view)
        for name, frame in tables.items()
    }
    sentences = []
    if conditions:
        kept, total = (sum(map(len, frames.values())) for frames in (shown, tables))
        sentences.append(f"Narrowed to {', '.join(conditions)}: {kept:,} of {total:,} rows.")
    if view.sort:
        order = "descending" if view.descending else "ascending"
        sentences.append(f"Sorted by {view.sort}, {order}.")
    return replace(ranking, narrowing=" ".join(sentences), **shown)


def _sorted(frame: pl.DataFrame, view: View) -> pl.DataFrame:
    if view.sort not in frame.columns:
        return frame
    keys = [pl.col(view.sort)]
    if view.sort == "chrom":  # chr2 comes before chr10
        keys = [
            pl.col("chrom").str.extract(r"(\d+)").cast(pl.Int64, strict=False).fill_null(1 << 62),
            *keys,
            pl.col("pos"),
        ]
    return frame.sort(keys, descending=view.descending, nulls_last=True, maintain_order=True)
