"""The table reader, with each kind of request."""

import gzip
import io

from regscore.io.tables import CHROM, END, START, Column, read_names, read_table
from support import read_variants

SEEDS = [
    b"track name=a\nchr1\t100\t200\tx\t0.5\r\nchr2\t1e+05\t100,001\t.\tNA\n",
    b'Title,,\n"chrom","start","end","score"\n"chr1",1,2,"0,5"\n,,,\n',
    b'"chrom" "start" "end"\n"1" "chr1" 1 2\n',
    b"##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\n1\t5\t.\tA\tG,T\n",
    b"Gene;pLI\nAPP;0,9\n",
    gzip.compress(b"chr1 1 2\n", mtime=0),
]
BED = {"chrom": CHROM, "start": START, "end": END}
SCORE = {"score": Column("number", -1, ("score", "pLI"), nullable=True)}


def parse(data, folder):
    return {
        "bed": lambda: read_table(io.BytesIO(data), BED | SCORE, others="text"),
        "score": lambda: read_table(io.BytesIO(data), SCORE),
        "variants": lambda: read_variants(io.BytesIO(data)),
        "names": lambda: read_names(io.BytesIO(data)),
    }
