import pytest

from regscore.errors import InputError
from regscore.store import Store
from regscore_builder.store import new_release, release
from support import random_store


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_release_replaces_the_last_one_whole(tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(release, "_exchange", lambda *folders: False)
    random_store(tmp_path / "db", seed=1)
    second = random_store(tmp_path / "db", seed=2, one_score=True)
    assert (Store(second.path)["score"].read() == second.transition).all()
    assert not (second.path / "scores.zarr/transition").exists()
    assert list(tmp_path.iterdir()) == [second.path]


def test_a_failed_release_leaves_the_last_one(tmp_path):
    first = random_store(tmp_path / "db")
    with pytest.raises(ZeroDivisionError), new_release(first.path) as staged:
        (staged / "half").write_text(str(1 / 0))
    assert release.is_intact(first.path)


@pytest.mark.parametrize("name", ["db/thesis.txt", "db/scores.zarr/zarr.json", "db.work/notes"])
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text("precious")
    with pytest.raises(InputError, match="Move it"):
        random_store(tmp_path / "db")
    assert (tmp_path / name).read_text() == "precious"


def test_a_file_saved_into_a_release_is_not_lost(tmp_path):
    first = random_store(tmp_path / "db")
    (first.path / "ranked.tsv").write_text("precious")
    with pytest.raises(InputError, match=r"ranked\.tsv"):
        random_store(first.path, seed=2)
    assert (first.path / "ranked.tsv").read_text() == "precious"


def test_two_writers_cannot_share_a_folder(tmp_path):
    with release.claim(tmp_path / "db"), pytest.raises(InputError, match="another regscore"):
        random_store(tmp_path / "db")


def test_damage_is_noticed(tmp_path):
    database = random_store(tmp_path / "db").path
    (database / "scores.zarr/ref/c/0").write_bytes(b"")
    assert not release.is_intact(database)
