"""Tracks and labels: the first byte chooses the file's format and its use."""

import io
import struct
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pybigtools
import pyBigWig

from regscore.genome.contigs import Contigs
from regscore.genome.intervals import Intervals
from regscore_builder.recipe.sources import Source
from regscore_builder.runtime.work import Work
from regscore_builder.sources import Reference
from regscore_builder.sources.files import File, unpack_members
from regscore_builder.sources.parsing import Job, Use
from regscore_builder.sources.parsing import parse as parse_file
from regscore_builder.sources.variants import pooled_variants

CONTIGS = Contigs(["chr1", "chrM"], [1000, 50])
SCORE = (("score", "number"),)
RECORDS, SIGNAL, VARIANTS = Use("records", SCORE), Use("signal", SCORE), Use("variants")


def _binary_seeds():
    with tempfile.TemporaryDirectory() as folder:
        with pyBigWig.open(f"{folder}/a.bw", "w") as file:
            file.addHeader([("chr1", 1000)], maxZooms=0)
            file.addEntries("chr1", 0, values=[1.0, 2.0], span=1, step=1)
            file.addEntries("chr1", [10, 20], values=[1.0, 2.0], span=3)
        pybigtools.open(f"{folder}/a.bb", "w").write({"chr1": 1000}, iter([("chr1", 1, 9, "a\t5")]))
        return Path(folder, "a.bw").read_bytes(), Path(folder, "a.bb").read_bytes()


def _uncompressed_bigwig():
    """Mutations reach the sections themselves only where no checksum guards them."""
    section = struct.pack("<5IBxH2If2If", 0, 5, 30, 0, 0, 1, 2, 5, 9, 1, 20, 30, 2)
    names = struct.pack("<8xI20x?xH4s2I", 4, True, 1, b"chr1", 0, 1000)
    index = struct.pack("<48x?xH4I2Q", True, 1, 0, 5, 0, 30, 64, len(section))
    at = 64 + len(section)
    return struct.pack("<I4xQ8xQ32x", 0x888FFC26, at, at + len(names)) + section + names + index


def _archives():
    zipped, tarred, row = io.BytesIO(), io.BytesIO(), b"chr1\t1\t2\ta\t3\n"
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("a.bed"), row)
    with tarfile.open(fileobj=tarred, mode="w:xz") as tar:
        member = tarfile.TarInfo("a.bed")
        member.size = len(row)
        tar.addfile(member, io.BytesIO(row))
    return zipped.getvalue(), tarred.getvalue()


BIGWIG, BIGBED = _binary_seeds()
VCF = b"##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
CASES = [
    ("a.bed", {}, RECORDS, b"track name=a\nchr1\t1\t9\ta\t5\nchrM\t40\t60\tb\t.\n"),
    ("a.bg", {"clip": True}, SIGNAL, b"chr1 1 9 0.5\nchr1 3 4 2\n"),
    ("a.bedpe", {}, RECORDS, b"1\t1\t2\t1\t5\t6\ta\t3\n1\t1\t2\t.\t-1\t-1\tb\t4\n"),
    ("a.wig", {}, SIGNAL, b"fixedStep chrom=1 start=1 step=2\n1\n2\nvariableStep chrom=1\n9 1\n"),
    ("a.txt", {"extract": {"2": r"(?P<pos>\d+):(?P<score>.*)"}}, SIGNAL, b"chr1\t5:0.5\n"),
    ("a.tsv", {}, Use("gene_table", (("gene", "text"), *SCORE)), b"gene\tscore\nA\t1\n"),
    ("a.vcf", {"significance": ["P"]}, VARIANTS, VCF + b"1\t5\t.\tAC\tA,*\t.\t.\tCLNSIG=P\n"),
    ("a.tsv", {}, VARIANTS, b"chr1\t5\tA\tG\nchr1\t7\t-\tTT\n"),
    ("a.bw", {}, SIGNAL, BIGWIG),
    ("a.bw", {}, SIGNAL, _uncompressed_bigwig()),
    ("a.bb", {}, RECORDS, BIGBED),
    *[("archive", {}, RECORDS, data) for data in _archives()],
]
SEEDS = [bytes([number]) + case[-1] for number, case in enumerate(CASES)]


def parse(data, folder):
    name, options, use, _ = CASES[sum(data[:1]) % len(CASES)]
    with tempfile.TemporaryDirectory(dir=folder) as own:
        work, path = Work(Path(own)), Path(own, name)
        path.write_bytes(data[1:])
        file = File.at(path, work)
        file = unpack_members(file, ["*.bed"], work)[0] if name == "archive" else file
        keys = {"genome": "", "reference": ""}
        job = Job.plan(file, Source(path=name, **options), use, None, keys, work)
        parse_file(CONTIGS, Reference.unknown(CONTIGS), job)
        if use == SIGNAL:
            job.signal(job.folder).values(Intervals.at(range(0, 1000, 2)))
        if use == VARIANTS:
            list(pooled_variants([job.folder]))
