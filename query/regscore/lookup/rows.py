"""Scored alleles as users see them: the variant columns, for one variant or as a frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import position_of
from regscore.io.tsv import DECIMALS
from regscore.lookup.alleles import STATUS_NAMES, Scores, Status
from regscore.lookup.changes import KIND_NAMES, Kind
from regscore.lookup.spans import genes_of
from regscore.store import Store

if TYPE_CHECKING:
    import polars as pl


class VariantScore(NamedTuple):
    """The answer for one allele. Only the status `scored` has a score.

    `scored_pos` is the 1-based base that gave the score, `offset` that base's place on the
    database's position axis, and `transversion` is false only for a transition. `evidence` is
    the band of a scored SNV, where the database has any.
    """

    chrom: str
    pos: int
    ref: str
    alt: str
    kind: str
    status: str
    score: float | None = None
    percentile: float | None = None
    genes: tuple[str, ...] = ()
    ref_checked: bool = False
    scored_pos: int | None = None
    offset: int | None = None
    transversion: bool = False
    evidence: str | None = None

    def row(self, columns: Sequence[str] = ()) -> dict[str, Any]:
        """The variant columns, or these."""
        return {name: getattr(self, name) for name in columns or VARIANT_COLUMNS}


VARIANT_COLUMNS = VariantScore._fields[: VariantScore._fields.index("offset")]


def variant_columns(store: Store) -> tuple[str, ...]:
    return (*VARIANT_COLUMNS, "evidence") if store.about.bands else VARIANT_COLUMNS


def values_of(scores: Scores) -> NDArray[np.float64]:
    """Each ALT's score; NaN if it has none."""
    return scores.scale.decode(scores.code)


def percentiles_of(store: Store, scores: Scores) -> NDArray[np.float64]:
    """NaN without a score, and for an SV: its maximum does not rank among single bases."""
    rows = np.flatnonzero((scores.status == Status.SCORED) & (scores.kind != Kind.SV))
    percentiles = np.full(len(scores.status), np.nan)
    percentiles[rows] = store.percentiles(scores.code[rows], scores.offset[rows])
    return percentiles.round(DECIMALS)


def bands_of(store: Store, scores: Scores) -> pl.Series:
    """The evidence band of each scored SNV that lies in one. The labels hold no other kind."""
    import polars as pl

    bands = store.about.bands
    values = np.where(scores.kind == Kind.SNV, values_of(scores), np.nan)
    numbers = np.full(len(values), len(bands))
    for number, band in enumerate(bands):
        numbers[band.holds(values)] = number
    return pl.Series("evidence", [*(band.name for band in bands), None], pl.String).gather(numbers)


def scored_positions(scores: Scores) -> NDArray[np.float64]:
    """The 1-based base that gave each score; NaN without one."""
    return np.where(scores.locus >= 0, position_of(scores.locus) + 1, np.nan)


def answer_frame(store: Store, scores: Scores) -> pl.DataFrame:
    """The variant columns that follow chrom, pos, ref and alt; null is missing."""
    import polars as pl

    genes = pl.Series(genes_of(store, scores.first, scores.stop).tolist(), dtype=pl.String)
    columns = {
        "kind": pl.Series(KIND_NAMES).gather(scores.kind),
        "status": pl.Series(STATUS_NAMES).gather(scores.status),
        "score": values_of(scores),
        "percentile": percentiles_of(store, scores),
        "genes": genes.replace("", None),
        "ref_checked": scores.ref_checked,
        "scored_pos": pl.Series(scored_positions(scores), nan_to_null=True).cast(pl.Int64),
    }
    if store.about.bands:
        columns["evidence"] = bands_of(store, scores)
    return pl.DataFrame(columns, nan_to_null=True)
