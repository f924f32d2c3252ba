"""A stranger's database, whose author can make every checksum fit.

An input is the manifest, or a byte that picks an array followed by that array's values.
"""

import hashlib
import io
import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np

import regscore
from regscore.inspect.info import describe
from regscore.inspect.verify import verify
from regscore.rank import Filters, rank_variants
from regscore.rank.write import render
from regscore.store import Store
from regscore.store.arrays import shard_name
from regscore.store.manifest import UNSIGNED
from regscore.store.shards import encode_shard
from regscore_builder.export import Request, export
from regscore_builder.runtime.workers import Workers

SOURCE = Path(__file__).parents[1] / "query" / "store" / "format-1" / "database"
STORE = Store(SOURCE)
NAMES = list(STORE.manifest.arrays)
MANIFEST = STORE.manifest.model_copy(update={"build_id": UNSIGNED}).model_dump_json()
VARIANTS = [("chr1", 1600, "T", "C"), ("chr1", 3150, "C", "T"), ("chr2", 200, "C", "CA")]
LISTED = b"chr1 1600 . T C\nchr1 2900 . T C\nchr2 200 . C CA\n"


def first_shard(name):
    array = STORE[name]
    return array.read(0, min(len(array), array.layout.shard_length))


def as_bytes(values):
    return "\n".join(values).encode() if values.dtype.hasobject else values.tobytes()


SEEDS = [bytes([number]) + as_bytes(first_shard(name)) for number, name in enumerate(NAMES)]
# Most of the manifest is checksums, so its other parts are seeds of their own.
KEYS = ["positions", "about", "arrays", "directories", "files"]
SEEDS += [json.dumps({key: json.loads(MANIFEST)[key]}).encode() for key in KEYS * 2]


def changed_manifest(data, store):
    if data[:1] == b"{":
        with suppress(ValueError):
            return json.dumps(json.loads(MANIFEST) | json.loads(data)).encode()
        return data
    name = NAMES[data[0] % len(NAMES)]
    values, layout = first_shard(name).copy(), STORE[name].layout
    if values.dtype.hasobject:
        given = data[1:].decode(errors="replace").split("\n")
    else:
        given = np.frombuffer(data[1:], values.dtype, len(data[1:]) // values.itemsize)
    values[: len(given)] = given[: len(values)]
    shard, record = encode_shard(values, layout.chunk_length, layout.chunks_per_shard)
    (store / shard_name(name, 0)).write_bytes(shard)
    manifest = json.loads(MANIFEST)
    manifest["files"][shard_name(name, 0)] = record
    return json.dumps(manifest).encode()


def forge(data, folder):
    store = folder / "scores.zarr"
    if not store.exists():
        shutil.copytree(SOURCE / "scores.zarr", store)
    for name in NAMES:
        shutil.copyfile(SOURCE / "scores.zarr" / shard_name(name, 0), store / shard_name(name, 0))
    manifest = changed_manifest(data or b"\0", store)
    build_id = hashlib.sha256(manifest).hexdigest()[: len(UNSIGNED)]
    (store / "manifest.json").write_bytes(manifest.replace(UNSIGNED.encode(), build_id.encode(), 1))
    return store


def parse(data, folder):
    store = forge(data, folder)
    db = regscore.open(store)
    kind = ["bed", "vcf", "hub", "elements", "percentile10"][len(data) % 5]
    return {
        "info": lambda: describe(db.store),
        "score": lambda: [db.score(*variant) for variant in VARIANTS],
        "lookup": lambda: db.lookup(*zip(*VARIANTS, strict=True)),
        "region": lambda: db.region("SIM1", features=True),
        "explain": lambda: db.explain(*VARIANTS[0]),
        "rank": lambda: list(
            render(rank_variants(db, io.BytesIO(LISTED), None, Filters()), "html", None)
        ),
        "verify": lambda: verify(store, sample=20),
        kind: lambda: export(db.store, Request((kind,)), folder / "exported" / "files", Workers()),
    }
