"""Scores on their own scale: exact codes, and percentiles from a bounded histogram."""

import gzip

import numpy as np
import pytest
import xarray
from hypothesis import given
from hypothesis import strategies as st

import regscore
from naive_rule import World, published_world
from regscore.errors import InputError, StoreError
from regscore.inspect.verify import verify
from regscore.store import NO_SCORE, Histogram, Scale, Store
from regscore.store.flanks import FLANK_BASES, flanks_of
from regscore.store.scores import ScaleError
from regscore_builder.store import StoreWriter


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1),
    st.integers(0, 9),
    st.sampled_from(["worse", "better"]),
)
def test_nine_digits_come_back_exactly_and_the_worst_has_the_highest_code(digits, decimals, higher):
    scores = [float(f"{number}e-{decimals}") for number in digits]
    scale = Scale.fitting(scores, higher)
    codes = scale.encode([*scores, np.nan])
    assert not scale.rounded and scale.decimals <= decimals and codes[-1] == NO_SCORE
    assert list(map(repr, scale.decode(codes).tolist())) == [*map(repr, scores), "nan"]
    assert [scale.value(code) for code in codes[:-1].tolist()] == scores
    assert scores[codes.argmax()] == (max if higher == "worse" else min)(scores)


def test_a_bigwigs_floats_are_read_as_the_decimals_that_they_stand_for():
    values = np.float32([-1.207, 9.873, 0.1, -20])
    scale = Scale.fitting(values)
    assert scale.decode(scale.encode(values)).tolist() == [-1.207, 9.873, 0.1, -20]


@pytest.mark.parametrize(
    ("parts", "decimals", "rounded"),
    [
        ([[1.0], [23.4], [0.001]], 3, False),
        ([[0.5], [1 / 3]], 9, True),
        ([[5000.0], [0.1234567]], 5, True),
        ([[1 / 3], [5000.0], [70.0]], 5, True),
    ],
)
def test_parts_that_are_encoded_apart_settle_on_one_scale(parts, decimals, rounded):
    scale = Scale.fitting(parts[0])
    for _ in range(5):
        try:
            codes = [scale.encode(part) for part in parts]
        except ScaleError as error:
            scale = error.wider
    assert (scale.decimals, scale.rounded) == (decimals, rounded)
    np.testing.assert_allclose(scale.decode(np.array(codes)), parts, atol=10**-decimals / 2)


@pytest.mark.parametrize("score", [3e9, -np.inf])
def test_a_score_that_no_code_holds_is_refused(score):
    with pytest.raises(InputError, match="past the limit"):
        Scale.fitting([1.0, score])


@pytest.mark.parametrize("largest", [50, 99_999, 400_000, 2_000_000_000])
def test_percentiles_are_exact_to_five_digits(largest):
    codes = np.random.default_rng(0).integers(-largest, largest + 1, 3000).astype(np.int32)
    parts = np.array_split(np.append(codes, np.int32(NO_SCORE)), 7)
    histogram = Histogram.total(map(Histogram.of, parts))
    steps = [10 ** max(len(str(abs(code))) - 5, 0) for code in codes.tolist()]
    cut = codes // steps * steps
    expected = [100 * (cut < code).sum() / len(codes) for code in cut]
    assert histogram.percentiles(codes).tolist() == expected
    assert histogram.percentiles(codes[:9]).tolist() == expected[:9]
    assert list(map(histogram.percentile, codes.tolist())) == expected
    assert histogram.quantile(0.5) == np.quantile(cut, 0.5, method="inverted_cdf")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return published_world(2, "better").write(tmp_path_factory.mktemp("published") / "db")


def test_each_alts_code_and_the_worst_of_a_base(world):
    store = Store(world.path)
    offsets = np.arange(store.positions)
    table = [[world.published.get((*place, alt)) for alt in "ACGT"] for place in world.codes]
    table = np.array(table, float)
    np.testing.assert_array_equal(store.scale.decode(store.alt_codes(offsets)), table)
    worst = store.scale.decode(store.worst_codes(offsets))
    np.testing.assert_array_equal(worst, np.fmin.reduce(table, axis=1))


def test_xarray_reads_the_scores_and_their_gaps(world):
    found = xarray.open_zarr(world.path / "scores.zarr", chunks=None)["complement"].values
    partners = dict(zip("ACGTN", "TGCAN", strict=True))
    scores = [world.published.get((*at, partners[world.stored(*at)])) for at in world.codes]
    np.testing.assert_allclose(found, np.array(scores, float), rtol=1e-12)


def test_verify_finds_a_histogram_of_other_scores(world, tmp_path):
    store, writer = Store(world.path), StoreWriter(tmp_path)
    for name in (*store.score_arrays, "ref"):
        writer.append(name, store[name].read())
    other = Histogram.of(store["transition"].read())
    writer.finish(store.about, store.contigs, store.regions(), histogram=other)
    assert "percentiles are wrong" in verify(tmp_path / "scores.zarr", 100).faults[0]
    assert verify(world.path, 100).faults == []


@pytest.mark.parametrize("column", ["RawScore", "PHRED"])
def test_real_cadd_scores_come_back_exactly(shared_data, tmp_path, column):
    with gzip.open(shared_data / "scores" / "cadd_v1.6_anno.chr5.hg38.tsv.gz", "rt") as file:
        _, titles, *rows = (line.rstrip().split("\t") for line in file)
    origin = int(rows[0][1]) - 1  # moved to a contig's start, to keep the genome small
    scores = {("5", int(row[1]) - origin, row[3]): float(row[titles.index(column)]) for row in rows}
    refs = {int(row[1]) - origin: row[2] for row in rows}
    genome = {"5": "".join(refs.get(pos, "N") for pos in range(1, max(refs) + 1))}
    world = World(genome, {("5", pos): () for pos in sorted(refs)}, published=scores)
    db = regscore.open(world.write(tmp_path / "db", chunk_length=1024).path)
    for pos, ref in refs.items():
        for alt in "ACGT".replace(ref, ""):
            found, score = db.score("5", pos, ref, alt), scores.get(("5", pos, alt))
            assert (found.score, found.status) == (score, "no_score" if score is None else "scored")


def test_a_histogram_out_of_order_and_flanks_off_their_bases_are_refused(world, tmp_path):
    store, writer = Store(world.path), StoreWriter(tmp_path)
    for name in (*store.score_arrays, "ref"):
        writer.append(name, store[name].read())
    writer.add_flanks(
        flanks_of(store.contigs, store.regions()), lambda at: store.bases_at(at.loci())
    )
    writer.append(FLANK_BASES, np.uint8([65]))
    backwards = Histogram(store.distribution.codes[::-1], store.distribution.counts)
    writer.finish(store.about, store.contigs, store.regions(), histogram=backwards)
    with pytest.raises(StoreError, match="histogram/code"):
        Store(tmp_path).percentile(0, 0)
    with pytest.raises(StoreError, match="flanks"):
        Store(tmp_path).bases_at(store.regions().ends)
