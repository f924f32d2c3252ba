import hashlib
import socket
import socketserver
import threading

import pytest
from source_support import load_source, located, write

from regscore.errors import InputError
from regscore_builder.sources import downloads
from support import run, serving

BED = "".join(f"chr1\t{at}\t{at + 1}\n" for at in range(2000)).encode()
RECIPE = """
name = "test"
genome = {{ assembly = "test", sizes = "{url}/sizes.txt" }}
regions = {{ include = ["a", "b", "c", "d"] }}
features = {{ allele = {{ op = "allele" }} }}
model = {{ path = "model" }}
[sources]
a = {{ path = "{url}/dead.bed" }}
b = {{ path = "{url}/{{a,b}}.bed?download=1" }}
c = {{ path = "supplied/c.bed", optional = true }}
d = {{ path = "d.bed" }}
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REGSCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(downloads, "RETRY_WAITS", (0, 0))


@pytest.fixture
def site(tmp_path):
    write(tmp_path / "site" / "a.bed", BED)
    with serving(tmp_path / "site") as site:
        yield site


def test_one_dead_url_does_not_stop_the_others(tmp_path, site):
    write(tmp_path / "site" / "b.bed", BED)
    write(tmp_path / "site" / "sizes.txt", "chr1|5000\n")
    url = site.url.replace("//", "//user:secret@")
    recipe = write(tmp_path / "recipe.toml", RECIPE.format(url=url))
    result = run("fetch", recipe, fails=True)
    assert result.stdout.count(hashlib.sha256(BED).hexdigest()) == 2
    by_hand = downloads.cached_path(f"{url}/dead.bed")
    for words in ("2 to supply by hand", "404", str(by_hand), "d.bed: no such file", "Optional"):
        assert words in result.stderr
    assert "secret" not in result.output

    write(by_hand, BED)
    write(tmp_path / "d.bed", BED)
    site.requests.clear()
    assert len(run("fetch", recipe).stdout.splitlines()) == 5
    assert not site.requests


def test_a_build_downloads_what_it_lacks_and_a_check_does_not(tmp_path, site):
    source, problems = {"path": f"{site.url}/a.bed"}, []
    load_source(tmp_path, source, problems=problems)
    assert "regscore fetch" in str(problems[0])
    inputs = load_source(tmp_path, source)
    assert located(inputs, inputs.records("s"))[-1] == ("chr1", 1999, 2000)
    assert inputs.provenance[-1].name == "a.bed"


def test_a_cut_transfer_resumes(site):
    url = f"{site.url}/a.bed"
    site.drop.add("a.bed")  # each answer stops half way, so the last byte never comes
    assert "a.bed" in str(downloads.fetch_all([url])[url])
    assert not downloads.cached_path(url).exists()
    site.drop.clear()
    assert not downloads.fetch_all([url])
    assert downloads.cached_path(url).read_bytes() == BED
    assert sum(size for _, size in site.requests) == len(BED)


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("changed", [b"x" + BED, b"short"])
def test_parts_of_two_versions_are_never_joined(tmp_path, ranges, changed):
    path = write(tmp_path / "site" / "a.bed", BED)
    with serving(path.parent, ranges) as site:
        url = f"{site.url}/a.bed"
        site.drop.add("a.bed")
        assert downloads.fetch_all([url])
        site.drop.clear()
        path.write_bytes(changed)
        assert not downloads.fetch_all([url])
    assert downloads.cached_path(url).read_bytes() == changed


def test_checksums_are_pinned_on_first_use(tmp_path, site):
    url = f"{site.url}/a.bed"
    assert not downloads.fetch_all([url, f"{url}#sha256={hashlib.sha256(BED).hexdigest()}"])
    assert downloads.fetch_all([f"{url}#sha256={'0' * 64}"])
    downloads.cached_path(url).unlink()
    write(tmp_path / "site" / "a.bed", BED + BED)
    assert "not the pinned" in str(downloads.fetch_all([url])[url])
    with pytest.raises(InputError, match="not the pinned"):
        load_source(tmp_path, {"path": url, "optional": True})


def test_an_optional_source_does_not_vanish_because_its_server_fails(tmp_path, site):
    with pytest.raises(InputError, match="404"):
        load_source(tmp_path, {"path": f"{site.url}/dead.bed", "optional": True})


class FtpHandler(socketserver.StreamRequestHandler):
    """Serves BED under any name, at most 10,000 bytes a connection."""

    def handle(self):
        start = 0
        with socket.create_server(("127.0.0.1", 0)) as data:
            port = data.getsockname()[1]
            answers = {
                "SIZE": f"213 {len(BED)}",
                "MDTM": "213 20200101000000",
                "PASV": f"227 (127,0,0,1,{port >> 8},{port & 255})",
                "RETR": "150 here",
            }
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                verb, _, argument = line.decode().partition(" ")
                start = int(argument) if verb == "REST" else start
                self.wfile.write(f"{answers.get(verb.strip(), '200 ok')}\r\n".encode())
                if verb == "RETR":
                    with data.accept()[0] as connection:
                        connection.sendall(BED[start : start + 10_000])


def test_ftp_resumes():
    with socketserver.TCPServer(("127.0.0.1", 0), FtpHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"ftp://127.0.0.1:{server.server_address[1]}/pub/a.bed"
        failures = downloads.fetch_all([url])
        server.shutdown()
    assert not failures
    assert downloads.cached_path(url).read_bytes() == BED
