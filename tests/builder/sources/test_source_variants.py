import random

import pytest
from source_support import load_labels, variants, write

from regscore.errors import AssemblyError, InputError
from regscore.io import streams
from regscore_builder.sources import variants as module

VCF = "##fileformat=VCFv4.2\n#CHROM|POS|ID|REF|ALT|QUAL|FILTER|INFO\n"


@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("a.vcf.gz", VCF + "1|5|.|A|G,T|.|.|.\n", {}),
        ("a.txt", VCF + "1|5|.|ACGT|GCGT,TCGT,*,<DEL>,ACGT|.|.|.\n1|6|.|C|.|.|.|.\n", {}),
        ("a.vcf", "#chrom|pos|id|ref|alt\nchr1|5|MIM 1|a|g\nchr1|5|.|A|T\nchr1|5|.|A|T\n", {}),
        ("a.vcf", "chr1 4 . CA CG\nchr1 5 . A T\n", {}),
        ("a.tsv", "chr1|5|A|G,T\n", {}),
        ("a.csv", "Gene,Chr,Position,Ref,Alt\nX,1,5,A,G\nX,1,5,A,T\n", {}),
        ("a.bed", "1|4|5|A|G,T\n", {"ref": 4, "alt": 5}),
        ("a.tsv", "G,T|A|5|1\n", {"chrom": 4, "pos": 3, "ref": 2, "alt": 1}),
    ],
)
def test_layouts(tmp_path, name, text, columns):
    write(tmp_path / name, text)
    found = variants(tmp_path, {"path": name, "columns": columns})
    assert found == [("chr1", 5, "A", "G"), ("chr1", 5, "A", "T")]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.tsv", "1|5|CA|C\n1|9|C|CTT\n1|20|-|G\n", [(6, "A", ""), (10, "", "TT"), (21, "", "G")]),
        ("a.bed", "1|4|5|rs1\n1|8|12|rs2\n", [(5, "", ""), (9, "N", "")]),
        ("a.tsv", "1|5\n", [(5, "", "")]),
    ],
)
def test_indels_and_bare_positions(tmp_path, name, text, expected):
    write(tmp_path / name, text)
    assert [row[1:] for row in variants(tmp_path, {"path": name})] == expected


@pytest.mark.parametrize(
    ("name", "text", "named", "columns"),
    [
        ("a.tsv", "chr|pos|a1|a2\n1|5|G|A\n", "'a1' and 'a2'", {"ref": "a2", "alt": "a1"}),
        ("a.csv", "CHR,BP,REF,EA\n1,5,a,g\n", "'REF' and 'EA'", {"alt": "EA"}),
        ("a.bed", "1|4|5|A|G\n", "4 and 5", {"ref": 4, "alt": 5}),
    ],
)
def test_alleles_that_would_go_unread_are_refused(tmp_path, name, text, named, columns):
    write(tmp_path / name, text)
    with pytest.raises(InputError, match=f"columns {named} hold alleles"):
        variants(tmp_path, {"path": name})
    assert variants(tmp_path, {"path": name, "columns": columns}) == [("chr1", 5, "A", "G")]


def test_strands_and_flags_are_not_alleles(tmp_path):
    write(tmp_path / "a.bed", "1|4|5|NA|0|-|N|-\n")
    assert variants(tmp_path, {"path": "a.bed"}) == [("chr1", 5, "", "")]


def test_text_where_an_allele_belongs_is_refused(tmp_path):
    write(tmp_path / "a.tsv", "1|5|.|A|G\n1|6|.|A|BRCA1\n")
    with pytest.raises(InputError, match="line 2: alt 'BRCA1' is not an allele"):
        variants(tmp_path, {"path": "a.tsv"})


def test_clinvar_by_significance_and_stars(tmp_path):
    one = "criteria_provided,_single_submitter"
    rows = [
        ("Pathogenic", one),
        ("Pathogenic/Likely_pathogenic", "reviewed_by_expert_panel"),
        ("Likely_pathogenic,_low_penetrance", one),
        ("Pathogenic|other", one),
        ("Pathogenic", "no_assertion_criteria_provided"),
        (
            "Conflicting_classifications_of_pathogenicity",
            "criteria_provided,_conflicting_classifications",
        ),
        ("Benign", one),
    ]
    lines = [
        f"1\t{n}\t.\tA\tG\t.\t.\tCLNREVSTAT={r};CLNSIG={s}\n" for n, (s, r) in enumerate(rows, 1)
    ]
    text = (
        VCF.replace("|", "\t") + "".join(lines) + "1\t9\t.\tA\tG\t.\t.\tCLNSIGINCL=1:Pathogenic\n"
    )
    write(tmp_path / "a.vcf", text.encode())

    def positions(**options):
        return [row[1] for row in variants(tmp_path, {"path": "a.vcf", **options})]

    both = ["Pathogenic", "likely pathogenic"]
    assert positions(significance=both, stars=1) == [1, 2, 3, 4]
    assert positions(significance=both, stars=2) == [2]
    assert positions(significance=["Pathogenic"]) == [1, 4, 5]
    assert positions(where={"CLNSIG": "Pathogenic"}) == [1, 5]


def test_ref_is_checked_against_the_reference(tmp_path):
    write(tmp_path / "g.fa", ">chr1\n" + "A" * 100 + "\n")
    options = {"genome": {"fasta": "g.fa"}, "sizes": {"chr1": 100, "chr2": 100}}
    good = "".join(f"chr1|{n}|A|G\n" for n in range(1, 31)) + "chr2|1|T|G\n"
    write(tmp_path / "a.tsv", good + "chr1|50|C|G\n")
    inputs = load_labels(tmp_path, {"path": "a.tsv"}, **options)
    assert "kept 31 rows; dropped 1 with a REF" in inputs.notes[0]
    write(tmp_path / "a.tsv", good + "chr1|50|C|G\n" * 4)
    with pytest.raises(AssemblyError, match=r"line 32: 4 of 34"):
        load_labels(tmp_path, {"path": "a.tsv"}, **options)


def test_unsorted_files_pool_into_bounded_sorted_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(module, "PART_ROWS", 300)
    chance, expected = random.Random(0), set()
    for name in ("a.tsv", "b.tsv"):
        rows = [
            (f"chr{chance.choice('12')}", chance.randint(1, 700), "A", chance.choice("CG"))
            for _ in range(1500)
        ]
        write(tmp_path / name, "".join("|".join(map(str, row)) + "\n" for row in rows))
        expected.update(rows)
    assert variants(tmp_path, {"path": "?.tsv"}) == sorted(expected)
    assert max(map(len, load_labels(tmp_path, {"path": "?.tsv"}).variants("s"))) < 400
