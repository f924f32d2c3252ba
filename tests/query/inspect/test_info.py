import json

import numpy as np

from support import random_store, run, serving


def test_the_figures_are_the_databases_own(tmp_path):
    truth = random_store(tmp_path / "db", lengths={"chr1": 5000, "empty": 50, "chr2": 3000})
    with serving(truth.path) as site:
        facts = json.loads(run("info", site.url, "--json").stdout)
    assert not any("transition/" in name for name, _ in site.requests)
    assert (facts["positions"], facts["regions"]) == (truth.regions.size, len(truth.regions))
    assert facts["contigs"] == ["chr1", "chr2"] and facts["model"] is None
    scores = np.concatenate([truth.transition, truth.transversion]) / 1e4
    expected = np.quantile(scores, [0.5, 0.9, 0.99, 0.999], method="inverted_cdf")
    assert list(facts["score_quantiles"].values()) == expected.tolist()
    files = (path for path in truth.path.glob("scores.zarr/**/*") if path.name != "manifest.json")
    assert facts["store_bytes"] == sum(path.stat().st_size for path in files if path.is_file())


def test_the_summary_says_what_matters(built):
    text = run("info", built).stdout
    for fact in (
        "simGenome",
        "Simulated    yes",
        "200,000 bases",
        "30 trees",
        "phylop_100",
        "best F1",
    ):
        assert fact in text


def test_a_folder_that_is_no_database(tmp_path):
    assert "no regscore database" in run("info", tmp_path, fails=True).stderr
