"""`train --table`, the search, and the report in a browser."""

import json

import numpy as np
import polars as pl
import pytest

from chromium import browser_page
from regscore.model import Model
from regscore_builder.learners.learner import Learner
from regscore_builder.recipe.model import ModelSettings
from regscore_builder.training.from_table import ColumnRoles, dataset_from_table
from regscore_builder.training.search import candidates
from support import needs
from toy_labels import run_here


def rows(count=400, pull=1.5):
    random = np.random.default_rng(0)
    labels = (random.random(count) < 0.3).astype(int)
    return pl.DataFrame(
        {
            "chr": random.integers(1, 7, count),
            "pos": np.arange(count) + 1,
            "class": labels,
            "gene": random.choice(["A1", "B2"], count),
            "good": (random.normal(size=count) + pull * labels).round(2),
            "noise": pl.Series(random.random(count).round(2)).scatter(range(0, count, 7), None),
            "flag": random.random(count) < 0.5,
            "leak": labels,
        }
    )


def train(folder, table, *options, fails=False, **saving):
    table.write_csv(folder / "table.csv", **saving)
    arguments = [
        "--table",
        folder / "table.csv",
        "--label",
        "class",
        "--drop",
        "leak",
        "--trees",
        8,
    ]
    result = run_here("train", *arguments, "-o", folder / "out", *options, fails=fails)
    return result.stderr if fails else json.loads((folder / "out" / "metrics.json").read_text())


def test_coordinates_and_text_are_not_features_and_chromosomes_stay_whole(tmp_path):
    metrics = train(tmp_path, rows(), "--explain-controls")
    assert Model.load(tmp_path / "out").info.features == ["good", "noise", "flag"]
    assert metrics["roc_auc"] > 0.75
    predictions = pl.read_csv(tmp_path / "out" / "predictions.tsv", separator="\t")
    assert len(predictions.unique(["chrom", "fold"])) == predictions["fold"].n_unique() == 6
    assert len((tmp_path / "out" / "contributions.tsv").read_text().splitlines()) == 401
    again = json.loads(
        run_here("evaluate", "--predictions", tmp_path / "out" / "predictions.tsv").stdout
    )
    assert again["roc_auc"] == metrics["roc_auc"]
    european = train(tmp_path, rows(), separator=";", decimal_comma=True, null_value="NA")
    assert european["model_key"] == metrics["model_key"]


def test_folds_that_ignore_location_are_flagged(tmp_path):
    assert "ignore location" in train(tmp_path, rows().drop("chr"), "--fold-count", 3)["notes"][0]


def test_a_nested_search_finds_nothing_in_noise(tmp_path):
    metrics = train(tmp_path, rows(pull=0), "--model", "xgboost", "--search", 4, "--fold-count", 3)
    assert abs(metrics["roc_auc"] - 0.5) < 0.08
    assert (metrics["search"]["candidates"], len(metrics["search"]["by_fold"])) == (5, 3)


def test_a_search_replaces_poor_settings(tmp_path):
    table = rows().with_columns(**{"class": (pl.col("good") > 0.5) ^ pl.col("flag")})
    options = ["--max-depth", 1, "--fold-count", 2]
    assert train(tmp_path, table, *options)["roc_auc"] < 0.75
    metrics = train(tmp_path, table, *options, "--search", 3)
    assert metrics["roc_auc"] > 0.9
    assert Model.load(tmp_path / "out").trees.levels[3:]


def test_candidates_follow_the_seed():
    first, same, other = (candidates(Learner("xgboost", {}, seed), 3)[1:] for seed in (0, 0, 1))
    assert first == same
    assert first[0].settings != other[0].settings


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (rows().filter(pl.col("class") == 0), [], "one class only"),
        (rows(20), [], "positives are too few for 10 folds"),
        (rows(), ["--folds", "leak"], "outside fold 0 hold no controls"),
        (rows(), ["--folds", "gene", "--groups", "chr"], "group is in another fold too"),
        (rows(), ["--drop", "nois"], "Did you mean 'noise'?"),
        (rows(), ["--drop", "good,noise,flag"], "no column of numbers"),
        (rows(), ["--label", "klass"], "klass"),
        (rows(), ["--max-depth", 0], "--max-depth"),
        (rows(), ["--sampling", "all"], "--sampling goes with a RECIPE"),
        (rows(), ["--prevalence", "8"], "as in 1:8"),
        (
            pl.concat([rows(), rows()[:1].with_columns(pl.col("class") ^ 1)]),
            [],
            "is in both classes, here and on line 2",
        ),
        (
            rows().with_columns(rows()["good"].cast(str).scatter(3, "O.5")),
            [],
            "line 5: good should be a finite number, not 'O.5'",
        ),
    ],
)
def test_unusable_tables_name_the_cause(tmp_path, table, options, message):
    assert message in train(tmp_path, table, *options, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


@needs("chromium")
def test_the_report_stands_alone_and_keeps_names_as_text(tmp_path):
    name = "<img src=x onerror=alert(1)>$_{a$"
    table = rows().with_columns(
        pl.col("good").alias(name), pl.col("noise").alias(f"{name}2"), tss="pos"
    )
    options = ["--compare", name, "--tss-distance", "tss", "--feature-group", "<b>=go*"]
    metrics = train(tmp_path, table, *options)
    with browser_page(width=420) as page:
        page.goto((tmp_path / "out" / "report.html").as_uri())
        text = page.inner_text("body")
        assert page.locator("img, script").count() == 0
        assert page.locator("svg").count() == 6
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
    for shown in (
        f"{name}2",
        f"{metrics['roc_auc']:.3f}",
        "nearest TSS",
        "best single feature",
        "<b>",
    ):
        assert shown in text
    assert "simulated" not in text


@pytest.mark.parametrize(
    ("options", "expected"),
    [(["--model", "xgboost"], 0.816), (["--trees", 60], 0.792)],
)
def test_the_ncboost_table_reaches_its_known_figures(shared_data, tmp_path, options, expected):
    dropped = "matching_index,CADD_phred,ReMM,SpliceAI,SpliceAI_max_pos,NCBoost_chr_rank_percentile"
    table = ["--table", shared_data / "tables" / "ncboost2.tsv.gz", "--folds", "partition"]
    run_here("train", *table, "--drop", dropped, "--compare", "CADD", *options, "-o", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["roc_auc"] == pytest.approx(expected, abs=0.015)
    assert metrics["other_scores"]["rivals"]["CADD"]["roc_auc"] == pytest.approx(0.750, abs=0.001)


@pytest.mark.parametrize("alleles", [True, False])
def test_a_repeated_variant_counts_once(tmp_path, alleles):
    rows = [(n % 4 + 1, 100 + n, "A", "G", n // 4 % 2, n / 7) for n in range(40)]
    rows += [rows[0], rows[0], (1, 100, "A", "T", 0, 9.0)]
    table = pl.DataFrame(rows, ["chrom", "pos", "ref", "alt", "label", "x"], orient="row")
    table.drop([] if alleles else ["ref", "alt"]).write_csv(tmp_path / "t.tsv", separator="\t")
    dataset = dataset_from_table(tmp_path / "t.tsv", ColumnRoles("label"), ModelSettings())
    assert dataset.variants["line"].to_list() == [*range(2, 42), 44]
    assert "count once: 2" in dataset.trial.about["notes"][0]


@pytest.mark.parametrize("title", ["sample_weight", "Sample Weight"])
def test_weights_and_folds_are_never_features(tmp_path, title):
    rows = [(n % 2, n // 2 % 2, 1 + n % 2, n) for n in range(40)]
    pl.DataFrame(rows, ["label", "fold", title, "x"], orient="row").write_csv(tmp_path / "t.csv")
    dataset = dataset_from_table(tmp_path / "t.csv", ColumnRoles("label"), ModelSettings())
    assert dataset.names == ["x"]
    assert dataset.split.weights().tolist() == [1, 2] * 20
