"""The sampling schemes, against plain loops and against the pool without a shortlist."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from regscore.errors import InputError, LimitError
from regscore.genome.contigs import Contigs, to_loci
from regscore.genome.nearest import NOWHERE, distance_to_nearest
from regscore_builder.labels import screening as labels
from regscore_builder.labels.folds import CannotValidateError, deal_groups, hold_out_arms
from regscore_builder.labels.landmarks import Landmarks
from regscore_builder.labels.sampling import Sampler, Sampling
from regscore_builder.labels.screening import Screen

LENGTH = 400_000
CONTIGS = Contigs(["chr1", "chr2", "chr3"], [LENGTH] * 3)
SCHEMES = ["balanced", "all", "random", "stratified", "adjusted", "local", "matched"]


def landmarks(random):
    def loci(count):
        return np.unique(to_loci(random.integers(0, 3, count), random.integers(0, LENGTH, count)))

    starts = np.union1d([0], loci(300))
    bands = to_loci(np.repeat([0, 1], 40), np.tile(np.arange(0, LENGTH, 10_000), 2))
    return Landmarks(
        biotype_starts=starts,
        biotypes=random.integers(0, 8, len(starts)).astype(np.uint8),
        tss=loci(20),
        splice_sites=loci(3000),
        band_starts=bands,
        band_ends=bands + 10_000,
        band_arms=np.tile(np.repeat(["p", "q"], 20), 2),
    )


def snvs(random, count, parity):
    """Positions of one parity, so that two sets share no variant."""
    positions = random.integers(0, LENGTH // 2, count) * 2 + parity
    loci = np.unique(to_loci(random.integers(0, 3, count), positions))
    ref = random.integers(0, 4, len(loci))
    alt = (ref + random.integers(1, 4, len(loci))) % 4
    bases = np.array(list("ACGT"))
    return pl.DataFrame({"locus": loci, "ref": bases[ref], "alt": bases[alt]})


def screened(seed, sampler, batch=10**6, shuffle=False, drawn_with=0):
    random = np.random.default_rng(seed)
    places, wanted, pool = landmarks(random), snvs(random, 90, 0), snvs(random, 9000, 1)
    pool = pool.sample(fraction=1, shuffle=shuffle, seed=1)
    screen = Screen(CONTIGS, places, {}, True, False, drawn_with)
    positives = screen.positives(lambda: [wanted], lambda: pool.iter_slices(batch))
    folds = random.integers(0, 4, 83).astype(np.int16)
    positives, (controls,) = screen.shortlist(
        positives, lambda: pool.iter_slices(batch), [sampler], folds
    )
    return positives, controls


def everything(seed=0):
    return screened(seed, Sampler("all", (), 0))


def same(first, second):
    return sorted(first.priorities()) == sorted(second.priorities())


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("seed", [0, 1])
def test_a_streamed_shortlist_gives_the_draws_of_the_whole_pool(scheme, seed, monkeypatch):
    sampler = Sampler(scheme, ("biotype", "allele"), 4.5)
    positives, pool = everything(seed)
    monkeypatch.setattr(labels, "SHORTLIST_EVERY", 1000)
    _, shortlist = screened(seed, sampler, batch=700, shuffle=True)
    assert scheme == "all" or len(shortlist) < 0.7 * len(pool)
    for fold in range(-1, 4):
        unseen = pl.col("fold") != fold
        expected = sampler.draw(positives.filter(unseen), pool.filter(unseen))
        assert len(expected.controls) > 50
        assert same(sampler.draw(positives.filter(unseen), shortlist.filter(unseen)), expected)


def test_the_seed_changes_the_draw():
    sampler = Sampler("random", (), 3)
    first, second = (sampler.draw(*screened(0, sampler, drawn_with=seed)) for seed in (0, 1))
    assert len(first.controls) == len(second.controls) == 3 * len(first.positives)
    assert len(set(first.controls["locus"]) & set(second.controls["locus"])) < 20


def test_random_sampling_takes_a_thousand_for_each_positive_up_to_the_cap():
    sampling = Sampling("random", (), 1_000_000, 0)
    assert [sampling.sampler(count).per_positive for count in (880, 4000)] == [1000, 250]


@pytest.mark.parametrize("scheme", ["stratified", "adjusted"])
def test_the_scarcest_class_keeps_all_its_controls_and_sets_the_rest(scheme):
    positives, pool = everything()
    pool = pool.filter(pl.col("biotype") != 3)
    draw = Sampler(scheme, ("biotype", "allele"), 1e6).draw(positives, pool)
    keys = ["biotype", "allele"] if scheme == "stratified" else ["biotype"]
    if scheme == "adjusted":
        bands = set(positives["band"])
        assert set(draw.controls["band"]) <= bands
        assert set(pool["band"]) - bands
        pool = pool.filter([band in bands for band in pool["band"]])
    available, drawn = Counter(pool[keys].rows()), Counter(draw.controls[keys].rows())
    wanted = Counter(row for row in positives[keys].rows() if row in available)
    rate = min(available[key] / count for key, count in wanted.items())
    assert drawn == {key: round(rate * count) for key, count in wanted.items()}
    assert Counter(draw.positives[keys].rows()) == wanted
    assert len(draw.positives) < len(positives)


def placed(rows):
    """Screened variants, from rows of locus, biotype, allele, TSS distance and splice distance."""
    names = ["locus", "biotype", "allele", "tss_distance", "splice_distance"]
    return pl.DataFrame(rows, names, orient="row").with_columns(priority=pl.col("locus").hash())


def test_balanced_sampling_matches_each_positive_and_no_scarce_class_caps_the_rest():
    random = np.random.default_rng(0)
    distances = (2 ** random.uniform(5, 18, (40_000, 2))).astype(int)
    pool = placed([(n, 6, n % 2, *pair) for n, pair in enumerate(distances.tolist())])
    pool = pl.concat([pool, placed([(-1, 4, 0, 100, 900), (-2, 4, 0, 110, 900)])])
    wanted = [(6, 0, 300, 9000), (6, 1, 80_000, 50), (4, 0, 100, 900), (3, 0, 100, 900)]
    positives = placed([(10**6 * (n + 1), *row) for n, row in enumerate(wanted)])
    sampler = Sampler("balanced", ("biotype", "allele"), 10)
    draw = sampler.draw(positives, pool)
    assert sorted(draw.positives["biotype"]) == [4, 6, 6]
    for (biotype, allele, tss, splice), count in zip(wanted, [10, 10, 2, 0], strict=True):
        own = draw.controls.filter(biotype=biotype, allele=allele)
        assert len(own) == count
        assert own["tss_distance"].is_between(tss / 1.6, tss * 1.6).all()
        assert own["splice_distance"].is_between(splice / 1.6, splice * 1.6).all()


def test_weights_give_every_stratum_the_same_odds_and_crowds_less():
    crowd = [(5000 + n, 4, 0, 100, 900) for n in range(9)]
    alone = [(10**6, 6, 0, 5000, 900), (2 * 10**6, 3, 0, 5000, 900)]
    pool = [
        (10**7 + n, *row[1:])
        for n, row in enumerate([crowd[0]] * 90 + [alone[0]] * 50 + [alone[1]] * 3)
    ]
    sampler = Sampler("balanced", ("biotype", "allele"), 10)
    draw = sampler.draw(placed(crowd + alone), placed(pool))
    weights = sampler.weights(draw, 1000)
    positives = draw.positives.with_columns(weight=weights[:11]).sort("locus")["weight"]
    assert (positives / positives[-1]).to_list() == pytest.approx([1 / 3] * 9 + [1, 1])
    biotypes = draw.variants()["biotype"].to_numpy()
    odds = [
        weights[11:][biotypes[11:] == b].sum() / weights[:11][biotypes[:11] == b].sum()
        for b in (3, 4, 6)
    ]
    assert odds == pytest.approx([odds[0]] * 3)
    assert set(Sampler("stratified", ("biotype",), 5).weights(draw, 0)) == {1}


@pytest.mark.parametrize("name", ["positives", "controls"])
def test_the_splice_margin_is_exact_in_both_classes(name):
    places = replace(
        landmarks(np.random.default_rng(0)),
        biotype_starts=np.zeros(1, int),
        biotypes=np.array([6], np.uint8),
        splice_sites=np.array([1000, 1001]),
    )
    screen = Screen(CONTIGS, places, {}, True, False, 0, splice_margin=20)
    variants = pl.DataFrame({"locus": [979, 980, 1021, 1022], "ref": "A", "alt": "G"})
    assert screen._screened(variants, name)["locus"].to_list() == [979, 1022]
    assert screen.filters()[name]["within 20 bp of a splice site"] == 2


def test_local_sampling_reaches_exactly_1_kb():
    positives, pool = everything()
    positives = positives[:2].with_columns(locus=pl.Series([5000, 90_000]))
    pool = pool[:5].with_columns(locus=pl.Series([3999, 4000, 6000, 6001, to_loci(1, 5000).item()]))
    draw = Sampler("local", (), 0).draw(positives, pool)
    assert draw.controls["locus"].to_list() == [4000, 6000]
    assert draw.positives["locus"].to_list() == [5000]


def test_matched_sampling_equals_the_papers_steps():
    def thinned(rows):
        kept = []
        for row in sorted(rows, key=lambda row: row["locus"]):
            if not kept or row["locus"] - kept[-1]["locus"] >= 500:
                kept.append(row)
        return kept

    positives, pool = everything()
    # Distinct distances, so that the nearest 15 need no rule for ties.
    distances = np.random.default_rng(0).permutation(len(pool)) * 4
    pool = pool.with_columns(splice_distance=distances)
    near = np.where(np.arange(len(positives)) % 9, positives["splice_distance"] * 40 + 13, 9)
    positives = positives.with_columns(splice_distance=near)
    wanted = thinned(row for row in positives.to_dicts() if row["splice_distance"] >= 10)
    candidates, taken = pool.to_dicts(), {}
    for positive in wanted:
        alike = [row for row in candidates if row["biotype"] == positive["biotype"]]
        alike.sort(key=lambda row: abs(row["splice_distance"] - positive["splice_distance"]))
        taken |= {row["locus"]: row for row in alike[:15]}
    draw = Sampler("matched", (), 0).draw(positives, pool)
    assert draw.positives.to_dicts() == wanted
    assert draw.controls.to_dicts() == thinned(taken.values())
    assert len(draw.controls) < len(taken)


def test_all_refuses_a_pool_that_it_cannot_hold(monkeypatch):
    monkeypatch.setattr(labels, "MAX_CONTROLS_HELD", 2000)
    with pytest.raises(LimitError, match='use "random"'):
        everything()
    assert len(screened(0, Sampler("random", (), 5))[1]) < 2000


def test_distances_stay_on_their_contig():
    sites = to_loci([0, 0, 2], [10, 30, 2**32 - 2])
    loci = to_loci([0, 0, 0, 1, 2, 3], [0, 21, 2**32 - 2, 0, 0, 0])
    expected = [10, 9, 2**32 - 32, NOWHERE, 2**32 - 2, NOWHERE]
    assert distance_to_nearest(loci, sites).tolist() == expected
    assert set(distance_to_nearest(loci, sites[:0])) == {NOWHERE}


def test_groups_are_dealt_with_equal_positives():
    groups = np.repeat(np.arange(30), np.arange(30) % 5 + 1)
    folds = deal_groups(groups, 200, None, 0, "cytoband")
    assert set(np.bincount(folds[groups])) == {9}
    assert set(np.bincount(folds[30:])) == {17}
    assert deal_groups(groups % 3, 3, None, 0, "chromosome").max() == 2


@pytest.mark.parametrize(
    ("groups", "folds", "message"),
    [
        (np.arange(9), None, "9 positives are too few for 10 folds"),
        (np.zeros(50, int), None, r"lie in 1 cytoband\(s\), too few for 2 folds"),
        (np.arange(50) % 4, 5, r"lie in 4 cytoband\(s\), too few for 5 folds"),
    ],
)
def test_too_few_positives_for_the_folds(groups, folds, message):
    with pytest.raises(CannotValidateError, match=message):
        deal_groups(groups, 10, folds, 0, "cytoband")


def test_arms_and_whole_chromosomes_are_held_out():
    places = landmarks(np.random.default_rng(0))
    folds = hold_out_arms(["1q", "chr3"], places, CONTIGS)
    loci = to_loci([0, 0, 1, 2], [199_999, 200_000, 300_000, 5])
    assert folds[places.band_at(loci)].tolist() == [-1, 0, -1, 0]
    with pytest.raises(InputError, match="'3p', which is no contig or arm"):
        hold_out_arms(["3p"], places, CONTIGS)
