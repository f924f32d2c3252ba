"""The ways of choosing controls for a set of positives.

Every variant carries a `priority`, a hash of itself and the seed, and "at random" means "lowest
priority first". A draw therefore does not depend on the order or batching of the pool, and a pool
of any size can be cut down, as it streams past, to a shortlist that gives the very same draws.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genome.intervals import expand
from regscore.genome.nearest import NOWHERE, distance_to_nearest
from regscore_builder.labels.strata import WIDTHS, classes_of, match_in_strata, strata_of
from regscore_builder.labels.weights import keeping_proportions, levelled, uncrowded
from regscore_builder.recipe.training import CONTROLS_PER_POSITIVE, SPLICE_MARGIN

SAME_GENE = "same gene"  # no recipe's scheme: these controls are only tested, within their gene
RANDOM_PER_POSITIVE = 1000
LOCAL_DISTANCE = 1000
MATCHES = 15
MATCHED_SPACING = 500
MATCHED_SPLICE_DISTANCE = 10
UNMATCHED = (
    "The controls are not matched to the positives, so location alone can separate them. "
    "Do not quote these figures as the score's accuracy."
)


@dataclass(frozen=True)
class Draw:
    positives: pl.DataFrame
    controls: pl.DataFrame

    def variants(self) -> pl.DataFrame:
        return pl.concat([self.positives, self.controls])

    def priorities(self) -> pl.Series:
        return self.variants()["priority"]


@dataclass(frozen=True)
class Sampling:
    """A recipe's choices, kept so that an evaluation can draw its controls in the same way."""

    scheme: str
    match: tuple[str, ...]
    max_controls: int
    seed: int
    splice_margin: int = SPLICE_MARGIN
    controls_per_positive: int = CONTROLS_PER_POSITIVE

    @property
    def needs_alleles(self) -> bool:
        return self.scheme == "stratified" and "allele" in self.match

    @property
    def is_matched(self) -> bool:
        by_allele_alone = self.scheme == "stratified" and "biotype" not in self.match
        return not by_allele_alone and self.scheme not in ("all", "random")

    def notes(self) -> list[str]:
        return [] if self.is_matched else [UNMATCHED]

    def describe(self) -> str:
        classes = f" by {' and '.join(self.match)}" if self.scheme == "stratified" else ""
        return f"{self.scheme} sampling{classes}"

    def sampler(self, positives: int, alleles_known: bool = True) -> "Sampler":
        per_positive = self.max_controls / positives
        if self.scheme == "balanced":
            classes = ("biotype", "allele") if alleles_known else ("biotype",)
            per_positive = min(max(int(per_positive), 1), self.controls_per_positive)
            return Sampler(self.scheme, classes, per_positive)
        if self.scheme == "random":
            per_positive = min(per_positive, RANDOM_PER_POSITIVE)
        return Sampler(self.scheme, self.match, per_positive)


@dataclass(frozen=True)
class Sampler:
    """`per_positive` caps the controls of every scheme but `all`, `local` and `matched`."""

    scheme: str
    match: tuple[str, ...]
    per_positive: float

    def draw(self, positives: pl.DataFrame, controls: pl.DataFrame) -> Draw:
        """Positives that no control can match are left out too."""
        controls = self._eligible(positives, controls)
        if self.scheme == "all":
            return Draw(positives, controls)
        if self.scheme == "local":
            return Draw(_near(positives, controls), controls)
        if self.scheme == "matched":
            return self._matched(positives, controls)
        if self.scheme == "balanced":
            return Draw(*match_in_strata(positives, controls, self.match, int(self.per_positive)))
        if self.scheme == SAME_GENE:
            controls, keys = self._in_order(controls)
            return Draw(positives, controls[self._candidates(self._keys(positives), keys)])
        return self._proportional(positives, controls)

    def weights(self, draw: Draw, crowding_distance: int) -> NDArray[np.float64]:
        """For each of the draw's variants."""
        positives = uncrowded(draw.positives["locus"].to_numpy(), crowding_distance)
        controls = np.ones(len(draw.controls))
        if self.scheme == "balanced":
            strata = (each["stratum"].to_numpy() for each in (draw.positives, draw.controls))
            positives, controls = levelled(positives, *strata)
        elif self.scheme in ("adjusted", "stratified"):
            positives = keeping_proportions(positives, self._keys(draw.positives))
        return np.concatenate([positives, controls])

    def shortlist(self, positives: pl.DataFrame, controls: pl.DataFrame) -> pl.DataFrame:
        """The controls that a draw could take, from all the variants or from all but one fold."""
        controls = self._eligible(positives, controls)
        if self.scheme in ("all", "local"):
            return controls
        controls = controls.sort("priority")
        wanted = np.zeros(len(controls), bool)
        for width in WIDTHS if self.scheme == "balanced" else WIDTHS[-1:]:
            own, keys = self._keys(positives, width), self._keys(controls, width)
            order = np.argsort(keys, kind="stable")
            folds, keys = controls["fold"].to_numpy()[order], keys[order]
            wanted[order[self._candidates(own, keys)]] = True
            for fold in np.unique(folds[folds >= 0]):
                rest = np.flatnonzero(folds != fold)
                wanted[order[rest[self._candidates(own, keys[rest])]]] = True
        return controls.filter(wanted)

    def _eligible(self, positives: pl.DataFrame, controls: pl.DataFrame) -> pl.DataFrame:
        if self.scheme == "local":
            return _near(controls, positives)
        if self.scheme == "adjusted":
            return controls.filter(pl.col("band").is_in(positives["band"].unique().implode()))
        if self.scheme in ("balanced", SAME_GENE):
            return controls.filter(np.isin(self._keys(controls), self._keys(positives)))
        return controls

    def _keys(self, variants: pl.DataFrame, width: int = WIDTHS[-1]) -> NDArray[np.int64]:
        """The class of each variant, or for `matched` its biotype and then its splice distance."""
        if self.scheme == "matched":
            biotypes = variants["biotype"].to_numpy().astype(np.int64)
            return np.asarray(biotypes * 2 * NOWHERE + variants["splice_distance"].to_numpy())
        if self.scheme == "balanced":
            return strata_of(variants, self.match, width)
        if self.scheme == SAME_GENE:
            return variants["gene"].to_numpy().astype(np.int64)
        classes = {"random": (), "adjusted": ("biotype",), "stratified": self.match}[self.scheme]
        return classes_of(variants, classes)

    def _in_order(self, controls: pl.DataFrame) -> tuple[pl.DataFrame, NDArray[np.int64]]:
        ordered = controls.with_columns(key=self._keys(controls)).sort("key", "priority")
        return ordered.drop("key"), ordered["key"].to_numpy()

    def _candidates(self, own: NDArray[np.int64], keys: NDArray[np.int64]) -> NDArray[np.int64]:
        """The rows of the ordered `keys` that are within the reach of positives with these keys."""
        classes, counts = np.unique(own, return_counts=True)
        starts = np.searchsorted(keys, classes)
        if self.scheme == "matched":
            starts, stops = np.maximum(starts - MATCHES, 0), np.minimum(starts + MATCHES, len(keys))
        else:
            caps = np.ceil(counts * self.per_positive).astype(np.int64)
            stops = np.minimum(starts + caps, np.searchsorted(keys, classes, "right"))
        return expand(starts, stops - starts)

    def _proportional(self, positives: pl.DataFrame, controls: pl.DataFrame) -> Draw:
        """The class with the fewest controls for each positive keeps them all and sets the rate."""
        controls, keys = self._in_order(controls)
        positives = positives.filter(np.isin(self._keys(positives), keys))
        classes, counts = np.unique(self._keys(positives), return_counts=True)
        starts = np.searchsorted(keys, classes)
        available = np.searchsorted(keys, classes, "right") - starts
        rate = np.min(available / counts, initial=self.per_positive)
        return Draw(positives, controls[expand(starts, np.rint(rate * counts).astype(np.int64))])

    def _matched(self, positives: pl.DataFrame, controls: pl.DataFrame) -> Draw:
        controls, keys = self._in_order(controls)
        positives = _thinned(positives.filter(pl.col("splice_distance") >= MATCHED_SPLICE_DISTANCE))
        if controls.is_empty():
            return Draw(positives.clear(), controls)
        wanted = self._keys(positives)[:, None]
        around = np.searchsorted(keys, wanted) + np.arange(-MATCHES, MATCHES)
        rows = around.clip(0, len(keys) - 1)
        usable = (rows == around) & (keys[rows] // (2 * NOWHERE) == wanted // (2 * NOWHERE))
        gaps = np.where(usable, np.abs(keys[rows] - wanted), 2 * NOWHERE)
        nearest = np.argsort(gaps, axis=1, kind="stable")[:, :MATCHES]
        taken = np.take_along_axis(rows, nearest, 1)[np.take_along_axis(usable, nearest, 1)]
        return Draw(positives.filter(usable.any(axis=1)), _thinned(controls[np.unique(taken)]))


def priorities(loci: NDArray[np.int64], alts: NDArray[Any], seed: int) -> NDArray[np.uint64]:
    """SplitMix64's finaliser. It is one-to-one, so a priority also identifies its variant."""
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    mixed: NDArray[np.uint64] = (
        loci.astype(np.uint64) << np.uint64(3) | alts.astype(np.uint64)
    ) + salt
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return mixed


def _near(variants: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    distances = distance_to_nearest(variants["locus"].to_numpy(), others["locus"].sort().to_numpy())
    return variants.filter(distances <= LOCAL_DISTANCE)


def _thinned(variants: pl.DataFrame) -> pl.DataFrame:
    """The first variant, then the next one that is far enough from it, and so on."""
    variants = variants.sort("locus", "priority")
    loci = variants["locus"].to_numpy()
    following = np.searchsorted(loci, loci + MATCHED_SPACING)
    kept, row = np.zeros(len(loci), bool), 0
    while row < len(loci):
        kept[row], row = True, following[row]
    return variants.filter(kept)
