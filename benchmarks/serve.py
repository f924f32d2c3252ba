"""Each HTTP route on a small and a large input, over loopback, from a real `regscore serve`."""

import gzip
import json
import re
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl

import fixtures
from export import with_features
from harness import REGSCORE, Row, run_command, timed
from regscore.genome.contigs import contig_of, position_of


@contextmanager
def served(database: Path) -> Iterator[httpx.Client]:
    command = [REGSCORE, "serve", str(database), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def seconds_for(client: httpx.Client, route: str, repeats: int = 5, **request: Any) -> float:
    method = "POST" if "content" in request else "GET"
    return timed(lambda: client.request(method, route, **request).raise_for_status(), repeats)


def batch(count: int, full: bool) -> dict[str, list[Any]]:
    genome, random = fixtures.contigs(full), np.random.default_rng(4)
    loci = random.permutation(fixtures.random_loci(genome, count, random))
    bases = fixtures.base_numbers(loci)
    return {
        "chrom": pl.Series(genome.names).gather(contig_of(loci)).to_list(),
        "pos": (position_of(loci) + 1).tolist(),
        "ref": fixtures.LETTERS.gather(bases).to_list(),
        "alt": fixtures.LETTERS.gather(bases ^ 2).to_list(),
    }


def measure(folder: Path, full: bool) -> list[Row]:
    return looking_up(folder, full) + explaining(folder)


def looking_up(folder: Path, full: bool) -> list[Row]:
    database, genome = fixtures.database(folder, full), fixtures.genome_vcf(folder, full)
    panel = fixtures.vcf(folder, full, "panel", 1000).read_bytes()
    many = 1_000_000 if full else 50_000
    typed = [":".join(map(str, allele)) for allele in zip(*batch(200, full).values(), strict=True)]
    every_gene = "\n".join(f"GENE{number}" for number in range(20_000))
    shard, piece = "/scores.zarr/transition/c/0", {"Range": "bytes=4096-8191"}
    with served(database) as client:
        rows = [
            Row(work, seconds_for(client, route, **request))
            for work, route, request in [
                ("GET /", "/", {}),
                ("GET /api/info", "/api/info", {}),
                ("GET 4 kB of a file", shard, {"headers": piece}),
                (f"GET a file of {len(client.get(shard).content) / 1e6:.1f} MB", shard, {}),
                (
                    "GET /api/variant, a 5 Mb deletion",
                    "/api/variant?variant=chr1:1-5000000:N:<DEL>",
                    {},
                ),
                (
                    "POST /api/variants, 100",
                    "/api/variants",
                    {"content": json.dumps(batch(100, full))},
                ),
                (
                    f"POST /api/variants, {many:,}",
                    "/api/variants",
                    {"content": json.dumps(batch(many, full)), "repeats": 1},
                ),
                ("GET /api/region, 10 kb", "/api/region?region=chr1:100001-110000", {}),
                ("GET /api/region, a gene", "/api/region?region=GENE7", {}),
                ("GET /api/region, 5 Mb", "/api/region?region=chr1:1-5000000", {"repeats": 1}),
                ("POST /api/genes, 2", "/api/genes", {"content": "GENE1, GENE2"}),
                ("POST /api/genes, 20,000", "/api/genes", {"content": every_gene}),
                ("POST /api/rank, 1,000 variants", "/api/rank?format=page", {"content": panel}),
            ]
        ]

        def look_up(variant: str) -> float:
            return seconds_for(client, f"/api/variant?variant={variant}", 1)

        idle = float(np.median(list(map(look_up, typed))))
        rows.append(Row("GET /api/variant, a random SNV (median)", idle))
        upload = {"content": genome.read_bytes(), "repeats": 1}
        alone = seconds_for(client, "/api/rank?format=page", **upload)
        command, _ = run_command(REGSCORE, "-q", "rank", database, genome, "--format", "html")
        rows.append(Row("POST /api/rank, a genome", alone, "regscore rank", command))
        with ThreadPoolExecutor(1) as pool:
            ranking, waits = pool.submit(seconds_for, client, "/api/rank?format=page", **upload), []
            while not ranking.done():
                waits.append(look_up(typed[len(waits) % len(typed)]))
            ranking.result()
        rows.append(Row("GET /api/variant during that upload (median)", float(np.median(waits))))
        rows.append(Row("GET /api/variant during that upload (worst)", max(waits), must=1))

        endless_line = gzip.compress(b"A" * (1 << 26)) * 1024
        refusal = timed(lambda: expect_refusal(client, endless_line))
        return [*rows, Row("413 for a gzip of 64 GB without a line end", refusal, must=5)]


def expect_refusal(client: httpx.Client, body: bytes) -> None:
    if (status := client.post("/api/rank", content=body).status_code) != 413:
        raise RuntimeError(f"the answer was {status}, not 413")


def explaining(folder: Path) -> list[Row]:
    with served(with_features(folder)) as client:
        patient = (folder / "export-inputs" / "patient.vcf.gz").read_bytes()
        ranking = client.post("/api/rank", content=patient).json()
        rows = []
        for kind, table in (("a small variant", "variants"), ("an SV", "structural")):
            allele = {key: ranking[table][0][key] for key in ("chrom", "pos", "ref", "alt", "end")}
            seconds = seconds_for(client, "/api/profile", content=json.dumps(allele))
            rows.append(Row(f"POST /api/profile, {kind}, 1,000 trees", seconds))
        route = "/api/explain?variant={chrom}:{pos}:{ref}:{alt}".format_map(ranking["variants"][0])
        return [*rows, Row("GET /api/explain, 1,000 trees", seconds_for(client, route), must=0.05)]
