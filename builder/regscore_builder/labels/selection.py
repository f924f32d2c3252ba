"""A recipe's training variants: filtered, dealt into folds, and drawn once for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.genome.intervals import Intervals
from regscore_builder.labels.folds import (
    NEVER_TESTED,
    CannotValidateError,
    Split,
    contig_of_bands,
    deal_groups,
    hold_out_arms,
)
from regscore_builder.labels.landmarks import Landmarks
from regscore_builder.labels.sampling import SAME_GENE, Draw, Sampler, Sampling
from regscore_builder.labels.screening import NO_VARIANTS, Exclusion, Screen, Unscored, within
from regscore_builder.recipe import Recipe
from regscore_builder.recipe.training import Scheme, Training
from regscore_builder.sources import Inputs

HOLDOUT_DISTANCE = 1000
COMPARED_SCHEMES: tuple[Scheme, ...] = ("random", "adjusted", "local")
COMPARED_PER_POSITIVE = 20  # they only fill a table, and each one drawn has to be annotated
IN_SAME_GENE = Sampler(SAME_GENE, (), COMPARED_PER_POSITIVE)


@dataclass(frozen=True)
class Selection:
    """`variants` holds, in order, those that any draw of `split` takes.

    For a validation it also has controls from each positive's gene, which no model trains on.
    """

    variants: pl.DataFrame
    split: Split
    landmarks: Landmarks
    sampling: Sampling
    filters: dict[str, dict[str, int]]
    unavailable_schemes: dict[str, str]


def sampling_of(recipe: Recipe) -> Sampling:
    training = recipe.training
    assert training is not None
    match = tuple(dict.fromkeys(training.match))
    return Sampling(
        training.sampling,
        match,
        training.max_controls,
        recipe.model.seed,
        training.splice_margin,
        training.controls_per_positive,
    )


def select_variants(
    recipe: Recipe,
    inputs: Inputs,
    validate: bool,
    compared: Sequence[Scheme] = COMPARED_SCHEMES,
    unscored: Unscored | None = None,
) -> Selection:
    """The final model's draw is the same with and without `validate`."""
    training, seed = recipe.training, recipe.model.seed
    assert training is not None
    sampling, landmarks = sampling_of(recipe), Landmarks.of(inputs)
    screen = Screen(
        inputs.contigs,
        landmarks,
        _holdout(training, inputs),
        needs_alleles=sampling.needs_alleles
        or any(feature.op == "allele" for feature in recipe.features.values()),
        drop_conflicts=training.conflicts == "drop",
        seed=seed,
        splice_margin=sampling.splice_margin,
        unscored=unscored,
    )
    pool = partial(inputs.variants, training.controls)
    positives = screen.positives(partial(inputs.variants, training.positives), pool)

    by_band = recipe.genome.cytobands and training.validation != "chromosome"
    group_name = "cytoband" if by_band else "chromosome"
    band_groups = contig_of_bands(landmarks, inputs.contigs)
    band_groups = np.arange(len(band_groups)) if by_band else band_groups
    band_folds = np.full(len(band_groups), NEVER_TESTED, np.int16)
    samplers, unavailable = [sampling.sampler(len(positives), screen.alleles_known)], {}
    if validate:
        if training.validation == "arms":
            band_folds = hold_out_arms(training.test_arms, landmarks, inputs.contigs)
        else:
            groups = band_groups[positives["band"].to_numpy()]
            dealt = deal_groups(groups, len(band_groups), training.folds, seed, group_name)
            band_folds = dealt[band_groups]
        for other in compared:
            if keys := training.lacking(other, recipe.genome):
                unavailable[str(other)] = f"it needs {' and '.join(keys)}"
            elif other != training.sampling:
                samplers.append(Sampler(other, (), COMPARED_PER_POSITIVE))

    in_genes = [IN_SAME_GENE] if validate and len(landmarks.gene_starts) else []
    positives, shortlists = screen.shortlist(positives, pool, [*samplers, *in_genes], band_folds)
    folds = range(band_folds.max() + 1)
    drawn: dict[str, list[pl.DataFrame]] = {}
    for sampler, controls in zip(samplers, shortlists, strict=False):
        whole = sampler.draw(positives, controls)
        if not drawn:
            screen.accept(whole, sampler.scheme)
        if shortage := _shortage(whole):
            if not drawn:
                raise InputError(
                    f'"{sampler.scheme}" sampling leaves fewer controls than positives: '
                    f"{shortage}. Add controls, or choose another [training] sampling"
                )
            unavailable[sampler.scheme] = f"it leaves {shortage}"
            continue
        unseen = [pl.col("fold") != fold for fold in folds]
        draws = [sampler.draw(positives.filter(u), controls.filter(u)) for u in unseen]
        drawn[sampler.scheme] = [
            draw.variants().select(
                "priority", weight=sampler.weights(draw, training.crowding_distance)
            )
            for draw in (*draws, whole)
        ]

    taken = pl.concat(
        [
            *(draw["priority"] for draws in drawn.values() for draw in draws),
            *(each.draw(positives, shortlists[-1]).controls["priority"] for each in in_genes),
        ]
    ).unique()
    variants = pl.concat([positives, *shortlists]).filter(pl.col("priority").is_in(taken.implode()))
    variants = variants.unique("priority").sort("locus", "alt")
    split = Split(
        labels=variants["label"].to_numpy(),
        groups=band_groups[variants["band"].to_numpy()],
        group_name=group_name,
        folds=variants["fold"].to_numpy(),
        fold_names=[str(fold + 1) for fold in folds],
        draws={scheme: _weights(variants, draws) for scheme, draws in drawn.items()},
    )
    for scheme in list(split.draws) if validate else []:
        if fault := split.fault(scheme):
            if scheme == split.scheme:
                raise CannotValidateError(f"{fault}; spread the labels or change the validation")
            unavailable[scheme] = fault
            del split.draws[scheme]
    return Selection(variants, split, landmarks, sampling, screen.filters(), unavailable)


def _holdout(training: Training, inputs: Inputs) -> dict[str, Exclusion]:
    if training.holdout is None:
        return {}
    held = pl.concat(
        [NO_VARIANTS, *(b[NO_VARIANTS.columns] for b in inputs.variants(training.holdout))]
    )
    starts = held["locus"].to_numpy()
    spans = Intervals(starts, starts + held["ref"].str.len_bytes().clip(1).to_numpy())
    return {"within 1 kb of a holdout variant": within(HOLDOUT_DISTANCE, spans)}


def _shortage(draw: Draw) -> str | None:
    if len(draw.controls) >= max(len(draw.positives), 1):
        return None
    return f"{len(draw.controls):,} controls for {len(draw.positives):,} positives"


def _weights(variants: pl.DataFrame, draws: list[pl.DataFrame]) -> NDArray[np.float32]:
    rows = variants.select("priority")
    found = (rows.join(draw, "priority", "left", maintain_order="left") for draw in draws)
    return np.array([each["weight"].fill_null(0).to_numpy() for each in found], np.float32)
