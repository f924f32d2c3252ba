from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier

from regscore.errors import InputError
from regscore.model import Trees
from regscore_builder import compile_forest
from regscore_builder.inference import kernel, trees_of
from tree_twins import ODD_NUMBERS, hard_rows, random_trees


def table(rows=1500, missing=0.05):
    """An allele, a count, a constant, a sparse score and measurements of very different sizes."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 7))
    X[:, 0], X[:, 1], X[:, 2] = random.integers(0, 2, rows), random.poisson(2, rows), 5
    X[:, 3] *= random.random(rows) < 0.1
    y = X[:, 0] + X[:, 4] - X[:, 5] + random.normal(size=rows) > 1
    X[:, 5] *= 1e-3
    X[:, 6] = np.exp(8 * X[:, 6])
    X[(random.random(X.shape) < missing) & (np.arange(7) > 2)] = np.nan
    X[y & (random.random(rows) < 4 * missing), 6] = np.nan
    return X.astype(np.float32), y.astype(int)


def with_allele(rows, column, allele):
    changed = rows.copy()
    changed[:, column] = allele
    return changed


def assert_agrees(estimator, reference, tolerance):
    forest = compile_forest(estimator)
    rows = hard_rows(forest.trees, 1300)
    expected = reference(rows)
    assert forest.predict(rows) == pytest.approx(expected, rel=0, abs=tolerance)
    for column in (0, 4):
        expected = np.stack([reference(with_allele(rows, column, a)) for a in (0, 1)], axis=1)
        scores = forest.predict_alleles(np.asfortranarray(rows), column)
        np.testing.assert_allclose(scores, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize(
    "forest",
    [
        ensemble.RandomForestClassifier(21, max_depth=15, class_weight="balanced"),
        ensemble.RandomForestClassifier(9, min_samples_leaf=7),
        ensemble.RandomForestClassifier(9, max_leaf_nodes=30),
        ensemble.RandomForestClassifier(9, ccp_alpha=0.002),
        ensemble.RandomForestClassifier(17, max_depth=1),
        ensemble.RandomForestClassifier(3, min_samples_split=5000),
        ensemble.ExtraTreesClassifier(5),
    ],
    ids=["balanced", "fractions", "best-first", "pruned", "stumps", "no-split", "extra-trees"],
)
def test_forests_agree_with_scikit_learn_on_thresholds_and_nan(forest, missing):
    forest.set_params(random_state=0).fit(*table(missing=missing))
    assert_agrees(forest, lambda rows: forest.predict_proba(rows)[:, 1], 1e-12)


def test_infinite_thresholds():
    forest = ensemble.RandomForestClassifier(8, random_state=0).fit(*table(missing=0.2))
    assert np.isinf(trees_of(forest).threshold).any()
    assert_agrees(forest, lambda rows: forest.predict_proba(rows)[:, 1], 1e-12)


def test_a_regression_forest():
    X, y = table()
    forest = ensemble.RandomForestRegressor(4, random_state=0).fit(X, 100 * y - X[:, 1] / 3)
    assert_agrees(forest, forest.predict, 1e-10)


def test_a_tree_thousands_of_levels_deep():
    X = np.arange(2500, dtype=np.float32)[:, None]
    tree = DecisionTreeClassifier().fit(X, np.arange(2500) % 2)
    assert tree.get_depth() > 2000
    np.testing.assert_array_equal(compile_forest([tree]).predict(X), np.arange(2500) % 2)


@pytest.mark.parametrize(
    "settings",
    [
        {"n_estimators": 32, "max_depth": 31, "learning_rate": 0.31, "min_child_weight": 6.17},
        {"n_estimators": 9, "tree_method": "exact", "gamma": 3},
        {"n_estimators": 9, "grow_policy": "lossguide", "max_leaves": 20, "base_score": 0.1},
        {"n_estimators": 3, "num_parallel_tree": 3, "subsample": 0.5, "scale_pos_weight": 5},
        {"n_estimators": 4, "min_child_weight": 5000},
        {"n_estimators": 60, "learning_rate": 0.9, "early_stopping_rounds": 5},
    ],
    ids=["ncer", "pruned", "lossguide", "parallel", "no-split", "stopped-early"],
)
def test_boosted_models_agree_with_xgboost(settings):
    X, y = table()
    model = xgboost.XGBClassifier(n_jobs=1, **settings)
    model.fit(X[300:], y[300:], eval_set=[(X[:300], y[:300])], verbose=False)
    assert_agrees(model, lambda rows: model.predict_proba(rows)[:, 1], 2e-6)
    assert_agrees(model.get_booster(), model.get_booster().inplace_predict, 2e-6)


def test_boosted_contributions_are_xgboosts_own_path_contributions():
    X, y = table()
    booster = xgboost.XGBClassifier(n_estimators=8, n_jobs=1).fit(X, y).get_booster()
    expected = booster.predict(xgboost.DMatrix(X), pred_contribs=True, approx_contribs=True)
    baseline, gains = trees_of(booster).contributions(X)
    np.testing.assert_allclose(np.column_stack([gains, baseline]), expected, atol=1e-5)


@given(
    seed=st.integers(0, 10_000),
    count=st.integers(1, 20),
    features=st.integers(1, 5),
    depth=st.integers(0, 9),
    link=st.sampled_from(["mean", "logistic"]),
    rows=st.sampled_from([0, 1, 63, 64, 65, kernel.BLOCK, kernel.BLOCK + 1, 2500]),
    missing=st.sampled_from([0, 0.001, 0.3]),
)
def test_any_trees_give_the_bits_of_the_plain_walk(
    seed, count, features, depth, link, rows, missing
):
    trees = random_trees(seed, count, features, depth, link)
    X, random = hard_rows(trees, rows, seed, missing), np.random.default_rng(seed)
    X[random.random(X.shape) < 0.02] = random.choice(ODD_NUMBERS)
    for column in X.T:  # runs of equal values, of another length in each column
        column[:] = column.repeat(random.choice([1, 3, 100]))[:rows]
    forest = compile_forest(trees)
    np.testing.assert_array_equal(forest.predict(X), trees.predict(X))
    expected = [trees.predict(with_allele(X, -1, allele)) for allele in (0, 1)]
    np.testing.assert_array_equal(forest.predict_alleles(X, -1).T, expected)


def test_a_rows_score_does_not_depend_on_its_neighbours_or_the_memory_layout():
    trees = random_trees(1, 40, 5, 8)
    forest = compile_forest(trees)
    X = hard_rows(trees, 3000)
    expected = forest.predict_alleles(X, 0)
    random = np.random.default_rng(0)
    for order in (random.permutation(3000), np.arange(3000).repeat(random.integers(0, 90, 3000))):
        np.testing.assert_array_equal(forest.predict_alleles(X[order], 0), expected[order])
    parts = [forest.predict_alleles(part, 0) for part in np.split(X, [1, 700, 701, 2999])]
    np.testing.assert_array_equal(np.concatenate(parts), expected)
    np.testing.assert_array_equal(forest.predict_alleles(X[::-2], 0), expected[::-2])
    X.flags.writeable = False
    for form in (X, X.repeat(2, axis=1)[:, ::2], X.astype(float), X.astype(">f4"), X.tolist()):
        np.testing.assert_array_equal(forest.predict_alleles(form, 0), expected)


def test_the_widest_level_fits():
    """Each row of a block, for each allele, reaches a split of its own in every tree of a batch."""
    count, depth = 2 * kernel.BATCH, kernel.BLOCK.bit_length() + 2
    widths = count << np.arange(depth + 1)
    feature = np.repeat([*range(depth), -1], widths).astype(np.int32)
    value = np.random.default_rng(0).integers(1, 4, len(feature)) / 3
    half = np.full(len(feature), 0.5, np.float32)
    trees = Trees(feature, half, feature < 0, value, depth, "mean")
    X = (2 * np.arange(kernel.BLOCK)[:, None] >> np.arange(depth) & 1).astype(np.float32)
    expected = [trees.predict(with_allele(X, 0, allele)) for allele in (0, 1)]
    np.testing.assert_array_equal(compile_forest(trees).predict_alleles(X, 0).T, expected)


def test_more_votes_than_sixteen_bits_hold():
    size = 70_001
    leaves = np.full(size, -1, np.int32)
    trees = Trees(leaves, np.zeros(size, np.float32), leaves > 0, np.ones(size), 1, "mean")
    assert compile_forest(trees).predict([[0]]).tolist() == [1]


def test_threads_share_a_compiled_forest():
    trees = random_trees(2, 50, 4, 9)
    tables = [hard_rows(trees, 3000, seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(compile_forest(trees).predict, tables))
    np.testing.assert_array_equal(scores, [trees.predict(X) for X in tables])


@pytest.mark.parametrize(
    "estimator",
    [ensemble.RandomForestClassifier(2), xgboost.XGBClassifier(n_estimators=2, n_jobs=1)],
)
def test_a_frame_with_its_columns_in_another_order_is_refused(estimator):
    X, y = table(200)
    frame = pd.DataFrame(X, columns=list("abcdefg"))
    forest = compile_forest(estimator.fit(frame, y))
    for rows in (frame, X):
        np.testing.assert_allclose(forest.predict(rows), estimator.predict_proba(frame)[:, 1], 1e-5)
    with pytest.raises(InputError, match="those of the fit"):
        forest.predict(frame[list("bacdefg")])


def test_rows_of_another_shape_are_refused():
    forest = compile_forest(random_trees(0, 3, 4, 3))
    for shape in ((5, 3), (5, 5), (4,), (2, 2, 4)):
        with pytest.raises(InputError, match=r"shape \(rows, 4\)"):
            forest.predict(np.zeros(shape))
    for column in (4, -5, None, "allele"):
        with pytest.raises(InputError, match="no column"):
            forest.predict_alleles(np.zeros((5, 4)), column)


@pytest.mark.parametrize(
    ("estimator", "classes", "message"),
    [
        (ensemble.RandomForestClassifier(2), 0, "not a fitted"),
        (ensemble.RandomForestClassifier(2), 1, "two classes"),
        (ensemble.RandomForestClassifier(2), 3, "two classes"),
        (ensemble.BaggingClassifier(n_estimators=2, max_features=0.5), 2, "not a fitted"),
        (ensemble.AdaBoostClassifier(n_estimators=2), 2, "not a fitted"),
        (xgboost.XGBClassifier(), 0, "not fitted"),
        (xgboost.XGBClassifier(n_estimators=2, n_jobs=1), 1, "two classes"),
        (xgboost.XGBClassifier(n_estimators=2, n_jobs=1), 3, "two classes"),
        (xgboost.XGBRegressor(n_estimators=2, n_jobs=1), 2, "binary:logistic"),
        (xgboost.XGBClassifier(n_estimators=2, n_jobs=1, missing=0), 2, "0 as missing"),
        (xgboost.XGBClassifier(n_estimators=2, n_jobs=1, booster="dart"), 2, "gbtree"),
        (xgboost.XGBClassifier(n_estimators=2, n_jobs=1, booster="gblinear"), 2, "gbtree"),
        (
            xgboost.XGBClassifier(
                n_estimators=2, n_jobs=1, enable_categorical=True, feature_types=list("qcqqqqq")
            ),
            2,
            "categorical",
        ),
    ],
)
def test_models_that_would_score_wrongly_are_refused(estimator, classes, message):
    X, _ = table(200, missing=0)
    if classes:
        estimator.fit(X, X[:, 1].astype(int) % classes)
    with pytest.raises(InputError, match=message):
        compile_forest(estimator)
