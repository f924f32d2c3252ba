"""Accuracy among the variants of one gene, which gene-level features cannot tell apart."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore_builder.metrics.accuracy import FEWEST_GROUPS, interval
from regscore_builder.metrics.curves import RESAMPLES
from regscore_builder.metrics.results import SameGene


def within_genes(
    labels: NDArray[np.bool_],
    genes: NDArray[Any],
    scores: NDArray[Any],
    baselines: Mapping[str, NDArray[Any]],
) -> SameGene | None:
    """The share of its own gene's controls that a positive outranks, as a mean over positives.

    None if too few genes have both classes.
    """
    label = pl.col("label")
    rows = pl.DataFrame({"label": labels, "gene": genes})

    def by_gene(values: NDArray[Any]) -> pl.DataFrame:
        # Ranking among all, less ranking among the positives, counts the controls that lie below.
        ranked = rows.with_columns(score=values).with_columns(
            outranked=pl.col("score").rank().over("gene")
            - pl.col("score").rank().over("gene", "label")
        )
        return (
            ranked.group_by("gene")
            .agg(
                shares=pl.col("outranked").filter(label).sum() / (~label).sum(),
                positives=label.sum(),
                controls=(~label).sum(),
            )
            .filter(pl.col("positives") > 0, pl.col("controls") > 0)
            .sort("gene")
        )

    found = by_gene(scores)
    if len(found) < FEWEST_GROUPS:
        return None
    shares, positives = found["shares"].to_numpy(), found["positives"].to_numpy()
    resamples = np.random.default_rng(0).integers(len(found), size=(RESAMPLES, len(found)))
    return SameGene(
        genes=len(found),
        positives=positives.sum(),
        controls=found["controls"].to_numpy().sum(),
        roc_auc=shares.sum() / positives.sum(),
        roc_auc_interval=interval(shares[resamples].sum(axis=1) / positives[resamples].sum(axis=1)),
        baselines={
            name: by_gene(values)["shares"].to_numpy().sum() / positives.sum()
            for name, values in baselines.items()
        },
    )
