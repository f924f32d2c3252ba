"""The vectorised allele rule against its naive twin, and against values worked out by hand."""

import itertools
import random

import pytest

import regscore
from naive_rule import World, published_world, random_site, random_world
from regscore.errors import AssemblyError, InputError
from regscore.lookup import spans
from regscore.lookup.single import score_by_rule


def random_alleles(world, seed, count):
    chance = random.Random(seed)
    sites = [random_site(world, chance) for _ in range(count)]
    return [(chrom, pos, ref, alt, end) for chrom, pos, ref, alts, end in sites for alt in alts]


def looked_up(db, alleles):
    frame = db.lookup(*zip(*alleles, strict=True))
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return [row | {"genes": spans.split_genes(row["genes"])} for row in rows]


@pytest.mark.parametrize(("seed", "higher"), list(enumerate([None, None, "worse", "better"])))
def test_batches_equal_the_naive_rule(tmp_path, monkeypatch, seed, higher):
    monkeypatch.setattr(spans, "_PIECE", 50)
    world = (published_world(seed, higher) if higher else random_world(seed)).write(tmp_path / "db")
    db = regscore.open(world.path)
    alleles = random_alleles(world, seed, 3000)
    if seed % 2:
        alleles.sort(key=lambda allele: allele[:2])
    expected = [world.answer(*allele) for allele in alleles]
    assert len({row["kind"] for row in expected}) == 6
    assert len({row["status"] for row in expected}) == 6 + bool(higher)
    assert looked_up(db, alleles) == expected
    # Few alleles read only parts of the tables of regions.
    for first in range(0, 120, 3):
        assert looked_up(db, alleles[first : first + 3]) == expected[first : first + 3]
    for allele, row in zip(alleles[:400], expected, strict=False):
        assert db.score(*allele).row() == row


def test_the_snv_shortcut_equals_the_rule(tmp_path):
    world = random_world(7).write(tmp_path / "db")
    db, chance = regscore.open(world.path), random.Random(7)
    statuses = set()
    for chrom, pos in itertools.product(["chr1", "2"], range(1, 1501, 3)):
        ref = chance.choice([world.genome["chr1"][pos - 1], *"ACGTacgt"])
        alt = chance.choice("ACGTacgt")
        answer = db.score(chrom, pos, ref, alt)
        assert answer == score_by_rule(db.store, chrom, pos, ref, alt, None)
        statuses.add(answer.status)
    assert statuses == {"scored", "outside_regions", "coding", "ref_mismatch", "unsupported"}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """Positions 5-20 and 27-30 are scored, and 21-24 are coding.

    A transition at p scores p/100, but 0 at 30. A transversion scores 0.5 + p/100, but 0.99 at 9.
    """
    #                      5    10   15   20   25   30
    world = World({"chr1": "TTTTACGTCAAAAGCTGACTGCATGCATGCTTTT"})
    for pos in [*range(5, 21), *range(27, 31)]:
        world.codes["chr1", pos] = (pos % 30 * 100, 9900 if pos == 9 else 5000 + pos * 100)
        world.genes["chr1", pos] = ["APP"] if pos < 8 else ["APPL1", "TP53"] if pos < 21 else []
    world.coding = {("chr1", pos) for pos in range(21, 25)}
    return regscore.open(world.write(tmp_path_factory.mktemp("rule") / "db").path)


@pytest.mark.parametrize(("ref", "alt"), list(itertools.permutations("ACGT", 2)))
def test_all_twelve_substitutions(db, ref, alt):
    pos = 5 + "ACGT".index(ref)
    is_transition = {ref, alt} in ({"A", "G"}, {"C", "T"})
    assert db.score("chr1", pos, ref, alt).score == (pos + (0 if is_transition else 50)) / 100


@pytest.mark.parametrize(
    ("variant", "kind", "status", "score", "base"),
    [
        ((5, "ACGT", "GCGT"), "snv", "scored", 0.05, 5),
        ((5, "acg", "ATG"), "snv", "scored", 0.06, 6),
        ((30, "C", "T"), "snv", "scored", 0.0, 30),
        ((4, "T", "C"), "snv", "outside_regions", None, None),
        ((31, "T", "C"), "snv", "outside_regions", None, None),
        ((5, "C", "T"), "snv", "ref_mismatch", None, None),
        ((21, "G", "A"), "snv", "coding", None, None),
        ((6, "C", "CTT"), "insertion", "scored", 0.57, 7),
        ((4, "T", "TGG"), "insertion", "scored", 0.55, 5),
        ((13, "A", "AA"), "insertion", "scored", 0.99, 9),
        ((20, "T", "TA"), "insertion", "scored", 0.70, 20),
        ((21, "G", "GA"), "insertion", "coding", None, None),
        ((5, "ACG", "A"), "deletion", "scored", 0.58, 8),
        ((12, "AA", "A"), "deletion", "scored", 0.99, 9),
        ((13, "A", "-"), "deletion", "scored", 0.99, 9),
        ((6, "CG", "-"), "deletion", "scored", 0.58, 8),
        ((6, "-", "TT"), "insertion", "scored", 0.57, 7),
        ((6, "-", "-"), "other", "unsupported", None, None),
        ((34, "T", "TT"), "insertion", "scored", 0.80, 30),
        ((19, "CTG", "C"), "deletion", "coding", None, None),
        ((5, "ACT", "A"), "deletion", "ref_mismatch", None, None),
        ((10, "AA", "GT"), "substitution", "scored", 0.99, 9),
        ((15, "CT", "AG"), "substitution", "scored", 0.67, 17),
        ((14, "N", "<DEL>", 17), "sv", "scored", 0.68, 18),
        ((9, "C", "<DUP:TANDEM>", 12), "sv", "scored", 0.99, 9),
        ((14, "G", "<INS:ME:ALU>"), "sv", "scored", 0.65, 15),
        ((14, "G", "G" + "T" * 51), "sv", "scored", 0.65, 15),
        ((14, "G", "G" + "T" * 50), "insertion", "scored", 0.65, 15),
        ((14, "G", "<CN0>", 30), "sv", "coding", None, None),
        *[
            ((14, "G", alt), "other", "unsupported", None, None)
            for alt in ["*", ".", "G", "N", "<NON_REF>", "<DEL>", "G[chr1:9[", "--", "", "A,T", "é"]
        ],
    ],
)
def test_values_worked_out_by_hand(db, variant, kind, status, score, base):
    answer = db.score("1", *variant)
    assert (answer.kind, answer.status, answer.score, answer.scored_pos) == (
        kind,
        status,
        score,
        base,
    )
    assert (answer.percentile is None) == (score is None or kind == "sv")


def test_percentiles_pool_both_classes_and_genes_pool_the_span(db):
    assert db.score("chr1", 30, "C", "T").percentile == 0
    assert db.score("chr1", 5, "A", "T").percentile == 50
    assert db.score("chr1", 9, "C", "A").percentile == 97.5
    assert db.score("chr1", 5, "A", "T").genes == ("APP",)
    assert db.score("chr1", 5, "ACG", "A").genes == ("APP", "APPL1", "TP53")


def test_a_position_off_its_contig_is_refused(tmp_path):
    world = random_world().write(tmp_path / "db")
    db = regscore.open(world.path)
    for pos in (4002, 2**40 + 1, 2**62, 2**100):
        for alt in "G", "AG":
            with pytest.raises(AssemblyError, match=f"chr1:{pos} lies beyond"):
                db.score("chr1", pos, "A", alt)
    with pytest.raises(InputError, match="count from 1"):
        db.score("chr1", 0, "A", "G")
    assert db.score("chrEmpty", 5, "N", "<DEL>", 2**41).status == "outside_regions"
