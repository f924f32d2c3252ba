"""Reading simulated inputs: a dense bigWig, a per-allele score table and a control VCF."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pyBigWig

from harness import Row, timed
from regscore.genome.contigs import Contigs
from regscore.genome.intervals import Intervals
from regscore.io import bgzf
from regscore_builder.recipe.sources import Source
from regscore_builder.runtime.work import Work
from regscore_builder.sources import Reference
from regscore_builder.sources.files import File
from regscore_builder.sources.parsing import Job, Use, parse
from regscore_builder.sources.variants import pooled_variants

SCORE = Use("signal", (("score", "number"),))
VARIANTS = 70_000
WINDOW = 1 << 20


def parsed(path: Path, contigs: Contigs, **options: object) -> Job:
    work, source = Work(path.with_name("work")), Source(path=path.name, **options)
    shutil.rmtree(work.folder, ignore_errors=True)
    job = Job.plan(File.at(path, work), source, SCORE, None, {"genome": ""}, work)
    parse(contigs, Reference.unknown(contigs), job)
    return job


def write_rows(path: Path, header: str, rows: pl.DataFrame) -> None:
    with path.open("wb") as file:
        file.write(bgzf.compress(header.encode()))
        for part in rows.iter_slices(1 << 18):
            text = part.write_csv(separator="\t", include_header=False, float_precision=3)
            file.write(bgzf.compress(text.encode(), 6))
        file.write(bgzf.EOF)


def bigwig_rows(folder: Path, length: int) -> list[Row]:
    path, random = folder / f"dense-{length}.bw", np.random.default_rng(0)
    if not path.exists():
        with pyBigWig.open(str(path), "w") as file:
            file.addHeader([("chr1", length)], maxZooms=0)
            values = random.standard_normal(length, np.float32).round(3)
            file.addEntries("chr1", 0, values=values, span=1, step=1)
    job = parsed(path, Contigs(["chr1"], [length]))
    signal, track = job.signal(job.folder), pyBigWig.open(str(path))
    positions = np.unique(np.random.default_rng(1).integers(0, length, VARIANTS))
    regions = Intervals(np.arange(0, length - 300, 1875), np.arange(300, length, 1875))
    loci, theirs = regions.loci(), {}

    def each_position() -> None:
        theirs["positions"] = [track.values("chr1", at, at + 1)[0] for at in positions.tolist()]

    def windows() -> None:
        parts = np.split(loci, np.searchsorted(loci, range(WINDOW, length, WINDOW)))
        theirs["regions"] = np.concatenate(
            [track.values("chr1", p[0], p[-1] + 1, numpy=True)[p - p[0]] for p in parts]
        )

    rows = [
        Row(
            f"a dense bigWig at {len(positions):,} scattered positions",
            timed(lambda: signal.values(Intervals.at(positions)), 2),
            "pyBigWig, a call per position",
            timed(each_position),
            must=1,
        ),
        Row(
            f"a dense bigWig at {len(loci) / 1e6:.0f} Mb of regions",
            timed(lambda: signal.values(regions), 2),
            "pyBigWig, 1 Mb windows",
            timed(windows),
            must=1,
        ),
    ]
    np.testing.assert_array_equal(signal.values(Intervals.at(positions)), theirs["positions"])
    np.testing.assert_array_equal(signal.values(regions), theirs["regions"])
    return rows


def table_row(folder: Path, count: int) -> Row:
    path, random = folder / f"alleles-{count}.tsv.gz", np.random.default_rng(0)
    if not path.exists():
        scores = {"raw": random.normal(size=count), "phred": random.exponential(4, count)}
        rows = {"chrom": 1, "pos": np.arange(count) // 3 + 1, "ref": "A", "alt": "G", **scores}
        write_rows(path, "#Chrom\tPos\tRef\tAlt\tRawScore\tPHRED\n", pl.DataFrame(rows))
    program = "$2 != at { print at, best; at = $2; best = $6 } $6 > best { best = $6 }"
    command = ["sh", "-c", 'bgzip -dc "$0" | awk "$1"', path, program]
    return Row(
        f"{count / 1e6:g} M per-allele scores reduced to the highest",
        timed(lambda: parsed(path, Contigs(["1"], [count]), columns={"score": "PHRED"})),
        "bgzip -d | awk",
        timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)),
        must=1,
    )


def controls_row(folder: Path, count: int) -> Row:
    path, random = folder / f"controls-{count}.vcf.gz", np.random.default_rng(0)
    if not path.exists():
        alts = random.choice(["G", "T", "C,G", "ATT"], count, p=[0.6, 0.27, 0.03, 0.1])
        rows = {"chrom": 1, "pos": np.arange(count) * 50 + 1, "id": "rs1", "ref": "A", "alt": alts}
        header = (
            "##fileformat=VCFv4.2\n##contig=<ID=1>\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        )
        write_rows(path, header, pl.DataFrame(rows | dict.fromkeys("qfi", ".")))

    def stream() -> None:
        shutil.rmtree(folder / "work", ignore_errors=True)
        work, contigs = Work(folder / "work"), Contigs(["1"], [count * 50])
        keys, source = {"genome": "", "reference": ""}, Source(path=str(path))
        job = Job.plan(File.at(path, work), source, Use("variants"), None, keys, work)
        parse(contigs, Reference.unknown(contigs), job)
        for _ in pooled_variants([job.folder]):
            pass

    steps = ['norm -m - -Ou "$0"', "norm -d exact -Ou", r"query -f '%POS\t%REF\t%ALT\n'"]
    command = ["sh", "-c", " | ".join(f"bcftools {step}" for step in steps), path]
    return Row(
        f"{count / 1e6:g} M controls split by ALT, deduplicated and streamed",
        timed(stream),
        "bcftools norm -m, norm -d, query",
        timed(lambda: subprocess.run(command, check=True, capture_output=True)),
        goal=1,
    )


def measure(folder: Path, full: bool) -> list[Row]:
    scale = 5 if full else 1
    return [
        *bigwig_rows(folder, 20_480_000 * scale),
        table_row(folder, 6_000_000 * scale),
        controls_row(folder, 2_000_000 * scale),
    ]
