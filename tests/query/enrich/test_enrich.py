import json
import shutil
from collections import Counter
from math import comb
from unittest.mock import patch
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linked_store import linked_store
from regscore.enrich.domains import find_domains
from regscore.enrich.regions import enrich
from regscore.enrich.sampling import random_regions
from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Intervals
from regscore.store import Store
from support import run

SPANS = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, 7000), st.integers(1, 30) | st.integers(1, 7000)),
    min_size=1,
    max_size=8,
)


@pytest.fixture(scope="module", params=["computed", "published"])
def world(request, tmp_path_factory):
    """A store, and each scored base's percentile."""
    truth = linked_store(tmp_path_factory.mktemp("enrich") / "db", 1, request.param == "published")
    heights = {base.locus: round(max(base.percentiles), 4) for base in truth.bases.values()}
    return Store(truth.path), heights, truth


def intervals_of(spans):
    contig, start, length = np.array(spans).T
    return Intervals(to_loci(contig, start), to_loci(contig, start + length))


def naive_content(heights, intervals):
    for start, end in zip(intervals.starts.tolist(), intervals.ends.tolist(), strict=True):
        found = [heights[locus] for locus in range(start, end) if locus in heights]
        high = [sum(height >= at for height in found) for at in (95, 99, 99.5, 99.9)]
        yield (len(found), max(found, default=None), *high)


def two_sided_fisher(a, b, c, d):
    ways = [comb(a + b, k) * comb(c + d, a + c - k) for k in range(a + c + 1)]
    return sum(count for count in ways if count <= ways[a]) / sum(ways)


@given(SPANS, SPANS)
def test_content_and_tests_equal_a_walk_over_bases(world, spans, control_spans):
    store, heights, _ = world
    regions, controls = intervals_of(spans), intervals_of(control_spans)
    with patch("regscore.enrich.regions._CONTROLS_AT_ONCE", 3):
        result = enrich(store, regions, controls)
    ours, theirs = (list(naive_content(heights, part)) for part in (regions, controls))
    assert result.regions.drop("chrom", "start", "end").rows() == ours
    for column, test in enumerate(result.tests.to_dicts(), 2):
        a, c = (sum(row[column] > 0 for row in rows) for rows in (ours, theirs))
        assert (test["regions_high"], test["controls_high"]) == (a, c)
        assert test["p_value"] == pytest.approx(
            two_sided_fisher(a, len(ours) - a, c, len(theirs) - c)
        )


@pytest.mark.parametrize(
    ("percentile", "gap", "least"), [(99, 0, 1), (90, 10, 2), (60, 5000, 1), (100, 3, 9)]
)
def test_domains_equal_a_walk_over_bases(world, percentile, gap, least):
    store, heights, truth = world
    runs = []
    for locus in (locus for locus, height in heights.items() if height >= percentile):
        if not runs or locus - runs[-1][-1] - 1 > gap:
            runs.append([])
        runs[-1].append(locus)
    genes_at = {base.locus: base.genes for base in truth.bases.values()}
    expected = []
    for loci in (loci for loci in runs if len(loci) >= least):
        genes = set().union(*(genes_at.get(at, ()) for at in range(loci[0], loci[-1] + 1)))
        place = (f"chr{(loci[0] >> 40) + 1}", loci[0] % 2**40, loci[-1] % 2**40 + 1)
        expected.append(
            (*place, len(loci), max(map(heights.get, loci)), "|".join(sorted(genes)) or None)
        )
    assert pl.concat(find_domains(store, percentile, gap, least)).rows() == expected


def test_random_regions_are_uniform_over_the_places_that_fit():
    within = Intervals(np.array([0, 100, 200, 300]), np.array([3, 110, 205, 305]))
    drawn = random_regions(within, np.repeat([5, 1], 23_000), seed=0)
    assert drawn.lengths.tolist() == [5] * 23_000 + [1] * 23_000
    long, short = map(Counter, np.split(drawn.starts, 2))
    assert set(long) == {*range(100, 106), 200, 300}
    assert set(short) == set(within.loci())
    for counts in (long, short):
        assert list(counts.values()) == pytest.approx(
            [23_000 / len(counts)] * len(counts), rel=0.12
        )


@pytest.fixture
def peaks(truth, tmp_path):
    """Five bases around each of the highest scores."""
    best = [place for place, base in truth.bases.items() if max(base.percentiles) >= 99.9]
    lines = [f"{chrom}\t{at - 2}\t{at + 3}\t=peak{at}\n" for chrom, at in best]
    (tmp_path / "peaks.bed").write_text("".join(lines))
    return tmp_path / "peaks.bed"


def test_peaks_are_enriched_and_the_seed_fixes_the_draws(truth, peaks, tmp_path):
    def tests(*arguments):
        return json.loads(run("enrich", truth.path, peaks, "--json", *arguments).stdout)["tests"]

    top = tests()[-1]
    assert top["regions_high"] == top["regions"] == top["controls"] / 100
    assert top["p_value"] < 1e-20
    assert tests() == tests("--seed", 0) != tests("--seed", 1)
    assert tests("--controls", peaks)[0]["p_value"] == 1
    assert tests("--within", "chrM:1-300")[0]["controls_scored"] == 0

    files = ["--tests", tmp_path / "tests.tsv", "--plot", tmp_path / "plot.svg"]
    assert "\t'=peak" in run("enrich", truth.path, peaks, *files).stdout
    assert pl.read_csv(tmp_path / "tests.tsv", separator="\t")["p_value"][-1] == top["p_value"]
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")


def test_domains_within_a_locus(truth):
    def domains(*arguments):
        printed = run("enrich", truth.path, "--domains", "--gap", 0, "--json", *arguments).stdout
        return json.loads(printed)

    assert domains("--within", "chr2") == [row for row in domains() if row["chrom"] == "chr2"] != []
    assert domains("--within", "chrM") == []
    assert "no base can reach" in run("enrich", truth.path, "--domains", "--percentile", 100).stderr


def test_refusals(truth, peaks, tmp_path):
    (tmp_path / "point.bed").write_text("chr1\t5\t5\n")
    copy = shutil.copy(peaks, tmp_path / "peaks.txt")
    for arguments, message in [
        ([], "give a BED file"),
        ([peaks, "--domains"], "has no use with --domains"),
        ([peaks, "--gap", 3], "has no use without --domains"),
        ([peaks, "--controls", peaks, "--seed", 3], "has no use with --controls"),
        ([peaks, "--within", "chr1:1-4"], "does not fit"),
        ([peaks, "--draws", 10**9], "past the limit"),
        ([copy, "--tests", copy, "-o", tmp_path / "out.tsv"], "would be overwritten"),
        ([peaks, "--tests", tmp_path / "tests.xlsx"], "cannot be written as xlsx"),
        ([tmp_path / "point.bed"], "holds no base"),
    ]:
        assert message in run("enrich", truth.path, *arguments, fails=True).stderr
    assert not (tmp_path / "out.tsv").exists()
