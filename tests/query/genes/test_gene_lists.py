"""Every gene of a list is used or reported."""

import io

import pytest

from regscore.errors import InputError
from regscore.genes.names import GeneIndex, PanelRegion, read_gene_list
from regscore.lookup.summary import summarize_targets
from regscore.store import Store
from regscore.store.manifest import SubsetInfo


def listed(text):
    return read_gene_list(io.BytesIO(text.replace("|", "\t").encode()))


@pytest.mark.parametrize(
    "text",
    [
        "Cardiac genes\nSIM3, SIM8\nSIM9, SIM1\n",
        "Cardiac genes\nSIM3 SIM8\nSIM9 SIM1\n",
        "SIM3\nSIM8\nGene\nSIM9\nSIM1\n",
        "Gene\nSIM3, SIM8\nSIM9; SIM1\n",
        "SIM3|SIM8\nSIM9|SIM1\n",
        "SIM3|AR\nSIM8|AD\nSIM9|AR\nSIM1|XL\n",
        "gene pLI\nSIM3 0.1\nSIM8 1\nSIM9 NA\nSIM1 0\n",
    ],
)
def test_no_gene_is_lost(text):
    assert listed(text) == ["SIM3", "SIM8", "SIM9", "SIM1"]


@pytest.fixture
def store(truth):
    return Store(truth.path)


def test_genes_outside_the_gene_column_are_reported(store):
    first, second = sorted(set(store.genes()["name"]))[:2]
    for text in (f"Gene|Partner\n{first}|{second}\n", f"{first}|binds {second}\nNONE1|\n"):
        panel = GeneIndex(store).resolve(listed(text))
        assert (panel.genes, panel.passed_over) == ([first], [second])
        assert any(second in message for message in panel.messages())


def test_panelapps_ratings_and_regions(store):
    store.about = store.about.model_copy(update={"assembly": "GRCh38"})
    gene, chrom = store.genes()["name"][0], store.contigs.names[0]
    text = (
        "Entity Name|Entity type|Gene Symbol|GEL_Status|Position Chromosome|Position GRCh37 Start|"
        "Position GRCh37 End|Position GRCh38 Start|Position GRCh38 End\n"
        f"{gene}|gene|{gene.lower()}|2\nloss|region||3|{chrom}|1|5|11|15\nold|region||1|{chrom}|1|5||\n"
    )
    panel = GeneIndex(store).resolve(listed(text))
    assert panel.ratings == {gene: "amber"} and not panel.passed_over
    assert panel.regions == [PanelRegion("loss", chrom, 11, 15, "green")]
    assert panel.unplaced_regions == ["old"]


def test_a_subset_refuses_a_gene_that_it_was_not_cut_for(store, truth):
    first, second = sorted(set(store.genes()["name"]))[:2]
    subset = SubsetInfo(parent_name="whole", genes=[first])
    store.about = store.about.model_copy(update={"subset": subset})
    assert GeneIndex(store).resolve([first]).genes == [first]
    with pytest.raises(InputError, match=f"not cut for {second}"):
        GeneIndex(store).resolve([first, second])

    whole = Store(truth.path)
    summary = summarize_targets(whole, [first, whole.contigs.names[0]], others=[store])
    assert summary[f"{store.about.name}_scored"].to_list() == summary["scored"].to_list()
    with pytest.raises(InputError, match=f"not cut for {second}"):
        summarize_targets(whole, [second], others=[store])
