"""VCF text, BGZF and lists, through the whole of annotation."""

import io
from functools import cache

from naive_rule import random_world
from regscore.annotate.write import annotate
from regscore.io import bgzf
from regscore.io.variants.reader import open_variants
from regscore.store import Store

VCF = b"""##fileformat=VCFv4.3
##contig=<ID=chr1,length=4000>
##contig=<ID=MT,length=121>
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tS1
chr1\t1\ta\tT\tG,TAA,*\t50\tPASS\tDP=3\tGT\t1/2
1\t287\t.\tNNN\tN\t.\t.\t.\tGT\t0/1
chr2\t10\t.\tN\t<DEL>,<CN3>,<INS:ME>\t.\t.\tEND=400;SVLEN=-30,390,5\tGT\t./1
chrM\t5\t.\tA\tA[chr1:5[,<NON_REF>\t.\t.\tREGSCORE=1;REGSCORE_PCT=2\tGT\t1
"""
SEEDS = [
    VCF,
    VCF.replace(b"\n", b"\r\n"),
    b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\nchr1\t1\t.\tT\tTA\t.\t.\t.",
    bgzf.compress(VCF) + bgzf.EOF,
    b"chr1\t1\t.\tT\tG\nchr2\t7\trs1\tNN\tN\n",
    b'Chrom,Pos,Ref,Alt,End,info,score\n1,1,T,"G,C",,,=1\n2,1e+01,N,<DEL>,90,SVLEN=3,2\n',
    b"Chr\tStart\tEnd\tRef\tAlt\tFILTER\tGT\n1\t1\t1\tT\t-\tPASS\tT/T\n1\t5\t5\t-\tA\tlow\thet\n",
    b"1\trs1\t0\t1\tT\tG\n0\trs2\t0\t0\tAT\tA\n",
    b"beta,id\n-0.5,1:1:T:G\n-Inf,rs1\n",
]


@cache
def store_in(folder):
    return Store(random_world().write(folder / "world", chunk_length=1024).path)


def parse(data, folder):
    def write(format, any_order=False):
        with open_variants(io.BytesIO(data)) as file:
            annotate(store_in(folder), file, io.BytesIO(), format, any_order=any_order)

    return {
        "vcf": lambda: write("vcf"),
        "tsv": lambda: write("tsv"),
        "csv": lambda: write("csv", True),
    }
