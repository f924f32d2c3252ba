"""The importer's layouts and its ordering of rows."""

import tempfile
from functools import partial

import polars as pl

from regscore.genome.contigs import Contigs
from regscore_builder.pipeline.importing.layouts import ScoreFile
from regscore_builder.pipeline.importing.ordering import RowSorter

SEEDS = [
    b"##assembly=hg19\n#chrom\tstart\tend\ttransition\ttransversion\nchr2\t5\t9\t0.1\t1\n1\t0\t3\t.\t.\n",
    b"chr1\t10\t20\t99.5\nchr1\t0\t10\t0.25\nchrUn\t0\t1\t0\n",
    b"# ReMM\n1\t10\t0.5\n1\t11\t0.125\nMT\t1\t1\n",
    b"chr1\t10\t11\tA\tx\t0.5\t0.25\nchr2\t2999999\t3000000\tC\tx\t0\t1\n",
]
CONTIGS = Contigs(["chr1", "chr2", "chrM"], [5000, 3_000_000, 16_571])


def parse(data, folder):
    path = folder / "scores.txt"
    path.write_bytes(data)

    def read(layout):
        with tempfile.TemporaryFile(dir=folder) as scratch:
            sorter = RowSorter(scratch, CONTIGS, [path])
            for rows in ScoreFile(path, layout, CONTIGS, "hg19").batches():
                sorter.add(rows.with_columns(file=pl.lit(0)))
            list(sorter)

    return {layout: partial(read, layout) for layout in ("bed", "finsurf", "ncer", "remm")}
