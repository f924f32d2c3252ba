"""Folds that keep neighbouring variants together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.genome.contigs import Contigs, contig_of, plain_name
from regscore_builder.labels.landmarks import Landmarks

NEVER_TESTED = -1


class CannotValidateError(InputError):
    """The labels can train a model, but cannot be split to test it."""


def deal_groups(
    positive_groups: NDArray[Any],
    groups: int,
    folds: int | None,
    seed: int,
    unit: str,
    usual: int = 10,
) -> NDArray[np.int16]:
    """The fold of each of `groups` groups, with about as many positives in every fold.

    Unless `folds` says otherwise there are `usual`, or fewer if fewer groups hold positives.
    """
    positives = np.bincount(positive_groups, minlength=groups)
    total, occupied = len(positive_groups), np.count_nonzero(positives)
    if total < (folds or usual):
        raise CannotValidateError(
            f"{total} positives are too few for {folds or usual} folds; "
            "add positives or ask for fewer folds"
        )
    if occupied < (folds or 2):
        raise CannotValidateError(
            f"the positives lie in {occupied} {unit}(s), too few for {folds or 2} folds, since a "
            f"{unit} is never split; add positives elsewhere, use smaller groups or fewer folds"
        )
    folds = folds or min(usual, int(occupied))
    shuffled = np.random.default_rng(seed).permutation(groups)
    order = shuffled[np.argsort(-positives[shuffled], kind="stable")]
    dealt = np.empty(groups, np.int16)
    dealt[order] = np.arange(groups) % folds
    filled = np.zeros(folds, np.int64)
    for group in order[:occupied]:
        dealt[group] = filled.argmin()
        filled[dealt[group]] += positives[group]
    return dealt


def contig_of_bands(landmarks: Landmarks, contigs: Contigs) -> NDArray[np.int64]:
    """The contig of every number that `Landmarks.band_at` can give."""
    return np.concatenate([contig_of(landmarks.band_starts), np.arange(len(contigs.names))])


def hold_out_arms(arms: list[str], landmarks: Landmarks, contigs: Contigs) -> NDArray[np.int16]:
    """Fold 0 for the bands of the named chromosomes ("10") and arms ("6q"); the rest only train."""
    contig = contig_of_bands(landmarks, contigs)
    arm = np.concatenate([landmarks.band_arms, np.full(len(contigs.names), "")])
    tested = np.zeros(len(contig), bool)
    for name in arms:
        if contigs.index(name) >= 0:
            chosen = contig == contigs.index(name)
        else:
            chosen = (contig == contigs.index(name[:-1])) & (arm == name[-1:])
        if not chosen.any():
            example = plain_name(contigs.names[0])
            raise InputError(
                f"[training] test_arms names {name!r}, which is no contig or arm of this genome; "
                f"write '{example}' or '{example}p' (arms need [genome] cytobands)"
            )
        tested |= chosen
    return np.where(tested, 0, NEVER_TESTED).astype(np.int16)


WHOLE = -1  # in place of a fold: the draw from all the variants, which trains the final model


@dataclass(frozen=True)
class Split:
    """Which rows train and which test.

    `draws[scheme][fold]` weights the rows that the scheme draws when it cannot see that fold, and
    `draws[scheme][WHOLE]` those that it draws from everything; any other row has 0. The first
    scheme is the model's.
    """

    labels: NDArray[np.bool_]
    groups: NDArray[Any]
    group_name: str
    folds: NDArray[np.int16]
    fold_names: list[str]
    draws: dict[str, NDArray[np.float32]]

    @property
    def scheme(self) -> str:
        return next(iter(self.draws))

    def training(self, fold: int = WHOLE) -> NDArray[np.int64]:
        return np.flatnonzero(self.draws[self.scheme][fold])

    def weights(self, fold: int = WHOLE) -> NDArray[np.float32]:
        """Those of the training rows."""
        return np.asarray(self.draws[self.scheme][fold, self.training(fold)])

    def tested(self, scheme: str | None = None) -> NDArray[np.int64]:
        drawn = self.draws[scheme or self.scheme][WHOLE] > 0
        return np.flatnonzero(drawn & (self.folds != NEVER_TESTED))

    def fault(self, scheme: str) -> str | None:
        """Why the scheme cannot be validated, if it cannot."""
        parts = {"the held-out variants": self.labels[self.tested(scheme)]}
        for name, rows in zip(self.fold_names, self.draws[scheme], strict=False):
            parts[f"the variants outside fold {name}"] = self.labels[rows > 0]
        for part, labels in parts.items():
            if labels.all() or not labels.any():
                return f"{part} hold no {'controls' if labels.any() else 'positives'}"
        return None
