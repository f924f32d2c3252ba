"""Every spelling of an indel in a repeat gets the answer of the left-aligned one."""

import numpy as np
import pysam
import pytest

import regscore
from naive_rule import World
from regscore.genome.contigs import contig_of, position_of
from support import run

ANSWER = ["kind", "status", "score", "percentile", "genes", "scored_pos"]


def spellings(bases, start, moved, inserted):
    """Every VCF spelling of `moved`, inserted or deleted at a 0-based start; the leftmost first."""
    while start > 1 and bases[start - 1] == moved[-1]:
        start, moved = start - 1, moved[-1] + moved[:-1]
    while True:
        alleles = bases[start - 1], bases[start - 1] + moved
        yield start, *(alleles if inserted else alleles[::-1])
        after = start if inserted else start + len(moved)
        if bases[after : after + 1] != moved[0]:
            return
        start, moved = start + 1, moved[1:] + moved[0]


def answers(db, indels):
    """The answers of all spellings, and beside each that of its indel's left-aligned one."""
    groups = [[(chrom, *each) for each in spellings(*indel)] for chrom, *indel in indels]
    found = db.lookup(*zip(*(each for group in groups for each in group), strict=True))[ANSWER]
    sizes = np.array(list(map(len, groups)))
    aligned = found.iloc[np.repeat(np.cumsum(sizes) - sizes, sizes)].reset_index(drop=True)
    return found, aligned


@pytest.mark.parametrize("unit", ["A", "CA", "GATA"])
def test_a_repeat_of_100_bases_in_every_place_beside_a_region(tmp_path, unit):
    bases = "T" * 150 + unit * (100 // len(unit)) + "T" * 150
    starts = [*range(138, 153), 200, *range(246, 253)]
    world = World({f"{kind}{start}": bases for kind in ("scored", "coding") for start in starts})
    for start in starts:
        for pos in range(start + 1, start + 11):
            world.codes[f"scored{start}", pos] = (pos, pos * 37 % 101)
            world.coding.add((f"coding{start}", pos))
    db = regscore.open(world.write(tmp_path / "db", chunk_length=256).path)
    indels = [
        (chrom, bases, 150, unit * copies, inserted)
        for chrom in world.genome
        for copies in (1, 3, 20)
        for inserted in (True, False)
    ]
    found, aligned = answers(db, indels)
    assert set(aligned["status"]) == {"scored", "coding", "outside_regions"}
    assert found.equals(aligned)


@pytest.mark.parametrize("is_subset", [False, True])
def test_indels_at_the_region_edges_of_a_build(simulated, built, tmp_path, is_subset):
    if is_subset:
        run("subset", built, "SIM1", "-o", tmp_path / "part")
    db = regscore.open(tmp_path / "part" if is_subset else built)
    with pysam.FastxFile(str(simulated / "genome.fa")) as file:
        genome = {entry.name: entry.sequence.upper() for entry in file}
    regions = db.store.regions()
    indels = [
        (chrom, genome[chrom], start, genome[chrom][start : start + length], inserted)
        for edge in np.append(regions.starts, regions.ends).tolist()
        for chrom in [db.store.contigs.names[contig_of(edge)]]
        for start in range(position_of(edge) - 2, position_of(edge) + 3)
        for length in (1, 2)
        for inserted in (True, False)
        if start > 100 and "N" not in genome[chrom][start - 100 : start + 100]
    ]
    found, aligned = answers(db, indels)
    assert len(found) > 1.5 * len(indels) > 1000
    assert found.equals(aligned)
