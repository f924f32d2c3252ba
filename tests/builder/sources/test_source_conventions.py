"""Sources as other programs write them."""

import pytest
from source_support import load, located, records, variants, write

from regscore.errors import InputError


def test_macs_counts_from_one(tmp_path):
    write(tmp_path / "peaks.xls", "# d = 200\n\nchr|start|end|length\nchr1|1001|1200|200\n")
    assert records(tmp_path, {"path": "peaks.xls"}) == [("chr1", 1000, 1200)]


def test_a_field_is_never_taken_by_number_under_another_title(tmp_path):
    write(tmp_path / "a.bed", "chrom|start|end|mean|sd\nchr1|1|2|0.5|0.1\n")
    with pytest.raises(InputError, match=r"no column is named 'score'.*mean, sd"):
        records(tmp_path, {"path": "a.bed"}, ["score"])
    assert records(tmp_path, {"path": "a.bed", "columns": {"score": 4}}, ["score"])[0][3] == 0.5
    write(tmp_path / "a.bedGraph", "chrom|start|end|phyloP\nchr1|1|2|0.5\n")
    assert records(tmp_path, {"path": "a.bedGraph"}, ["score"])[0][3] == 0.5


@pytest.mark.parametrize(
    "text",
    [
        "chrom|start|end|ref|alt\n1|4|5|C|T\n1|9|11|CA|-\n1|20|20|-|G\n",
        "1|4|5|C|T\n1|9|11|CA|-\n1|20|20|-|G\n",
        "1|5|5|C|T\n1|10|11|CA|-\n1|20|20|-|G\n",
        "Chromosome|Start|Stop|ReferenceAllele|AlternateAllele\n"
        "1|5|5|C|T\n1|10|11|CA|-\n1|20|21|-|G\n1|-1|-1|na|na\n1|1|999999999|na|-\n",
        "chrom|pos|ref|alt\n1|5|C|T\n1|10|CA|-\n1|20|-|G\n1|0|N|<CNV>\n1|NA|N|<DEL>\n1|-1|.|.\n",
    ],
)
def test_labels_by_span_and_rows_that_can_never_be_labels(tmp_path, text):
    write(tmp_path / "a.tsv", text)
    found = [row[1:] for row in variants(tmp_path, {"path": "a.tsv"})]
    assert found == [(5, "C", "T"), (10, "CA", ""), (21, "", "G")]


@pytest.mark.parametrize("pos", ["NA", "0"])
def test_a_possible_label_still_needs_its_position(tmp_path, pos):
    write(tmp_path / "a.tsv", f"chrom|pos|ref|alt\n1|5|C|T\n1|{pos}|C|T\n")
    with pytest.raises(InputError, match="line 3"):
        variants(tmp_path, {"path": "a.tsv"})


def gff(*rows):
    lines = (f"chr1|x|{kind}|{start}|{end}|.|+|.|{rest}\n" for kind, start, end, rest in rows)
    return "".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        gff(
            ("CDS", 101, 200, 'gene_id "A"; transcript_id "unknown_transcript_1";'),
            ("CDS", 901, 950, 'gene_id "B"; transcript_id "unknown_transcript_1";'),
        ),
        gff(
            ("gene", 101, 200, "ID=a;Name=A"),
            ("mRNA", 101, 200, "ID=rna;Parent=a"),
            ("CDS", 101, 200, "Parent=rna"),
            ("gene", 901, 950, "ID=b;Name=B"),
            ("mRNA", 901, 950, "ID=rna;Parent=b"),
            ("CDS", 901, 950, "Parent=rna"),
        ),
        gff(
            ("operon", 101, 950, "ID=op;Name=OP"),
            ("gene", 101, 200, "ID=a;Name=A;Parent=op"),
            ("mRNA", 101, 200, "ID=a.1;Parent=a"),
            ("protein", 101, 200, "ID=a.1-Protein;Derives_from=a.1"),
            ("CDS", 101, 200, "Parent=a.1,a.1-Protein"),
            ("match", 301, 400, "ID=m"),
            ("exon", 301, 400, "Parent=m"),
            ("gene", 901, 950, "ID=b;Name=B;Parent=op"),
            ("CDS", 901, 950, "Parent=b,undefined"),
        ),
    ],
)
def test_reused_ids_and_other_parents_make_no_false_genes(tmp_path, text):
    write(tmp_path / "genes.txt", text)
    features = {
        name: {"op": "distinct", "source": name, "field": "gene"} for name in ("cds", "tss")
    }
    inputs = load(tmp_path, {}, features, genome={"genes": "genes.txt"})
    assert located(inputs, inputs.records("cds"), "gene") == [
        ("chr1", 100, 200, "A"),
        ("chr1", 900, 950, "B"),
    ]
    assert [row[1::2] for row in located(inputs, inputs.records("tss"), "gene")] == [
        (100, "A"),
        (900, "B"),
    ]
