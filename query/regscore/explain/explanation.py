"""One variant's score, taken apart by feature."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from regscore.errors import StoreError
from regscore.explain.positions import NotExplainable, explain_offsets, model_of
from regscore.lookup.rows import VariantScore
from regscore.lookup.single import score_variant
from regscore.model.trees import logistic
from regscore.store import SCORE_SCALE, Store
from regscore.store.manifest import FeatureInfo

_UNSCORED = {
    "outside_regions": "it lies outside the scored regions",
    "coding": "it changes a coding or splice-site base",
    "ref_mismatch": "its REF is not the reference base; check the position and the assembly",
    "unknown_contig": "the database has no such contig",
    "unsupported": "alleles of its kind are not scored",
    "beyond_subset": "it reaches regions that this subset lacks; use the whole database",
}


class HasStore(Protocol):
    """What `regscore.open` returns, as far as explanations need it."""

    store: Store


class ExplainedFeature(NamedTuple):
    """`value` is what the model saw: the fill value, or None, where the feature is `missing`."""

    name: str
    group: str
    value: float | None
    missing: bool
    scaled: float | None
    contribution: float


@dataclass(frozen=True)
class Explanation:
    """The baseline and the contributions add up to `total`, which is on the `scale` of the model.

    The score is that total (a forest's) or its logistic function (if boosted), at four decimals.
    """

    variant: VariantScore
    score: float
    scale: Literal["score", "log-odds"]
    baseline: float
    features: tuple[ExplainedFeature, ...]
    simulated: bool

    @property
    def contributions(self) -> dict[str, float]:
        return {feature.name: feature.contribution for feature in self.features}

    @property
    def total(self) -> float:
        return self.baseline + math.fsum(self.contributions.values())

    @property
    def allele_class(self) -> str:
        return "transversion" if self.variant.transversion else "transition"

    def title(self) -> str:
        variant = self.variant
        ref, alt = (text if len(text) <= 12 else f"{text[:9]}..." for text in variant[2:4])
        title = f"{variant.chrom}:{variant.pos} {ref}>{alt} scores {self.score:.4f}"
        if variant.kind != "snv" or variant.scored_pos != variant.pos:
            title += f", from the {self.allele_class} score of base {variant.scored_pos}"
        if variant.evidence:
            title += f", in the band {variant.evidence}"
        return title + (" (simulated data)" if self.simulated else "")

    def equation(self) -> str:
        added = self.total - self.baseline
        return (
            f"baseline {self.baseline:.4f} {'-' if added < 0 else '+'} "
            f"contributions {abs(added):.4f} = {self.scale} {self.total:.4f}"
        )

    def as_dict(self) -> dict[str, Any]:
        """The JSON form."""
        band = {"evidence": self.variant.evidence} if self.variant.evidence else {}
        return (
            self.variant.row()
            | band
            | {
                "allele_class": self.allele_class,
                "simulated": self.simulated,
                "scale": self.scale,
                "baseline": self.baseline,
                "total": self.total,
                "contributions": self.contributions,
                "features": [feature._asdict() for feature in self.features],
            }
        )


def explain(
    db: HasStore, chrom: str | int, pos: int, ref: str, alt: str, end: int | None = None
) -> Explanation:
    """Explains an allele at the base that gave its score."""
    return explain_variants(db, [(chrom, pos, ref, alt, end)])[0]


def explain_variants(db: HasStore, variants: Iterable[tuple[Any, ...]]) -> list[Explanation]:
    """Explains many alleles, each given as the arguments of `Database.score`."""
    store = db.store
    model = model_of(store)
    scored = [score_variant(store, *variant) for variant in variants]
    scores = [_score_of(variant) for variant in scored]
    found = explain_offsets(
        store,
        np.array([variant.offset for variant in scored], np.int64),
        np.array([variant.transversion for variant in scored], bool),
    )
    is_forest = model.trees.link == "mean"
    totals = found.baseline + found.contributions.sum(axis=1)
    if (abs((totals if is_forest else logistic(totals)) - scores) > 0.501 / SCORE_SCALE).any():
        raise StoreError(
            f"the features and model of {store.about.name} do not give its stored score: "
            "run `regscore verify`, and build it again"
        )
    described = {feature.name: feature for feature in store.about.features}
    features = [
        described.get(n) or FeatureInfo(name=n, group="", op="") for n in model.info.features
    ]
    return [
        Explanation(
            variant,
            score,
            "score" if is_forest else "log-odds",
            float(baseline),
            tuple(map(_explained, features, values, missing.tolist(), contributions.tolist())),
            store.about.simulated,
        )
        for variant, score, values, missing, baseline, contributions in zip(
            scored, scores, *found, strict=True
        )
    ]


def _score_of(variant: VariantScore) -> float:
    if variant.score is None:
        name = ":".join(str(part)[:40] for part in variant[:4])
        reason = _UNSCORED.get(variant.status, "the database has none for it")
        raise NotExplainable(f"{name} has no score to explain ({variant.status}): {reason}")
    return variant.score


def _explained(
    feature: FeatureInfo, stored: np.float32, missing: bool, contribution: float
) -> ExplainedFeature:
    value = float(str(stored))  # the shortest exact digits, as the quantiles have
    scaled = None if missing else scaled_value(value, feature.quantiles)
    known = value if math.isfinite(value) else None
    return ExplainedFeature(feature.name, feature.group, known, missing, scaled, contribution)


def scaled_value(value: float, quantiles: list[float]) -> float:
    """Where a value lies in its feature's distribution, between -1 and 1.

    A feature that has negative values is at 0 at its median. Any other is at 0 where it is absent,
    and is ranked among its positive values only, since most positions lack most annotations.
    """
    if quantiles and quantiles[0] < 0:
        return (bisect_left(quantiles, value) + bisect_right(quantiles, value)) / len(quantiles) - 1
    steps = [0.0, *quantiles[bisect_right(quantiles, 0) :]]
    reached = bisect_right(steps, value)
    if value <= 0 or reached == len(steps):
        return float(np.sign(value))
    below, above = steps[reached - 1 : reached + 1]
    return (reached - 1 + (value - below) / (above - below)) / (len(steps) - 1)
