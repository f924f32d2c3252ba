"""Evidence bands, on simulated scores whose likelihood ratio is known."""

from itertools import pairwise

import numpy as np
import pytest

from regscore_builder.metrics.evidence import evidence_bands
from regscore_builder.metrics.wording import scores_in

TRIALS = 100


def binormal(seed, shift, positives=300, controls=3000, crowd=1, groups=None):
    """Unit normals a `shift` apart. A `crowd` of positives shares a group and most of a score."""
    random = np.random.default_rng(seed)
    loci = np.arange(positives) // crowd
    shared = 0.9 * random.normal(size=positives)[loci] + 0.19**0.5 * random.normal(size=positives)
    scores = np.append(shift + shared, random.normal(size=controls))
    labels = np.arange(len(scores)) < positives
    members = None if groups is None else np.append(loci % groups, np.arange(controls) % groups)
    return labels, scores, members


def holds(band, shift):
    """At its weakest score, since the true ratio is exp(shift * score - shift**2 / 2)."""
    if band.likelihood_ratio > 1:
        return np.exp(shift * band.lowest - shift**2 / 2) >= band.likelihood_ratio
    return np.exp(shift * band.highest - shift**2 / 2) <= band.likelihood_ratio


@pytest.mark.parametrize(
    ("shift", "design"),
    [
        (0.5, {}),
        (1, {"positives": 60, "controls": 600}),
        (2, {"positives": 3000}),
        (1.5, {"crowd": 10, "groups": 100}),
        (1.5, {"crowd": 10, "groups": 5}),
    ],
)
def test_all_bands_hold_together_in_95_percent_of_trials(shift, design):
    trials = [evidence_bands(*binormal(seed, shift, **design)) for seed in range(TRIALS)]
    assert np.mean([all(holds(band, shift) for band in bands) for bands in trials]) >= 0.95
    assert sum(map(len, trials)) > 10


def test_a_ratio_just_short_of_a_level_gets_no_band():
    """The hardest case: flat at 2.05 over the top quarter of the controls."""

    def bands(seed):
        random = np.random.default_rng(seed)
        labels = np.arange(3300) < 300
        is_high = random.random(3300) < np.where(labels, 0.25 * 2.05, 0.25)
        return evidence_bands(labels, is_high + random.random(3300), None)

    assert np.mean([bands(seed) == [] for seed in range(TRIALS)]) >= 0.95


def test_crowded_positives_would_mislead_without_their_groups():
    def failures(use_groups):
        trials = (binormal(seed, 0, crowd=30, groups=100) for seed in range(40))
        return sum(bool(evidence_bands(a, b, c if use_groups else None)) for a, b, c in trials)

    assert failures(use_groups=True) <= 1 < 5 <= failures(use_groups=False)


def test_noise_and_constant_scores_have_none():
    assert not any(evidence_bands(*binormal(seed, 0)) for seed in range(TRIALS))
    assert evidence_bands(np.arange(500) < 100, np.ones(500), None) == []


def test_many_labels_give_every_band_near_its_true_edge():
    labels, scores, _ = binormal(0, 2.5, 5000, 50_000)
    bands = evidence_bands(labels, scores, None)
    strengths = ["strong", "moderate", "supporting"]
    names = [f"pathogenic_{s}" for s in strengths] + [f"benign_{s}" for s in strengths[::-1]]
    assert [band.name for band in bands] == names
    for band in bands:
        edge = band.lowest if band.likelihood_ratio > 1 else band.highest
        assert edge == pytest.approx(np.log(band.likelihood_ratio) / 2.5 + 1.25, abs=0.5)
        inside = (scores >= (band.lowest or -np.inf)) & (scores <= (band.highest or np.inf))
        assert (band.positives, band.controls) == (inside[labels].sum(), inside[~labels].sum())
    assert all(higher.lowest > lower.highest for higher, lower in pairwise(bands))
    mirrored = evidence_bands(labels, -scores, None, sign=-1)
    assert [(b.name, b.highest and -b.highest, b.lowest and -b.lowest) for b in mirrored] == [
        (band.name, band.lowest, band.highest) for band in bands
    ]


def test_a_score_of_two_values_keeps_each_in_one_band():
    labels = np.arange(11_000) < 1000
    scores = np.append(np.arange(1000) < 700, np.arange(10_000) < 1000).astype(float)
    bands = evidence_bands(labels, scores, None)  # the ratios are 7 and 1/3
    assert [(band.name, band.lowest, band.highest) for band in bands] == [
        ("pathogenic_moderate", 1, None),
        ("benign_supporting", None, 0),
    ]


@pytest.mark.parametrize(
    ("sign", "higher", "expected"),
    [
        (1, "worse", ["3 or more", "from 2 to under 3", "over 0 up to 1", "0 or less"]),
        (-1, "better", ["-3 or less", "over -3 up to -2", "from -1 to under 0", "0 or more"]),
    ],
)
def test_a_score_between_two_bands_is_said_to_be_in_one(sign, higher, expected):
    counts = [100, 1000, 3000, 10_000]
    scores = np.repeat([0, 1, 2, 3, 3, 2, 1, 0], counts * 2)
    labels = np.arange(len(scores)) < sum(counts)
    bands = evidence_bands(labels, sign * scores, None, sign)
    assert [scores_in(band, higher) for band in bands] == expected
