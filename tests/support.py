"""What tests of every area share: the CLI, outside tools, a small database and a web server."""

import os
import re
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from regscore.cli import cli
from regscore.genome.contigs import Contigs, to_loci
from regscore.genome.intervals import Intervals, Regions
from regscore.io.variants.reader import open_variants
from regscore.io.variants.records import Records
from regscore.store.manifest import DatabaseInfo, Provenance
from regscore_builder.store import StoreWriter, new_release


def run(*arguments, stdin=None, fails=False):
    """Run the CLI in this process. A traceback, or the wrong kind of exit, fails the test."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result


def needs(tool):
    """Mark a test that drives an outside program. In CI its absence is a failure, not a skip."""
    absent = shutil.which(tool) is None and not os.environ.get("CI")
    return pytest.mark.skipif(absent, reason=f"{tool} is not installed")


def random_store(folder, seed=0, lengths=None, chunk_length=64, shard_length=256, one_score=False):
    """Write a small database without features, and return the truth that it was written from."""
    random = np.random.default_rng(seed)
    lengths = lengths or {"chr1": 5000, "chr2": 3000, "chrM": 200}
    contigs = Contigs(list(lengths), list(lengths.values()))
    genome = {name: "".join(random.choice(list("ACGT"), size)) for name, size in lengths.items()}
    parts = []
    for index, size in enumerate(lengths.values()):
        starts = random.integers(0, size, size // 100)
        ends = np.minimum(starts + random.integers(1, 120, len(starts)), size)
        parts.append(Intervals(to_loci(index, starts), to_loci(index, ends)))
    regions = Regions.of(Intervals.union(parts))
    whole = Regions.of(
        Intervals(to_loci(range(len(contigs)), 0), to_loci(range(len(contigs)), contigs.lengths))
    )
    ref = np.frombuffer("".join(genome.values()).encode(), np.uint8)[whole.locate(regions.loci())]
    transition, transversion = random.integers(0, 10_001, (2, regions.size), np.uint16)
    about = DatabaseInfo(
        name="test",
        assembly="sim1",
        simulated=True,
        reference_complete=True,
        provenance=Provenance(command="import", versions={}),
    )
    with new_release(Path(folder)) as staged:
        writer = StoreWriter(staged, shard_length, chunk_length)
        if one_score:
            transversion = transition
            writer.append("score", transition)
        else:
            writer.append("transition", transition)
            writer.append("transversion", transversion)
        writer.append("ref", ref)
        writer.finish(about, contigs, regions)
    return SimpleNamespace(
        path=Path(folder),
        contigs=contigs,
        genome=genome,
        regions=regions,
        ref=ref,
        transition=transition,
        transversion=transversion,
    )


@contextmanager
def serving(folder, ranges=True):
    """Serve a folder on loopback.

    Yields `url`, `requests` (each path, with the bytes sent) and `drop`: paths added to that set
    are cut off half way. `intercept` sees each request's handler first, and returns True if it
    answered.
    """
    site = SimpleNamespace(requests=[], drop=set(), intercept=lambda handler: False)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            if site.intercept(self):
                return
            name = unquote(urlsplit(self.path).path).lstrip("/")
            path = Path(folder, name)
            if not path.is_file():
                return self.send_error(404)
            size = path.stat().st_size
            asked = ranges and re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
            first, stop = (
                (int(asked[1]), min(int(asked[2] or size) + 1, size)) if asked else (0, size)
            )
            if asked and first >= size:
                return self.send_error(416)
            self.send_response(206 if asked else 200)
            if asked:
                self.send_header("Content-Range", f"bytes {first}-{stop - 1}/{size}")
            self.send_header("Content-Length", str(stop - first))
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            if name in site.drop:
                stop, self.close_connection = (first + stop) // 2, True
            if self.command == "GET":
                site.requests.append((name, stop - first))
                with path.open("rb") as file:
                    self.wfile.write(os.pread(file.fileno(), stop - first, first))

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128  # the default stalls concurrent connections for a second each

    with Server(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *arguments: None  # a client may hang up
        site.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()


def read_variants(source):
    """A list's chrom, pos, id, ref and alt, as the variant reader gives them."""
    with open_variants(source) as file:
        blocks = [Records(block, file.columns, file.name) for block in file.blocks()]
    columns = enumerate(["chrom", "pos", "id", "ref", "alt"])
    rows = {name: [text for each in blocks for text in each.column(at)] for at, name in columns}
    return pl.DataFrame(rows).cast({"pos": pl.Int64}, strict=False)
