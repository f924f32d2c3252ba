import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import regscore
from naive_rule import published_world, random_world
from regscore import InputError, StoreError
from regscore.store.arrays import Array
from support import serving


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return random_world(1).write(tmp_path_factory.mktemp("engine") / "db")


@pytest.mark.parametrize("chunks", [None, {}])
def test_values_at_10000_positions_equal_lookup(built, chunks, monkeypatch):
    monkeypatch.setattr("regscore.lookup.lazy.DASK_CHUNK", 30_000)
    dataset, db = xr.open_dataset(built, engine="regscore", chunks=chunks), regscore.open(built)
    offsets = np.random.default_rng(0).choice(db.store.positions, 10_000, replace=False)
    rows = dataset.isel(position=offsets).to_dataframe().query("ref != 'N'")
    assert len(rows) > 9_900
    features = [name for name in db.store.about.model.features if name in rows]
    assert len(features) == len(db.store.about.model.features) - 1
    for name, alts in ("transition", "GTAC"), ("transversion", "CATG"):
        alt = rows["ref"].map(dict(zip("ACGT", alts, strict=True)))
        found = db.lookup(rows["chrom"], rows["pos"], rows["ref"], alt, features=True)
        assert (found["score"] == rows[name]).all()
        assert (found["percentile"] == rows[f"{name}_percentile"]).all()
        pd.testing.assert_frame_equal(found[features], rows[features])


def test_each_alt_of_a_published_score_equals_lookup(tmp_path):
    world = published_world(1, "better").write(tmp_path / "db")
    rows = xr.open_dataset(world.path, engine="regscore").isel(position=slice(None)).to_dataframe()
    for alt in "ACGT":
        found = regscore.open(world.path).lookup(rows.assign(alt=alt))
        assert found["score"].notna().sum() > 1000
        np.testing.assert_array_equal(found["score"], rows[f"score_{alt}"])
        np.testing.assert_array_equal(found["percentile"], rows[f"percentile_{alt}"])


def test_opening_and_selecting_read_no_score(world, monkeypatch):
    load_index, read = Array._index, set()
    monkeypatch.setattr(Array, "_index", lambda a, shard: read.add(a.name) or load_index(a, shard))
    dataset = xr.open_dataset(world.path, engine="regscore", chunks={})
    repr(dataset.sel(chrom="chr2").transition)
    assert not read & {"ref", "transition", "transversion"}
    assert dataset.chunks == {"position": (len(world.codes),)}
    assert dataset.attrs["contigs"] == ["chr1", "chr2", "chrM"]


@pytest.mark.parametrize("chunks", [None, {}])
def test_selection_by_chrom_and_pos(world, chunks, monkeypatch):
    monkeypatch.setattr("regscore.lookup.lazy.DASK_CHUNK", 500)
    dataset = xr.open_dataset(world.path, engine="regscore", chunks=chunks)
    dataset = pickle.loads(pickle.dumps(dataset))

    def places(**labels):
        part = dataset.sel(labels)
        return list(zip(part.chrom.values.flat, part.pos.values.flat, strict=True))

    second = [place for place in world.codes if place[0] == "chr2"]
    assert places(chrom="chr2") == places(chrom=2, pos=slice(-5, 10**15)) == second
    assert places(chrom="chr2", pos=slice(second[3][1], second[90][1])) == second[3:91]
    assert places(chrom="chrEmpty") == places(chrom="chr1", pos=slice(9, 2)) == []
    assert places(chrom="chr2", pos=second[7][1]) == [second[7]]
    assert places(chrom=["chrM", "1"], pos=[1, 1]) == [("chrM", 1), ("chr1", 1)]
    worst = np.maximum(dataset.transition, dataset.transversion).sel(chrom="chr2").mean()
    assert float(worst) == pytest.approx(np.mean([max(world.codes[p]) for p in second]) / 10_000)
    assert dataset.pos[::-3].values.tolist() == [pos for _, pos in world.codes][::-3]
    means = dataset[["transition"]].compute().groupby("chrom").mean().transition
    assert means.sel(chrom="chr2") == pytest.approx(
        dataset.transition.sel(chrom="chr2").mean().values
    )

    gap = next(pos for pos in range(1, 1500) if ("chr2", pos) not in world.codes)
    for pos in gap, 0, 1.5, (1 << 40) + 1:
        with pytest.raises(KeyError):
            dataset.sel(chrom="chr2", pos=pos)
    with pytest.raises(KeyError, match="no contig 'chr9'"):
        dataset.sel(chrom="chr9")
    with pytest.raises(InputError, match="chrom"):
        dataset.sel(pos=1)


def test_only_databases_of_the_same_positions_combine(world, tmp_path):
    paths = [world.path, *(published_world(n).write(tmp_path / str(n)).path for n in (1, 2))]
    ours, same, other = (xr.open_dataset(path, engine="regscore").transition for path in paths)
    assert (ours - same).sizes == ours.sizes
    with pytest.raises(InputError, match="different positions"):
        ours - other


def test_reads_are_checked_also_by_url(world, tmp_path):
    copy = shutil.copytree(world.path, tmp_path / "db")
    shard = copy / "scores.zarr/transition/c/1"
    shard.write_bytes(b"\xff" * 40 + shard.read_bytes()[40:])
    with serving(copy) as site:
        dataset = xr.open_dataset(site.url, engine="regscore", chunks={}, drop_variables="ref")
        assert "ref" not in dataset and dataset.transversion.max().compute() == 1
        with pytest.raises(StoreError, match="transition/c/1"):
            dataset.transition.mean().compute()
