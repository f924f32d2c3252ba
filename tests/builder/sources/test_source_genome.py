import gzip
import re
import struct
from collections import defaultdict
from hashlib import md5

import numpy as np
import pytest
from source_support import load, located, write

from regscore.errors import AssemblyError, InputError
from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Intervals
from regscore.io import bgzf
from regscore_builder.formats import sequences
from regscore_builder.recipe.importing import holds_sequences
from regscore_builder.recipe.sources import GENE_MODEL_SOURCES
from regscore_builder.runtime.work import Work
from regscore_builder.sources.files import File
from regscore_builder.sources.genome import read_genome

FASTA = b">chr1 first > second\nACgt\nRNa\n\n>chr2\nTTGC\n"
# The same sequences: T, C, A and G are 0 to 3, and bases 5 and 6 of the first are a run of N.
TWO_BIT = (
    struct.pack("<4I", 0x1A412743, 0, 2, 0)
    + struct.pack("<B4sIB4sI", 4, b"chr1", 34, 4, b"chr2", 68)
    + struct.pack("<8I2B", 7, 1, 4, 2, 1, 2, 2, 0, 0b10011100, 0b00001000)
    + struct.pack("<4IB", 4, 0, 0, 0, 0b00001101)
)


def sequences_of(path, folder):
    file = File.at(path, Work(folder / "work"))
    sizes, fastas = (None, [file]) if holds_sequences(path) else (file, [])
    contigs, reference = read_genome(sizes, fastas, None, file.work)
    return {
        name: reference.bases(Intervals(to_loci([at], 0), to_loci([at], length))).tobytes().decode()
        for at, (name, length) in enumerate(zip(contigs.names, contigs.lengths, strict=True))
    }


@pytest.mark.parametrize("chunk_bytes", [4, 13, 1000])
@pytest.mark.parametrize(
    "data",
    [
        FASTA,
        b"\xef\xbb\xbf" + FASTA.replace(b"\n", b"\r\n").rstrip(),
        gzip.compress(FASTA),
        bgzf.compress(FASTA) + bgzf.EOF,
        TWO_BIT,
    ],
    ids=["plain", "windows", "gzip", "bgzip", "2bit"],
)
def test_sequence_formats(tmp_path, monkeypatch, data, chunk_bytes):
    monkeypatch.setattr(sequences, "CHUNK_BYTES", chunk_bytes)
    assert sequences_of(write(tmp_path / "g", data), tmp_path) == {
        "chr1": "ACGTNNA",
        "chr2": "TTGC",
    }


def test_a_public_two_bit_file(tmp_path, shared_data):
    found = sequences_of(shared_data / "formats" / "bigwig" / "rtracklayer_test.2bit", tmp_path)
    (bases,) = found.values()
    assert md5(bases.encode()).hexdigest() == "7205b9972f689794e5b18329443b369c"  # twobitreader's


def test_bases_are_n_where_unknown(tmp_path):
    write(tmp_path / "g.fa", FASTA + b">MT\nAC\n")
    inputs = load(tmp_path, {}, genome={"fasta": "g.fa"}, sizes={"3": 9, "2": 4, "chrM": 3, "1": 7})
    assert inputs.reference.known.tolist() == [False, True, False, True]
    starts = to_loci([3, 1, 0, 2, 3], [5, -2, 0, 0, 0])
    bases = inputs.reference.bases(Intervals(starts, starts + np.array([4, 4, 2, 1, 1])))
    assert bases.tobytes() == b"NANN" + b"NNTT" + b"NN" + b"N" + b"A"


def test_contigs_can_be_chosen(tmp_path):
    assert load(tmp_path, {}, genome={"contigs": ["MT", "1"]}).contigs.names == ["chr1", "chrM"]
    with pytest.raises(InputError, match="no contig 'chr3'"):
        load(tmp_path, {}, genome={"contigs": ["chr3"]})


@pytest.mark.parametrize(
    ("key", "text", "error", "words"),
    [
        ("fasta", ">chr1\nACGT\n", AssemblyError, "4 bases here, but 100,000"),
        ("fasta", ">I\nACGT\n", InputError, "none of its contigs"),
        ("fasta", ">a\nAC\nGT\nA7\n", InputError, "line 4: '7' is not a DNA base"),
        ("fasta", ">a\nAC\n>a\nAC\n", InputError, "two sequences"),
        ("fasta", "ACGT\n", InputError, "not FASTA"),
        ("sizes", "chr1|5\nchr1|6\n", InputError, "line 2: chr1 is listed again"),
        ("sizes", "chr1|#REF!\nchr2|6\n", InputError, "line 1: .* not like the rows below"),
        ("sizes", "chr1|5\nTotal|5\n", InputError, "line 2: Total is not a contig"),
        ("sizes", "chr1|0|500\n", InputError, "line 1: chr1 has the length 0"),
        ("cytobands", "chr1|0|9|p1\nchr1|5|20|p2\n", InputError, "line 2: the band p2 overlaps"),
        ("cytobands", "chr1|0|100001|p1\n", AssemblyError, "line 1"),
        ("genes", "chr1|0|9|A\n", InputError, "GTF, GFF3 or UCSC genePred"),
        ("genes", 'chr2|x|exon|1|60000|.|+|.|gene_id "A";\n', AssemblyError, "line 1"),
    ],
)
def test_faults(tmp_path, key, text, error, words):
    write(tmp_path / "file", text)
    with pytest.raises(error, match=words):
        load(tmp_path, {}, genome={key: "file"})


# A coding gene on the reverse strand, and a non-coding one whose promoter meets the contig's start.
GTF = """\
1|x|gene|3001|4000|.|-|.|gene_id "G1"; gene_name "A";
1|x|exon|3801|4000|.|-|.|gene_id "G1"; transcript_id "T1"; gene_name "A";
1|x|CDS|3801|3900|.|-|0|gene_id "G1"; transcript_id "T1"; gene_name "A";
1|x|exon|3001|3200|.|-|.|gene_id "G1"; transcript_id "T1"; gene_name "A";
1|x|CDS|3104|3200|.|-|0|gene_id "G1"; transcript_id "T1"; gene_name "A";
1|x|stop_codon|3101|3103|.|-|0|gene_id "G1"; transcript_id "T1"; gene_name "A";
2|x|exon|501|600|.|+|.|gene_id "G2"; transcript_id "T2"; gene_name "B C"
"""
GFF3 = """\
##gff-version 3
1|x|exon|3801|4000|.|-|.|Parent=rna-1
1|x|gene|3001|4000|.|-|.|ID=gene:G1;Name=A
1|x|mRNA|3001|4000|.|-|.|ID=rna-1;Parent=gene:G1;Name=A-201
1|x|CDS|3801|3900|.|-|0|ID=c;Parent=rna-1
1|x|exon|3001|3200|.|-|.|Parent=rna-1
1|x|CDS|3101|3200|.|-|0|ID=c;Parent=rna-1
2|x|pseudogene|501|600|.|+|.|ID=G2;Name=B%20C
2|x|exon|501|600|.|+|.|Parent=G2
##FASTA
>1
ACGT
"""
GENE_PRED = """\
T1|chr1|-|3000|4000|3100|3900|2|3000,3800,|3200,4000,|0|A|cmpl|cmpl|0,0,
T2|chr2|+|500|600|600|600|1|500,|600,|0|B C|unk|unk|-1,
"""
REF_FLAT = (
    "A|T1|chr1|-|3000|4000|3100|3900|2|3000,3800,|3200,4000,\nB C|T2|2|+|500|600|0|0|1|500,|600,\n"
)
EXPECTED = {
    "promoter": [("chr1", 4000, 6000, "A"), ("chr2", 0, 500, "B C")],
    "utr": [("chr1", 3000, 3100, "A"), ("chr1", 3900, 4000, "A")],
    "cds": [("chr1", 3100, 3200, "A"), ("chr1", 3800, 3900, "A")],
    "splice_site": [("chr1", 3200, 3202, "A"), ("chr1", 3798, 3800, "A")],
    "ncrna_exon": [("chr2", 500, 600, "B C")],
    "intron": [("chr1", 3200, 3800, "A")],
    "tss": [("chr1", 3999, 4000, "A"), ("chr2", 500, 501, "B C")],
}


@pytest.mark.parametrize(
    "text",
    [GTF, GFF3, GENE_PRED, "#bin|name|chrom\n" + GENE_PRED.replace("T", "585|T"), REF_FLAT],
    ids=["gtf", "gff3", "genePred", "with bin", "refFlat"],
)
def test_each_gene_format_gives_the_same_sources(tmp_path, text):
    write(tmp_path / "genes.gz", text)
    inputs = load(tmp_path, {}, genome={"genes": "genes.gz"})
    assert {name: located(inputs, inputs.records(name), "gene") for name in EXPECTED} == EXPECTED
    assert inputs.records("utr")["side"].to_list() == ["3", "5"]
    genes = located(inputs, inputs.genes, "name", "strand")
    assert genes == [("chr1", 3000, 4000, "A", -1), ("chr2", 500, 600, "B C", 1)]
    assert inputs.genes["id"].to_list() == (["G1", "G2"] if text in (GTF, GFF3) else ["", ""])


def test_distant_copies_of_a_gene_are_separate_loci(tmp_path):
    rows = [f"T|chr1|+|{s}|{s + 100}|0|0|1|{s},|{s + 100},|0|A|unk|unk|-1,\n" for s in (0, 50, 900)]
    write(tmp_path / "genes", "".join(rows))
    inputs = load(tmp_path, {}, genome={"genes": "genes"})
    assert located(inputs, inputs.genes) == [("chr1", 0, 150), ("chr1", 900, 1000)]


@pytest.mark.parametrize(
    "name",
    [
        "ENST00000380013.9_1.gtf.gz",
        "ensembl_grch37_chr17.gtf.gz",
        "gencode.v44.subset.gtf.gz",
        "vep_test.gff3.gz",
        "vep_test.gtf.gz",
    ],
)
def test_public_gene_models_agree_with_their_own_rows(tmp_path, shared_data, name):
    """UTRs are derived from exons and the CDS, so the files' UTR rows are an independent check."""
    path = shared_data / "formats" / "genes" / name
    rows = [line.split("\t") for line in gzip.open(path, "rt") if not line.startswith("#")]  # noqa: SIM115
    sizes = dict.fromkeys([row[0] for row in rows], 250_000_000)
    spans, starts = defaultdict(list), set()
    for chrom, _, kind, first, last, _, strand, _, attributes in rows:
        start, end = to_loci(list(sizes).index(chrom), [int(first) - 1, int(last)]).tolist()
        spans[kind.lower()].append((start, end))
        if kind == "transcript" or re.match("ID=transcript:", attributes):
            starts.add(start if strand == "+" else end - 1)
    inputs = load(tmp_path, {}, genome={"genes": str(path)}, sizes=sizes)

    def stated(*kinds):
        pairs = np.array([span for kind in kinds for span in spans[kind]], np.int64).reshape(-1, 2)
        return Intervals(*pairs.T).merged()

    def derived(*names, **where):
        frames = [
            inputs.records(name).filter(**where or {}) if where else inputs.records(name)
            for name in names
        ]
        return Intervals.union(Intervals(*f.select("start", "end").to_numpy().T) for f in frames)

    def differences(ours, theirs, ignored):
        return (
            Intervals.union([ours.subtract(theirs), theirs.subtract(ours)]).subtract(ignored).size
        )

    stops = stated("stop_codon")  # GENCODE counts these as UTR, and Ensembl as neither
    parts = stated("exon", "utr", "start_codon", "stop_codon")
    assert differences(derived("utr", "cds", "ncrna_exon"), parts, stated()) == 0
    assert (
        differences(derived("utr"), stated("utr", "five_prime_utr", "three_prime_utr"), stops) == 0
    )
    if spans["five_prime_utr"]:
        assert differences(derived("utr", side="5"), stated("five_prime_utr"), stated()) == 0
    if spans["cds"]:
        assert differences(derived("cds"), stated("cds", "stop_codon"), stated()) == 0
    assert set(inputs.records("tss")["start"]) == starts
    assert all(
        inputs.records(source)["gene"].is_in(inputs.genes["name"].implode()).all()
        for source in GENE_MODEL_SOURCES
    )
