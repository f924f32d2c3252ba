"""The ReMM export, read by the rules of Exomiser's own source."""

import re

import numpy as np
import pysam
import pytest
from export_support import export_here, make_database, naive_percentiles, rows_of

from regscore.errors import InputError
from regscore.store import Scale
from regscore.store.manifest import PublishedScore, Threshold


def open_remm(path):
    """TabixReaderAdaptor.createChrIndex: unknown contigs are all `na`, and a repeat is an error."""
    table, index = pysam.TabixFile(str(path)), {}
    for contig in table.contigs:
        name = contig.removeprefix("chr").replace("MT", "M").replace("M", "MT")
        name = name if re.fullmatch(r"[1-9]|1\d|2[0-2]|X|Y|MT", name) else "na"
        assert name not in index, f"Duplicate key {name}"
        index[name] = contig
    return table, index


def remm_score(table, index, contig, position):
    """RemmDao.getRemmData, for an SNV: the third column, as a Java float."""
    rows = table.fetch(index[contig], position - 1, position) if contig in index else []
    return max((np.float32(row.split("\t")[2]) for row in rows), default=None)


def passes(score):
    """PathogenicityFilter.filterNonCoding, with RemmScore.LIKELY_PATHOGENIC_THRESHOLD."""
    return score is not None and float(score) > 0.914


def exported_scores(database, folder):
    rows = rows_of(export_here(database, "remm", to=folder) / "test.remm.tsv.gz")
    found = {(f"chr{contig}", int(pos) - 1): np.float32(score) for contig, pos, score in rows}
    return np.array([found.get(place, np.nan) for place in database.places])


def threshold(score):
    return Threshold(score=score, prevalence=0.1, false_positive_rate=0.2)


LENGTHS = {"chr2": 200_000, "chr10": 60_000}


@pytest.mark.parametrize("code", [0, 1, 3250, 9990, 10_000])
def test_exactly_the_bases_that_reach_the_threshold_pass_in_order(tmp_path, code):
    reached = threshold(float(np.float32(code / 1e4)))
    database = make_database(tmp_path / "db", LENGTHS, threshold=reached)
    ours = np.maximum(database.transition, database.transversion)
    theirs = exported_scores(database, tmp_path / "out")
    assert list(map(passes, theirs)) == (ours >= code).tolist()
    ranks = [np.unique(scores, return_inverse=True)[1] for scores in (ours, theirs)]
    assert np.array_equal(*ranks) and 0 <= theirs.min() < theirs.max() <= 1


@pytest.mark.parametrize("higher", ["worse", "better"])
def test_without_a_threshold_the_95th_percentile_passes(tmp_path, higher):
    scale = Scale(decimals=3, higher=higher)
    database = make_database(tmp_path / "db", LENGTHS, scale=scale, per_alt=True)
    harm = np.array(list(database.scores.values())) * scale.sign
    worst, theirs = np.fmax.reduce(harm), exported_scores(database, tmp_path / "out")
    scored = ~np.isnan(worst)
    assert np.array_equal(np.isnan(theirs), ~scored)
    percentiles = naive_percentiles(worst[scored], harm[~np.isnan(harm)])
    assert list(map(passes, theirs[scored])) == (percentiles >= 95).tolist()
    assert (np.diff(theirs[scored][np.argsort(worst[scored])]) >= 0).all()
    header = pysam.TabixFile(str(tmp_path / "out" / "test.remm.tsv.gz")).header
    assert any("95th percentile" in line for line in header)


def test_a_real_remm_stays_as_it_is(tmp_path):
    origin = {"one_score": True, "threshold": threshold(0.2)}
    database = make_database(
        tmp_path / "db", LENGTHS, origin=PublishedScore(source="ReMM"), **origin
    )
    assert np.array_equal(
        exported_scores(database, tmp_path / "out"), (database.score / 1e4).astype(np.float32)
    )


@pytest.mark.parametrize(("mitochondrion", "is_exomisers"), [(16_569, True), (16_571, False)])
def test_only_exomisers_contigs_are_written(tmp_path, mitochondrion, is_exomisers):
    scaffolds = dict.fromkeys(["chr1_KI270706v1_random", "chrUn_KI270302v1"], 3000)
    lengths = {"chr1": 9000, **scaffolds, "chrX": 3000, "chrM": mitochondrion}
    database = make_database(tmp_path / "db", lengths, threshold=threshold(0.5))
    table, index = open_remm(export_here(database, "remm", to=tmp_path / "o") / "test.remm.tsv.gz")
    assert set(index) == {"1", "X"} | ({"MT"} if is_exomisers else set())
    codes = np.maximum(database.transition, database.transversion)
    for (contig, position), code in list(zip(database.places, codes, strict=True))[::7]:
        if contig in ("chr1", "chrX"):
            assert passes(remm_score(table, index, contig[3:], position + 1)) == (code >= 5000)


def test_a_genome_without_exomisers_contigs_is_refused(tmp_path):
    with pytest.raises(InputError, match="Exomiser reads only"):
        export_here(make_database(tmp_path / "db", {"2L": 3000}), "remm", to=tmp_path / "out")
