"""What counts as a release's own file, and what is never replaced or exposed."""

import stat

import pytest

from regscore.errors import InputError
from regscore.io.atomic import replacing
from regscore.io.checksums import is_ours, write_checksums
from regscore.store import Store
from regscore_builder.export import Request, export
from regscore_builder.runtime.workers import Workers
from regscore_builder.store.release import files_in, is_intact
from support import random_store, run


def save(path, text="precious"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def export_to(folder, release, kind):
    export(Store(release), Request((kind,)), folder, Workers())


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def release(tmp_path):
    folder = random_store(tmp_path / "db").path
    export_to(folder, folder, "bed")
    return folder


def test_all_that_a_build_writes_is_ours(built):
    assert all(is_ours(built, name) for name in files_in(built))


@pytest.mark.parametrize("place", ["cases", "downloads", "downloads/cases", "scores.zarr/cases"])
def test_a_users_own_checksums_make_nothing_ours(release, place):
    patient = save(release / place / "patient.vcf")
    write_checksums(patient.parent, [patient.name])
    assert not is_ours(release, f"{place}/patient.vcf")
    assert not is_ours(release, f"{place}/SHA256SUMS")
    with pytest.raises(InputError, match="would be lost"):
        random_store(release, seed=2)
    assert patient.read_text() == "precious"


def test_a_users_file_added_to_our_list_is_not_ours(release):
    save(release / "patient.vcf")
    write_checksums(release, ["patient.vcf"])
    assert not is_ours(release, "patient.vcf") and is_ours(release, "downloads/test.bed.gz")


@pytest.mark.parametrize(
    "name", ["scores.zarr/manifest.json", "index.html", "SHA256SUMS", "downloads/test.bed.gz"]
)
def test_no_output_replaces_a_databases_file(release, tmp_path, name):
    (tmp_path / "link").symlink_to(release / name)
    for output in release / name, tmp_path / "link":
        with pytest.raises(InputError, match="belongs to a database"), replacing(output):
            pass
    assert is_intact(release)


def test_a_command_may_write_beside_a_databases_files_and_not_over_them(release):
    run("query", release, "chr1:1-500", "-o", release / "mine.tsv")
    result = run("query", release, "chr1:1-500", "-o", release / "hub" / "a.tsv", fails=True)
    assert "belongs to a database" in result.output
    with pytest.raises(InputError, match="belongs to a database"):
        random_store(release / "downloads" / "inner")


@pytest.mark.parametrize("command", [["query", "chr1:1-500"], ["export", "bed"]])
def test_a_loop_of_links_is_named(release, tmp_path, command):
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    result = run(command[0], release, command[1], "-o", tmp_path / "loop", fails=True)
    assert "loop" in result.output and "symbolic links" in result.output


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
def test_a_replaced_file_keeps_its_mode(tmp_path, mode):
    path = save(tmp_path / "scored.tsv")
    path.chmod(mode)
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert mode_of(temporary) == 0o600
    assert (path.read_text(), mode_of(path)) == ("new", mode)


def test_a_private_release_and_its_exports_stay_private(release):
    bed = release / "downloads" / "test.bed.gz"
    bed.chmod(0o600)
    release.chmod(0o700)
    export_to(release, release, "bed")
    assert mode_of(bed) == 0o600
    random_store(release, seed=2)
    assert mode_of(release) == 0o700


def test_exports_that_go_with_an_old_release_are_named(release, caplog):
    random_store(release, seed=2)
    assert "downloads/test.bed.gz" in caplog.text


def test_an_export_replaces_only_its_own_hub_and_page(release, tmp_path):
    def refused(folder, name):
        before = (folder / name).read_text()
        with pytest.raises(InputError, match=f"{name}: this was not exported from this database"):
            export_to(folder, release, "hub")
        assert (folder / name).read_text() == before

    refused(save(tmp_path / "theirs" / "hub.txt", "hub lab\ntrack peaks\n").parent, "hub.txt")
    for _ in range(2):
        export_to(tmp_path / "ours", release, "hub")
    with (tmp_path / "ours" / "hub.txt").open("a") as hub:
        hub.write("\ntrack peaks\n")
    refused(tmp_path / "ours", "hub.txt")
    save(random_store(release, seed=2).path / "index.html")
    refused(release, "index.html")
