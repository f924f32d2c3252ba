import pickle
import shutil

import numpy as np
import pytest
import xarray
import zarr

from regscore.errors import StoreError
from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Intervals
from regscore.store import Store, encode_scores
from regscore_builder.store import StoreWriter
from support import random_store, serving


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return random_store(tmp_path_factory.mktemp("store") / "db", chunk_length=16)


@pytest.fixture
def copy(truth, tmp_path):
    return shutil.copytree(truth.path, tmp_path / "copy") / "scores.zarr"


def test_our_reader_agrees_with_zarr_and_xarray(truth):
    store = Store(truth.path)
    group = zarr.open_group(truth.path / "scores.zarr", mode="r")
    for name in store.manifest.arrays:
        assert store[name].read().tolist() == group[name][:].tolist()
    dataset = xarray.open_zarr(truth.path / "scores.zarr", chunks=None)
    np.testing.assert_allclose(dataset["transition"], truth.transition / 10_000, rtol=1e-12)


def test_ranges_and_scattered_offsets(truth):
    array, random = Store(truth.path)["transversion"], np.random.default_rng(0)
    for count in (0, 1, 2, 5, 50, 5000):
        offsets = random.integers(0, len(array), count)
        assert (array.take(offsets) == truth.transversion[offsets]).all()
        start, stop = sorted(random.integers(0, len(array) + 1, 2))
        assert (array.read(start, stop) == truth.transversion[start:stop]).all()
    with pytest.raises(StoreError):
        array.take(np.array([-1]))


def test_the_regions_near_a_locus_locate_it_as_the_whole_table_does(truth):
    store = Store(truth.path)
    assert len(store.manifest.directories["regions"]) > 2
    for locus in np.concatenate(
        [truth.regions.starts - 1, truth.regions.starts, truth.regions.ends]
    ):
        near, loci = store.regions_at(locus), np.array([locus])
        assert len(near) <= 16
        assert near.locate(loci) == truth.regions.locate(loci)
        assert near.rank(loci) == truth.regions.rank(loci)


def test_percentiles_are_the_share_of_lower_scores_in_both_classes(truth):
    pooled = np.concatenate([truth.transition, truth.transversion])
    expected = [100 * (pooled < code).mean() for code in truth.transition[:50]]
    found = Store(truth.path).percentiles(truth.transition[:50], np.arange(50))
    np.testing.assert_allclose(found, expected)


def test_scores_are_rounded_and_never_wrapped():
    assert encode_scores([0, 0.00004, 0.12346, 1]).tolist() == [0, 0, 1235, 10_000]
    for wrong in (np.nan, -0.01, 7.0):
        with pytest.raises(ValueError, match="between 0 and 1"):
            encode_scores([0.5, wrong])


def test_no_flipped_bit_gives_a_wrong_value(truth, copy):
    shard = copy / "transition/c/1"
    original, refused = shard.read_bytes(), 0
    for at in range(0, len(original), 3):
        shard.write_bytes(original[:at] + bytes([original[at] ^ 1 << at % 8]) + original[at + 1 :])
        try:
            assert (Store(copy)["transition"].read() == truth.transition).all()
        except StoreError as error:
            refused += "transition/c/1" in str(error)
    assert refused > 0.9 * len(original) / 3  # the rest hit Zarr's own copy of a checksum


@pytest.mark.parametrize("keep", [None, 0, 40, -1])
def test_a_deleted_or_truncated_shard_is_named(copy, keep):
    shard = copy / "ref/c/2"
    shard.unlink() if keep is None else shard.write_bytes(shard.read_bytes()[:keep])
    with pytest.raises(StoreError, match="ref/c/2"):
        Store(copy)["ref"].read()


def test_an_open_reader_never_mixes_two_builds(tmp_path):
    first = random_store(tmp_path / "db", seed=1)
    reader = Store(first.path)
    pickled = pickle.dumps(reader)
    assert reader["transition"].item(0) == first.transition[0]
    second = random_store(tmp_path / "db", seed=2)
    for old in (reader, pickle.loads(pickled)):
        for offset in (100, 1000):  # in a shard whose index is known, and in one not yet opened
            with pytest.raises(StoreError, match="another build"):
                old["transition"].item(offset)
    assert Store(second.path)["transition"].item(1000) == second.transition[1000]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format_version":2', b'"format_version":3', "too new"),
        (b'"format_version":2', b'"format_version":0', "damaged"),
        (b'"assembly":"sim1"', b'"assembly":"sim2"', "damaged"),
        (b'"ref/c/0"', b'"../../c/0"', "not a regscore manifest"),
    ],
)
def test_a_changed_manifest_is_refused(copy, old, new, message):
    manifest = copy / "manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(old, new))
    with pytest.raises(StoreError, match=message):
        Store(copy)


@pytest.mark.parametrize(
    ("contig", "starts", "ends"),
    [(0, [50, 10], [60, 20]), (0, [10, 15], [20, 25]), (0, [10, 4995], [20, 5005]), (7, [0], [20])],
)
def test_an_unsound_region_table_is_refused_despite_its_checksums(
    truth, tmp_path, contig, starts, ends
):
    writer = StoreWriter(tmp_path)
    writer.append("score", np.zeros(20, np.uint16))
    regions = Intervals(to_loci(contig, starts), to_loci(contig, ends))
    writer.finish(Store(truth.path).about, truth.contigs, regions)
    known = contig < len(truth.contigs)
    fault = "regions: the table's intervals" if known else "regions/contig: the array holds a value"
    with pytest.raises(StoreError, match=fault):
        Store(tmp_path).regions()


def test_a_folder_without_a_database_is_named(tmp_path):
    with pytest.raises(StoreError, match=f"no regscore database.*{tmp_path}"):
        Store(tmp_path)


def test_remote_reads_equal_local_ones(truth):
    with serving(truth.path.parent) as site:
        for location in ("db", "db/", "db/scores.zarr"):
            store = pickle.loads(pickle.dumps(Store(f"{site.url}/{location}")))
            assert (store["transition"].read() == truth.transition).all()


def test_remote_faults_are_errors_that_keep_credentials_out(copy):
    (copy / "ref/c/0").unlink()
    with serving(copy) as site:
        store = Store(site.url.replace("//", "//user:secret@") + "?token=secret")
        site.drop.add("ref/c/1")
        for offset, message in (0, "ref/c/0.*404"), (256, "ref/c/1.*connection failed"):
            with pytest.raises(StoreError, match=message) as raised:
                store["ref"].item(offset)
            assert "secret" not in str(raised.value)
    with serving(copy, ranges=False) as site, pytest.raises(StoreError, match="range requests"):
        Store(site.url)["transition"].item(0)
