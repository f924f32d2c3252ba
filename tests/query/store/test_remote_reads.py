import threading
import time
from collections import Counter

import numpy as np
import pytest

from regscore.errors import StoreError
from regscore.store import Store, web
from regscore.store.files import files_at
from support import random_store, run, serving


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return random_store(tmp_path_factory.mktemp("remote") / "db")


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the reader meant to sleep."""
    waits = []
    monkeypatch.setattr(web, "RETRY_WAITS", (0.5, 1, 2))
    monkeypatch.setattr(web, "time", type("Clock", (), {"sleep": waits.append}))
    return waits


def answer(handler, status, **headers):
    handler.send_response(status)
    for name, value in {"Content_Length": "0", **headers}.items():
        handler.send_header(name.replace("_", "-"), value)
    handler.end_headers()
    return True


@pytest.mark.parametrize("status", [429, 500, 503])
def test_an_annotation_outlasts_a_failure_of_every_request(small, waits, status):
    seen = set()

    def fail_once(handler):
        request = handler.path, handler.headers["Range"]
        if request not in seen:
            seen.add(request)
            return answer(handler, status, Retry_After="7")

    rows = "".join(f"chr1 {at + 1} {small.genome['chr1'][at]} <INS>\n" for at in range(0, 5000, 9))
    with serving(small.path) as site:
        site.intercept = fail_once
        there = run("annotate", site.url, "-", stdin=rows).stdout
    assert there == run("annotate", small.path, "-", stdin=rows).stdout and "\tscored\t" in there
    assert waits == [7] * len(seen)


@pytest.mark.parametrize(
    ("status", "headers", "message", "attempts"),
    [
        (503, {}, "503 Service Unavailable, 4 times", 4),
        (429, {"Retry_After": "86400"}, "Retry-After '86400'", 1),
        (403, {}, "access was refused.*403", 1),
        (401, {}, "access was refused.*401", 1),
        (400, {}, "400 Bad Request", 1),
    ],
)
def test_a_failure_that_stays_is_named(small, waits, status, headers, message, attempts):
    with serving(small.path) as site:
        store = Store(site.url)
        site.intercept = lambda handler: answer(handler, status, **headers)
        with pytest.raises(StoreError, match=f"ref/c/0: .*{message}"):
            store["ref"].item(0)
    assert len(waits) == attempts - 1 and waits == sorted(waits)


def test_a_body_that_breaks_off_is_continued(tmp_path, waits):
    data = np.random.default_rng(0).bytes(5 << 20)
    (tmp_path / "file").write_bytes(data)
    with serving(tmp_path) as site:
        site.drop.add("file")
        site.intercept = lambda handler: site.drop.clear() if waits else None
        assert b"".join(files_at(site.url).stream("file")) == data
    assert len(waits) == 1


@pytest.mark.parametrize("folder", ["a%2Fb", "a%23b", "a%3Fb", "a%20b", "a%25b", "a//b"])
def test_a_url_is_sent_as_it_was_given(small, folder):
    asked = []

    def unwrap(handler):
        asked.append(handler.path)
        handler.path = handler.path.removeprefix(f"/{folder}")

    with serving(small.path) as site:
        site.intercept = unwrap
        assert (Store(f"{site.url}/{folder}/?key=x%2By#top")["ref"].read() == small.ref).all()
    assert asked[0] == f"/{folder}/scores.zarr/manifest.json?key=x%2By"
    assert all(path.startswith(f"/{folder}/scores.zarr/") for path in asked)


def test_chunks_are_fetched_together_and_neighbours_in_one_request(small):
    lock, flying = threading.Lock(), Counter()

    def delay(handler):
        with lock:
            flying["now"] += 1
            flying["most"] = max(flying["most"], flying["now"])
        time.sleep(0.2)
        with lock:
            flying["now"] -= 1

    with serving(small.path) as site:
        store = Store(site.url)
        site.intercept, site.requests = delay, []
        offsets = np.arange(0, store.positions, 50)
        assert (store["ref"].take(offsets) == small.ref[offsets]).all()
    shards = len(list(small.path.glob("scores.zarr/ref/c/*")))
    assert len(site.requests) == 2 * shards  # an index, and four chunks as one range
    assert flying["most"] >= 5


@pytest.mark.parametrize(
    "proxy", ["gopher://me:secret@127.0.0.1:1", "http://me:secret@127.0.0.1:x"]
)
def test_an_unusable_proxy_setting_gets_a_message(small, monkeypatch, proxy):
    monkeypatch.setattr(web, "_client", web._client.__wrapped__)
    monkeypatch.setenv("https_proxy", proxy)
    with serving(small.path) as site:
        message = run("info", site.url, fails=True).stderr
    assert "HTTPS_PROXY" in message and "secret" not in message


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("ftp://me:secret@127.0.0.1/db", "cannot be read by ftp://"),
        ("htps://127.0.0.1/db", "cannot be read by htps://"),
        ("http:///db", "names no host"),
        ("http://127.0.0.1:port/db", "not valid"),
    ],
)
def test_an_unusable_url_gets_a_message(url, message):
    said = run("info", url, fails=True).stderr
    assert message in said and "secret" not in said


def test_a_refusal_is_not_taken_for_a_missing_database(small):
    with serving(small.path) as site:
        site.intercept = lambda handler: answer(handler, 403)
        said = run("info", site.url, fails=True).stderr
    assert "access was refused" in said and "no regscore database" not in said


def test_a_store_opens_where_missing_files_are_refused(small):
    with serving(small.path / "scores.zarr") as site:
        site.intercept = lambda handler: "scores.zarr" in handler.path and answer(handler, 403)
        assert Store(site.url).positions == len(small.ref)


def test_the_download_page_stands_for_its_database(small):
    with serving(small.path) as site:
        for page in small.path / "index.html", f"{site.url}/index.html", f"{site.url}/index.html#a":
            assert Store(page).positions == len(small.ref)
