"""Reads fitted scikit-learn and XGBoost models into `Trees`."""

import json
import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.model.trees import LEAF, Trees, check_size


class _Tree(NamedTuple):
    """One tree as its library numbers it; a leaf's children are negative."""

    left: NDArray[Any]
    right: NDArray[Any]
    feature: NDArray[Any]
    threshold: NDArray[np.float32]
    missing_left: NDArray[Any]
    value: NDArray[np.float64]


def trees_of(estimator: Any) -> Trees:
    """The trees of a forest, a list of decision trees, histogram gradient boosting or XGBoost.

    A classifier must have two classes; the score is the probability of the second.
    """
    return _from_xgboost(estimator) if is_xgboost(estimator) else _from_scikit_learn(estimator)


def is_xgboost(estimator: Any) -> bool:
    return hasattr(estimator, "get_booster") or hasattr(estimator, "save_raw")


def _from_scikit_learn(estimator: Any) -> Trees:
    from sklearn import ensemble

    if isinstance(estimator, ensemble.HistGradientBoostingClassifier):
        return _from_histogram_boosting(estimator)
    # Bagging and boosting also have `estimators_`, but combine them in other ways.
    forests = (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    )
    members = getattr(estimator, "estimators_", []) if isinstance(estimator, forests) else estimator
    if not (isinstance(members, list) and members and all(hasattr(m, "tree_") for m in members)):
        raise InputError(
            f"this {type(estimator).__name__} is not a fitted scikit-learn random forest, "
            "a list of fitted decision trees, a HistGradientBoostingClassifier or a fitted "
            "XGBoost classifier"
        )
    trees = []
    for member in members:
        tree = member.tree_
        if tree.value.shape[1:] != (1, 2 if hasattr(member, "classes_") else 1):
            raise InputError("the forest must have one output and two classes: fit it on 0 and 1")
        trees.append(
            _Tree(
                tree.children_left,
                tree.children_right,
                tree.feature,
                _rounded_down(tree.threshold),
                tree.missing_go_to_left,
                tree.value[:, 0, -1],
            )
        )
    return _level_by_level(trees, members[0].n_features_in_, link="mean")


def _from_histogram_boosting(estimator: Any) -> Trees:
    """scikit-learn has no public way to these trees; the tests compare them with its scores."""
    if not hasattr(estimator, "_predictors"):
        raise InputError(f"this {type(estimator).__name__} is not fitted: call its fit first")
    if len(estimator.classes_) != 2:
        raise InputError("the model must have two classes: fit it on 0 and 1")
    if estimator.is_categorical_ is not None:
        raise InputError("the model has categorical features: encode categories as numbers")
    trees = []
    for (predictor,) in estimator._predictors:
        nodes = predictor.nodes
        left, right = (
            np.where(nodes["is_leaf"], -1, nodes[side].astype(np.int64))
            for side in ("left", "right")
        )
        trees.append(
            _Tree(
                left,
                right,
                nodes["feature_idx"],
                _as_written(nodes["num_threshold"]),
                nodes["missing_go_to_left"],
                _with_means(nodes["value"], left.tolist(), right.tolist(), nodes["count"].tolist()),
            )
        )
    trees[0].value[:] += estimator._baseline_prediction.item()
    return _level_by_level(trees, estimator.n_features_in_, link="logistic")


def _as_written(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """A threshold may be a training value itself, such as 0.1, which was read as a float64.

    A database holds that value as the nearest float32, which must still go left. A threshold that
    came from float32 values ends in zero bits, and is kept exactly.
    """
    from_float32 = np.ascontiguousarray(thresholds).view(np.int64) & 0xFFFF == 0
    return np.where(from_float32, _rounded_down(thresholds), thresholds.astype(np.float32))


def _rounded_down(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """The nearest float32 may lie above a threshold, and would send rows at that value left."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, _just_below(nearest), nearest)


def _just_below(values: NDArray[np.float32]) -> NDArray[np.float32]:
    below: NDArray[np.float32] = np.nextafter(values, np.float32(-np.inf))
    return below


def _from_xgboost(estimator: Any) -> Trees:
    booster = estimator
    if hasattr(estimator, "get_booster"):
        if not estimator.__sklearn_is_fitted__():
            raise InputError(f"this {type(estimator).__name__} is not fitted: call its fit first")
        if not math.isnan(estimator.missing):
            raise InputError(f"the model reads {estimator.missing} as missing: fit it with NaN")
        booster = estimator.get_booster()
        if hasattr(booster, "best_iteration"):  # predict_proba ignores the rounds after it
            booster = booster[: booster.best_iteration + 1]
    learner = json.loads(booster.save_raw("json"))["learner"]
    settings, objective = learner["learner_model_param"], learner["objective"]["name"]
    if objective not in ("binary:logistic", "reg:logistic") or settings["num_target"] != "1":
        raise InputError(
            f"the XGBoost model ({objective}) must have one output and two classes: "
            "fit it with objective='binary:logistic'"
        )
    stored = learner["gradient_booster"]
    if stored["name"] != "gbtree" or "weight_drop" in stored or not stored["model"]["trees"]:
        raise InputError("the XGBoost model must hold plain trees: fit it with booster='gbtree'")
    trees = [_boosted_tree(tree) for tree in stored["model"]["trees"]]
    base_score = float(np.float32(settings["base_score"].strip("[]")))
    if not 0 < base_score < 1:
        raise InputError("the XGBoost model saw one class only: fit it on two classes")
    trees[0].value[:] += math.log(base_score / (1 - base_score))
    return _level_by_level(trees, int(settings["num_feature"]), link="logistic")


def _boosted_tree(tree: dict[str, Any]) -> _Tree:
    if any(tree["split_type"]):
        raise InputError("the XGBoost model has categorical splits: encode categories as numbers")
    left, right, weight = tree["left_children"], tree["right_children"], tree["sum_hessian"]
    conditions = np.array(tree["split_conditions"], np.float32)
    return _Tree(
        np.array(left),
        np.array(right),
        np.array(tree["split_indices"]),
        _just_below(conditions),  # XGBoost goes left on `<`
        np.array(tree["default_left"]),
        _with_means(conditions, left, right, weight),  # a leaf's condition is its value
    )


def _with_means(
    leaves: NDArray[Any], left: list[int], right: list[int], weight: list[float]
) -> NDArray[np.float64]:
    """The leaves' values, and at each split the weighted mean of those below it."""
    value = leaves.tolist()
    downwards = [0]
    for node in downwards:
        if left[node] >= 0:
            downwards += left[node], right[node]
    for node in reversed(downwards):
        if left[node] >= 0:
            a, b = left[node], right[node]
            share = weight[a] / (weight[a] + weight[b]) if weight[a] + weight[b] else 0.5
            value[node] = share * value[a] + (1 - share) * value[b]
    return np.array(value)


def _level_by_level(
    trees: list[_Tree], n_features: int, link: Literal["mean", "logistic"]
) -> Trees:
    """Renumbers the nodes, which also drops those that pruning cut off."""
    sizes = np.array([len(tree.left) for tree in trees])
    check_size(int(sizes.sum()))
    roots = np.cumsum(sizes) - sizes
    nodes = _Tree(*map(np.concatenate, zip(*trees, strict=True)))
    children = np.stack([nodes.left, nodes.right], axis=1) + np.repeat(roots, sizes)[:, None]
    is_split = nodes.left >= 0
    levels = [roots]
    while len(levels[-1]):
        levels.append(children[levels[-1][is_split[levels[-1]]]].ravel())
    order = np.concatenate(levels)
    is_split = is_split[order]
    return Trees(
        feature=np.where(is_split, nodes.feature[order], LEAF).astype(np.int32),
        threshold=np.where(is_split, nodes.threshold[order], np.float32(0)),
        missing_left=is_split & (nodes.missing_left[order] != 0),
        value=nodes.value[order],
        n_features=n_features,
        link=link,
    )
