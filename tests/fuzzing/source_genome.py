"""Sequences, sizes, gene models and chains: the first byte chooses which."""

import struct
import tempfile
from pathlib import Path

import polars as pl

from regscore.genome.contigs import Contigs
from regscore.genome.intervals import Intervals
from regscore_builder.recipe.importing import holds_sequences
from regscore_builder.runtime.work import Work
from regscore_builder.sources.files import File
from regscore_builder.sources.genes import save_gene_model
from regscore_builder.sources.genome import read_genome
from regscore_builder.sources.liftover import Chain

CONTIGS = Contigs(["chr1"], [1000])
SEEDS = [
    b"0>chr1 a\nACgtN\nAC\n>chr2\nT\n",
    b"0" + struct.pack("<4IB1sI6I2B", 0x1A412743, 0, 1, 0, 1, b"1", 22, 7, 1, 4, 2, 0, 0, 156, 8),
    b"0chr1\t100\nchr2\t50\n",
    b'11\tx\texon\t1\t90\t.\t-\t.\tgene_id "G"; transcript_id "T";\n'
    b'1\tx\tCDS\t10\t50\t.\t-\t0\tgene_id "G"; transcript_id "T";\n',
    b"11\tx\tgene\t1\t90\t.\t+\t.\tID=g;Name=A%20\n1\tx\tmRNA\t1\t90\t.\t+\t.\tID=t;Parent=g\n"
    b"1\tx\texon\t1\t90\t.\t+\t.\tParent=t\n##FASTA\n>1\n",
    b"1585\tT\tchr1\t-\t0\t90\t10\t80\t2\t0,50,\t20,90,\t0\tA\tcmpl\tcmpl\t0,0,\n",
    b"2chain 9 old 500 + 0 200 chr1 1000 - 10 218 1\n100 2 10\n98\n",
]


def parse(data, folder):
    with tempfile.TemporaryDirectory(dir=folder) as own:
        work, path = Work(Path(own)), Path(own, "file")
        path.write_bytes(data[1:])
        kind = sum(data[:1]) % 3
        if kind == 0:
            file = File.at(path, work)
            sizes, fastas = (None, [file]) if holds_sequences(path) else (file, [])
            read_genome(sizes, fastas, None, work)[1].bases(Intervals.at(range(20)))
        elif kind == 1:
            save_gene_model(File.at(path, work), CONTIGS, Path(own))
        else:
            chain = Chain.load(File.at(path, work), CONTIGS, work)
            chain.lift(pl.DataFrame({"start": [0, 90], "end": [5, 150]}))
