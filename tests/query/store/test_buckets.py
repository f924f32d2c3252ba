"""Against an S3 server on loopback. Made-up keys are given, so that none is searched for."""

import os
import pickle

import boto3
import pytest
from moto.server import ThreadedMotoServer

import regscore
from regscore.errors import StoreError
from support import random_store, run

FOLDER = "scores/v 1%2F#"
URL = f"s3://private/{FOLDER}"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A database that is also in a private bucket, with the settings that reach it."""
    small = random_store(tmp_path_factory.mktemp("bucket") / "db", shard_length=2048)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": "made-up-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        client = boto3.Session().client("s3", endpoint_url=settings["AWS_ENDPOINT_URL"])
        client.create_bucket(Bucket="private")
        for path in small.path.rglob("*"):
            if path.is_file():
                key = f"{FOLDER}/{path.relative_to(small.path)}"
                client.put_object(Bucket="private", Key=key, Body=path.read_bytes())
        small.client = client
        yield small
    server.stop()


@pytest.mark.parametrize("url", [URL, f"{URL}/", f"{URL}/scores.zarr"])
def test_a_bucket_gives_the_answers_of_a_folder(small, url):
    db = pickle.loads(pickle.dumps(regscore.open(url)))
    assert db.region("chr1").identical(regscore.open(small.path).region("chr1"))


def test_commands_read_a_bucket(small, tmp_path):
    rows = "".join(f"chr1 {at + 1} {small.genome['chr1'][at]} <INS>\n" for at in range(0, 5000, 9))
    here, there = (run("annotate", at, "-", stdin=rows).stdout for at in (small.path, URL))
    assert here == there and "\tscored\t" in there
    assert "OK" in run("verify", URL).stdout
    run("subset", URL, "chr2", "-o", tmp_path / "part")
    assert run("query", tmp_path / "part", "chr2").stdout == run("query", URL, "chr2").stdout


def test_a_private_bucket_refuses_an_unsigned_request(small, monkeypatch):
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
    with pytest.raises(StoreError, match=r"access was refused.*AWS_ACCESS_KEY_ID"):
        regscore.open(URL)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("s3://private/elsewhere", "no regscore database"),
        ("s3://absent", "bucket is missing"),
        ("s3://", "s3://bucket/folder"),
        ("s3://me:secret@private/db", "s3://bucket/folder"),
    ],
)
def test_a_wrong_url_gets_a_message(small, url, message):
    said = run("info", url, fails=True).stderr
    assert message in said and "secret" not in said


def test_a_cut_file_is_an_error(small):
    key, name = f"{FOLDER}/scores.zarr/ref/c/0", "scores.zarr/ref/c/0"
    small.client.put_object(Bucket="private", Key=key, Body=b"cut")
    try:
        with pytest.raises(StoreError, match=name):
            regscore.open(URL).region("chr1")
    finally:
        small.client.put_object(Bucket="private", Key=key, Body=(small.path / name).read_bytes())
