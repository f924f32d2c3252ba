"""The scores that reach ACMG strengths of evidence, after Pejaver et al. (2022).

The local likelihood ratio of a score is the share of positives near it over the share of controls
near it. A band starts where the one-sided 95% bound of that ratio reaches a level, and stays there
for every more extreme score. The paper centres its windows. Here a window lies on the weaker side
of its score, since a centred one borrows from stronger scores and overstates a steep ratio.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri, stdtrit

from regscore_builder.metrics.results import Evidence

LEVELS = {"supporting": 2.08, "moderate": 4.33, "strong": 18.7}
RISK = 0.05

# A window holds at least this many of the class that the band speaks for, and this share of it.
_FEWEST, _SMALLEST_SHARE = 20, 0.05
# At exactly the level, it would hold this many of the other class, so that seeing few means much.
_EXPECTED_AGAINST = 8
_STEPS = 200  # thresholds are tried at this many quantiles of each class
_RESAMPLES = 1000
_MOST_GROUPS = 2000


def evidence_bands(
    labels: NDArray[np.bool_], scores: NDArray[Any], groups: NDArray[Any] | None, sign: int = 1
) -> list[Evidence]:
    """Disjoint bands, from the most pathogenic to the most benign. `sign` is -1 if low is worse."""
    scores = scores.astype(np.float64)
    if groups is not None:
        # Independent groups stay independent when pooled, and resampling them then costs less.
        groups = np.unique(groups, return_inverse=True)[1] % _MOST_GROUPS
    pathogenic = _bands("pathogenic", labels, scores, groups, sign)
    return pathogenic + _bands("benign", labels, scores, groups, -sign)[::-1]


def _bands(
    side: str,
    labels: NDArray[np.bool_],
    scores: NDArray[np.float64],
    groups: NDArray[np.int64] | None,
    direction: int,
) -> list[Evidence]:
    """One side's, strongest first. Its evidence grows as the scores move in `direction`."""
    is_pathogenic, strengths = side == "pathogenic", direction * scores
    windows = _Windows(labels == is_pathogenic, strengths, groups)
    bands, stop = [], np.inf
    for strength, level in reversed(LEVELS.items()):
        start = windows.start_of(level)
        if start >= stop:
            continue
        inside = (strengths >= start) & (strengths < stop)
        ends = [
            direction * start,
            None if stop == np.inf else direction * np.nextafter(stop, start),
        ]
        lowest, highest = ends[::direction]
        bands.append(
            Evidence(
                name=f"{side}_{strength}",
                likelihood_ratio=level if is_pathogenic else 1 / level,
                lowest=lowest,
                highest=highest,
                positives=int(inside[labels].sum()),
                controls=int(inside[~labels].sum()),
            )
        )
        stop = start
    return bands


class _Windows:
    """Counts of the `favoured` class and of the other, in any run of steps of the score."""

    def __init__(
        self,
        favoured: NDArray[np.bool_],
        scores: NDArray[np.float64],
        groups: NDArray[np.int64] | None,
    ) -> None:
        classes, shares = (favoured, ~favoured), np.arange(_STEPS) / _STEPS
        self._edges = np.unique([np.quantile(scores[c], shares, method="lower") for c in classes])
        steps = np.searchsorted(self._edges, scores, "right")
        members = np.zeros(len(scores), np.int64) if groups is None else groups
        # By class, group and edge: how many lie below that edge. The last place holds them all.
        below = np.zeros((2, members.max() + 1, len(self._edges) + 1))
        np.add.at(below, ((~favoured).astype(np.int64), members, steps), 1)
        below = below.cumsum(axis=2)
        self._below = below.sum(axis=1)
        self._by_groups = None if groups is None else _GroupBootstrap(below)

    def start_of(self, level: float) -> float:
        """The lowest score from which every window reaches the level; infinity if none does."""
        own, other = self._below
        odds = own[-1] / other[-1]
        size = max(_FEWEST, _SMALLEST_SHARE * own[-1], _EXPECTED_AGAINST * level * odds)
        starts = np.searchsorted(own, own[1:] - size, "right") - 1  # -1 if it cannot be filled
        inside, against = self._below[:, 1:] - self._below[:, starts]
        # Clopper and Pearson's exact bound. No bound over groups may claim more than it does.
        share = betaincinv(np.maximum(inside, 1), against + 1, RISK)
        bounds = share / (1 - share) / odds
        if self._by_groups:
            bounds = np.minimum(bounds, self._by_groups.bounds(starts))
        failing = np.flatnonzero((starts < 0) | (bounds < level))
        return float(np.append(self._edges, np.inf)[failing.max(initial=-1) + 1])


class _GroupBootstrap:
    """Random weights for whole groups, so that one crowded locus is not many observations."""

    def __init__(self, below: NDArray[np.float64]) -> None:
        weights = np.random.default_rng(0).exponential(size=(_RESAMPLES, below.shape[1] + 1))
        self._below = weights[:, 1:] @ below
        # One unseen variant of the other class, or a window without any would prove everything.
        self._unseen = weights[:, :1]
        sizes = below[:, :, -1]
        count = max((sizes.sum(axis=1) ** 2 / (sizes**2).sum(axis=1)).min(), 1.1)
        # A bootstrap of few groups is too narrow: by Student's t, and by its own variance's bias.
        self._widening = stdtrit(count - 1, RISK) / ndtri(RISK) * np.sqrt((count + 1) / (count - 1))

    def bounds(self, starts: NDArray[np.int64]) -> NDArray[np.float64]:
        """For the window from each start to its own step."""
        own, other = self._below[:, :, 1:] - self._below[:, :, starts]
        odds = self._below[0, :, -1:] / self._below[1, :, -1:]
        ratios = np.maximum(own, 1e-9) / (np.maximum(other, 0) + self._unseen) / odds
        low, middle = np.quantile(ratios, [RISK, 0.5], axis=0)
        return np.asarray(middle * (low / middle) ** self._widening)
