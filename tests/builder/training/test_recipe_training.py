"""Training from a recipe: filters, folds, leakage and the model that a build gets."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from regscore.errors import InputError
from regscore.genome.contigs import position_of
from regscore.model import Model
from regscore_builder.features import prepare_annotator
from regscore_builder.labels.landmarks import BIOTYPES, Landmarks
from regscore_builder.labels.selection import select_variants
from regscore_builder.learners.forest import BalancedDraws
from regscore_builder.learners.learner import Learner
from regscore_builder.recipe import load_recipe
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import load_inputs
from regscore_builder.training import estimator_for_recipe, fit_forest, save_model, train_for_build
from regscore_builder.training.fits import Fit, Fits
from regscore_builder.training.from_recipe import dataset_of
from regscore_builder.training.interpretation import out_of_bag_contributions
from regscore_builder.training.models import model_of
from support import run
from toy_labels import BAND, CHROMS, PARTS, draw_variants, prepared, run_here, write_recipe


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Shared, so that the tracks are parsed once."""
    return tmp_path_factory.mktemp("toy")


def trained(folder, report=False, **changes):
    return train_for_build(*prepared(folder, **changes), Workers(), report)


def train(folder, *options, fails=False, **changes):
    result = run_here(
        "train", write_recipe(folder, **changes), "-o", folder / "out", *options, fails=fails
    )
    return result.stderr if fails else json.loads((folder / "out" / "metrics.json").read_text())


def table(folder, name):
    return pl.read_csv(folder / "out" / name, separator="\t", null_values=".")


def test_biotypes_end_where_the_gene_model_says(folder):
    landmarks = Landmarks.of(prepared(folder)[1])
    for name, (start, end) in PARTS.items():
        found = landmarks.biotype_at(np.array([start - 1, start, end - 1]))
        assert [BIOTYPES[code] == name for code in found] == [False, True, True]
    assert position_of(landmarks.tss[0]) == 10_000


def test_each_filter_is_counted(folder):
    positives = [
        *(("chr1", 40_001 + 10 * step, "A", "G") for step in range(3)),
        ("chr1", 41_000, "ACG", "ATG"),
        ("chr1", 42_000, "AC", "A"),
        ("chr1", 11_500, "A", "G"),
        ("chr1", 12_001, "A", "G"),
        *(("chr2", pos, "A", "G") for pos in (38_999, 39_000, 40_000, 41_000, 41_001)),
        ("chr4", 40_001, "A", "G"),
    ]
    controls = [(chrom, 45_000 + step, "A", "C") for chrom in CHROMS[:3] for step in range(5)]
    controls += [("chr2", 40_500, "A", "C"), ("chr1", 40_001, "A", "G"), ("chr1", 40_001, "A", "T")]
    training = 'sampling = "all"\nholdout = "holdout"\nconflicts = "drop"'
    recipe, inputs, *_ = prepared(
        folder,
        positives=positives,
        controls=controls,
        holdout=[("chr2", 40_000, "A", "G")],
        training=training,
    )
    filters = select_variants(recipe, inputs, validate=False).filters
    assert filters["positives"] == {
        "read": 13,
        "not SNVs": 1,
        "coding or splicing": 2,
        "within 20 bp of a splice site": 0,
        "within 1 kb of a holdout variant": 3,
        "on contigs without controls": 1,
        "left out by all sampling": 0,
        "kept": 6,
    }
    assert [filters["controls"][key] for key in ("read", "also positives", "kept")] == [18, 1, 16]


def test_controls_without_alleles_still_match_transversions(folder):
    recipe = prepared(folder)[0].path
    (folder / "bare.bed").write_text(
        "".join(f"{c}\t{pos - 1}\t{pos}\n" for c, pos, *_ in draw_variants(2, 9000, parity=1))
    )
    text = recipe.read_text().replace("controls.tsv", "bare.bed").replace("allele = {", "# {")
    (folder / "bare.toml").write_text(text)
    recipe = load_recipe(folder / "bare.toml")
    inputs = load_inputs(recipe, Work(folder / "out.work"), Workers())
    positives = select_variants(recipe, inputs, False).variants.filter("label")
    assert len(positives) > 140
    assert 0.3 < positives["allele"].mean() < 0.7


def test_a_real_signal_is_found_and_no_cytoband_spans_folds(folder):
    compare = 'compare = { known = { source = "tiles", op = "max", field = "signal" } }'
    metrics = train(
        folder, training=compare, model="trees = 15", controls=draw_variants(2, 6000, 0, 1)
    )
    rows = table(folder, "predictions.tsv")
    bands = rows.group_by("chrom", (pl.col("pos") - 1) // BAND).agg(pl.col("fold").n_unique())
    assert set(bands["fold"]) == {1}
    assert rows["fold"].n_unique() == 10
    assert metrics["roc_auc"] == pytest.approx(roc_auc_score(rows["label"], rows["score"]))
    assert metrics["roc_auc"] > 0.72
    assert metrics["best_single_feature"] == "signal"
    from_tss = np.abs(rows["pos"].to_numpy()[:, None] - np.arange(10_001, 10**6, 50_000)).min(1)
    baselines = metrics["baselines"]["rivals"]
    assert baselines["tss_distance"]["roc_auc"] == pytest.approx(
        roc_auc_score(rows["label"], -from_tss)
    )
    assert baselines["best_single_feature"]["roc_auc"] > 0.78
    assert metrics["other_scores"]["controls"] < metrics["controls"]
    assert metrics["other_scores"]["rivals"]["known"]["roc_auc"] > 0.8
    cells = metrics["sampling_schemes"]["cells"]
    assert [list(row) for row in cells.values()] == [
        ["balanced", "random", "adjusted", "local"]
    ] * 4
    assert metrics["ablation"]["without"]["tracks"]["roc_auc"] < 0.6
    assert metrics["ablation"]["alone"]["tracks"]["roc_auc"] > 0.72
    assert metrics["importances"][0]["feature"] == "signal"
    parts = table(folder, "contributions.tsv").drop_nulls("score")
    total = parts.select(pl.sum_horizontal("baseline", "^from_.*$")).to_series()
    assert total.to_list() == pytest.approx(parts["score"].to_list())


@pytest.mark.parametrize("model", ["trees = 8", 'kind = "xgboost"'])
def test_labels_shuffled_among_neighbourhoods_give_chance(folder, model):
    """Each 5 kb has one label, so folds that split neighbours would learn it from `place`."""
    variants = draw_variants(3, 5000)
    is_positive = np.random.default_rng(4).random((len(CHROMS), 200)) < 0.3
    classes = {True: [], False: []}
    for variant in variants:
        classes[is_positive[CHROMS.index(variant[0]), (variant[1] - 1) // 5000]].append(variant)
    metrics = train(folder, positives=classes[True], controls=classes[False], model=model)
    assert abs(metrics["roc_auc"] - 0.5) < 0.05

    recipe, inputs, annotator, _ = prepared(
        folder, positives=classes[True], controls=classes[False]
    )
    dataset = dataset_of(recipe, inputs, annotator, select_variants(recipe, inputs, False))
    place, labels = dataset.features[:, 2:], dataset.split.labels
    leaky = fit_forest(place[::2], labels[::2], 8).predict_proba(place[1::2])[:, 1]
    assert roc_auc_score(labels[1::2], leaky) > 0.7


@pytest.mark.parametrize("sampling", ["balanced", "adjusted", "stratified", "matched"])
def test_a_folds_model_ignores_everything_in_the_fold(folder, sampling, tmp_path):
    """Other labels and features in the held-out part change neither the draw nor the model."""

    def scores_of_shared_rows(name, positives, controls):
        training = f'sampling = "{sampling}"\nvalidation = "arms"\ntest_arms = ["4"]'
        recipe, inputs, annotator, _ = prepared(
            folder, positives=positives, controls=controls, training=training
        )
        dataset = dataset_of(recipe, inputs, annotator, select_variants(recipe, inputs, True))
        split = dataset.split
        held_out = dataset.features[split.folds == 0]
        held_out[0], held_out[1:] = np.nan, 1000 if name == "changed" else -1000
        dataset.features[split.folds == 0] = held_out
        (tmp_path / name).mkdir()
        fits = Fits(dataset, tmp_path / name)
        fit = Fit(Learner("random_forest", {"trees": 20, "max_depth": 4}, 0), sampling, 0)
        return (
            dataset.variants[split.training(0)].rows(),
            fits.predict(fit)[0],
            fits.inner_roc_auc(fit),
        )

    positives, controls = draw_variants(1, 160, 1.5), draw_variants(2, 3000, parity=1)
    in_promoters = [
        ("chr4", 8001 + 50_000 * n + 600 * m, "A", "C") for n in range(20) for m in (0, 1)
    ]
    usual = scores_of_shared_rows("usual", positives, controls)
    assert scores_of_shared_rows("changed", positives + in_promoters, controls[:-200]) == usual
    assert {chrom for chrom, *_ in usual[0]} == set(CHROMS[:3])


def test_the_seed_alone_decides_the_model_on_a_cluster_too(folder, tmp_path):
    key = trained(folder).model.key
    assert trained(folder, model="trees = 6\nseed = 1").model.key != key
    with_report = trained(folder, report=True)
    assert with_report.model.key == key
    run("train", folder / "recipe.toml", "-o", tmp_path / "out", "--workers", 2)
    assert Model.load(tmp_path / "out").key == key
    for name in ("metrics.json", "report.html"):
        published = (with_report.report_folder / name).read_text()
        assert (tmp_path / "out" / name).read_text() == published
        assert "chr1" not in published
    assert len(list(with_report.report_folder.iterdir())) == 2
    assert with_report.threshold.prevalence == 1 / 9


def test_the_builds_forest_is_a_real_scikit_learn_forest(folder):
    model = trained(folder).model
    forest, again = estimator_for_recipe(folder / "recipe.toml", folder / "out.work")
    rows = model.impute(np.random.default_rng(0).choice([0, 0.4, 1, np.nan], (200, 3)))
    assert type(forest) is RandomForestClassifier
    assert again.key == model.key
    assert model.trees.predict(rows) == pytest.approx(forest.predict_proba(rows)[:, 1])
    assert {tree.tree_.value[0, 0, 1] for tree in forest.estimators_} == {0.5}


def test_contributions_come_from_trees_that_did_not_draw_the_variant():
    random = np.random.default_rng(0)
    features, labels = random.random((120, 3), np.float32), np.arange(120) < 30
    forest = fit_forest(features, labels, 25)
    draws, rows = BalancedDraws(labels, 0), np.arange(40)
    trees = model_of(forest, list("abc"), [0] * 3).trees
    baselines, gains = out_of_bag_contributions(trees, draws, features, rows)
    for row in rows[::7]:
        unseen = [t for n, t in enumerate(forest.estimators_) if row not in draws.of_tree(n)[0]]
        expected = np.mean([tree.predict_proba(features[[row]])[0, 1] for tree in unseen])
        assert baselines[row] + gains[row].sum() == pytest.approx(expected)
    assert (baselines + gains.sum(axis=1))[:30].mean() < 0.5 < trees.predict(features[:30]).mean()


def test_missing_values_take_the_training_median_unless_kept(folder):
    recipe, inputs, annotator, _ = prepared(folder)
    dataset = dataset_of(recipe, inputs, annotator, select_variants(recipe, inputs, False))
    assert np.isnan(dataset.features).any()
    assert trained(folder).model.info.fill == pytest.approx(np.nanmedian(dataset.features, axis=0))
    assert trained(folder, model='kind = "xgboost"').model.info.fill == [None] * 3


def test_all_needs_neither_genes_nor_cytobands(folder):
    metrics = train(folder, genome="", training='sampling = "all"')
    assert metrics["method"]["validation"] == "4 folds that keep each chromosome whole"
    assert metrics["controls"] == metrics["filters"]["controls"]["read"]
    assert "not matched" in metrics["notes"][0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"positives": [("chr1", 11_500, "A", "G")]}, "one class only: no positive is left"),
        ({"controls": [(chrom, 11_500, "A", "G") for chrom in CHROMS]}, "one class only"),
        ({"positives": draw_variants(1, 6)}, "positives are too few for 10 folds"),
        ({"controls": draw_variants(1, 160, 1.5)}, "is in both classes"),
        ({"controls": draw_variants(2, 100, parity=1)}, "fewer controls than positives"),
        ({"genome": ""}, "'balanced' needs genes"),
        ({"model": "learning_rate = 0.1"}, "'learning_rate' does not apply"),
    ],
)
def test_unusable_labels_name_the_cause(folder, changes, message):
    assert message in train(folder, fails=True, **changes)


def test_a_build_goes_on_without_a_report_when_it_cannot_validate(folder, caplog):
    result = trained(folder, report=True, positives=draw_variants(1, 6))
    assert (result.threshold, result.report_folder) == (None, None)
    assert "too few for 10 folds" in caplog.text


def test_a_trained_folder_is_a_recipes_model_unless_the_features_differ(folder):
    threshold = train(folder, "--model", "xgboost")["threshold"]
    brought = trained(folder, report=True, model='path = "out"')
    assert brought.model.key == Model.load(folder / "out").key
    assert brought.threshold.score == threshold
    text = (folder / "recipe.toml").read_text()
    for old, new, message in [
        ("place = {", "spot = {", "the recipe lacks 'place'; the model lacks 'spot'"),
        ('op = "max", field = "place"', 'op = "min", field = "place"', "'place' was .*max"),
        ('field = "place"', 'field = "place", missing = "median"', "not trained with missing"),
    ]:
        (folder / "other.toml").write_text(text.replace(old, new))
        recipe, work = load_recipe(folder / "other.toml"), Work(folder / "out.work")
        inputs = load_inputs(recipe, work, Workers())
        annotator = prepare_annotator(recipe, inputs, work, Workers())
        with pytest.raises(InputError, match=message):
            train_for_build(recipe, inputs, annotator, work, Workers(), False)


@pytest.mark.parametrize("path", ["mine", "mine.json"])
def test_a_model_fitted_elsewhere_scores_by_feature_name(folder, path):
    from xgboost import XGBClassifier

    random = np.random.default_rng(0)
    rows = pl.DataFrame(random.random((300, 3)), ["place", "allele", "signal"]).to_pandas()
    labels = rows["signal"] + rows["place"] / 3 > 0.7
    if path == "mine":
        estimator = RandomForestClassifier(5, random_state=0).fit(rows, labels)
        save_model(estimator, folder / path, fill={"signal": 0.25})
    else:
        estimator = XGBClassifier(n_estimators=5, n_jobs=1).fit(rows, labels)
        estimator.save_model(folder / path)
    model = trained(folder, model=f'path = "{path}"').model
    assert model.info.allele_column == 0
    assert model.info.fill == [None, 0.25 if path == "mine" else None, None]
    scores = model.trees.predict(rows[["allele", "signal", "place"]])
    assert scores == pytest.approx(estimator.predict_proba(rows)[:, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "message"), [("m.pkl", "never opened"), ("m.json", "cannot read")]
)
def test_other_model_files_are_refused(folder, name, message):
    (folder / name).write_text("{}")
    with pytest.raises(InputError, match=message):
        trained(folder, model=f'path = "{name}"')
