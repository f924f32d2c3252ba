"""Genotypes, parents, FILTER and frequencies, through to each output of a ranking."""

import io
from functools import cache

import regscore
from linked_store import linked_store
from regscore.genes import resolve_genes
from regscore.rank import Filters, rank_variants
from regscore.rank.pedigree import Person
from regscore.rank.write import render

_HEADER = (
    b"##fileformat=VCFv4.3\n##INFO=<ID=AF,Number=A,Type=Float>\n"
    b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tS\n"
)
_TRIO = (
    b'##fileformat=VCFv4.3\n##INFO=<ID=CSQ,Description="Format: Allele|AF">\n'
    b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tS\tF\tM\n"
)
SEEDS = [
    _HEADER + b"1\t900\t=a\tN\tNA,*\t.\tPASS\tAF=0.001,.\tGT:DP\t1/2:9\n"
    b"2\t700\t.\tN\t<DEL>\t.\t.\tEND=4000;AF=1e-05\tGT\t|1\n"
    b"1\t2000\tx\tNNNNNNNNNNNN\tN\t.\tq10\t.\tDP\t.\n",
    _TRIO + b"1\t2100\t.\tNN\tN,NNA\t.\t.\tCSQ=-|0.001&0.2,NA|\tGT:DP:PS\t1|2:9:5\t0/1:30\t0/2\n"
    b"1\t2410\t.\tN\tNT\t.\t.\tCSQ=T|0,T|0\tGT:GQ:PGT:PID\t0/1:9:1|0:7\t0/0:99\t./.\n"
    b"1\t5000\t.\tN\t<CNV>\t.\t.\tEND=6000;CSQ=cnv|\tGT:CN\t./.:0\t.:1\t.:3\n",
    _HEADER
    + b"1\t900\t.\tN\tNA,NC\t.\t.\tAF=1,0;ANNOVAR_DATE=1;AF=0;ANNOVAR_DATE=1;AF=.\tGT\t1/2\n",
    b"chrom,pos,ref,alt,end,AF\nchr1,100,N,<DUP>,9000,0.01\nchr2,300,NN,N,,\n",
]


@cache
def _database(folder):
    return regscore.open(linked_store(folder / "linked").path)


def parse(data, folder):
    db = _database(folder)
    panel = resolve_genes(db.store, ["APP"]) if len(data) % 2 else None
    pedigree = {"S": Person("S", "F", "M", "male", True)} if b"FORMAT" in data else None
    filters = Filters(frequency_field="AF", near_percentile=0)
    ranking = rank_variants(
        db, io.BytesIO(data), panel, filters, pedigree=pedigree, assembly="hg19"
    )
    for format in ("tsv", "json", "html"):
        list(render(ranking, format))
