import json
import math
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier

import regscore
from regscore.errors import StoreError
from regscore.explain import NotExplainable, explain_offsets, explain_variants
from regscore.explain.explanation import scaled_value
from regscore.explain.profile import profile_svg
from regscore.genome.contigs import Contigs
from regscore.genome.intervals import Intervals
from regscore.model import Model
from regscore.model.description import ModelInfo
from regscore.store import encode_scores
from regscore.store.manifest import DatabaseInfo, FeatureInfo, Provenance
from regscore_builder.inference import trees_of
from regscore_builder.store import StoreWriter, new_release
from support import random_store, run

SVG = "{http://www.w3.org/2000/svg}"
SIZE = 400
BASES = "ACGT" * (SIZE // 4)
GROUPS = {"allele": "sequence", "phylop": "conservation", "peak": "sequence"}


def write_database(folder, estimator, fill, error=0.0):
    """chr1:1-400, scored by the estimator's own library. Returns both alleles' model input."""
    random = np.random.default_rng(0)
    X = np.column_stack(
        [random.integers(0, 2, SIZE), random.normal(size=SIZE), np.arange(SIZE) // 50 % 3]
    ).astype(np.float32)
    y = X[:, 0] + X[:, 1] + random.normal(size=SIZE) > 1
    X[::20, 1] = np.nan
    seen = np.where(np.isnan(X), np.float32(np.nan if fill is None else fill), X)
    trees = trees_of(estimator.fit(seen, y))
    info = ModelInfo(
        kind="test", link=trees.link, features=[*GROUPS], fill=[None, fill, 0], allele_column=0
    )
    steps = np.nanquantile(X, np.linspace(0, 1, 101), axis=0, method="nearest").T.tolist()
    about = DatabaseInfo(
        name="test",
        assembly="sim1",
        simulated=True,
        model=info,
        features=[
            FeatureInfo(name=name, group=group, op="value", quantiles=quantiles)
            for (name, group), quantiles in zip(GROUPS.items(), steps, strict=True)
        ],
        provenance=Provenance(command="build", versions={}),
    )
    inputs = [np.column_stack([np.full(SIZE, a, np.float32), seen[:, 1:]]) for a in (0, 1)]
    with new_release(folder) as staged:
        writer = StoreWriter(staged, 256, 64)
        for name, rows in zip(("transition", "transversion"), inputs, strict=True):
            writer.append(name, encode_scores(abs(estimator.predict_proba(rows)[:, 1] - error)))
        writer.append("ref", np.frombuffer(BASES.encode(), np.uint8))
        writer.append("features/phylop", X[:, 1].copy())
        writer.append("features/peak", X[:, 2].copy())
        writer.add_table("model", Model(trees, info).arrays())
        writer.finish(about, Contigs(["chr1"], [1000]), Intervals(np.array([0]), np.array([SIZE])))
    return inputs


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forest") / "db"
    estimator = RandomForestClassifier(20, max_depth=6, random_state=0)
    return folder, estimator, write_database(folder, estimator, fill=0.25)


def along_decision_paths(estimator, row):
    """The baseline and contributions, from scikit-learn's own paths."""
    baseline, gains = 0, np.zeros(len(row))
    for tree in (member.tree_ for member in estimator.estimators_):
        path = tree.decision_path(row[None]).indices
        baseline += tree.value[0, 0, 1]
        np.add.at(gains, tree.feature[path[:-1]], np.diff(tree.value[path, 0, 1]))
    return np.append(baseline, gains) / len(estimator.estimators_)


@pytest.mark.parametrize("pos", [1, 5, 201, 397])
@pytest.mark.parametrize(("alt", "transversion"), [("G", 0), ("T", 1)])
def test_an_snv_is_explained_along_scikit_learns_paths(forest, pos, alt, transversion):
    folder, estimator, inputs = forest
    found = json.loads(run("explain", folder, f"chr1:{pos}:A:{alt}", "--json").stdout)
    numbers = [found["baseline"], *found["contributions"].values()]
    assert list(found["contributions"]) == list(GROUPS)
    assert numbers == pytest.approx(along_decision_paths(estimator, inputs[transversion][pos - 1]))
    assert found["scale"] == "score"
    assert sum(numbers) == pytest.approx(found["score"], abs=0.00005001)
    assert found["score"] == regscore.open(folder).score("chr1", pos, "A", alt).score


def test_an_imputed_value_is_marked(forest):
    phylop = regscore.open(forest[0]).explain("1", 21, "a", "g").features[1]
    assert (phylop.value, phylop.missing, phylop.scaled) == (0.25, True, None)


@pytest.mark.parametrize(
    ("variant", "bases"),
    [
        ("101:ACGT:A", range(101, 106)),
        ("102:C:CAA", (102, 103)),
        ("101-180:A:<DEL>", range(101, 182)),
    ],
)
def test_an_indel_is_explained_at_the_base_that_gave_its_score(forest, variant, bases):
    folder, estimator, inputs = forest
    scores = estimator.predict_proba(inputs[1])[:, 1].round(4)
    found = json.loads(run("explain", folder, f"chr1:{variant}", "--json").stdout)
    assert found["scored_pos"] in bases
    assert scores[found["scored_pos"] - 1] == max(scores[base - 1] for base in bases)
    expected = along_decision_paths(estimator, inputs[1][found["scored_pos"] - 1])
    assert [found["baseline"], *found["contributions"].values()] == pytest.approx(expected)
    assert found["allele_class"] == "transversion"


def test_xgboost_is_explained_in_log_odds(tmp_path):
    estimator = xgboost.XGBClassifier(n_estimators=6, n_jobs=1)
    inputs = write_database(tmp_path / "db", estimator, fill=None)
    found = json.loads(run("explain", tmp_path / "db", "chr1:21:A:G", "--json").stdout)
    total = found["baseline"] + sum(found["contributions"].values())
    assert found["scale"] == "log-odds"
    assert total == pytest.approx(estimator.predict(inputs[0], output_margin=True)[20], abs=1e-5)
    assert 1 / (1 + math.exp(-total)) == pytest.approx(found["score"], abs=0.000051)
    assert found["features"][1]["value"] is None
    assert "log-odds" in run("explain", tmp_path / "db", "chr1:21:A:G").stderr


def test_many_shallow_trees_are_explained_as_xgboost_itself_does(tmp_path):
    estimator = xgboost.XGBClassifier(
        n_estimators=100, max_depth=3, learning_rate=0.03, subsample=0.7, n_jobs=1
    ).set_params(monotone_constraints=(0, 1, 0))
    inputs = write_database(tmp_path / "db", estimator, fill=None)
    found = explain_offsets(regscore.open(tmp_path / "db").store, np.arange(SIZE), True)
    theirs = estimator.get_booster().predict(
        xgboost.DMatrix(inputs[1]), pred_contribs=True, approx_contribs=True
    )
    ours = np.column_stack([found.contributions, found.baseline])
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_batches_equal_single_explanations(forest):
    db = regscore.open(forest[0])
    variants = [("chr1", pos, "A", alt) for pos in (201, 1, 21, 201) for alt in "GC"]
    singles = [db.explain(*variant) for variant in variants]
    assert explain_variants(db, variants) == singles
    assert explain_variants(db, []) == []
    offsets = np.array([variant[1] - 1 for variant in variants])
    batch = explain_offsets(db.store, offsets, np.array([False, True] * 4))
    assert batch.contributions.tolist() == [[*each.contributions.values()] for each in singles]


def test_the_table_adds_up_and_leads_with_the_largest(forest):
    result = run("explain", forest[0], "chr1:21:A:T")
    header, *rows = (line.split("\t") for line in result.stdout.splitlines())
    assert header == ["feature", "group", "value", "missing", "scaled", "contribution"]
    numbers = [float(row[-1]) for row in rows]
    assert rows[0][0] == "(baseline)"
    assert numbers[1:] == sorted(numbers[1:], key=abs, reverse=True)
    assert sum(numbers) == pytest.approx(forest[1].predict_proba(forest[2][1])[20, 1], abs=1e-5)
    assert "simulated" in result.stderr


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("chr1:901:A:G", "outside_regions"),
        ("chr1:1:C:G", "ref_mismatch"),
        ("chr9:1:A:G", "unknown_contig"),
        ("chr1:1:A:*", "unsupported"),
        ("chr1:1-100", "not one allele"),
    ],
)
def test_what_has_no_score_has_no_explanation(forest, variant, message, tmp_path):
    assert (
        message in run("explain", forest[0], variant, "-o", tmp_path / "a.svg", fails=True).stderr
    )
    assert not list(tmp_path.iterdir())


def test_an_imported_database_holds_no_features(tmp_path):
    folder = random_store(tmp_path / "db").path
    assert "holds no features" in run("explain", folder, "chr1:1:A:G", fails=True).stderr
    with pytest.raises(NotExplainable):
        regscore.open(folder).explain("chr1", 1, "A", "G")


def test_a_score_that_the_model_does_not_give_is_not_explained(tmp_path):
    write_database(tmp_path / "db", RandomForestClassifier(3, random_state=0), 0, error=0.0002)
    with pytest.raises(StoreError, match="do not give its stored score"):
        regscore.open(tmp_path / "db").explain("chr1", 1, "A", "G")


@pytest.mark.parametrize(
    ("quantiles", "expected"),
    [
        (list(range(-50, 51)), {-99: -1, -25: -0.5, 0: 0, 25: 0.5, 99: 1}),
        ([0] * 95 + [1] * 6, {0: 0, 1: 1}),
        ([0] * 97 + [2, 4, 8, 1000], {0: 0, 1: 0.125, 4: 0.5, 1000: 1, 2000: 1}),
        ([0] * 101, {0: 0, 3: 1, -3: -1}),
        ([], {0: 0, 1: 1}),
    ],
)
def test_scaling(quantiles, expected):
    found = {value: scaled_value(value, quantiles) for value in expected}
    assert found == pytest.approx(expected, abs=0.01)


def test_bars_show_the_scaled_value_and_the_contribution_by_group(forest):
    explanation = regscore.open(forest[0]).explain("chr1", 5, "A", "T")
    drawn = zip(explanation.features, (1, -0.5, 0.25), (0.2, -0.2, 0), strict=True)
    features = tuple(each._replace(scaled=s, contribution=c) for each, s, c in drawn)
    bars = {}
    for box in ElementTree.fromstring(profile_svg(replace(explanation, features=features))):
        if (title := box.find(f"{SVG}title")) is not None:
            bars.setdefault(title.text.split()[0], box.attrib)
    x, y, height = ({n: float(bar[k]) for n, bar in bars.items()} for k in ("x", "y", "height"))
    assert x["allele"] < x["peak"] < x["phylop"]
    assert y["phylop"] == y["allele"] + height["allele"]
    assert height["allele"] == pytest.approx(2 * height["phylop"])
    assert height["allele"] == pytest.approx(4 * height["peak"], rel=0.01)
    assert [bars[name]["fill"] for name in GROUPS] == ["#b2182b", "#2166ac", "#f0f0f0"]


def test_markup_in_names_stays_text(forest):
    explanation = regscore.open(forest[0]).explain("chr1", 5, "A", "T")
    text = '"><script>a&b</script>'
    odd = replace(
        explanation,
        variant=explanation.variant._replace(chrom=text + "\x01"),
        features=tuple(each._replace(name=text, group=text) for each in explanation.features),
    )
    root = ElementTree.fromstring(profile_svg(odd))
    assert {each.tag.removeprefix(SVG) for each in root.iter()} == {"svg", "rect", "title", "text"}
    assert text in [each.text for each in root]


def test_plots_are_written_by_their_suffix(forest, tmp_path):
    for name in ("a.svg", "a.PNG"):
        run("explain", forest[0], "chr1:5:A:T", "-o", tmp_path / name)
    width = int(ElementTree.parse(tmp_path / "a.svg").getroot().get("width"))
    pixels = matplotlib.image.imread(tmp_path / "a.PNG")
    assert pixels.shape[1] == 2 * width
    below_legend = np.rint(pixels[120:, :, :3] * 255)
    assert (below_legend == (33, 102, 172)).all(axis=2).sum() > 500  # the strongest bar, in blue
    refused = run("explain", forest[0], "chr1:5:A:T", "-o", tmp_path / "a.tsv", fails=True)
    assert ".svg or .png" in refused.stderr


def test_a_real_build_explains_its_own_scores(built):
    db = regscore.open(built)
    offsets = np.arange(0, db.store.positions, 499)
    for transversion, name in enumerate(db.store.score_arrays):
        found = explain_offsets(db.store, offsets, bool(transversion))
        totals = found.baseline + found.contributions.sum(axis=1)
        assert totals == pytest.approx(db.store[name].take(offsets) / 10_000, abs=0.00005001)


def test_explaining_loads_no_heavy_library(forest, tmp_path):
    code = (
        "import sys; from regscore.cli import cli; cli(standalone_mode=False); "
        "heavy = {'numba', 'sklearn', 'xgboost', 'dask', 'matplotlib', 'regscore_builder'}; "
        "sys.exit(str(heavy & set(sys.modules)) if heavy & set(sys.modules) else 0)"
    )
    arguments = ["explain", forest[0], "chr1:5:A:T", "-o", tmp_path / "a.svg"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True)
