from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regscore import InputError
from regscore.genes import resolve_genes
from regscore.genes.elements import elements_in
from regscore.genes.names import read_gene_list
from regscore.genes.regions import gene_regions, regions_of_genes
from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Intervals
from regscore.store import Store
from support import random_store

COMPLETE_SET = """hgnc_id\tsymbol\tname\talias_symbol\tprev_symbol\tensembl_gene_id
HGNC:620\tAPP\tamyloid, beta\t"ABETA|SHARED"\tAD1\tENSG00000142192
HGNC:24035\tAPPL1\tadaptor\t"APP|SHARED|AD1|LONELY"\t\tENSG00000157500
HGNC:15999\tSELENON\tselenoprotein\tSELN\t"SEPN1|APPL1"\tENSG00000162430
HGNC:1\tNEWNAME\trenamed since\t\tC1orf43\t
HGNC:2\tABSENT\tnot in the database\t\t\t
"""
CUSTOM_DOWNLOAD = (
    "HGNC ID\tApproved symbol\tApproved name\tAlias symbols\tPrevious symbols\tEnsembl gene ID\n"
    + COMPLETE_SET.partition("\n")[2].replace("|", ", ").replace('"', "")
)
APPL1 = ["APPL1", "ENSG00000157500"]


@pytest.fixture(scope="module")
def store(truth):
    return Store(truth.path)


@pytest.mark.parametrize(
    "text",
    [
        "APP\nHR\n\n",
        "APP, HR",
        "APP HR APP",
        "\ufeffAPP\r\nHR\r\n",
        "# my panel\nAPP;HR\n",
        "Gene\nAPP\nHR\n",
        'Panel 12,,\n,,\nDisease,Gene Symbol,Mode\n"Alzheimer, early",APP,AD\nAlopecia,HR,AR\n',
        "Disease;gene\nAlzheimer disease;APP\n;\nAlopecia;HR\n",
    ],
)
def test_lists_as_people_have_them(tmp_path, text):
    (tmp_path / "genes").write_bytes(text.encode())
    assert read_gene_list(tmp_path / "genes") == ["APP", "HR"]


@pytest.mark.parametrize("text", ["", "\n\n", "gene\n"])
def test_an_empty_list_is_refused(tmp_path, text):
    (tmp_path / "genes").write_text(text)
    with pytest.raises(InputError, match="no gene names"):
        read_gene_list(tmp_path / "genes")


@pytest.mark.parametrize(
    ("name", "genes"),
    [
        ("APP", ["APP"]),
        ("app", ["APP"]),
        ("AP", []),
        ("ENSG00000142192", ["APP"]),
        ("ensg00000142192.7", ["APP"]),
        ("APPL1", APPL1),  # one source links it by id
        ("c1orf43", ["C1ORF43", "C1orf43"]),  # sources differ in letter case
        ("b", ["b"]),  # the gene model has both b and B
    ],
)
def test_names_match_whole(store, name, genes):
    panel = resolve_genes(store, [name])
    assert panel.genes == genes
    assert panel.unknown == ([] if genes else [name])


@pytest.mark.parametrize("table", [COMPLETE_SET, CUSTOM_DOWNLOAD])
def test_hgnc_names(store, tmp_path, table):
    (tmp_path / "hgnc").write_text(table)
    expected = {
        "APP": ["APP"],  # also an alias of APPL1
        "APPL1": APPL1,  # also a previous symbol of SELENON
        "abeta": ["APP"],
        "AD1": ["APP"],  # a previous symbol wins over an alias
        "HGNC:620": ["APP"],
        "SELENON": ["SELENON", "SEPN1"],  # one source has the old name
        "SEPN1": ["SELENON", "SEPN1"],
        "NEWNAME": ["C1ORF43", "C1orf43"],
        "LONELY": ["LONELY"],
    }
    for name, genes in expected.items():
        assert resolve_genes(store, [name], tmp_path / "hgnc").genes == genes, name
    panel = resolve_genes(store, ["SHARED", "ABSENT", "LONELY", "ABETA"], tmp_path / "hgnc")
    assert panel.genes == ["APP", "LONELY"]
    assert panel.ambiguous == {"SHARED": ["APP", "APPL1"]}
    assert (panel.unknown, panel.unlinked) == (["ABSENT"], ["LONELY"])
    assert panel.renamed == {"ABETA": ["APP"]}


def test_an_empty_hgnc_table_is_refused(store, tmp_path):
    (tmp_path / "hgnc").write_text("")
    with pytest.raises(InputError, match="no genes here"):
        resolve_genes(store, ["APP"], tmp_path / "hgnc")


def test_regions_are_bodies_flanks_and_linked_bases(store, truth):
    linked = {base.locus for base in truth.bases.values() if base.genes & {"APP", "SELENON"}}
    bodies = {*range(1_500, 3_500), *to_loci(1, range(1_400)).tolist()}
    assert set(gene_regions(store, ["APP", "SELENON"], 500).loci().tolist()) == linked | bodies


def test_regions_of_unknown_genes_are_refused(store, tmp_path):
    with pytest.raises(InputError, match=r"Unknown.*NOPE"):
        regions_of_genes(store, ["APP", "NOPE"])
    with pytest.raises(InputError, match="holds no genes"):
        regions_of_genes(Store(random_store(tmp_path / "db").path), ["APP"])


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9_000), st.integers(0, 900))))
def test_elements_equal_a_walk_over_bases(store, truth, spans):
    contig, start, length = np.array(spans, np.int64).reshape(-1, 3).T
    intervals = Intervals(to_loci(contig, start), to_loci(contig, start + length)).merged()
    wanted = set(intervals.loci().tolist())
    bases = [base for base in truth.bases.values() if base.locus in wanted]
    expected = []
    for (_, row), run in groupby(enumerate(bases), lambda it: (it[1].locus - it[0], it[1].row)):
        loci = [base.locus for _, base in run]
        expected.append((loci[0], loci[-1] + 1, row))
    elements, rows = elements_in(store, intervals)
    assert list(zip(elements.starts, elements.ends, rows, strict=True)) == expected
