import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import regscore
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
    np.testing.assert_array_equal(part.percentile_table, Store(truth.path).percentile_table)
    assert part.about.name == "part"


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
        (["chr1", "-o", parent / "scores.zarr" / "part"], "parent"),
    ]:
        assert message in run("subset", parent, *arguments, fails=True).stderr
    assert not (tmp_path / "part").exists()
    assert Store(parent).manifest == Store(built).manifest
