import json

import numpy as np
import pytest
from sklearn import metrics

from regscore_builder.evaluation.database import enrichment
from regscore_builder.metrics.accuracy import Predictions
from regscore_builder.training.interpretation import cluster_positives, effect_size
from support import run


def noisy(seed, count=600):
    random = np.random.default_rng(seed)
    labels = random.random(count) < 0.2
    return labels, (random.normal(size=count) + labels).round(1), random.integers(0, 12, count)


@pytest.mark.parametrize("seed", range(3))
def test_figures_equal_scikit_learns_with_tied_scores(seed):
    labels, scores, folds = noisy(seed)
    results = Predictions(labels, scores, folds).summarise(0.01)
    assert results.roc_auc == pytest.approx(metrics.roc_auc_score(labels, scores))
    assert results.average_precision == pytest.approx(
        metrics.average_precision_score(labels, scores)
    )
    by_fold = [metrics.roc_auc_score(labels[folds == f], scores[folds == f]) for f in range(12)]
    assert [fold.roc_auc for fold in results.folds] == pytest.approx(by_fold)
    assert results.roc_auc_fold_mean == pytest.approx(np.mean(by_fold))

    weights = np.where(labels, 1 / labels.sum(), 99 / (~labels).sum())
    stated = metrics.average_precision_score(labels, scores, sample_weight=weights)
    assert results.average_precision_at_prevalence == pytest.approx(stated)
    f1 = {t: metrics.f1_score(labels, scores >= t, sample_weight=weights) for t in set(scores)}
    assert results.f1_at_prevalence == pytest.approx(max(f1.values()))
    assert f1[results.threshold] == pytest.approx(max(f1.values()))
    matrix = metrics.confusion_matrix(labels, scores >= results.threshold)
    assert list(results.confusion.model_dump().values()) == matrix.ravel()[::-1].tolist()


def test_intervals_cover_the_true_figure():
    truth = 0.7602  # two unit normals, one apart
    intervals = [
        Predictions(*noisy(seed)[:2]).summarise(0.1).roc_auc_interval for seed in range(30)
    ]
    assert sum(low < truth < high for low, high in intervals) >= 26
    assert all(high - low < 0.13 for low, high in intervals)


def test_copies_within_a_group_do_not_narrow_the_interval():
    labels, scores, _ = noisy(0, 200)
    rows = np.repeat(np.arange(200), 25)
    alone = Predictions(labels, scores).summarise(0.1)
    grouped = Predictions(labels[rows], scores[rows], groups=rows).summarise(0.1)
    assert grouped.roc_auc_interval == pytest.approx(alone.roc_auc_interval)


def test_scores_are_compared_on_the_variants_that_all_cover():
    labels, scores, groups = noisy(0)
    partial = np.where(np.arange(600) % 3, -scores, np.nan)
    found = Predictions(labels, scores, None, groups).compare({"a": partial, "b": scores}, 0.1)
    covered = ~np.isnan(partial)
    expected = metrics.roc_auc_score(labels[covered], scores[covered])
    assert found.positives + found.controls == 400
    assert found.model.roc_auc == pytest.approx(expected)
    assert found.rivals["a"].roc_auc == pytest.approx(1 - expected)
    assert found.rivals["a"].model_lead_interval[0] > 0.3
    assert found.rivals["b"].model_lead_interval == (0, 0)


def test_enrichment_is_fishers_tea_test():
    labels = np.arange(8) < 4
    top, *_, none = enrichment(labels, np.array([80, 85, 81, 0, 80, 79.9, 0, 0]))
    assert (top.positives, top.controls, top.fold_enrichment, top.odds_ratio) == (3, 1, 3, 9)
    assert top.p_value == pytest.approx(17 / 70)
    assert (none.fold_enrichment, none.odds_ratio, none.p_value) == (None, None, 1)


def test_effect_sizes():
    assert effect_size(np.array([2.0, 4, 6, np.nan]), np.array([1.0, 3]), False) == pytest.approx(
        2 / np.sqrt((2 * 4 + 1 * 2) / 3)
    )
    assert effect_size(np.array([1.0, 1]), np.array([0.0, 1]), True) == pytest.approx(np.pi / 2)
    assert effect_size(np.array([3.0, 3]), np.array([3.0, 3]), False) is None


def test_planted_clusters_are_found_and_none_is_tiny():
    random = np.random.default_rng(0)
    kinds = np.repeat([0, 1, 2], [20, 40, 10])
    contributions = np.eye(3)[kinds] + random.normal(0, 0.05, (70, 3))
    features = np.vstack([np.eye(3)[kinds], np.zeros((100, 3))]).astype(np.float32)
    arguments = (np.array([0.2, 0.5, np.nan])[kinds], 0.5, np.arange(70), features, list("abc"), 0)
    found, numbers = cluster_positives(contributions, *arguments)
    assert numbers.tolist() == np.array([2, 1, 3])[kinds].tolist()
    assert [cluster.above_threshold for cluster in found.clusters] == [1, 0, None]
    assert found.clusters[0].effect_sizes["b"] == pytest.approx(np.pi)
    contributions[0] = 1000
    assert cluster_positives(contributions, *arguments)[0] is None


def test_the_published_predictions_give_the_papers_figures(shared_data):
    path = shared_data / "finsurf-published" / "cytoband-folds.tsv.gz"
    found = json.loads(run("evaluate", "--predictions", path).stdout)
    assert round(found["roc_auc_fold_mean"], 3) == 0.880
    assert round(found["threshold"], 3) == 0.516
    found = json.loads(run("evaluate", "--predictions", path, "--threshold", 0.51).stdout)
    assert round(found["false_positive_rate"], 3) == 0.064
    assert round(found["false_negative_rate"], 2) == 0.41


@pytest.mark.parametrize(
    "text",
    [
        "label\tscore\n1\t0.9\n0\t0.5\n1\t0.4\n0\t0.1\n",
        "My predictions\n\nScore;LABEL\r\n0,9;TRUE\r\n0,5;FALSE\r\n0,4;TRUE\r\n;\r\n0,1;FALSE\r\n",
        "id,label,score\na,1.0,9\nb,-1,5\nc,Pathogenic,4\nd,benign,1\ne,1,NA\n",
    ],
)
def test_predictions_as_people_save_them(text, tmp_path):
    (tmp_path / "p.csv").write_text(text)
    found = json.loads(run("evaluate", "--predictions", tmp_path / "p.csv").stdout)
    assert (found["positives"], found["controls"], found["roc_auc"]) == (2, 2, 0.75)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label\tscore\n1\t0.9\n1\t0.5\n", "one class only: the table has no controls"),
        ("label\tscore\n1\t0.9\n2\t0.5\n", "line 3: the label '2' is neither"),
        ("label\tscore\n1\t0.9\n0\thigh\n", "line 3: score should be a finite number"),
        ("label\tscore\tfold\n1\t0.9\t1\n0\t0.2\t\n", "line 3: fold is missing"),
    ],
)
def test_bad_predictions_name_the_cause(text, message, tmp_path):
    (tmp_path / "p.tsv").write_text(text)
    assert message in run("evaluate", "--predictions", tmp_path / "p.tsv", fails=True).stderr


def test_an_input_is_never_overwritten(tmp_path):
    (tmp_path / "metrics.json").write_text("label\tscore\n1\t0.9\n0\t0.5\n")
    result = run("evaluate", "--predictions", tmp_path / "metrics.json", "-o", tmp_path, fails=True)
    assert "would be overwritten" in result.stderr
