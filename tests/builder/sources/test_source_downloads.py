import hashlib
import socket
import socketserver
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from source_support import load_source, located, write

from regscore.errors import InputError
from regscore_builder.recipe.sources import Source
from regscore_builder.sources import downloads, transfers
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
    monkeypatch.setattr(transfers, "RETRY_WAITS", (0, 0))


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


def test_an_optional_source_that_is_down_is_left_out_whole_and_said_to_be(tmp_path, site, caplog):
    source = {"path": f"{site.url}/{{a,dead}}.bed"}
    with pytest.raises(InputError, match="404"):
        load_source(tmp_path, source)
    inputs = load_source(tmp_path, source | {"optional": True})
    assert inputs.absent == ["s"] and inputs.records("s").is_empty()
    assert "left out" in caplog.text and "dead.bed: cannot be downloaded" in caplog.text

    write(tmp_path / "site" / "dead.bed", BED)
    mended = load_source(tmp_path, source | {"optional": True})
    assert len(mended.records("s")) == 4000 and mended.key("s") != inputs.key("s")


def test_a_mirror_stands_in_for_each_file(tmp_path, site):
    write(tmp_path / "site" / "copy" / "b.bed", BED[: BED.index(b"chr1\t7\t")])
    mirrors = [f"{site.url}/dead/{{a,b}}.bed", [f"{site.url}/copy/{name}.bed" for name in "ab"]]
    source = {"path": f"{site.url}/{{a,b}}.bed", "mirrors": mirrors}
    assert len(load_source(tmp_path, source).records("s")) == 2007
    assert sorted(name for name, _ in site.requests) == ["a.bed", "copy/b.bed"]

    with pytest.raises(InputError, match=r"404 Not Found; at the mirror .*/lost.bed, .* 404"):
        load_source(tmp_path, {"path": f"{site.url}/c.bed", "mirrors": [f"{site.url}/lost.bed"]})
    with pytest.raises(InputError, match="each mirror as many"):
        load_source(tmp_path, source | {"mirrors": [f"{site.url}/a.bed"]})


def test_a_release_does_not_show_a_mirrors_password():
    source = Source(path="a.bed", mirrors=["https://me:secret@a.test/a?key=secret", ["/secret/b"]])
    assert "secret" not in str(source.model_dump(mode="json", context="public"))


def test_trying_a_mirror_keeps_what_has_arrived(site):
    url = f"{site.url}/a.bed"
    mirrors = {url: [f"{site.url}/dead.bed"]}
    site.drop.add("a.bed")
    assert downloads.fetch_all([url], mirrors)
    site.drop.clear()
    assert not downloads.fetch_all([url], mirrors)
    assert sum(size for _, size in site.requests) == len(BED)


def test_single_sources_can_be_fetched(tmp_path, site):
    write(tmp_path / "site" / "b.bed", BED)
    recipe = write(tmp_path / "recipe.toml", RECIPE.format(url=site.url))
    run("fetch", recipe, "b")
    assert sorted(name for name, _ in site.requests) == ["a.bed", "b.bed"]
    assert "sizes.txt" in run("fetch", recipe, "genome", fails=True).stderr
    assert "Did you mean 'genome'" in run("fetch", recipe, "genom", fails=True).stderr


@contextmanager
def busy_server(retry_after):
    """Answers 429 once, and then sends BED."""
    answers = iter([429])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(next(answers, 200))
            self.send_header("Retry-After", retry_after)
            self.end_headers()
            self.wfile.write(BED)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/a.bed"
        server.shutdown()


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(monkeypatch):
    waits = []
    monkeypatch.setattr(transfers.Client, "pause", lambda _, seconds: waits.append(seconds))
    with busy_server("42") as url:
        assert not downloads.fetch_all([url])
    assert waits == [42] and downloads.cached_path(url).read_bytes() == BED
    with busy_server("86400") as url:
        assert "Retry-After: 86400" in str(downloads.fetch_all([url])[url])
    assert waits == [42]


def test_an_interruption_ends_the_waits_of_other_threads():
    client, waiting = transfers.Client(), threading.Event()

    def task(interrupts):
        if interrupts and waiting.wait():
            raise KeyboardInterrupt
        waiting.set()
        client.pause(60)

    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        client.map(task, [True, False], 2)
    assert time.monotonic() - began < 30


def test_a_host_that_does_not_answer_is_not_tried_for_each_of_its_files(site, monkeypatch):
    waits = []
    monkeypatch.setattr(transfers.Client, "pause", lambda _, seconds: waits.append(seconds))
    with socket.socket() as silent:  # holds a port, and does not listen
        silent.bind(("127.0.0.1", 0))
        urls = [f"http://127.0.0.1:{silent.getsockname()[1]}/{n}.bed" for n in range(50)]
        failures = downloads.fetch_all(urls, {urls[-1]: [f"{site.url}/a.bed"]})
    assert list(failures) == urls[:-1] and "does not answer" in str(failures[urls[-2]])
    assert len(waits) <= 2 * downloads.PARALLEL_DOWNLOADS


def test_a_part_of_a_file_is_whole_or_an_error(tmp_path, site):
    url = f"{site.url}/a.bed"
    assert downloads.read_range(url, 5, 50) == (BED[5:50], len(BED))
    last = downloads.read_range(f"{site.url}/dead.bed", len(BED) - 3, len(BED) + 9, [url])
    assert last == (BED[-3:], len(BED))
    site.drop.add("a.bed")
    with pytest.raises(InputError, match="cannot be downloaded"):
        downloads.read_range(url, 5, 50)
    with serving(tmp_path / "site", ranges=False) as plain:
        for start in (0, 5):
            with pytest.raises(InputError, match=r"not send .*part"):
                downloads.read_range(f"{plain.url}/a.bed", start, 50)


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
