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
_MOST_GROUPS = 2000


def evidence_bands(
    labels: NDArray[np.bool_], scores: NDArray[Any], groups: NDArray[Any] | None, sign: int = 1
) -> list[Evidence]:
    """Disjoint bands, from the most pathogenic to the most benign. `sign` is -1 if low is worse."""
    scores = scores.astype(np.float64)
    if groups is not None:
        # Independent groups stay independent when pooled, and their counts then take little memory.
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
        self._own, self._other = (
            _Counts(each, groups is not None) for each in below.cumsum(axis=2)
        )

    def start_of(self, level: float) -> float:
        """The lowest score from which every window reaches the level; infinity if none does."""
        own, other = self._own, self._other
        odds = own.total / other.total
        size = max(_FEWEST, _SMALLEST_SHARE * own.total, _EXPECTED_AGAINST * level * odds)
        stops = np.arange(1, len(own.below))
        starts = np.searchsorted(own.below, own.below[stops] - size, "right") - 1  # -1: not filled
        own_effect = own.design_effects(starts, stops)
        # A window with few of the other class cannot show how much that class clumps.
        other_effect = np.maximum(other.design_effects(starts, stops), other.usual_design_effect())
        inside = np.maximum(own.below[stops] - own.below[starts], 1) / own_effect
        against = np.maximum(other.below[stops] - other.below[starts], 0) / other_effect
        # Clopper and Pearson's exact bound, on counts of as many independent variants as the
        # groups are worth. Unlike a bootstrap, it does not take an empty window as proof.
        share = betaincinv(inside, against + 1, RISK)
        bounds = share / (1 - share) * own_effect / other_effect / odds
        failing = np.flatnonzero((starts < 0) | (bounds < level))
        return float(np.append(self._edges, np.inf)[failing.max(initial=-1) + 1])


class _Counts:
    """How many of one class lie below each edge, from those counts for each group."""

    def __init__(self, by_group: NDArray[np.float64], is_grouped: bool) -> None:
        self.below = by_group.sum(axis=0)
        self.total = float(self.below[-1])
        self._by_group = by_group[by_group[:, -1] > 0]
        self._sizes = self._by_group[:, -1:]
        groups = self.total**2 / (self._sizes**2).sum()
        self._is_one_group = is_grouped and groups < 2
        # A variance from few groups is biased and uncertain, which Student's t allows for.
        groups = max(groups, 2)
        self._widening = groups / (groups - 1) * (stdtrit(groups - 1, RISK) / ndtri(RISK)) ** 2

    def design_effects(self, starts: NDArray[Any], stops: NDArray[Any]) -> NDArray[np.float64]:
        """How many times more each window's count varies between groups than by chance alone."""
        if self._is_one_group:  # then the whole class is one observation
            return np.full(len(starts), self.total)
        counts = self._by_group[:, stops] - self._by_group[:, starts]
        shares = counts.sum(axis=0) / self.total
        variances = ((counts - shares * self._sizes) ** 2).sum(axis=0) * self._widening
        return np.asarray(
            np.maximum(variances / np.maximum(self.total * shares * (1 - shares), 1), 1)
        )

    def usual_design_effect(self) -> float:
        """The mean over the quarters of this class."""
        cuts = np.searchsorted(self.below, np.linspace(0, self.total, 5))
        return float(self.design_effects(cuts[:-1], cuts[1:]).mean())
