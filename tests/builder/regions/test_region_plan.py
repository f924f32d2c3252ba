import random

import pytest

from regscore.errors import InputError
from regscore.genome.contigs import to_loci
from regscore_builder.regions import elements, plan, plan_regions
from tiny import POSITIONS, WHOLE, covering, genes_of, load, random_records, write_table


@pytest.mark.parametrize("seed", range(12))
def test_regions_and_elements_equal_their_twin(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(elements, "_ROWS_AT_ONCE", 1 + seed**2)
    rng = random.Random(seed)
    tracks = {name: random_records(rng, rng.choice([2, 15])) for name in ("b", "a", "far")}
    tracks["a"].append(("chr3", 0, 7, None, 0, 0, "x"))
    tracks["out"] = random_records(rng, 3)
    sources = {name: write_table(tmp_path / f"{name}.tsv", rows) for name, rows in tracks.items()}
    links = ["far", "b"] if seed else []
    rules = {"include": ["b", "a"], "exclude": ["out"], "links": links}
    planned = plan_regions(*load(tmp_path, sources, regions=rules))

    expected = {}
    for locus, place in zip(WHOLE.loci().tolist(), POSITIONS, strict=True):
        here = {name: covering(rows, *place) for name, rows in sorted(tracks.items())}
        if (here["a"] or here["b"]) and not here["out"]:
            named = {name: set().union(*map(genes_of, here[name])) for name in sorted(links)}
            genes = sorted(set().union(*named.values()))
            expected[locus] = (
                ",".join(name for name in "ab" if here[name]),
                "|".join(genes),
                "|".join(",".join(name for name in named if gene in named[name]) for gene in genes),
            )
    regions, table = planned.regions(), planned.element_table()
    assert regions.loci().tolist() == list(expected)
    rows = list(zip(table["sources"], table["genes"], table["links"], strict=True))
    assert sorted(rows) == sorted(set(expected.values()))
    assert [rows[row] for row in planned.element_ids(regions)] == list(expected.values())
    part = regions.slice(3, 6)
    assert [rows[row] for row in planned.element_ids(part)] == list(expected.values())[3:6]
    for row, start, end in zip(rows, table["start"], table["end"], strict=True):
        loci = [locus for locus, annotation in expected.items() if annotation == row]
        assert (start, end) == (loci[0], loci[-1] + 1)


@pytest.mark.parametrize("scan", [1, 16, 1 << 24])
def test_the_whole_genome_leaves_out_gaps(tmp_path, monkeypatch, scan):
    monkeypatch.setattr(plan, "_SCAN_BASES", scan)
    # A gap runs from the end of chr1 into chr3, past chr2, which the FASTA lacks.
    sequences = {"chr1": "NN" + "ACgt" * 10 + "n" + "A" * 44 + "NNN", "chr3": "NNACNGT"}
    (tmp_path / "g.fa").write_text(
        "".join(f">{name}\n{text}\n" for name, text in sequences.items())
    )
    regions = plan_regions(*load(tmp_path, {}, fasta="g.fa")).regions()
    bases = (sequences["chr1"] + "A" * 40 + sequences["chr3"]).upper()
    assert regions.loci().tolist() == WHOLE.loci()[[base != "N" for base in bases]].tolist()


@pytest.mark.parametrize(
    ("exclude", "bases"), [([], 0), (["cds"], 20), (["cds", "splice_site"], 24)]
)
def test_coding_is_what_the_recipe_excluded(tmp_path, exclude, bases):
    transcript = ["T1", "chr1", "+", 10, 70, 20, 60, 2, "10,50,", "30,70,"]
    genes = write_table(tmp_path / "genes.genePred", [transcript], header=None)
    rules = {"include": ["genome"], "exclude": exclude}
    planned = plan_regions(*load(tmp_path, {}, regions=rules, genes=genes))
    assert planned.coding().size == bases
    assert planned.regions().size == WHOLE.size - bases


def test_regions_without_a_position_are_refused(tmp_path):
    sources = {"a": write_table(tmp_path / "a.bed", [("chr1", 0, 5)], header=None)}
    with pytest.raises(InputError, match="leaves no position"):
        plan_regions(*load(tmp_path, sources, regions={"include": ["a"], "exclude": ["a"]}))


def test_many_scaffolds(tmp_path):
    lengths = {f"s{number}": 30 for number in range(20_000)}
    rows = [(name, 29, 30, f"G{name}") for name in lengths]
    sources = {"a": write_table(tmp_path / "a.tsv", rows, "#chrom start end gene")}
    rules = {"include": ["a"], "links": ["a"]}
    planned = plan_regions(*load(tmp_path, sources, regions=rules, lengths=lengths))
    assert planned.regions().starts.tolist() == to_loci(range(20_000), 29).tolist()
    assert planned.element_table()["genes"].tolist() == [row[3] for row in rows]
