"""The fast path for a few values from many chunks, against the arrays that were written."""

import numpy as np
import pytest

from regscore import StoreError
from regscore.genome.intervals import Intervals
from regscore.store import Store, arrays
from regscore.store.gather import gather, gather_words, item_getter
from regscore.store.shards import decode_tail, encode_shard
from support import random_store

LENGTH = 1024


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "int64", "float32"])
def test_gather_gives_the_values_of_every_type(dtype):
    random = np.random.default_rng(0)
    values = random.integers(0, 60_000, 5 * LENGTH // 64).repeat(64) ^ random.integers(
        0, 2, 5 * LENGTH
    )
    values = values.astype(dtype)
    shard, _ = encode_shard(values, LENGTH, 5)
    chunks = [(shard[start:stop], crc) for start, stop, crc in decode_tail(shard[-104:])]
    places, scratch = random.permutation(len(values)), np.empty((5, LENGTH), dtype)
    assert np.array_equal(gather(chunks, places, scratch), values[places])
    for count in 1, 3, 25, 80:
        words = np.sort(random.integers(0, len(values) // 64, count))
        assert np.array_equal(gather_words(chunks, words, scratch), values.reshape(-1, 64)[words])
    item = item_getter(*chunks[1], values.dtype, LENGTH)
    assert list(map(item, range(LENGTH))) == values[LENGTH : 2 * LENGTH].tolist()
    chunks[3] = (chunks[3][0], chunks[2][1])
    assert item_getter(*chunks[3], values.dtype, LENGTH) is None
    assert gather(chunks, places, scratch) is None
    assert gather_words(chunks, words, scratch) is None


@pytest.mark.parametrize("chunk_length", [100, 128, LENGTH])
def test_sparse_takes_are_right_and_name_a_damaged_file(tmp_path, monkeypatch, chunk_length):
    monkeypatch.setattr(arrays, "_MAX_READ", 6 * chunk_length)
    truth = random_store(tmp_path / "db", 0, {"chr1": 60_000}, chunk_length, 8 * chunk_length)
    offsets = np.random.default_rng(1).permutation(np.arange(5, truth.regions.size, 97))
    for name in ("ref", "transition"):
        assert np.array_equal(Store(truth.path)[name].take(offsets), getattr(truth, name)[offsets])
    shard = truth.path / "scores.zarr/transition/c/1"
    data = bytearray(shard.read_bytes())
    data[len(data) // 3] ^= 1
    shard.write_bytes(data)
    with pytest.raises(StoreError, match="transition/c/1"):
        Store(truth.path)["transition"].take(offsets)


def test_negative_codes_keep_their_sign():
    values = np.resize(np.int32([-(2**31), -1207, -1, 0, 23_400, 2_000_000_000]), LENGTH)
    shard, _ = encode_shard(values, LENGTH, 1, name="score")
    ((start, stop, crc),) = decode_tail(shard[-24:])
    item = item_getter(shard[start:stop], crc, values.dtype, LENGTH)
    assert list(map(item, range(LENGTH))) == values.tolist()


@pytest.mark.parametrize("chunk_length", [64, 100, LENGTH])
def test_ranges_and_runs_of_offsets_are_read_right(tmp_path, monkeypatch, chunk_length):
    monkeypatch.setattr(arrays, "_MAX_READ", 6 * chunk_length)
    truth = random_store(tmp_path / "db", 0, {"chr1": 20_000}, chunk_length, 8 * chunk_length)
    array, random = Store(truth.path)["transition"], np.random.default_rng(2)
    for count in 0, 1, 2, 20, 2000:
        edges = np.sort(random.choice(len(array) + 1, 2 * count, replace=False))
        ranges = Intervals(edges[::2], edges[1::2])
        assert np.array_equal(array.read_ranges(ranges), truth.transition[ranges.loci()])
    starts = np.arange(60, len(array) - 70, 700)
    ranges = Intervals(starts, starts + 70)
    assert np.array_equal(array.read_ranges(ranges), truth.transition[ranges.loci()])
    for offsets in np.arange(3, 500), np.r_[3, 5, 4, 6:500], np.r_[3, 3, 5:500]:
        assert np.array_equal(array.take(offsets), truth.transition[offsets])
