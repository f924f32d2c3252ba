"""`regscore.open` and its calls: local and remote, in threads and in other processes."""

import multiprocessing
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

import regscore
from naive_rule import random_world
from regscore import AssemblyError, InputError, LimitError, StoreError
from regscore.genome.contigs import position_of
from support import random_store, run, serving


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return random_world(5).write(tmp_path_factory.mktemp("api") / "db")


@pytest.fixture(scope="module")
def variants(world):
    return [
        (*place, "A", "GCT"[place[1] % 3]) for place in world.codes if world.stored(*place) == "A"
    ]


def columns_of(variants):
    return [list(column) for column in zip(*variants, strict=True)]


def test_lookup_takes_columns_of_any_usual_type(world, variants):
    db = regscore.open(world.path)
    columns = columns_of([variant for variant in variants[::-7] if variant[0] != "chrM"])
    expected = db.lookup(*columns)
    assert expected["pos"].tolist() == columns[1] and (expected["status"] == "scored").all()

    def shuffled_index(values):
        return pd.Series(values, index=range(len(values), 0, -1), dtype="category")

    for kind in (tuple, np.array, pd.Series, pl.Series, shuffled_index):
        found = db.lookup(*map(kind, columns)).reset_index(drop=True)
        pd.testing.assert_frame_equal(found, expected)
    numbered = [int(chrom[3:]) for chrom in columns[0]]
    found = db.lookup(numbered, np.array(columns[1], float), *columns[2:])
    assert found["score"].tolist() == expected["score"].tolist()
    odd = db.lookup([1, "X", "chr1"], [5, 5, 5], ["A", "A", "A"], [np.nan, "G", None])
    assert odd["status"].tolist() == ["unsupported", "unknown_contig", "unsupported"]
    assert db.lookup([], [], [], []).dtypes.equals(expected.dtypes)


def test_large_lookups_keep_their_order(world, variants, monkeypatch):
    monkeypatch.setattr("regscore.lookup.columns._PART", 50)
    shuffled = [variants[at] for at in np.random.default_rng(0).permutation(len(variants))]
    frame = regscore.open(world.path).lookup(*columns_of(shuffled))
    assert frame["score"].tolist() == [world.answer(*variant)["score"] for variant in shuffled]


def test_mistakes_in_arguments_are_named(world, variants):
    db = regscore.open(world.path)
    mistakes = {
        "differ in length": (["1"], [1, 2], ["A"], ["G"]),
        r"positions\[1\] is .2.5": (["1", "1"], [1, 2.5], ["A", "A"], ["G", "G"]),
        "count from 1": (["1"], [0], ["A"], ["G"]),
        "beyond the contig": (["1"], [9000], ["A"], ["G"]),
        "negative": (["1"], [-1], ["A"], ["G"]),
        "one value for each": ("1", [1], "A", "G"),
    }
    for message, arguments in mistakes.items():
        with pytest.raises(InputError, match=message):
            db.lookup(*arguments)
    with pytest.raises(InputError, match="whole number"):
        db.score("chr1", 1.5, "A", "G")
    with pytest.raises(LimitError):
        db.score("chr1", 1, "A", "A" * 10_000_001)
    chroms, positions, refs, alts = columns_of(variants)
    with pytest.raises(AssemblyError, match="another assembly"):
        db.lookup(chroms, positions, alts, refs)


def test_region_is_a_dataset_of_the_scored_positions(world):
    db = regscore.open(world.path)
    found = db.region("2:101-900")
    places = [place for place in world.codes if place[0] == "chr2" and 101 <= place[1] <= 900]
    assert list(zip(found.chrom.values, found.pos.values, strict=True)) == places
    assert found.ref.values.tolist() == [world.stored(*place) for place in places]
    assert found.transversion.values.tolist() == [world.codes[at][1] / 10_000 for at in places]
    assert db.region("chrEmpty").sizes == {"position": 0}


def test_threads_and_processes_share_a_database(world, variants):
    db = regscore.open(world.path)
    expected = [world.answer(*variant) for variant in variants]
    with ThreadPoolExecutor(8) as pool:
        assert [answer.row() for answer in pool.map(db.score, *columns_of(variants))] == expected
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(db.score, *variants[0]).result().row() == expected[0]


def test_one_score_serves_both_classes(tmp_path):
    truth = random_store(tmp_path / "db", one_score=True)
    pos, ref = int(position_of(truth.regions.starts[0])) + 1, chr(truth.ref[0])
    alts = sorted(set("ACGT") - {ref})
    frame = regscore.open(truth.path).lookup(["1"] * 3, [pos] * 3, [ref] * 3, alts)
    assert frame["score"].tolist() == [truth.transition[0] / 10_000] * 3
    assert frame["genes"].tolist() == [""] * 3


def test_a_url_gives_the_same_answers_and_fetches_little(tmp_path):
    truth = random_store(tmp_path / "db", 0, {"chr1": 900_000, "chr2": 600_000}, 256, 16_384)
    local = regscore.open(truth.path)
    size = sum(path.stat().st_size for path in truth.path.glob("scores.zarr/**/c/*"))
    offsets = [7, 500_000]
    positions = position_of(truth.regions.loci_at(np.array(offsets))) + 1
    refs = [chr(truth.ref[offset]) for offset in offsets]
    columns = (["chr1", "chr2"], positions, refs, [ref + "TT" for ref in refs])
    rows = "".join("{} {} {} {}\n".format(*row) for row in zip(*columns, strict=True))
    with serving(truth.path) as site:
        db = pickle.loads(pickle.dumps(regscore.open(site.url)))
        site.requests.clear()
        frame = db.lookup(*columns)
        assert frame.equals(local.lookup(*columns)) and frame["score"].notna().all()
        assert sum(sent for _, sent in site.requests) < size / 50
        assert db.region("chr2:1-900").identical(local.region("chr2:1-900"))
        for command, text in ((["annotate", "-"], rows), (["query", "chr1:1-500"], None)):
            here, there = (
                run(command[0], at, command[1], stdin=text) for at in (truth.path, site.url)
            )
            assert here.stdout == there.stdout


@pytest.mark.parametrize("fault", ["missing", "dropped", "no ranges", "flipped"])
def test_a_fault_is_an_error_and_never_a_missing_score(world, variants, tmp_path, fault):
    folder = shutil.copytree(world.path, tmp_path / "db")
    shard = "scores.zarr/ref/c/0"
    if fault == "missing":
        (folder / shard).unlink()
    if fault == "flipped":
        data = (folder / shard).read_bytes()
        (folder / shard).write_bytes(data[:5] + b"\xff" * 600 + data[605:])
    message = "range requests" if fault == "no ranges" else shard
    with serving(folder, ranges=fault != "no ranges") as site:
        site.drop.update([shard] * (fault == "dropped"))
        db = regscore.open(site.url)
        for call in (
            lambda: db.score(*variants[0]),
            lambda: db.lookup(*columns_of(variants)),
            lambda: db.region("chr1"),
        ):
            with pytest.raises(StoreError, match=message):
                call()
        text, output = "{} {} {} {}".format(*variants[0]), tmp_path / "out.tsv"
        assert (
            message in run("annotate", site.url, "-", "-o", output, stdin=text, fails=True).stderr
        )
        assert not output.exists()
