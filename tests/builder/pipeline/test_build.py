"""What a build gives, and what a rebuild redoes."""

import re
import shutil

import numpy as np
import pytest

from faults import contents
from regscore.errors import InputError
from regscore.store import Store, encode_scores
from regscore_builder.features import Annotator
from regscore_builder.pipeline import build
from regscore_builder.runtime.work import work_beside
from regscore_builder.runtime.workers import Workers
from regscore_builder.simulate import simulate
from regscore_builder.training import estimator_for_recipe


def rebuild(inputs, output, caplog, **options):
    """The features computed and the partitions scored, or None if there was nothing to do."""
    caplog.clear()
    options = {"export": False, "report": False, "partition_size": 1 << 16} | options
    with caplog.at_level("INFO", "regscore_builder"):
        build(inputs / "recipe.toml", output, Workers(), **options)
    counts = re.search(r"Computed (\d+) of 40 features, and scored (\d+) of", caplog.text)
    return counts and (int(counts[1]), int(counts[2]))


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def inputs(simulated, tmp_path):
    return shutil.copytree(simulated, tmp_path / "in puts é")


def test_the_scores_are_scikit_learns_on_the_stored_features(simulated, built):
    store = Store(built)
    forest, model = estimator_for_recipe(simulated / "recipe.toml", work_beside(built).folder)
    for allele, array in enumerate(store.score_arrays):
        columns = [
            np.full(store.positions, allele)
            if feature.op == "allele"
            else store[f"features/{feature.name}"].read()
            for feature in store.about.features
        ]
        expected = forest.predict_proba(model.impute(np.column_stack(columns)))[:, 1]
        codes = store[array].read()
        assert np.abs(codes / 10_000 - expected).max() <= 0.00005 + 1e-9
        assert (codes == encode_scores(expected)).mean() > 0.999  # exact ties may round either way


def test_the_partition_size_changes_no_value(simulated, built, tmp_path, caplog):
    rebuild(simulated, tmp_path / "db", caplog, partition_size=15_001)
    first, second = Store(built), Store(tmp_path / "db")
    assert first["ref"].layout != second["ref"].layout
    assert first.about.features == second.about.features
    assert first.manifest.arrays.keys() == second.manifest.arrays.keys()
    for name in first.manifest.arrays:
        np.testing.assert_array_equal(first[name].read(), second[name].read())


def test_a_rebuild_redoes_only_what_changed_and_equals_a_clean_one(inputs, tmp_path, caplog):
    output = tmp_path / "db"
    assert rebuild(inputs, output, caplog) == (40, 4)
    (inputs / "genome.fa").touch()
    assert rebuild(inputs, output, caplog) is None

    edit(inputs / "recipe.toml", "trees = 30", "trees = 20")
    assert rebuild(inputs, output, caplog) == (0, 4)
    simulate(tmp_path / "other", 200_000, seed=1)
    shutil.copyfile(tmp_path / "other/tracks/gerp.bw", inputs / "tracks/gerp.bw")
    assert rebuild(inputs, output, caplog) == (1, 4)

    (output / "scores.zarr/transition/c/2").write_bytes(
        b"rot"
    )  # and so its link in the work folder
    assert rebuild(inputs, output, caplog) == (0, 1)

    rebuild(inputs, tmp_path / "clean", caplog)
    assert contents(output) == contents(tmp_path / "clean")
    kept = [
        {path.name for path in tmp_path.glob(f"{db}.work/shards/*/*")} for db in ("db", "clean")
    ]
    assert kept[0] == kept[1]


@pytest.mark.parametrize("in_training", [True, False])
def test_a_track_that_changes_in_mid_build_leaves_no_trace(
    inputs, tmp_path, caplog, monkeypatch, in_training
):
    track, fill = inputs / "tracks/gerp.bw", Annotator.fill_each
    original = track.read_bytes()

    def fill_from_a_changed_track(annotator, outs, intervals):
        if in_training or intervals.size == 1 << 16:  # the size of a partition
            track.write_bytes(original + b"changed")
            for out in outs.values():
                out[:] = 7
        else:
            fill(annotator, outs, intervals)

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"gerp\.bw.*changed"):
        patch.setattr(Annotator, "fill_each", fill_from_a_changed_track)
        rebuild(inputs, tmp_path / "db", caplog)
    assert not (tmp_path / "db").exists()
    assert any(tmp_path.glob("db.work/training/*")) != in_training
    track.write_bytes(original)
    assert rebuild(inputs, tmp_path / "db", caplog) == (40, 4)


def test_a_release_holds_no_local_path(simulated, built):
    folder = str(simulated.parent).encode()
    for path in built.rglob("*"):
        assert path.is_dir() or folder not in path.read_bytes(), path
