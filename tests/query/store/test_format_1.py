"""A database and a model as format 1 wrote them. Every release must read them: never remake them.

They are of a made-up genome with one gene. The scores below are scikit-learn's for that forest.
"""

from pathlib import Path

import numpy as np
import pytest

import regscore
from regscore.inspect.verify import verify
from regscore.io.documents import NEWEST_FORMATS
from regscore.model import Model

FIXTURES = Path(__file__).with_name("format-1")


@pytest.mark.parametrize(
    ("variant", "status", "score", "genes"),
    [
        (("chr1", 1600, "T", "C"), "scored", 0.6667, ["SIM1"]),
        (("chr1", 1600, "T", "A"), "scored", 0.9524, ["SIM1"]),
        (("1", 2900, "T", "C"), "scored", 0.8119, ["SIM1"]),
        (("chr2", 200, "C", "G"), "scored", 0.2894, []),
        (("chr1", 1600, "G", "A"), "ref_mismatch", None, []),
        (("chr1", 3150, "C", "T"), "coding", None, []),
        (("chr2", 1000, "C", "T"), "outside_regions", None, []),
    ],
)
def test_look_ups(variant, status, score, genes):
    found = regscore.open(FIXTURES / "database").score(*variant)
    assert (found.status, found.score, list(found.genes)) == (status, score, genes)


def test_every_file_is_whole_and_every_score_is_the_models():
    verdict = verify(FIXTURES / "database", sample=2500)
    assert (verdict.faults, verdict.rescored) == ([], 2500)


def test_features():
    region = regscore.open(FIXTURES / "database").region("chr1:1600-1601", features=True)
    assert region["peak"].values.tolist() == [7.25, 7.25]
    np.testing.assert_array_equal(region["conservation"], np.float32([0.15, 0.16]))


def test_the_saved_model():
    model = Model.load(FIXTURES / "model")
    assert model.info.features == ["allele", "peak", "conservation"]
    scores = model.trees.predict(model.impute([[0, 7.25, 0.15], [1, 0, 0.28], [0, 3, np.nan]]))
    np.testing.assert_allclose(scores, [0.66666667, 0.89484127, 0.28105172], atol=1e-8)


def test_a_release_with_a_newer_model_format_still_reads_format_1(monkeypatch):
    monkeypatch.setitem(NEWEST_FORMATS, "model", 2)
    assert Model.load(FIXTURES / "model").info.allele_column == 0
