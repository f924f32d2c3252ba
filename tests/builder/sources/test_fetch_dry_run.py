"""`fetch --dry-run` on files far longer than the head that it reads."""

import gzip
import io
import random
import tarfile

import pybigtools
import pyBigWig
import pytest

from regscore.io import bgzf
from regscore_builder.sources import downloads, heads, rehearsal, transfers
from support import run, serving
from tiny import toml

HEAD = 4096
RANDOM = random.Random(0)
ROWS = "".join(f"chr1\t{at}\t{at + 1}\t{RANDOM.random()}\n" for at in range(20_000))
TABLE = f"chrom\tstart\tend\tz\n{ROWS}".encode()
HG19, HG38 = {"chr1": 249_250_621}, {"chr1": 248_956_422}


@pytest.fixture(autouse=True)
def small_heads(tmp_path, monkeypatch):
    monkeypatch.setenv("REGSCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(transfers, "RETRY_WAITS", (0,))
    for module in heads, rehearsal:
        monkeypatch.setattr(module, "HEAD_BYTES", HEAD)


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    bases = "".join(RANDOM.choices("ACGT", k=100_000))
    (tmp_path / "site" / "g.fa.gz").write_bytes(gzip.compress(f">chr1\n{bases}\n".encode()))
    with serving(tmp_path / "site") as site:
        site.folder = tmp_path / "site"
        yield site


def dry_run(site, name, op="max", fails=False, **keys):
    """The output's row for the source, its totals, and the messages."""
    document = {
        "name": "test",
        "genome": {"assembly": "hg38", "fasta": f"{site.url}/g.fa.gz"},
        "sources": {"s": {"path": f"{site.url}/{name}", **keys}},
        "regions": {"include": ["genome"]},
        "features": {"f": {"source": "s", "op": op, "field": "score"}},
        "model": {"path": "unused"},
    }
    path = site.folder.parent / "recipe.toml"
    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in document.items()))
    result = run("fetch", "--dry-run", path, fails=fails)
    lines = result.stdout.splitlines()
    return lines[2].split("\t")[2:], " ".join(lines[3:]), result.stderr


def in_tar(name, data):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "keys"),
    [
        ("t.tsv", TABLE, {}),
        ("t.tsv.gz", gzip.compress(TABLE), {}),
        ("t.tsv.bgz", bgzf.compress(TABLE) + bgzf.EOF, {}),
        ("t.tgz", in_tar("data/t.tsv.gz", gzip.compress(TABLE)), {"member": "*.tsv.gz"}),
    ],
    ids=["plain", "gzip", "bgzip", "tar"],
)
def test_a_head_shows_the_size_and_whether_the_columns_fit(site, name, data, keys):
    (site.folder / name).write_bytes(data)
    (size, status, parsed), totals, _ = dry_run(site, name, columns={"score": "z"}, **keys)
    assert (int(size), status) == (len(data), "to download") and int(parsed.split()[0]) > 50
    whole = len(data) + (site.folder / "g.fa.gz").stat().st_size
    assert f"To download: {whole / 1000:.1f} kB in 2 of 2 files" in totals
    assert sum(size for _, size in site.requests) == 2 * HEAD
    assert not downloads.cache().folder.exists()

    row, _, message = dry_run(site, name, fails=True, columns={"score": "zed"}, **keys)
    assert row[2] == "refused" and "1 to mend" in message and "zed" in message


def test_what_would_stop_a_build_fails_the_dry_run(site, monkeypatch):
    (site.folder / "t.tsv").write_bytes(TABLE)
    (site.folder / "cut.tsv.gz").write_bytes(gzip.compress(TABLE[:2000])[:-20])
    (site.folder / "small.tgz").write_bytes(in_tar("other.bed", TABLE[:100]))
    fits = {"columns": {"score": "z"}}
    for name, keys, words in [
        ("dead.tsv", {}, "404"),
        ("cut.tsv.gz", fits, "truncated"),
        ("small.tgz", {"member": "*.tsv"}, "It holds: other.bed"),
        ("t.tsv", {"extract": {"z": "x(?P<score>.*)"}}, "all unlike the pattern for z"),
        ("t.tsv", fits | {"liftover": f"{site.url}/t.tsv?chain"}, "UCSC chain"),
        ("t.tsv", fits | {"liftover": "absent.chain"}, "no such file"),
    ]:
        assert words in dry_run(site, name, fails=True, **keys)[2]
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 1000}))
    assert "only 1.0 kB is free" in dry_run(site, "t.tsv", fails=True, **fits)[2]


def test_a_mirror_or_being_optional_saves_a_dead_url(site):
    (site.folder / "t.bedGraph").write_text(ROWS)
    assert dry_run(site, "dead.bedGraph", mirrors=[f"{site.url}/t.bedGraph"])[0][1] == "to download"
    row, totals, message = dry_run(site, "dead.bedGraph", optional=True)
    assert row == [".", "failed", "nothing"] and "leave out 1 files of unknown size" in totals
    assert "a build leaves 's' empty" in message


def test_a_cached_file_is_parsed_without_a_request(site):
    (site.folder / "t.bedGraph").write_text(ROWS)
    downloads.fetch_all([f"{site.url}/t.bedGraph", f"{site.url}/g.fa.gz"])
    site.requests.clear()
    row, totals, _ = dry_run(site, "t.bedGraph")
    assert row[1] == "cached" and row[2].endswith("rows") and not site.requests
    assert "To download: 0 bytes in 0 of 2 files" in totals


def test_a_server_without_ranges_is_read_only_as_far_as_the_head(site):
    (site.folder / "t.bedGraph").write_text(ROWS)
    with serving(site.folder, ranges=False) as plain:
        plain.folder = site.folder
        size, _, parsed = dry_run(plain, "t.bedGraph")[0]
    assert int(size) == len(ROWS) and int(parsed.split()[0]) == ROWS[:HEAD].count("\n")


def with_pybigwig(path, lengths):
    with pyBigWig.open(str(path), "w") as track:
        track.addHeader(list(lengths.items()))
        track.addEntries("chr1", 0, values=[RANDOM.random() for _ in range(9000)], span=1, step=1)


def with_bigtools(path, lengths):
    """It puts the contigs after the data."""
    rows = [("chr1", at, at + 1, RANDOM.random()) for at in range(9000)]
    pybigtools.open(str(path), "w").write(lengths, rows)


@pytest.mark.parametrize("write", [with_pybigwig, with_bigtools])
def test_a_bigwig_shows_its_assembly(site, write):
    write(site.folder / "new.bw", HG38)
    write(site.folder / "old.bw", HG19)
    assert dry_run(site, "new.bw", "value")[0][2] == "header"
    assert "on hg19, not hg38" in dry_run(site, "old.bw", "value", fails=True)[2]
    assert "holds values, not records" in dry_run(site, "new.bw", fails=True)[2]
    (site.folder / "text.bw").write_bytes(TABLE)
    dry_run(site, "text.bw", "value", fails=True)


def test_a_bigbed_shows_its_fields(site):
    rows = [("chr1", at, at + 1, f"{RANDOM.random()}\t5") for at in range(9000)]
    pybigtools.open(str(site.folder / "t.bb"), "w").write(HG38, rows)
    assert dry_run(site, "t.bb")[0][2] == "header"
    assert "no field 'score'" in dry_run(site, "t.bb", fails=True, columns={"score": "zed"})[2]
