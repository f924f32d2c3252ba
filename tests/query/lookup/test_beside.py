"""Further databases beside the main one, and evidence bands."""

import random

import pytest

import regscore
from naive_rule import World, published_world, random_site, random_world
from regscore.errors import AssemblyError, InputError
from regscore.genome.texts import Texts
from regscore.genome.variants import Variants
from regscore.lookup.beside import Beside
from regscore.lookup.columns import score_columns
from regscore.lookup.rows import variant_columns
from regscore.store import Store
from regscore.store.manifest import EvidenceBand, Validation
from support import run


def alleles_of(world, count):
    chance = random.Random(0)
    sites = [random_site(world, chance) for _ in range(count)]
    return [(chrom, pos, ref, alts[0], end) for chrom, pos, ref, alts, end in sites]


def test_each_database_gives_its_own_answer_whatever_its_contigs(tmp_path):
    others = {
        "cadd-1.7": published_world(0, "better").write(tmp_path / "a", name="cadd-1.7"),
        "own": random_world(0).write(tmp_path / "b", name="own"),
    }
    genome = others["own"].genome
    fewer = World({"chrM": genome["chrM"], "2": genome["chr2"]}, {("2", 1): (1, 2)})
    main = Store(fewer.write(tmp_path / "main").path)
    beside = Beside(main, [world.path for world in others.values()])
    assert beside.info_keys == ["REGSCORE_CADD_1_7", "REGSCORE_OWN"]
    assert beside.decimals == {"score": 4, "cadd-1.7_score": 3, "own_score": 4}

    alleles = alleles_of(others["own"], 1000)
    expected = [
        {
            f"{name}_{column}": answer[column]
            for name, world in others.items()
            for answer in [world.answer(*allele)]
            for column in ("score", "percentile", "status")
        }
        for allele in alleles
    ]
    chroms, positions, refs, alts, ends = zip(*alleles, strict=True)
    texts, ends = map(Texts.of, (refs, alts)), [end or 0 for end in ends]
    variants = Variants.of(main.contigs.indices(chroms), positions, *texts, ends)
    frame = beside.frame_of(beside.scores(variants, lambda sites: [chroms[site] for site in sites]))
    assert frame.columns == beside.columns and frame.to_dicts() == expected
    assert [beside.row(*allele) for allele in alleles[:100]] == expected[:100]


def test_other_assemblies_and_clashing_names_are_refused(tmp_path):
    def database(name, assembly="hg38", bases="ACGT"):
        world = World({"chr1": bases}, {("chr1", 1): (1, 2)})
        return Store(world.write(tmp_path / name, assembly=assembly, name=name).path)

    main, synonym = database("main"), database("a-b", "GRCh38")
    assert Beside(main, [synonym]) and not Beside(main)
    for other in database("old", "hg19"), database("longer", bases="ACGTA"):
        with pytest.raises(AssemblyError, match="one assembly"):
            Beside(main, [other])
    for name in "A.b", "a-b_pct", "genes":
        with pytest.raises(InputError, match="a name of its own"):
            Beside(main, [synonym, database(name)])


def test_only_scored_snvs_get_a_band(tmp_path):
    bands = [
        EvidenceBand(name="pathogenic_moderate", likelihood_ratio=4.33, highest=-10),
        EvidenceBand(name="benign_supporting", likelihood_ratio=0.48, lowest=0, highest=10),
        EvidenceBand(name="benign_moderate", likelihood_ratio=0.23, lowest=23.4),
    ]
    validation = Validation(
        positives=9,
        controls=9,
        roc_auc=0.9,
        roc_auc_interval=(0.8, 1),
        average_precision=0.9,
        verdict="Made up.",
        evidence=bands,
    )
    world = published_world(0, "better").write(tmp_path / "db", validation=validation)

    def band(answer):
        score = answer["score"]
        if score is None or answer["kind"] != "snv" or -10 < score < 0 or 10 < score < 23.4:
            return None
        return bands[(score >= 0) + (score > 10)].name

    db, alleles = regscore.open(world.path), alleles_of(world, 600)
    expected = [band(world.answer(*allele)) for allele in alleles]
    assert len(set(expected)) == 4
    found = db.lookup(*zip(*alleles, strict=True))["evidence"]
    assert [name or None for name in found.fillna("")] == expected
    assert [
        db.score(*each).row(variant_columns(db.store))["evidence"] for each in alleles
    ] == expected
    plain = regscore.open(random_world().write(tmp_path / "plain").path)
    assert "evidence" not in plain.lookup(["chr1"], [1], ["N"], ["A"])


def test_wrong_refs_that_only_a_further_database_sees_are_refused(tmp_path):
    codes = {("chr1", pos): (1, 2) for pos in (1, 2, 3)}
    blind = World({"chr1": "NNNN"}, codes).write(tmp_path / "blind", name="blind")
    seeing = World({"chr1": "AAAA"}, codes).write(tmp_path / "seeing", name="seeing")
    main = Store(blind.path)
    beside = Beside(main, [seeing.path])

    def statuses(ref):
        columns = ["chr1"] * 3, [1, 2, 3], [ref] * 3, ["G"] * 3, None
        return score_columns(main, *columns, beside=beside)["seeing_status"].to_list()

    assert statuses("A") == ["scored"] * 3
    with pytest.raises(AssemblyError, match="3 of 3"):
        statuses("C")
    targets = [f"chr1:{pos}:C:G" for pos in (1, 2, 3)]
    assert "3 of 3" in run("query", blind.path, *targets, "--with", seeing.path, fails=True).stderr
