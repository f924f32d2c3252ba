"""Scored alleles as users see them: the variant columns, for one variant or as a frame."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import position_of
from regscore.io.tsv import DECIMALS
from regscore.lookup.alleles import STATUS_NAMES, Scores, Status
from regscore.lookup.changes import KIND_NAMES, Kind
from regscore.lookup.spans import genes_of
from regscore.store import Store, decode_scores

if TYPE_CHECKING:
    import polars as pl


class VariantScore(NamedTuple):
    """The answer for one allele. Only the status `scored` has a score.

    `scored_pos` is the 1-based base that gave the score, `offset` that base's place on the
    database's position axis, and `transversion` says which of its two scores was taken.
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

    def row(self) -> dict[str, Any]:
        """The variant columns."""
        return dict(zip(VARIANT_COLUMNS, self, strict=False))


VARIANT_COLUMNS = VariantScore._fields[: VariantScore._fields.index("offset")]


def values_of(scores: Scores) -> NDArray[np.float64]:
    """Each ALT's score; NaN if it has none."""
    return np.where(scores.status == Status.SCORED, decode_scores(scores.code), np.nan)


def percentiles_of(store: Store, scores: Scores) -> NDArray[np.float64]:
    """NaN without a score, and for an SV: its maximum does not rank among single bases."""
    rows = np.flatnonzero((scores.status == Status.SCORED) & (scores.kind != Kind.SV))
    percentiles = np.full(len(scores.status), np.nan)
    percentiles[rows] = store.percentiles(scores.code[rows], scores.offset[rows])
    return percentiles.round(DECIMALS)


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
    return pl.DataFrame(columns, nan_to_null=True)
