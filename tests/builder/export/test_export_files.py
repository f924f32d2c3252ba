"""Where exports land, what they are called, and what is left when they fail."""

import errno
import resource
import shutil
import subprocess
from types import SimpleNamespace

import pyBigWig
import pysam
import pytest
from export_support import KINDS, contents, export_here, make_database, rows_of

from regscore.errors import InputError, LimitError, StoreError
from regscore.io.checksums import parse_checksums
from regscore_builder.export import export_release, release, spans
from regscore_builder.formats import tabix
from regscore_builder.formats.bbi import writing as bbi
from regscore_builder.pipeline import build
from regscore_builder.runtime.workers import Workers
from support import needs, run, serving


def assert_checksums(folder):
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=folder, check=True)
    return set(parse_checksums((folder / "SHA256SUMS").read_text()))


def test_bytes_do_not_depend_on_the_workers(database, tmp_path, monkeypatch):
    monkeypatch.setattr(spans, "SPAN_LENGTH", 9973)
    run("export", database.path, *KINDS, "-o", tmp_path / "two", "--workers", 2)
    assert contents(tmp_path / "two") == contents(
        export_here(database, *KINDS, to=tmp_path / "one")
    )


def test_a_remote_database_exports_the_same_files(database, exported, tmp_path):
    with serving(database.path) as site:
        export_here(SimpleNamespace(path=site.url), "bed", to=tmp_path)
    assert (tmp_path / "test.bed.gz").read_bytes() == (exported / "test.bed.gz").read_bytes()


def test_a_file_for_each_contig_that_has_scores(database, exported, tmp_path):
    export_here(database, "bed", "bigwig", to=tmp_path, per_contig=True, naming="plain")
    assert len(list(tmp_path.glob("*.bed.gz"))) == len(list(tmp_path.glob("*.transition.bw"))) == 3
    whole = rows_of(exported / "test.bed.gz")
    for own, plain in ("chr2", "2"), ("chr10", "10"), ("chrM", "MT"):
        rows = [[plain, *row[1:]] for row in whole if row[0] == own]
        with pysam.TabixFile(str(tmp_path / f"test.{plain}.bed.gz")) as table:
            assert [line.split("\t") for line in table.fetch()] == rows
        with pyBigWig.open(str(tmp_path / f"test.{plain}.transition.bw")) as part:
            assert part.header()["nBasesCovered"] == sum(int(b) - int(a) for _, a, b, *_ in rows)
            with pyBigWig.open(str(exported / "test.transition.bw")) as track:
                assert part.intervals(plain) == track.intervals(own)


def test_too_many_contigs_for_a_file_each(database, tmp_path, monkeypatch):
    monkeypatch.setattr(release, "MAX_CONTIG_FILES", 2)
    with pytest.raises(LimitError, match="3 contigs have scores"):
        export_here(database, "bed", to=tmp_path, per_contig=True)


def test_odd_contig_names_stay_apart_and_inside_the_folder(tmp_path):
    names = ["1", "chr1", "../up", "HLA-A*01:01", "X"]
    database = make_database(tmp_path / "db", dict.fromkeys(names, 3000))
    out = export_here(database, "bed", to=tmp_path / "out", per_contig=True, naming="ucsc")
    found = {rows_of(path)[0][0] for path in out.glob("*.bed.gz")}
    assert found == {*names[:-1], "chrX"}


def test_a_contig_name_cannot_break_out_of_a_vcf_header(tmp_path):
    database = make_database(tmp_path / "db", {"a>,length=1": 3000, "b": 3000})
    with pytest.raises(InputError, match="VCF does not allow the contig name"):
        export_here(database, "vcf", to=tmp_path / "out")


@needs("sha256sum")
def test_exports_add_up_and_leave_other_files_alone(database, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    (tmp_path / "test.bed.gz.csi").write_text("an index of older data")
    export_here(database, "remm", to=tmp_path)
    export_here(database, "bed", to=tmp_path)
    listed = assert_checksums(tmp_path)
    assert {"test.bed.gz", "test.bed.gz.tbi", "test.remm.tsv.gz"} <= listed
    assert {path.name for path in tmp_path.iterdir()} - listed == {"index.html", "SHA256SUMS"}
    assert (tmp_path / "index.html").read_text() == "mine"


def test_an_export_keeps_every_line_of_a_users_own_checksums(database, tmp_path):
    theirs = f"# reads\nSHA256 (a.bam) = {'a' * 64}\n{'b' * 64} *on tape.bam\n"
    (tmp_path / "SHA256SUMS").write_text(theirs)
    for _ in range(2):
        listing = (export_here(database, "bed", to=tmp_path) / "SHA256SUMS").read_text()
        assert listing.startswith(theirs) and listing.count("test.bed.gz\n") == 1


@needs("sha256sum")
@pytest.mark.parametrize("place", ["", "downloads"])
def test_exports_join_their_own_release(database, tmp_path, place):
    folder = shutil.copytree(database.path, tmp_path / "db")
    export_here(SimpleNamespace(path=folder), "remm", "hub", to=folder / place)
    assert {"downloads/test.remm.tsv.gz", "hub/hub.txt", "index.html"} <= assert_checksums(folder)
    assert 'href="downloads/test.remm.tsv.gz"' in (folder / "index.html").read_text()
    make_database(folder)  # a rebuild would refuse files that it did not know as its own


def test_another_database_is_no_place_for_exports(database, tmp_path):
    other = make_database(tmp_path / "other", seed=1).path
    for place in other, other / "downloads", other / "scores.zarr" / "ref":
        with pytest.raises(InputError, match="belongs to a database"):
            export_here(database, "bed", to=place)


def test_a_release_stores_each_bigwig_once(tmp_path):
    folder = make_database(tmp_path / "db", one_score=True).path
    export_release(folder, Workers())
    tracks = [*folder.glob("*/*.transition.bw"), *folder.glob("*/*.transversion.bw")]
    assert len(tracks) == 4 and len({path.stat().st_ino for path in tracks}) == 1
    assert not list(folder.rglob(".*"))


def test_what_an_imported_database_lacks_is_named(tmp_path):
    folder = make_database(tmp_path / "db", published=True).path
    export_release(folder, Workers())
    assert "bigBed" not in (folder / "hub" / "hub.txt").read_text()
    for kind in "elements", "features":
        result = run("export", folder, kind, "-o", tmp_path / "out", fails=True)
        assert f"test holds no {kind}" in result.output


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("missing", [1, 3000])
def test_a_full_disk_is_an_error_and_changes_nothing(database, tmp_path, kind, missing):
    before = contents(export_here(database, kind, to=tmp_path))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max(map(len, before.values())) - missing, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            export_here(database, kind, to=tmp_path, naming="ucsc", email="a@example.org")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(tmp_path))
    assert contents(tmp_path) == before and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("kind", ["bed", "bigwig"])
def test_a_file_that_does_not_read_back_is_not_published(database, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(tabix.TabixWriter, "_bin", lambda *_: 37_000)
    monkeypatch.setattr(bbi, "position_of", lambda loci: loci & 0xFFF)
    with pytest.raises(OSError, match="does not read back"):
        export_here(database, kind, to=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_damaged_store_exports_nothing(tmp_path):
    database = make_database(tmp_path / "db")
    (database.path / "scores.zarr/transversion/c/3").unlink()
    with pytest.raises(StoreError, match="missing"):
        export_here(database, "bed", to=tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_the_bed_imports_as_the_database_it_came_from(database, exported, tmp_path):
    sizes = tmp_path / "genome.sizes"
    sizes.write_text("".join(f"{name}\t{size}\n" for name, size in database.lengths.items()))
    options = "--format", "bed", "--genome", sizes, "--assembly", "hg19", "-o", tmp_path / "db"
    run("import", exported / "test.bed.gz", *options)
    export_here(SimpleNamespace(path=tmp_path / "db"), "bed", to=tmp_path / "again")
    (again,) = (tmp_path / "again").glob("*.bed.gz")
    assert rows_of(again) == rows_of(exported / "test.bed.gz")


def test_an_unchanged_build_keeps_what_was_exported_into_it(
    simulated, built, tmp_path, monkeypatch
):
    monkeypatch.undo()  # `built` has parts of the usual length
    release = shutil.copytree(built, tmp_path / "db")
    work = shutil.copytree(built.with_name("db.work"), tmp_path / "db.work")
    before = contents(export_here(SimpleNamespace(path=release), "remm", to=release))
    for forgotten in False, True:
        if forgotten:  # the release is then made again, as after a repair
            shutil.rmtree(work / "releases")
        build(simulated / "recipe.toml", release, Workers(), partition_size=1 << 16)
        assert contents(release) == before
