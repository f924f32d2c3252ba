import pytest

from regscore.errors import AssemblyError, LimitError, RegscoreError
from regscore.genome.assembly import check_assembly, same_assembly
from regscore.genome.contigs import Contigs, plain_name, ucsc_name

HG19 = {"chr1": 249_250_621, "chrX": 155_270_560, "chrM": 16_571, "chr1_gl000191_random": 106_433}


@pytest.mark.parametrize(
    ("name", "index"),
    [
        *[(name, 0) for name in ("chr1", "1", "Chr1", "CHR1", "NC_000001.10", "NC_000001")],
        *[(name, 1) for name in ("X", "x", "NC_000023.10")],
        *[(name, 2) for name in ("M", "NC_001807.4")],
        *[(name, -1) for name in ("MT", "chrMT", "NC_012920.1")],  # another sequence
        ("GL000191.1", 3),
        ("NC_000001.11", -1),  # GRCh38's chromosome 1
        ("chr11", -1),
        ("", -1),
    ],
)
def test_aliases(name, index):
    assert Contigs(list(HG19), list(HG19.values())).index(name) == index


def test_an_exact_name_wins_and_an_ambiguous_alias_finds_nothing():
    contigs = Contigs(["chr1", "1", "chrM", "chrMT"], [9, 9, 16_571, 16_569])
    assert contigs.indices(["1", "chr1", "CHR1", "M", "MT"]).tolist() == [1, 0, -1, 2, 3]


@pytest.mark.parametrize(
    ("name", "plain", "ucsc"),
    [
        ("chr1", "1", "chr1"),
        ("X", "X", "chrX"),
        ("chrM", "MT", "chrM"),
        ("MT", "MT", "chrM"),
        ("NC_000002.11", "2", "chr2"),
        ("2L", "2L", "chr2L"),
        ("scaffold_7", "scaffold_7", "scaffold_7"),
        ("chrUn_gl000211", "chrUn_gl000211", "chrUn_gl000211"),
    ],
)
def test_naming_styles(name, plain, ucsc):
    assert (plain_name(name), ucsc_name(name)) == (plain, ucsc)


def test_assembly_synonyms():
    assert same_assembly("GRCh37.p13", "HG19")
    assert not same_assembly("GRCh38", "hg19")


def test_a_genome_under_the_other_human_assemblys_name_is_refused():
    contigs = Contigs(list(HG19), list(HG19.values()))
    check_assembly(contigs, "GRCh37", "sizes")
    with pytest.raises(AssemblyError, match="chr1 has its hg19 length"):
        check_assembly(contigs, "GRCh38", "sizes")


def test_a_contig_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="huge"):
        Contigs(["huge"], [1 << 32])


@pytest.mark.parametrize("name", ["é" * 128, "", "#1", "chr\t1", "chr\0"])
def test_a_name_that_exports_cannot_hold_is_refused(name):
    assert Contigs(["a" * 255, "HG002#1#chr1"], [1, 1]).index("HG002#1#chr1") == 1
    with pytest.raises(RegscoreError, match="contig"):
        Contigs([name], [1])
