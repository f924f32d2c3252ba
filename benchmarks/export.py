"""Every export on per-base scores, and the indexed BED and a bigWig beside the usual tools."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyBigWig

import fixtures
from harness import REGSCORE, Row, run_command, timed
from regscore.genome.contigs import contig_of, position_of
from regscore.lookup.targets import Name, intervals_of
from regscore.store import Store
from regscore_builder.export import Request, export
from regscore_builder.pipeline import build
from regscore_builder.pipeline.subset import subset
from regscore_builder.runtime.workers import Workers
from regscore_builder.simulate import simulate

KINDS = ["bed", "bigwig", "vcf", "remm", "percentile", "percentile10", "elements", "hub", "parquet"]


def pandas_bed(store: Store, folder: Path) -> None:
    """A row a position, with the quickest settings of each tool."""
    loci = store.regions().loci()
    columns = {
        "chrom": pd.Categorical.from_codes(contig_of(loci), store.contigs.names),
        "start": position_of(loci),
        "end": position_of(loci) + 1,
        **{name: store.scale.decode(store[name].read()) for name in store.score_arrays},
    }
    pd.DataFrame(columns).to_csv(folder / "peer.bed", sep="\t", header=False, index=False)
    subprocess.run(["bgzip", "--compress-level", "1", folder / "peer.bed"], check=True)
    subprocess.run(["tabix", "--preset", "bed", folder / "peer.bed.gz"], check=True)


def pybigwig_tracks(store: Store, folder: Path) -> None:
    """A fixed-step call a region, which is pyBigWig's quickest way."""
    regions, names = store.regions(), store.contigs.names
    places = contig_of(regions.starts).tolist(), position_of(regions.starts).tolist()
    for array in store.score_arrays:
        values = np.split(store.scale.decode(store[array].read()).astype("f4"), regions.offsets[1:])
        with pyBigWig.open(os.fspath(folder / f"peer.{array}.bw"), "w") as file:
            file.addHeader(list(zip(names, store.contigs.lengths.tolist(), strict=True)))
            for contig, start, scores in zip(*places, values, strict=True):
                file.addEntries(names[contig], start, values=scores, span=1, step=1)


def beside_peers(whole: Store, contig: str, scratch: Path) -> list[Row]:
    """On one core and one contig, since the peers would take half an hour on them all."""
    subset(whole, intervals_of(whole, Name(contig)), scratch / "contig", None)
    store = Store(scratch / "contig")

    def ours(kind: str) -> float:
        # The first call loads the compiled code.
        return timed(lambda: export(store, Request((kind,)), scratch / kind, Workers()), repeats=2)

    size = f"{store.positions / 1e6:.1f} Mb, one core"
    bed = timed(lambda: pandas_bed(store, scratch))
    tracks = timed(lambda: pybigwig_tracks(store, scratch))
    return [
        Row(f"Indexed BED, {size}", ours("bed"), "pandas, bgzip and tabix", bed, must=5),
        Row(f"Both bigWigs, {size}", ours("bigwig"), "pyBigWig", tracks),
    ]


def command(database: Path, kind: str, *options: object) -> list[Row]:
    with tempfile.TemporaryDirectory(dir=database.parent) as output:
        arguments = database, kind, *options, "-o", output, "--workers", 2
        seconds, memory = run_command(REGSCORE, "--quiet", "export", *arguments)
        size = sum(path.stat().st_size for path in Path(output).iterdir())
    work = f"`export {kind}`, {Store(database).positions / 1e6:.3g} Mb, two workers"
    return [
        Row(f"{work}, writing {size / 1e6:,.0f} MB", seconds),
        Row(f"{work}: largest process", memory, must=4, goal=2, unit="GB"),
    ]


def with_features(folder: Path) -> Path:
    """A small simulated build, with FINSURF's 41 features and 1,000 trees."""
    database = folder / "export-features"
    if not database.exists():
        simulation = simulate(folder / "export-inputs", 100_000)
        build(simulation.recipe, database, Workers(), export=False, report=False)
    return database


def measure(folder: Path, full: bool) -> list[Row]:
    database = fixtures.database(folder, full)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        rows = beside_peers(Store(database), "chr21" if full else "chr1", Path(scratch))
    for kind in KINDS:
        rows += command(database, kind)
    built = with_features(folder)
    everywhere = [f"--target={name}" for name in Store(built).contigs.names]
    for kind in "features", "contributions":
        rows += command(built, kind, *everywhere)
    return rows
