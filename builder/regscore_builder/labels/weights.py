"""How much each drawn variant counts in training. Accuracy is measured without these weights."""

import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float64]


def uncrowded(loci: NDArray[np.int64], distance: int) -> Weights:
    """One over the root of the number of positives within `distance`, with a mean of 1.

    Neighbours share most features but not their base's own, so k of them count as the root of k.
    """
    if not distance or not len(loci):
        return np.ones(len(loci))
    ordered = np.sort(loci)
    first, stop = (np.searchsorted(ordered, loci + end) for end in (-distance, distance + 1))
    weights = 1 / np.sqrt(stop - first)
    return np.asarray(weights / weights.mean())


def keeping_proportions(weights: Weights, classes: NDArray[np.int64]) -> Weights:
    """With a mean of 1 in every class, since the controls were drawn to match the counts."""
    _, members, counts = np.unique(classes, return_inverse=True, return_counts=True)
    return np.asarray(weights * (counts / np.bincount(members, weights))[members])


def levelled(
    weights: Weights, strata: NDArray[np.int64], control_strata: NDArray[np.int64]
) -> tuple[Weights, Weights]:
    """Weights of positives and of controls that give every stratum the same odds.

    A stratum's position then says nothing about the label. One control stands for at most one
    positive, or a few of them could outweigh the rest.
    """
    names, own = np.unique(strata, return_inverse=True)
    theirs = np.searchsorted(names, control_strata)
    wanted, controls = np.bincount(own, weights), np.bincount(theirs)
    mass = np.minimum(wanted, controls)
    odds = controls.sum() / mass.sum() if len(names) else 1
    return weights * (mass / wanted)[own], (odds * mass / controls)[theirs]
