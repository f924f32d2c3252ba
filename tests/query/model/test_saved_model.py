import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regscore.errors import InputError, LimitError, RegscoreError, StoreError
from regscore.model import Model, Trees
from regscore.model.description import ModelInfo
from regscore.model.trees import MAX_DEPTH, MAX_NODES
from regscore_builder import compile_forest
from tree_twins import hard_rows, random_trees, walk


def small_model(seed=0, link="mean", **changes):
    info = {"kind": "test", "link": link, "features": list("abcd"), "fill": [None, 0.5, None, -2]}
    return Model(random_trees(seed, 6, 4, 5, link), ModelInfo(**info | changes))


def trees_with(feature):
    feature = np.array(feature, np.int32)
    zeros = np.zeros(len(feature))
    return Trees(feature, zeros.astype(np.float32), zeros > 0, zeros + 1, 1, "mean")


@pytest.mark.parametrize("link", ["mean", "logistic"])
@pytest.mark.parametrize("out_of_bag", [False, True])
def test_scores_and_contributions_are_those_of_a_plain_walk(link, out_of_bag):
    trees = random_trees(3, 12, 4, 7, link)
    X = hard_rows(trees, 3000)  # more than are walked at once
    use = np.random.default_rng(0).random((3000, 12)) < 0.8 if out_of_bag else None
    baseline, gains = trees.contributions(X, use)
    scores = trees.predict(X)
    for row in range(0, 3000, 30):
        expected = walk(trees, X[row], use[row] if out_of_bag else None)
        assert baseline[row] == pytest.approx(expected[1], abs=1e-12)
        assert gains[row] == pytest.approx(expected[2], abs=1e-12)
        assert scores[row] == pytest.approx(walk(trees, X[row])[0], abs=1e-15)


def test_a_row_that_every_tree_trained_on_has_no_out_of_bag_contributions():
    use = np.array([[True, False, False], [False, False, False]])
    baseline, gains = random_trees(0, 3, 2, 3).contributions(np.zeros((2, 2)), use)
    assert np.isnan(np.column_stack([baseline, gains])).tolist() == [[False] * 3, [True] * 3]


@pytest.mark.parametrize("order", "CF")
def test_imputation_is_in_place_and_keeps_what_has_no_fill(order):
    X = np.array([[np.nan] * 4, [1, 2, 3, np.inf]], np.float32, order=order)
    expected = [[np.nan, 0.5, np.nan, -2], [1, 2, 3, np.inf]]
    np.testing.assert_array_equal(small_model().impute(np.broadcast_to(X, X.shape)), expected)
    assert np.isnan(X[0]).all()
    assert small_model().impute(X) is X
    np.testing.assert_array_equal(X, expected)


@pytest.mark.parametrize("link", ["mean", "logistic"])
def test_a_model_comes_back_as_it_was_saved(link, tmp_path):
    model = small_model(link=link, allele_column=2)
    model.save(tmp_path / "new")
    X = hard_rows(model.trees, 200)
    for copy in (Model.load(tmp_path / "new"), Model.from_arrays(model.info, model.arrays())):
        assert (copy.info, copy.key) == (model.info, model.key)
        np.testing.assert_array_equal(copy.trees.predict(X), model.trees.predict(X))


def test_the_key_follows_the_trees_and_the_fill_values():
    models = [small_model(), small_model(), small_model(seed=1), small_model(fill=[None] * 4)]
    assert len({model.key for model in models}) == 3


@pytest.mark.parametrize(("version", "message"), [(0, "damaged"), (2, "too new")])
def test_another_format_is_named(version, message, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format_version": version, "other": 1}))
    with pytest.raises(StoreError, match=message):
        Model.load(tmp_path)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("nodes.bin", lambda data: data[:-17]),
        ("nodes.bin", lambda data: data[:-1]),
        ("nodes.bin", lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]),
        ("model.json", lambda data: data[:-20]),
        ("model.json", lambda data: data.replace(b"-2.0", b"-3.0", 1)),
    ],
)
def test_a_damaged_file_is_refused(name, damage, tmp_path):
    small_model().save(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(StoreError, match="damaged") as caught:
        Model.load(tmp_path)
    assert str(tmp_path) in str(caught.value)


def test_missing_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"no model\.json"):
        Model.load(tmp_path)
    small_model().save(tmp_path)
    (tmp_path / "nodes.bin").unlink()
    with pytest.raises(StoreError, match=r"nodes\.bin: the file is missing"):
        Model.load(tmp_path)


def test_models_past_the_limits_are_refused(tmp_path):
    small_model().save(tmp_path)
    os.truncate(tmp_path / "nodes.bin", 17 * (MAX_NODES + 1))
    with pytest.raises(LimitError, match="50,000,001 nodes"):
        Model.load(tmp_path)
    assert trees_with([0] + [0, -1] * (MAX_DEPTH - 1) + [-1, -1]).n_trees == 1
    with pytest.raises(LimitError, match="deeper"):
        trees_with([0] + [0, -1] * MAX_DEPTH + [-1, -1])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("feature", lambda a: np.where(a == 3, 4, a), "outside"),
        ("feature", lambda a: np.where(a == 3, -2, a), "outside"),
        ("feature", lambda a: np.maximum(a, 0), "do not form trees"),
        ("feature", np.sort, "do not form trees"),
        ("feature", lambda a: a.astype(np.int64), "int32"),
        ("threshold", lambda a: a[1:], "for each node"),
        ("threshold", lambda a: np.full_like(a, np.nan), "usable number"),
        ("value", lambda a: a + np.inf, "usable number"),
        ("value", lambda a: a[:, None], "for each node"),
        ("missing_left", np.logical_not, "scores saved with it"),
        ("threshold", lambda a: np.nextafter(a, np.float32(-9)), "scores saved with it"),
        ("check_rows", lambda a: a[1:], "scores saved with it"),
    ],
)
def test_bad_arrays_are_refused(name, change, message):
    model = small_model()
    arrays = model.arrays()
    with pytest.raises(InputError, match=message):
        Model.from_arrays(model.info, arrays | {name: change(arrays[name])})


@given(st.lists(st.sampled_from([-1, -1, 0]), max_size=14))
def test_any_node_list_is_refused_or_scores_safely(feature):
    try:
        trees = trees_with(feature)
    except RegscoreError:
        roots = len(feature) - 2 * feature.count(0)
        has_parent = [at < roots + 2 * feature[:at].count(0) for at in range(len(feature))]
        assert not feature or not all(has_parent)
    else:
        X = [[-1], [1]]
        assert trees.predict(X).tolist() == compile_forest(trees).predict(X).tolist() == [1, 1]


def test_checked_arrays_cannot_change():
    feature = np.array([0, -1, -1], np.int32)
    trees = Trees(feature, np.zeros(3, np.float32), feature > 0, np.ones(3), 1, "mean")
    feature[0] = 99
    assert trees.feature[0] == 0
    with pytest.raises(ValueError, match="read-only"):
        trees.feature[0] = 99


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": list("abc")}, "3 distinct names"),
        ({"features": list("abca")}, "3 distinct names"),
        ({"fill": [0]}, "1 fill values"),
        ({"fill": [0, 0, 0, float("nan")]}, "no number"),
        ({"allele_column": 4}, "no column 4"),
    ],
)
def test_a_description_that_does_not_fit_the_trees_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        small_model(**changes)
