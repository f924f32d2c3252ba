import gzip
import http.client
import json
import logging
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, closing

import anyio
import httpx
import pytest

import regscore
from linked_store import linked_store, site, vcf_text
from naive_rule import published_world
from regscore.io.checksums import write_checksums
from regscore.serve import api, service
from regscore.serve.app import make_app
from support import run

BIGWIG = bytes(range(256))


@pytest.fixture(scope="module")
def release(truth, tmp_path_factory):
    """A release with a hub, and with files beside and inside it that are not part of it."""
    folder = shutil.copytree(truth.path, tmp_path_factory.mktemp("served") / "db")
    (folder / "hub").mkdir()
    (folder / "hub" / "hub.txt").write_text("hub linked\n")
    (folder / "hub" / "a.bw").write_bytes(BIGWIG)
    (folder.parent / "private.txt").write_text("private")
    (folder / "hub" / "link.txt").symlink_to(folder.parent / "private.txt")
    write_checksums(folder, ["hub/hub.txt", "hub/a.bw", "hub/link.txt"])
    (folder / "patient.vcf").write_text("private")
    (folder / "scores.zarr" / "patient.vcf").write_text("private")
    (folder / "downloads" / "mine").mkdir(parents=True)
    (folder / "downloads" / "mine" / "patient.vcf").write_text("private")
    write_checksums(folder / "downloads" / "mine", ["patient.vcf"])
    (folder / "hub" / "patient.html").write_text("private")
    return folder


@pytest.fixture(scope="module")
def client(start_server, release):
    return start_server(release)


@pytest.fixture(scope="module")
def rows(truth):
    return [site(truth, *place, id=f"v{n}") for n, place in enumerate(list(truth.bases)[::50])]


def typed(row):
    return "{chrom}:{pos}:{ref}:{alt}".format_map(row)


def connect(client):
    return closing(http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=30))


def ask(app, method, path, **options):
    """One request to an app that has no server."""
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    return anyio.run(lambda: client.request(method, path, **options))


def test_files_have_ranges_and_cors(client):
    origin = {"Origin": "https://browser.example"}
    part = client.get("/hub/a.bw", headers=origin | {"Range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, BIGWIG[10:20])
    assert part.headers["Content-Range"] == "bytes 10-19/256"
    assert part.headers["Access-Control-Allow-Origin"] == "*"
    assert "Content-Range" in part.headers["Access-Control-Expose-Headers"]
    assert client.head("/hub/a.bw").headers["Accept-Ranges"] == "bytes"
    assert client.get("/hub/a.bw", headers={"Range": "bytes=256-"}).status_code == 416
    asked = {"Access-Control-Request-Method": "GET", "Access-Control-Request-Headers": "range"}
    assert client.options("/hub/a.bw", headers=origin | asked).status_code == 200


def test_a_whole_build_is_served_and_explained(start_server, built, simulated):
    client = start_server(built)
    for path in (
        path for path in built.rglob("*.*") if path.is_file() and path.name != "zarr.json"
    ):
        answer = client.get(f"/{path.relative_to(built)}")
        assert answer.content == path.read_bytes()
        assert (answer.headers["Content-Type"] == "application/gzip") == (path.suffix == ".gz")
    ranking = client.post("/api/rank", content=(simulated / "patient.vcf.gz").read_bytes()).json()
    variant = typed(ranking["variants"][0])
    printed = run("explain", built, variant, "--json").stdout
    assert client.get("/api/explain", params={"variant": variant}).json() == json.loads(printed)


def test_the_served_store_is_a_remote_database(client, truth, rows, start_server):
    allele = [rows[3][key] for key in ("chrom", "pos", "ref", "alt")]
    expected = regscore.open(truth.path).score(*allele)
    assert regscore.open(str(client.base_url)).score(*allele) == expected
    relay = start_server(str(client.base_url))
    assert (
        relay.get("/api/variant", params={"variant": typed(rows[3])}).json()["score"]
        == expected.score
    )


@pytest.mark.parametrize(
    "path",
    [
        "/patient.vcf",
        "/hub/patient.html",
        "/scores.zarr/patient.vcf",
        "/downloads/mine/patient.vcf",
        "/hub/link.txt",
        "/hub/",
        "/../private.txt",
        "/hub/%2e%2e/%2e%2e/private.txt",
        "/scores.zarr/../patient.vcf",
        "/hub/%00/x",
        "/docs",
    ],
)
def test_nothing_outside_the_release_is_served(client, path):
    with connect(client) as connection:  # it sends the path as it is written
        connection.request("GET", path)
        assert connection.getresponse().status == 404


def test_look_ups_equal_the_command_line(client, truth, rows):
    def query(*targets):
        return json.loads(run("query", truth.path, *targets, "--json").stdout)

    expected = query(*map(typed, rows), "chr9:5:A:G")
    assert client.get("/api/variant", params={"variant": typed(rows[0])}).json() == expected[0]
    columns = {key: [row[key] for row in expected] for key in ("chrom", "pos", "ref", "alt")}
    assert client.post("/api/variants", json=columns).json() == expected
    assert client.post("/api/variants", json={key: [] for key in columns}).json() == []
    for region in ("chr1:1,001-4,000", "APP", "chrM"):
        assert client.get("/api/region", params={"region": region}).json() == query(region)
    assert client.get("/api/info").json()["positions"] == len(truth.bases)


@pytest.mark.parametrize("format", ["tsv", "json", "html"])
def test_ranking_equals_the_command_line(client, truth, rows, tmp_path, format):
    (tmp_path / "in.vcf.gz").write_bytes(gzip.compress(vcf_text(rows).encode()))
    (tmp_path / "genes").write_text("app\nnope\n")
    arguments = [tmp_path / "in.vcf.gz", "--genes", tmp_path / "genes", "--format", format]
    options = {"genes": "app, nope", "format": format, "name": "in.vcf.gz"}
    bytewise = (bytes([byte]) for byte in (tmp_path / "in.vcf.gz").read_bytes())
    answer = client.post("/api/rank", params=options, content=bytewise)
    assert answer.text == run("rank", truth.path, *arguments).stdout
    assert answer.headers["Cache-Control"] == "no-store"


def test_a_list_of_every_gene_fits(client, rows):
    genes = ",".join(["APP", *(f"G{number}" for number in range(60_000))])
    with connect(client) as connection:
        connection.request("POST", f"/api/rank?genes={genes}", vcf_text(rows))
        assert len(json.load(connection.getresponse())["genes"]["unknown"]) == 60_000


def test_mistakes_get_one_message(client, rows):
    uneven = {"chrom": ["1"], "pos": [1, 2], "ref": ["A"], "alt": ["G"]}
    for answer, message in [
        (client.get("/api/variant", params={"variant": "chr1:5"}), "not one allele"),
        (client.get("/api/variant"), "query.variant: Field required"),
        (client.get("/api/explain", params={"variant": typed(rows[0])}), "no features"),
        (client.post("/api/variants", content="{"), "Invalid JSON"),
        (client.post("/api/variants", json=uneven), "differ in length"),
        (client.post("/api/variants", json=uneven | {"pos": [1.5]}), "pos.0"),
        (client.post("/api/rank", content=""), "empty"),
        (client.post("/api/rank?gene=APP", content=vcf_text(rows)), "query.gene"),
        (
            client.post("/api/rank", content=gzip.compress(vcf_text(rows).encode())[:-30]),
            "truncated",
        ),
        (client.post("/api/genes", content=b"PK\3\4\0\0"), "spreadsheet"),
    ]:
        assert answer.status_code == 400
        assert message in answer.json()["detail"]


def test_a_declared_size_is_refused_before_the_body(client):
    for route in ("rank", "variants", "genes", "profile"):
        with connect(client) as connection:
            connection.request("POST", f"/api/{route}", headers={"Content-Length": str(5 << 30)})
            assert connection.getresponse().status == 413


def test_limits(client, rows, monkeypatch):
    text = vcf_text(rows).encode()
    columns = {key: [row[key] for row in rows] for key in ("chrom", "pos", "ref", "alt")}
    for limit, ask in {
        "serve.api.MAX_UPLOAD_BYTES": lambda: client.post("/api/rank", content=iter([text])),
        "serve.api.MAX_UNPACKED_BYTES": lambda: client.post(
            "/api/rank", content=gzip.compress(text)
        ),
        "rank.candidates.MAX_CANDIDATE_BYTES": lambda: client.post("/api/rank", content=text),
        "serve.api.MAX_BATCH_VARIANTS": lambda: client.post("/api/variants", json=columns),
        "serve.api.MAX_REGION_POSITIONS": lambda: client.get("/api/region?region=chr1"),
        "serve.api.MAX_SMALL_BODY_BYTES": lambda: client.post(
            "/api/genes", content=gzip.compress(b"A\n" * 99)
        ),
    }.items():
        assert ask().status_code == 200
        with monkeypatch.context() as patch:
            patch.setattr(f"regscore.{limit}", 100)
            assert ask().status_code == 413, limit


def test_unfinished_uploads_do_not_block_look_ups(client, rows):
    text = vcf_text(rows).encode()
    uploads = [connect(client).thing for _ in range(service.LONG_JOBS + 1)]
    for upload in uploads:
        upload.request("POST", "/api/rank", text[:-100], {"Content-Length": str(len(text))})
    assert client.get("/api/variant", params={"variant": typed(rows[0])}).status_code == 200
    columns = {key: [value] for key, value in rows[0].items() if key != "id"}
    assert client.post("/api/variants", json=columns).status_code == 200
    uploads.pop(0).close()
    for upload in uploads:
        upload.send(text[-100:])
    for upload in uploads:
        with closing(upload):
            assert json.load(upload.getresponse())["counts"]["ranked"] == len(rows)


def test_stalled_small_bodies_do_not_block_look_ups(client, rows):
    with ExitStack() as stack:
        for route in ["variants", "genes", "profile"] * 45:
            stalled = stack.enter_context(connect(client))
            stalled.request("POST", f"/api/{route}", b"{", {"Content-Length": "99"})
        assert client.get("/hub/hub.txt", timeout=20).status_code == 200
        columns = {key: [value] for key, value in rows[0].items() if key != "id"}
        assert client.post("/api/variants", json=columns, timeout=20).status_code == 200


def test_only_the_servers_own_names_are_answered(client, truth):
    for host, status in [("localhost:1", 200), ("[::1]:80", 200), ("localhost.example.org", 400)]:
        for path in ("/api/info", "/hub/hub.txt"):
            assert client.get(path, headers={"Host": host}).status_code == status
    app = make_app(regscore.open(truth.path), host_names=["Scores.example.org"])
    assert (
        ask(app, "GET", "/api/info", headers={"Host": "scores.example.org:8000"}).status_code == 200
    )


def test_another_assembly_is_an_error_to_the_caller(client, rows):
    columns = {key: [row[key] for row in rows[:19]] for key in ("chrom", "pos", "ref", "alt")}
    swapped = client.post(
        "/api/variants", json=columns | {"ref": columns["alt"], "alt": columns["ref"]}
    )
    for answer in (swapped, client.get("/api/variant?variant=chr1:900000:A:G")):
        assert answer.status_code == 400 and "assembly" in answer.json()["detail"]


def test_other_databases_are_answered_beside(truth, rows, tmp_path):
    other = regscore.open(linked_store(tmp_path / "other", name="other").path)
    app = make_app(regscore.open(truth.path), beside=[tmp_path / "other"])
    row = rows[0]
    columns = {key: [row[key]] for key in ("chrom", "pos", "ref", "alt")}
    expected = other.score(*(values[0] for values in columns.values())).score
    for answer in (
        ask(app, "GET", f"/api/variant?variant={typed(row)}").json(),
        ask(app, "POST", "/api/variants", json=columns).json()[0],
        ask(app, "POST", "/api/rank", content=vcf_text([row])).json()["variants"][0],
    ):
        assert (answer["other_score"], answer["other_status"]) == (expected, "scored")
    assert "<th>other</th>" in ask(app, "GET", f"/page/search?text={typed(row)}").text


def test_the_page_follows_a_published_scores_direction(tmp_path):
    world = published_world(3, "better").write(tmp_path / "db")
    app = make_app(regscore.open(world.path))
    scores = {key: score for key, score in world.published.items() if score is not None}
    chrom = next(iter(scores))[0]
    lowest = min(score for key, score in scores.items() if key[0] == chrom)
    found = ask(app, "GET", f"/page/search?text={chrom}").text
    assert re.search(r'<td class="number">(.*?)<', found)[1] == f"{lowest:.3f}"

    listed = "\n".join(f"{c}:{pos}:{world.stored(c, pos)}:{alt}" for c, pos, alt in scores)
    key = ask(app, "POST", "/api/rank?format=page", content=listed).headers["Ranking"]
    lines = ask(app, "GET", f"/page/rankings/{key}?score=-15&format=tsv").text.splitlines()
    kept = [float(line.split("\t")[7]) for line in lines[1:] if not line.startswith("#")]
    assert kept == sorted(score for score in scores.values() if score <= -15) != []


def test_a_ranking_is_held_only_for_a_while(client, rows, monkeypatch):
    def held():
        key = client.post("/api/rank?format=page", content=vcf_text(rows[:3])).headers["Ranking"]
        return f"/page/rankings/{key}"

    monkeypatch.setattr("regscore.serve.shelf.MAX_RANKINGS", 2)
    first, second, third = held(), held(), held()
    client.delete(second)
    assert [client.get(path).status_code for path in (first, second, third)] == [410, 410, 200]
    monkeypatch.setattr("regscore.serve.shelf.IDLE_SECONDS", 0)
    assert any(client.get(third).status_code == 410 for _ in range(20))


def test_a_stalled_upload_is_never_ranked_in_part(client, rows, monkeypatch):
    monkeypatch.setattr("regscore.serve.bodies.STALL_SECONDS", 0.05)
    with connect(client) as connection:
        connection.request("POST", "/api/rank", vcf_text(rows), {"Content-Length": "999999"})
        assert connection.getresponse().status == 408


def test_a_bug_is_logged_without_the_variant(client, rows, monkeypatch, caplog):
    def broken(text):
        raise KeyError(text)

    monkeypatch.setattr(api, "parse_variant", broken)
    monkeypatch.setattr(logging.getLogger("uvicorn.error"), "handlers", [caplog.handler])
    with connect(client) as connection:
        connection.request("GET", f"/api/variant?variant={typed(rows[0])}")
        response = connection.getresponse()
        assert (response.status, response.read()) == (500, b"Internal Server Error")
        assert connection.sock.recv(1) == b""  # the server hangs up once it has logged
    assert "KeyError" in caplog.text and typed(rows[0]) not in caplog.text


def test_openapi_lists_every_route(client):
    routes = ["info", "variant", "variants", "region", "explain", "profile", "genes", "rank"]
    assert list(client.get("/openapi.json").json()["paths"]) == [f"/api/{name}" for name in routes]
    assert not re.search(r"(src|href)=.(https?:)?//", client.get("/").text)


def test_the_command_binds_to_loopback_and_keeps_nothing(release, rows, tmp_path):
    command = [sys.executable, "-m", "regscore", "serve", release, "--port", "0"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(
        command, cwd=tmp_path, env={"TMPDIR": str(tmp_path)}, **streams
    ) as server:
        try:
            url, port = re.search(
                r"(http://127\.0\.0\.1:(\d+))/", server.stdout.readline()
            ).groups()
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                assert client.post("/api/rank?genes=APP", content=vcf_text(rows * 300)).is_success
                assert client.get(f"/api/variant?variant={typed(rows[0])}").is_success
            assert "choose another" in run("serve", release, "--port", port, fails=True).stderr
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.stdout.read(), server.wait()) == ("", 0)
    assert not list(tmp_path.iterdir())
