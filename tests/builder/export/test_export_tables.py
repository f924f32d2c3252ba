"""The indexed tables, against the values written and against htslib's own tools."""

import shutil
import subprocess
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pysam
import pytest
from export_support import (
    ANNOTATIONS,
    SHORT_SPAN,
    export_here,
    make_database,
    naive_percentiles,
    naive_runs,
    rows_of,
)
from hypothesis import example, given
from hypothesis import strategies as st

from regscore.store import NO_SCORE, Store
from regscore_builder.formats.text import TextColumn, format_rows
from support import needs

TABLES = ["bed.gz", "vcf.gz", "remm.tsv.gz", "percentile.bed.gz", "elements.bed.gz"]


def decimals(values, scale=1):
    return [f"{value / scale:.4f}" for value in values.tolist()]


def as_text(rows):
    return [list(map(str, row)) for row in rows]


def higher(database):
    return np.maximum(database.transition, database.transversion)


def percentiles(database, codes):
    return naive_percentiles(codes, [*database.transition, *database.transversion])


@given(
    st.lists(
        st.tuples(st.integers(0, 2**62), st.integers(NO_SCORE, 2**31 - 1), st.integers(0, 2)),
        min_size=1,
    ),
    st.integers(0, 9),
)
@example([(0, NO_SCORE, 0), (1, -1, 1), (2, 0, 2)], 3)
def test_rows_are_printed_as_python_prints_them(rows, places):
    words = ["", "chr1", "größe"]
    whole, fixed, word = np.array(rows).T
    columns = [
        TextColumn(whole, then=";="),
        TextColumn(word, words=words),
        TextColumn(fixed, places),
    ]
    printed = format_rows(whole, whole, columns)
    numbers = ["." if b == NO_SCORE else f"{b / 10**places:.{places}f}" for b in fixed.tolist()]
    expected = [
        f"{a};={words[c]}\t{b}".encode() for (a, _, c), b in zip(rows, numbers, strict=True)
    ]
    assert [printed.line(row) for row in range(len(rows))] == expected
    assert printed.text.tobytes() == b"\n".join([*expected, b""])


def test_equal_neighbours_share_a_bed_row(database, exported):
    scores = decimals(database.transition, 1e4), decimals(database.transversion, 1e4)
    runs = naive_runs(database.places, *scores)
    assert max(end - start for _, start, end, *_ in runs) > 2 * SHORT_SPAN, (
        "no run crosses a whole part"
    )
    assert rows_of(exported / "test.bed.gz") == as_text(runs)


def test_vcf_gives_each_alt_the_score_of_its_class(database, exported):
    classes = database.transition, database.transversion
    scores = [decimals(codes, 1e4) for codes in classes]
    ranks = [decimals(percentiles(database, codes)) for codes in classes]
    expected = []
    for at, (contig, position) in enumerate(database.places):
        for ref in chr(database.ref[at]).replace("N", "ACGT"):
            alts = sorted(set("ACGT") - {ref})
            kinds = [int({ref, alt} not in ({"A", "G"}, {"C", "T"})) for alt in alts]
            score, rank = (",".join(each[kind][at] for kind in kinds) for each in (scores, ranks))
            info = f"REGSCORE={score};REGSCORE_PCT={rank}"
            expected.append([contig, str(position + 1), ".", ref, ",".join(alts), ".", ".", info])
    assert rows_of(exported / "test.vcf.gz") == expected


def test_percentiles_are_those_of_the_higher_score(database, exported):
    runs = naive_runs(database.places, decimals(percentiles(database, higher(database))))
    assert rows_of(exported / "test.percentile.bed.gz") == as_text(runs)


def bin_means(places, values):
    bins = defaultdict(list)
    for (contig, position), value in zip(places, values, strict=True):
        bins[contig, position // 10].append(value)
    return {key: round(Fraction(sum(held), len(held))) for key, held in bins.items()}


def test_bins_of_ten_are_averaged_and_ranked_again(database, exported):
    means = bin_means(database.places, [10 * code for code in higher(database).tolist()])
    per_base = [means[contig, position // 10] for contig, position in database.places]
    runs = naive_runs(database.places, decimals(naive_percentiles(per_base, means.values())))
    assert rows_of(exported / "test.percentile10.bed.gz") == as_text(runs)


def test_published_percentiles_are_never_ranked_again(tmp_path):
    database = make_database(tmp_path / "db", published=True)
    out = export_here(database, "percentile", "percentile10", to=tmp_path / "out")
    runs = naive_runs(database.places, decimals(database.percentile))
    assert rows_of(out / "test.percentile.bed.gz") == as_text(runs)
    means = bin_means(database.places, [round(p * 1e4) for p in database.percentile.tolist()])
    per_base = np.array([means[contig, position // 10] for contig, position in database.places])
    runs = naive_runs(database.places, decimals(per_base, 1e4))
    assert rows_of(out / "test.percentile10.bed.gz") == as_text(runs)


def test_elements_have_their_genes_and_highest_score(database, exported):
    expected, at, scores = [], 0, higher(database)
    for contig, start, end, row in naive_runs(database.places, database.element):
        sources, genes, links = ANNOTATIONS[row]
        highest, at = f"{scores[at : at + end - start].max() / 1e4:.4f}", at + end - start
        place = f"{contig}:{start + 1}-{end}"
        expected.append([contig, start, end, place, genes or ".", sources, links or ".", highest])
    assert rows_of(exported / "test.elements.bed.gz") == as_text(expected)


@pytest.mark.parametrize("ending", TABLES)
def test_headers_name_the_database_version_and_assembly(database, exported, ending):
    header = pysam.TabixFile(str(exported / f"test.{ending}")).header
    version = Store(database.path).manifest.build_id
    assert {"##database=test", f"##version={version}", "##assembly=hg19"} <= set(header)


def assert_index_finds_what_tabix_own_does(path, tmp_path, *options):
    theirs = shutil.copy(path, tmp_path / "theirs.gz")
    subprocess.run(["bgzip", "--test", theirs], check=True)
    subprocess.run(["tabix", *options, theirs], check=True)
    random, rows, queries = np.random.default_rng(0), rows_of(path), []
    for contig, start, *_ in (rows[row] for row in random.integers(0, len(rows), 120)):
        first = max(int(start) + random.choice([-17_000, -1, 0, 1, 2, 9_000]), 1)
        queries.append(f"{contig}:{first}-{first + random.choice([0, 1, 300, 17_000])}")
    queries += dict.fromkeys(row[0] for row in rows)
    found = [subprocess.check_output(["tabix", file, *queries]) for file in (path, theirs)]
    assert found[0] == found[1] and found[0].count(b"\n") > len(rows)


@needs("tabix")
@pytest.mark.parametrize("ending", TABLES)
def test_index_finds_what_tabix_own_does(exported, tmp_path, ending):
    options = {"vcf.gz": ["-pvcf"], "remm.tsv.gz": ["-s1", "-b2", "-e2"]}.get(ending, ["-pbed"])
    assert_index_finds_what_tabix_own_does(exported / f"test.{ending}", tmp_path, *options)


@needs("bcftools")
def test_index_counts_its_rows(exported):
    path = exported / "test.vcf.gz"
    assert int(subprocess.check_output(["bcftools", "index", "-n", path])) == len(rows_of(path))


@needs("tabix")
@pytest.mark.parametrize(
    ("length", "index"), [(2**29, "tbi"), (2**29 + 1, "csi"), (2**32 - 1, "csi")]
)
def test_long_contigs_get_a_csi_index(tmp_path, length, index):
    database = make_database(tmp_path / "db", {"chr1": length, "chr2": 5000})
    out = export_here(database, "bed", to=tmp_path / "out")
    assert [path.name for path in out.glob("*.gz.*")] == [f"test.bed.gz.{index}"]
    assert rows_of(out / "test.bed.gz")[-1][0] == "chr2"
    assert_index_finds_what_tabix_own_does(out / "test.bed.gz", tmp_path, "--csi", "-pbed")
