"""How each part of the genome is passed on."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from regscore.genome.assembly import ucsc_assembly
from regscore.genome.contigs import contig_of, position_of
from regscore.genome.intervals import Int64s
from regscore.rank.pedigree import Sex
from regscore.store import Store

# 1-based and inclusive, as the Genome Reference Consortium gives them.
PSEUDOAUTOSOMAL = {
    "hg19": {
        "X": [(60_001, 2_699_520), (154_931_044, 155_260_560)],
        "Y": [(10_001, 2_649_520), (59_034_050, 59_363_566)],
    },
    "hg38": {
        "X": [(10_001, 2_781_479), (155_701_383, 156_030_895)],
        "Y": [(10_001, 2_781_479), (56_887_903, 57_217_415)],
    },
}


class Linkage(IntEnum):
    AUTOSOMAL = 0
    X = 1
    Y = 2
    M = 3


# By linkage: the copies that a person has. -1 where no one number is right.
_COPIES: dict[Sex | None, list[int]] = {
    "male": [2, 1, 1, -1],
    "female": [2, 2, 0, -1],
    None: [2, -1, 1, -1],
}


def pseudoautosomal(store: Store) -> dict[str, list[tuple[int, int]]]:
    return PSEUDOAUTOSOMAL.get(ucsc_assembly(store.about.assembly).lower(), {})


def linkage_of(store: Store, loci: Int64s) -> NDArray[np.uint8]:
    contig, position = contig_of(loci), position_of(loci) + 1
    linkages = np.zeros(len(loci), np.uint8)
    for linkage in (Linkage.X, Linkage.Y, Linkage.M):
        index = store.contigs.index(linkage.name)
        if index >= 0 and (here := contig == index).any():
            for first, last in pseudoautosomal(store).get(linkage.name, ()):
                here &= (position < first) | (position > last)
            linkages[here] = linkage
    return linkages


def usual_copies(linkages: NDArray[np.uint8], sex: Sex | None) -> Int64s:
    return np.array(_COPIES[sex])[linkages]
