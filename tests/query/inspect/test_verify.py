import shutil

import numpy as np
import pytest

from regscore.inspect.verify import verify
from regscore.store import Store
from regscore_builder.store import StoreWriter, new_release
from support import random_store, run, serving


def flip(path, other):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 4
    path.write_bytes(data)


DAMAGE = {
    "flipped": flip,
    "truncated": lambda path, other: path.write_bytes(path.read_bytes()[:-30]),
    "emptied": lambda path, other: path.write_bytes(b""),
    "extended": lambda path, other: path.write_bytes(path.read_bytes() + b"x"),
    "deleted": lambda path, other: path.unlink(),
    "from another build": lambda path, other: shutil.copyfile(other, path),
}


@pytest.fixture(scope="module")
def two_builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    return [random_store(folder / f"db{seed}", seed).path for seed in (0, 1)]


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "name",
    [
        "scores.zarr/transition/c/1",
        "scores.zarr/zarr.json",
        "scores.zarr/manifest.json",
        "SHA256SUMS",
    ],
)
def test_damage_is_named_locally_and_by_url(two_builds, tmp_path, damage, name):
    copy = shutil.copytree(two_builds[0], tmp_path / "db")
    DAMAGE[damage](copy / name, two_builds[1] / name)
    with serving(copy) as site:
        for location in copy, site.url:
            assert name in run("verify", location, fails=True).stderr


def test_a_sound_release_passes(built):
    files = sum(path.is_file() for path in built.rglob("*"))
    with serving(built) as site:
        for location in built, site.url:
            verdict = verify(location, sample=300)
            assert (verdict.faults, verdict.rescored) == ([], 300)
            assert verdict.store_files + verdict.other_files == files - 1  # all but SHA256SUMS
    assert run("verify", built).stdout.count("OK") == 3


def test_every_damaged_download_is_listed(built, tmp_path):
    copy = shutil.copytree(built, tmp_path / "db")
    flip(copy / "downloads/simulated.bed.gz", None)
    (copy / "hub/hub.txt").unlink()
    message = run("verify", copy, fails=True).stderr
    assert (
        "2 faults" in message and "simulated.bed.gz: does not" in message and "hub.txt" in message
    )
    assert "SHA256SUMS" not in run("verify", copy / "scores.zarr").stdout


def test_a_dropped_connection_is_a_fault(two_builds):
    with serving(two_builds[0]) as site:
        site.drop.add("scores.zarr/ref/c/0")
        assert "ref/c/0: the connection failed" in run("verify", site.url, fails=True).stderr


def test_a_list_cannot_send_the_check_outside_the_release(two_builds, tmp_path):
    copy = shutil.copytree(two_builds[0], tmp_path / "db")
    with (copy / "SHA256SUMS").open("a") as listing:
        listing.write(f"{'0' * 64}  ../elsewhere\n")
    assert "no file of the release" in run("verify", copy, fails=True).stderr


@pytest.mark.parametrize("array", ["transversion", "features/phylop_100"])
def test_scores_that_the_features_do_not_give_are_found(built, tmp_path, array):
    """Every checksum is right here: the values were wrong when they were written."""
    source = Store(built)
    with new_release(tmp_path / "db") as release:
        writer = StoreWriter(release)
        for name in source.manifest.arrays:
            if name.partition("/")[0] not in ("regions", "coding", "contigs", "histogram"):
                writer.append(name, np.roll(source[name].read(), name == array))
        writer.finish(source.about, source.contigs, source.regions())
    assert verify(tmp_path / "db", sample=0).faults == []
    assert "sampled scores are not the model's" in run("verify", tmp_path / "db", fails=True).stderr
