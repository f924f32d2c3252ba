import io
import json
import random
import shutil

import numpy as np
import pandas as pd
import pytest

import regscore
from naive_rule import published_world, random_site
from regscore.genes.regions import gene_regions
from regscore.genome.contigs import contig_of, position_of, to_loci
from regscore.store import Store
from support import random_store, run, serving


def snvs(store, offsets):
    """A transition and a transversion at each offset."""
    loci = np.tile(store.regions().loci_at(offsets), 2)
    refs = store["ref"].take(offsets).tobytes().decode()
    alts = "".join(refs.translate(str.maketrans("ACGT", to)) for to in ("GTAC", "CATG"))
    chroms = [store.contigs.names[contig] for contig in contig_of(loci)]
    return chroms, (position_of(loci) + 1).tolist(), list(refs * 2), list(alts)


def test_a_panel_gives_its_parents_answers(simulated, built, tmp_path):
    panel, patient = simulated / "patient_genes.txt", simulated / "patient.vcf.gz"
    run("subset", built, "--genes", panel, "-o", tmp_path / "panel")
    parent, child = regscore.open(built), regscore.open(tmp_path / "panel")
    assert 0 < child.store.positions < parent.store.positions * 0.8
    assert len(child.store["elements/genes"]) < len(parent.store["elements/genes"])

    variants = snvs(child.store, np.arange(0, child.store.positions, 7))
    answers = child.lookup(*variants)
    assert set(answers["status"]) == {"scored"}
    pd.testing.assert_frame_equal(answers, parent.lookup(*variants))
    for variant in list(zip(*variants, strict=True))[::1500]:
        explained = [db.explain(*variant).as_dict() for db in (parent, child)]
        assert explained[0]["contributions"] == explained[1]["contributions"]
    rankings = []
    for db in built, tmp_path / "panel":
        table = pd.read_table(io.StringIO(run("rank", db, patient, "--genes", panel).stdout))
        # The rank in the whole genome counts variants that the subset does not score.
        rankings.append(table[table["kind"] == "snv"].drop(columns="overall_rank"))
    assert len(rankings[0]) > 20
    pd.testing.assert_frame_equal(*rankings)

    assert "gives the stored scores" in run("verify", tmp_path / "panel").stdout
    facts = json.loads(run("info", tmp_path / "panel", "--json").stdout)
    assert facts["provenance"]["parent"] == parent.store.manifest.build_id
    assert facts["name"] == "simulated-subset" and facts["simulated"]


@pytest.mark.parametrize("one_score", [False, True])
def test_every_touched_region_is_kept_whole(tmp_path, one_score):
    truth = random_store(tmp_path / "db", one_score=one_score)
    (tmp_path / "wanted.bed").write_text("2\t1500\t1700\nchr1\t100\t900\nchr1\t800\t1000\n")
    with serving(tmp_path / "db") as site:
        options = ["--regions", tmp_path / "wanted.bed", "--name", "part", "-o", tmp_path / "part"]
        run("subset", site.url, "chr1:4,001-4,300", *options)
    wanted = {*to_loci(0, np.r_[100:1000, 4000:4300]), *to_loci(1, np.r_[1500:1700])}
    spans = map(range, truth.regions.starts, truth.regions.ends)
    expected = np.array([locus for span in spans if wanted & set(span) for locus in span])
    part = Store(tmp_path / "part")
    np.testing.assert_array_equal(part.regions().loci(), expected)
    offsets = truth.regions.locate(expected)
    np.testing.assert_array_equal(part[part.score_arrays[1]].read(), truth.transversion[offsets])
    np.testing.assert_array_equal(part["ref"].read(), truth.ref[offsets])
    np.testing.assert_array_equal(part.distribution.counts, Store(truth.path).distribution.counts)
    assert part.about.name == "part"


def test_a_subset_gives_its_parents_score_or_none(tmp_path):
    world = published_world(3, "better").write(tmp_path / "db")
    run(
        "subset",
        world.path,
        "chr1:300-900",
        "chr1:1500-1501",
        "chr1:2000-3000",
        "-o",
        tmp_path / "a",
    )
    run("subset", tmp_path / "a", "chr1:400-2500", "-o", tmp_path / "b")
    chance, db = random.Random(3), regscore.open(tmp_path / "b")
    sites = [random_site(world, chance, wrong=0) for _ in range(4000)]
    alleles = [(chrom, pos, ref, alts[0], end) for chrom, pos, ref, alts, end in sites]
    columns = list(zip(*alleles, strict=True))
    part, whole = db.lookup(*columns), regscore.open(world.path).lookup(*columns)
    held = part["status"].isin(["scored", "no_score"])
    assert held.sum() > 200
    pd.testing.assert_frame_equal(part[held], whole[held])
    beyond = part["status"] == "beyond_subset"
    assert beyond.any() and "snv" not in set(part["kind"][beyond])
    assert set(whole["status"][beyond]) <= {"scored", "no_score"}
    assert "histogram counts" in run("verify", tmp_path / "b").stdout


def test_a_subset_records_the_genes_that_it_holds_whole(built, tmp_path):
    (tmp_path / "genes.txt").write_text("sim3\n")
    run("subset", built, "SIM1", "--genes", tmp_path / "genes.txt", "-o", tmp_path / "panel")
    assert Store(tmp_path / "panel").about.subset.genes == ["SIM1", "SIM3"]

    parent = Store(built)
    spans = {name: gene_regions(parent, [name]) for name in parent.genes()["name"]}
    last = min(int(span.ends.max()) for span in spans.values())  # on the first contig
    for end in last - 1, last:
        run("subset", built, f"chr1:1-{end}", "-o", tmp_path / "range")
        whole = sorted(name for name, span in spans.items() if span.ends.max() <= end)
        assert Store(tmp_path / "range").about.subset.genes == whole
    assert 0 < len(whole) < len(spans)


def test_a_table_of_regions_with_its_own_column_names(tmp_path):
    truth = random_store(tmp_path / "db")
    (tmp_path / "wanted.tsv").write_text("to\tfrom\twhere\n2000\t1000\tchr2\n")
    columns = ["--columns", "chrom=where,start=from,end=to"]
    run("subset", truth.path, tmp_path / "wanted.tsv", *columns, "-o", tmp_path / "table")
    run("subset", truth.path, "chr2:1001-2000", "-o", tmp_path / "typed")
    table, typed = (Store(tmp_path / name).regions().loci() for name in ("table", "typed"))
    np.testing.assert_array_equal(table, typed)


def test_what_cannot_be_cut_is_refused(built, tmp_path):
    parent = shutil.copytree(built, tmp_path / "db")
    (tmp_path / "genes.txt").write_text("SIM1\nNOSUCHGENE\n")
    output = ["-o", tmp_path / "part"]
    for arguments, message in [
        (output, "Say what to keep"),
        (["chr1:1-10", *output], "scores nothing there"),
        (["--genes", tmp_path / "genes.txt", *output], "NOSUCHGENE"),
        (["chr1", "--flank", 5, *output], "--genes"),
        (["chr1", "-o", parent], "would change its parent"),
        (["chr1", "-o", parent / "scores.zarr" / "part"], "belongs to a database"),
    ]:
        assert message in run("subset", parent, *arguments, fails=True).stderr
    assert not (tmp_path / "part").exists()
    assert Store(parent).manifest == Store(built).manifest
