"""A database as format 2 wrote it. Every release must read it: never remake it.

It is a subset of a made-up score in which lower is worse. The genome is below; 5-11 and 20-22 are
kept, and 27-28 were cut off. At p, the ALTs A, C, G and T score p - 9, then .007, .107, .207, .307.

    1   5    10   15   20   25   30
    GGGGACGTCATTTTTTGCACGTACCGGATC
"""

from pathlib import Path

import pytest

import regscore
from regscore.inspect.verify import verify

DATABASE = Path(__file__).with_name("format-2") / "database"


@pytest.mark.parametrize(
    ("variant", "status", "score", "percentile", "evidence"),
    [
        ((5, "A", "C"), "scored", -4.107, 90.625, "pathogenic_supporting"),
        ((6, "C", "A"), "scored", -3.007, 84.375, None),
        ((6, "C", "T"), "scored", -3.307, 87.5, None),
        ((21, "G", "T"), "scored", 12.307, 28.125, None),
        ((6, "C", "G"), "no_score", None, None, None),
        ((6, "CG", "C"), "scored", -3.307, 87.5, None),
        ((16, "T", "TT"), "scored", 1.107, 62.5, None),
        ((20, "C", "<DEL>", 27), "beyond_subset", None, None, None),
        ((27, "G", "A"), "outside_regions", None, None, None),
        ((2, "G", "A"), "coding", None, None, None),
    ],
)
def test_look_ups(variant, status, score, percentile, evidence):
    found = regscore.open(DATABASE).score("chr1", *variant)
    assert (found.status, found.score) == (status, score)
    assert (found.percentile, found.evidence) == (percentile, evidence)


def test_its_description():
    about = regscore.open(DATABASE).store.about
    assert (about.scale.decimals, about.scale.higher) == (3, "better")
    assert about.subset.parent_name == "made-up"
    assert about.published.lifted.sentence.startswith("Lifted from sim0 with sim0ToSim1")


def test_every_file_is_whole():
    verdict = verify(DATABASE, sample=100)
    assert (verdict.faults, verdict.recounted) == ([], 10)
