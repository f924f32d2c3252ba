"""`train --write-table`, `save_model`, and the validation of a model that came from elsewhere."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from regscore.errors import InputError
from regscore.model import Model
from regscore_builder import compile_forest
from regscore_builder.runtime.workers import Workers
from regscore_builder.training import save_model, train_for_build
from toy_labels import draw_variants, prepared, run_here, write_recipe

FEATURES = ["place", "signal", "allele"]  # not in the recipe's order
POOL = draw_variants(2, 6000, parity=1)


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def rows_and_truth(count=600):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.random((count, 3)), columns=["a", "b", "c"])
    truth = (rows["a"] + random.normal(0, 0.1, count) > 0.6).to_numpy()
    return rows.mask(random.random((count, 3)) < 0.1), truth


@pytest.mark.parametrize(
    "estimator", [RandomForestClassifier(5), HistGradientBoostingClassifier(max_iter=5)]
)
@pytest.mark.parametrize(
    ("high", "low", "named"),
    [
        ("causal", "neutral", True),
        ("case", "control", False),
        ("Pathogenic", "Benign", False),
        (1, -1, False),
        (True, False, False),
        (1, 2, True),
    ],
)
def test_a_saved_model_is_never_inverted(tmp_path, estimator, high, low, named):
    rows, truth = rows_and_truth()
    estimator.fit(rows, np.where(truth, high, low))
    if named:
        with pytest.raises(InputError, match="name the one that should score high"):
            save_model(estimator, tmp_path)
        with pytest.raises(InputError, match="`positive` is 'other'"):
            save_model(estimator, tmp_path, positive="other")
        assert not list(tmp_path.iterdir())
    save_model(estimator, tmp_path, positive=high if named else None)
    scores = Model.load(tmp_path).trees.predict(rows)
    column = list(estimator.classes_).index(high)
    assert scores == pytest.approx(estimator.predict_proba(rows)[:, column], abs=1e-9)
    assert roc_auc_score(truth, scores) > 0.9


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_kernel_scores_histogram_boosting_as_scikit_learn_does(dtype):
    """With many ties, thresholds fall on values. As float64, those are not the database's."""
    random = np.random.default_rng(0)
    values = random.integers(0, 400, (5000, 3)) / 1000
    labels = np.sin(values[:, 0] * 300) + random.normal(size=5000) > 0
    values[labels & (random.random(5000) < 0.3), 1] = np.nan
    values = values.astype(dtype)
    estimator = HistGradientBoostingClassifier(max_iter=20).fit(values, labels)
    forest = compile_forest(estimator)
    assert forest.predict(values) == pytest.approx(estimator.predict_proba(values)[:, 1], abs=1e-9)


@pytest.mark.parametrize(
    ("settings", "classes", "message"),
    [({"categorical_features": [0]}, 2, "categorical"), ({}, 3, "two classes")],
)
def test_other_histogram_boosting_is_refused(tmp_path, settings, classes, message):
    rows = np.arange(90)[:, None] % 3
    estimator = HistGradientBoostingClassifier(max_iter=1, **settings).fit(
        rows, rows[:, 0] % classes
    )
    with pytest.raises(InputError, match=message):
        save_model(estimator, tmp_path, ["a"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With the training matrix of the toy recipe's labels."""
    folder = tmp_path_factory.mktemp("brought")
    recipe = write_recipe(folder, draw_variants(1, 300, 1.5), POOL)
    run_here("train", recipe, "-o", folder / "out", "--write-table", folder / "matrix.tsv.gz")
    return folder


def matrix(folder):
    return pd.read_csv(folder / "matrix.tsv.gz", sep="\t")


def validated(folder, path):
    parts = prepared(
        folder, positives=draw_variants(1, 300, 1.5), controls=POOL, model=f'path = "{path}"'
    )
    trained = train_for_build(*parts, Workers(), True)
    return trained, json.loads((trained.report_folder / "metrics.json").read_text())


def test_the_written_table_trains_the_same_model(folder):
    table = matrix(folder)
    about = ["chrom", "pos", "ref", "alt", "label", "fold", "sample_weight"]
    assert list(table) == [*about, "allele", "signal", "place"]
    assert table["signal"].isna().any()
    options = ["--folds", "fold", "--trees", 6, "-o", folder / "again"]
    run_here("train", "--table", folder / "matrix.tsv.gz", *options)
    first, second = Model.load(folder / "out"), Model.load(folder / "again")
    assert second.info.features == first.info.features
    assert np.array_equal(first.trees.threshold, second.trees.threshold)


@pytest.mark.parametrize(
    ("name", "message"),
    [("positives.tsv", "overwritten"), ("out/predictions.tsv", "itself"), ("m.xlsx", "cannot be")],
)
def test_the_table_replaces_nothing_that_is_needed(folder, name, message):
    options = ["-o", folder / "out", "--write-table", folder / name]
    assert message in run_here("train", folder / "recipe.toml", *options, fails=True).stderr


def test_a_model_of_these_labels_is_cross_validated(folder):
    table = matrix(folder)
    classes = np.where(table["label"], "causal", "neutral")
    estimator = HistGradientBoostingClassifier(max_iter=25, monotonic_cst={"allele": 1})
    estimator.fit(table[FEATURES], classes, sample_weight=table["sample_weight"])
    save_model(estimator, folder / "mine", positive="causal")
    flattered = roc_auc_score(table["label"], estimator.predict_proba(table[FEATURES])[:, 0])
    trained, metrics = validated(folder, "mine")
    assert 0.75 < trained.validation.roc_auc < 0.88 < 0.92 < flattered
    assert f"{flattered:.3f} on them" in metrics["notes"][-1]
    assert trained.validation.evidence
    assert trained.threshold.false_positive_rate > 0.02


def test_a_model_of_other_labels_is_tested_as_it_is(folder):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(2000, 3)), columns=FEATURES)
    estimator = HistGradientBoostingClassifier(max_iter=10).fit(
        rows, rows["signal"] < random.normal(size=2000)
    )
    save_model(estimator, folder / "backwards")
    trained, _ = validated(folder, "backwards")
    table = matrix(folder)
    scores = estimator.predict_proba(table[FEATURES])[:, 1]
    assert trained.validation.roc_auc == pytest.approx(roc_auc_score(table["label"], scores))
    assert "worse" in trained.validation.verdict
    assert trained.validation.evidence == []


def test_a_model_that_cannot_be_fitted_again_gets_no_credit_for_its_own_labels(folder):
    table = matrix(folder)
    estimator = XGBClassifier(n_estimators=30, n_jobs=1).fit(table[FEATURES], table["label"])
    estimator.save_model(folder / "seen.json")
    trained, _ = validated(folder, "seen.json")
    assert "accuracy is unknown" in trained.validation.verdict
    assert (trained.validation.evidence, trained.threshold) == ([], None)
