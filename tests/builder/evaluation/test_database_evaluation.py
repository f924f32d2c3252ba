"""`evaluate DB`, against look-ups and plain loops."""

import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import regscore
from naive_rule import published_world
from regscore.genome.contigs import contig_of, position_of
from regscore_builder.pipeline import build
from regscore_builder.runtime.workers import Workers
from support import random_store, run
from toy_labels import draw_variants, write_recipe, write_variants

TRAINING = draw_variants(1, 120, 1.5), draw_variants(2, 400, parity=1)
FRESH = draw_variants(5, 200, 1.5), draw_variants(6, 2000, parity=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluated")
    recipe = write_recipe(folder, *TRAINING, training='sampling = "stratified"', model="trees = 10")
    build(recipe, folder / "db", Workers(), export=False)
    write_variants(folder / "new.tsv", FRESH[0])
    write_variants(folder / "pool.tsv", FRESH[1])
    return folder


def evaluate(folder, *options, database="db", positives="new.tsv", fails=False):
    labels = ["--positives", folder / positives, "--controls", folder / "pool.tsv"]
    result = run(
        "evaluate", folder / database, *labels, "--assembly", "toy1", *options, fails=fails
    )
    return result.stderr if fails else json.loads(result.stdout)


def test_variants_near_training_are_left_out_and_controls_are_matched(folder):
    metrics = evaluate(folder, "--compare", folder / "db")
    database = regscore.open(folder / "db")
    near = metrics["filters"]["positives"]["within 1 kb of the training set"]
    non_coding = [
        v
        for v in FRESH[0]
        if not (11_000 < v[1] % 50_000 <= 12_002 or 29_998 < v[1] % 50_000 <= 31_000)
    ]
    scored = [variant for variant in non_coding if database.score(*variant).status == "scored"]

    def count_near(training):
        return sum(any(t[0] == v[0] and abs(t[1] - v[1]) <= 1000 for t in training) for v in scored)

    assert 0 < count_near(TRAINING[0]) < near <= count_near(TRAINING[0] + TRAINING[1])
    assert metrics["positives"] == len(scored) - near
    rate = metrics["controls"] / metrics["positives"]
    for counts in metrics["biotypes"].values():
        assert counts["controls"] == pytest.approx(rate * counts["positives"], abs=1.5)
    assert metrics["roc_auc"] > 0.7 > metrics["baselines"]["rivals"]["tss_distance"]["roc_auc"]
    assert metrics["threshold"] == database.store.about.threshold.score
    assert metrics["enrichment"][0]["p_value"] < 1e-4
    assert metrics["other_scores"]["rivals"]["toy"]["roc_auc"] == pytest.approx(
        metrics["roc_auc"], abs=1e-3
    )
    assert metrics["simulated"]


def test_a_thin_pool_is_flagged(folder):
    write_variants(folder / "thin.tsv", FRESH[1][::25])
    assert "figures are weak" in evaluate(folder, "--controls", folder / "thin.tsv")["notes"][0]


def test_the_training_positives_cannot_test_the_database(folder):
    message = evaluate(folder, positives="positives.tsv", fails=True)
    assert "no positive is left" in message
    assert "within 1 kb of the training set" in message


def test_a_copy_needs_its_unchanged_recipe(folder):
    shutil.copytree(folder / "db", folder / "copy")
    assert "training variants are unknown" in evaluate(folder, database="copy", fails=True)
    assert evaluate(folder, "--recipe", folder / "recipe.toml", database="copy") == evaluate(folder)
    assert "not left out" in evaluate(folder, "--independent", database="copy")["notes"][-1]
    (folder / "other.toml").write_text((folder / "recipe.toml").read_text() + "seed = 3\n")
    message = evaluate(folder, "--recipe", folder / "other.toml", database="copy", fails=True)
    assert "built with another [model]" in message


def test_nothing_is_written_into_a_release(folder):
    assert "belongs to a database" in evaluate(folder, "-o", folder / "db" / "report", fails=True)


def test_an_imported_database_is_measured_on_every_scored_variant(tmp_path):
    truth = random_store(tmp_path / "db")
    offsets = np.arange(0, truth.regions.size, 17)
    loci, labels = truth.regions.loci_at(offsets), np.arange(len(offsets)) % 3 == 0
    refs = [chr(base) for base in truth.ref[offsets]]
    variants = [
        (
            truth.contigs.names[contig_of(locus)],
            position_of(locus) + 1,
            ref,
            "GTAC"["ACGT".index(ref)],
        )
        for locus, ref in zip(loci, refs, strict=True)
    ]
    for name, chosen in (("new.tsv", labels), ("pool.tsv", ~labels)):
        rows = [variant for variant, keep in zip(variants, chosen, strict=True) if keep]
        write_variants(tmp_path / name, rows + rows[:5])
    options = ["--positives", tmp_path / "new.tsv", "--controls", tmp_path / "pool.tsv"]
    run("evaluate", tmp_path / "db", *options, "-o", tmp_path / "out")
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert metrics["roc_auc"] == pytest.approx(roc_auc_score(labels, truth.transition[offsets]))
    assert (metrics["positives"], metrics["controls"]) == (labels.sum(), (~labels).sum())
    report = (tmp_path / "out" / "report.html").read_text()
    assert "The data is simulated" in report
    assert "Fisher" in report


@pytest.mark.parametrize("higher", ["worse", "better"])
def test_each_alt_of_a_published_score_is_measured_in_its_own_direction(tmp_path, higher):
    world = published_world(0, higher)
    world.write(tmp_path / "db")
    sign, random = 1 if higher == "worse" else -1, np.random.default_rng(0)
    classes, scored = {True: [], False: []}, []
    for (chrom, pos, alt), score in world.published.items():
        label = bool(sign * (score or 0) + random.normal(0, 10) > 10)
        classes[label].append((chrom, pos, world.stored(chrom, pos), alt))
        scored += [] if score is None else [(label, score)]
    write_variants(tmp_path / "new.tsv", classes[True])
    write_variants(tmp_path / "pool.tsv", classes[False])
    options = ["--positives", tmp_path / "new.tsv", "--controls", tmp_path / "pool.tsv"]
    metrics = json.loads(run("evaluate", tmp_path / "db", *options).stdout)
    labels, scores = map(np.array, zip(*scored, strict=True))
    assert metrics["roc_auc"] == pytest.approx(roc_auc_score(labels, sign * scores))
    assert metrics["filters"]["positives"]["without a score"] == len(classes[True]) - labels.sum()
    called = sign * scores >= sign * metrics["threshold"]
    assert metrics["confusion"]["true_positives"] == called[labels].sum() > labels.sum() / 3
    assert metrics["enrichment"][0]["fold_enrichment"] > 2


def test_a_published_score_lends_its_builds_genes_and_sampling(folder):
    text = (folder / "recipe.toml").read_text()
    features = text[text.index("[features]") : text.index("[training]")]
    text = text.replace(features, '[score]\nsource = "tiles"\nfield = "signal"\nhigher = "worse"\n')
    (folder / "score.toml").write_text(text[: text.index("[model]")])
    build(folder / "score.toml", folder / "published", Workers(), export=False)
    metrics = evaluate(folder, database="published")
    assert metrics["method"]["controls"] == "stratified sampling by biotype"
    assert "better than position" in metrics["verdict"]
    assert "may have been trained" in metrics["verdict"]
    assert evaluate(folder, "--recipe", folder / "score.toml", database="published") == metrics
    assert (
        "nothing to train"
        in run("train", folder / "score.toml", "-o", folder / "x", fails=True).stderr
    )
