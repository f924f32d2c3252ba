"""What the report, and the database, say of scores whose worth is known."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import regscore
from regscore.genome.contigs import contig_of, position_of
from regscore_builder.metrics.same_gene import within_genes
from regscore_builder.pipeline import build
from regscore_builder.runtime.workers import Workers
from regscore_builder.training import (
    copy_report,
    estimator_for_recipe,
    train_for_build,
    validate_published,
)
from support import needs
from toy_labels import CHROMS, GENE_EVERY, LENGTH, SIGNAL, TILE, draw_variants, prepared, run_here

POOL = draw_variants(2, 20_000, parity=1)
TSS = 10_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("verdicts")


def metrics_of(report):
    return json.loads((report.report_folder / "metrics.json").read_text())


def near_a_tss(seed):
    """Positives that differ from the pool by nothing else."""
    random = np.random.default_rng(seed)
    genes = random.integers(0, LENGTH // GENE_EVERY, 400) * GENE_EVERY
    positions = genes + TSS - 2 * random.exponential(700, 400).clip(1, 4000).astype(int) + 1
    return [(CHROMS[n % 4], int(pos), "A", "GGCT"[n // 4 % 4]) for n, pos in enumerate(positions)]


def signal(variants):
    """As a published score: 0 to 100, and absent on the last contig."""
    loci = variants["locus"].to_numpy()
    values = (50 + 10 * SIGNAL[contig_of(loci), position_of(loci) // TILE]).round(1)
    return np.where(contig_of(loci) == 3, np.nan, values)


def published(folder, scores_at, higher="worse", **changes):
    recipe, inputs, _, work = prepared(folder, controls=POOL, **changes)
    return validate_published(recipe, inputs, scores_at, higher, work, scores_at.__name__)


@pytest.mark.parametrize("sampling", ["balanced", "all"])
def test_labels_that_differ_only_by_position_earn_nothing(tmp_path, sampling):
    """The one feature is a track that peaks at each TSS, which is all that a model needs."""
    changes = {"training": f'sampling = "{sampling}"', "model": 'kind = "boosted"\ntrees = 25'}
    prepared(tmp_path, positives=near_a_tss(0), controls=POOL[::2], **changes)
    tiles = pl.read_csv(tmp_path / "tiles.tsv", separator="\t")
    peaked = tiles.with_columns(signal=-(pl.col("start") % GENE_EVERY - TSS).abs())
    peaked.write_csv(tmp_path / "tiles.tsv", separator="\t")
    parts = prepared(tmp_path, positives=near_a_tss(0), controls=POOL[::2], **changes)
    trained = train_for_build(*parts, Workers(), True)
    validation = trained.validation
    assert "no better than position" in validation.verdict
    assert validation.evidence == metrics_of(trained)["evidence"] == []
    assert (validation.roc_auc > 0.9) == (sampling == "all")
    assert ("not matched" in validation.verdict) == (sampling == "all")
    assert validation.verdict in (trained.report_folder / "report.html").read_text()


def test_a_published_score_is_judged_on_its_own_scale_in_either_direction(folder):
    def negated(variants):
        return -signal(variants)

    positives = draw_variants(1, 500, 1.5)
    worse = published(folder, signal, positives=positives)
    better = published(folder, negated, "better", positives=positives)
    metrics, validation = metrics_of(worse), worse.validation
    assert "the score is better than position" in validation.verdict
    assert "may have been trained on these labels" in validation.verdict
    assert 100 < metrics["filters"]["positives"]["without a score"] < 150
    assert 9 < validation.controls / validation.positives <= 10
    assert 55 < worse.threshold.score == -better.threshold.score
    assert worse.threshold.false_positive_rate == better.threshold.false_positive_rate
    assert better.validation.verdict == validation.verdict
    assert validation.evidence[0].lowest == -better.validation.evidence[0].highest > 60
    assert metrics_of(better)["same_gene"] == metrics["same_gene"]
    assert metrics_of(better)["by_biotype"] == metrics["by_biotype"]
    assert metrics["same_gene"]["roc_auc"] > 0.8
    assert sum(part["positives"] for part in metrics["by_biotype"].values()) == validation.positives

    backwards = published(folder, negated, positives=positives).validation
    assert "it is worse" in backwards.verdict
    assert {baseline.verdict for baseline in backwards.baselines} == {"worse"}


def test_a_score_of_the_gene_alone_is_found_out(folder):
    def of_gene(variants):
        # The next gene is the nearer one for the last 3,500 bases of each 50 kb.
        genes = (position_of(variants["locus"].to_numpy()) + 3500).clip(0, LENGTH - 1) // GENE_EVERY
        return (genes % 4 == 0).astype(float)

    def inside_genes(variants):
        return [each for each in variants if 13_000 < each[1] % GENE_EVERY < 29_000]

    positives = [v for v in inside_genes(draw_variants(1, 2000)) if v[1] // GENE_EVERY % 4 == 0]
    report = published(folder, of_gene, positives=positives)
    assert report.validation.roc_auc > 0.8
    assert "within a gene it does not clearly beat chance (0.500)" in report.validation.verdict


def test_too_few_labels_give_no_report(folder, caplog):
    assert published(folder, signal, positives=draw_variants(1, 6)).validation is None
    assert "too few" in caplog.text


def test_accuracy_within_genes_equals_a_loop_over_genes():
    random = np.random.default_rng(0)
    labels, genes = random.random(400) < 0.2, random.integers(0, 60, 400)
    scores = (random.normal(size=400) + labels).round()
    both = [g for g in set(genes) if 0 < labels[genes == g].mean() < 1]
    expected = np.average(
        [roc_auc_score(labels[genes == g], scores[genes == g]) for g in both],
        weights=[labels[genes == g].sum() for g in both],
    )
    found = within_genes(labels, genes, scores, {"other": -scores})
    assert (found.genes, found.roc_auc) == (len(both), pytest.approx(expected))
    assert found.baselines["other"] == pytest.approx(1 - expected)


def test_a_monotone_feature_never_lowers_a_boosted_score(folder):
    recipe = prepared(folder, model='kind = "boosted"\ntrees = 40')[0].path
    rows = np.zeros((200, 3))
    rows[:, 1] = np.linspace(-3, 3, 200)

    def steps(text):
        (folder / "changed.toml").write_text(text)
        model = estimator_for_recipe(folder / "changed.toml", folder / "out.work")[1]
        return model, np.diff(model.trees.predict(rows))

    free, free_steps = steps(recipe.read_text())
    held, held_steps = steps(
        recipe.read_text().replace('field = "signal"', 'field = "signal", monotone = 1')
    )
    assert free_steps.min() < 0 == held_steps.min() < held_steps.max()
    assert held.info == free.info
    assert held.info.kind == "boosted"


@needs("chromium")
def test_the_report_fits_a_phone_and_leads_back_to_its_release(folder, tmp_path):
    from chromium import browser_page

    trained = train_for_build(*prepared(folder), Workers(), True)
    copy_report(trained.report_folder, tmp_path / "report", linked=True)
    (tmp_path / "index.html").write_text("<title>Downloads</title>")
    assert "index.html" not in (trained.report_folder / "report.html").read_text()
    with browser_page(390) as page:
        page.goto((tmp_path / "report" / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.inner_text("#verdict") == trained.validation.verdict
        cells = [cell.bounding_box() for cell in page.locator("td.verdict").all()]
        assert len(cells) == 4
        assert all(0 < cell["x"] + cell["width"] <= 390 for cell in cells)
        assert "model of position alone" in page.locator("figure").nth(1).text_content()
        assert page.locator("th", has_text="Cluster 2").count() == page.locator(".key").count() == 2
        page.click("text=Download page")
        assert page.title() == "Downloads"


def test_a_boosted_database_gives_its_bands_and_explains_its_scores(folder):
    recipe = prepared(
        folder,
        positives=draw_variants(1, 400, 2),
        model='kind = "boosted"\ntrees = 30\nlearning_rate = 0.2',
    )[0]
    build(recipe.path, folder / "db", Workers(), export=False)
    database = regscore.open(folder / "db")
    metrics = json.loads((folder / "db" / "report" / "metrics.json").read_text())
    validation = database.store.about.validation
    assert validation.verdict == metrics["verdict"]
    assert validation.trained_on == (metrics["positives"], metrics["controls"])
    found = [database.score(*variant) for variant in draw_variants(7, 300, 1)]
    for each in (each for each in found if each.status == "scored"):
        inside = [
            band["name"]
            for band in metrics["evidence"]
            if (band["lowest"] or 0) <= each.score <= (band["highest"] or 1)
        ]
        assert inside == [each.evidence] * bool(each.evidence)
    assert {"pathogenic_moderate", "benign_supporting", None} <= {each.evidence for each in found}
    top = max(found, key=lambda each: each.score or 0)
    explained = run_here("explain", folder / "db", f"{top.chrom}:{top.pos}:{top.ref}:{top.alt}")
    log_odds = sum(float(line.split()[-1]) for line in explained.stdout.splitlines()[1:5])
    assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(top.score, abs=1e-4)
