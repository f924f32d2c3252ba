"""The hidden truth of a simulated genome: its genes, its elements and how much each base matters.

Every file is drawn from this, and it follows from the size and the seed alone, so the files can be
written by separate tasks and still agree. Positions here count from the start of their chromosome.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from regscore.genome.intervals import Intervals

Integers = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]

REGULATORY_SHARE = 0.16
# Human chromosomes 1-22 and X in Mb, which give the contigs their proportions.
PROPORTIONS = (
    249, 243, 198, 191, 181, 171, 159, 146, 141, 136, 135, 134,
    115, 107, 103, 90, 81, 78, 59, 63, 48, 51, 155,
)  # fmt: skip
BASES_PER_GENE = 100_000
EXONS = 8
PROMOTER = 2000
CONSERVATION_BETWEEN_ELEMENTS = -0.3

_NORMAL: Floats = ndtri((np.arange(1 << 16) + 0.5) / (1 << 16)).astype(np.float32)


class Origin(IntEnum):
    """The source that covers the whole of an element, and so makes it a region."""

    PROMOTER = 0
    UTR = 1
    NCRNA_EXON = 2
    DNASE = 3
    TFBS = 4
    PEGASUS = 5
    GENEHANCER = 6


@dataclass(frozen=True)
class Genes:
    """One transcript each, in order and apart from each other."""

    exon_starts: Integers  # (genes, EXONS)
    exon_ends: Integers
    cds_starts: Integers
    cds_ends: Integers
    forward: NDArray[np.bool_]
    coding: NDArray[np.bool_]

    @property
    def tss(self) -> Integers:
        return np.where(self.forward, self.exon_starts[:, 0], self.exon_ends[:, -1])

    def upstream(self, length: int) -> Intervals:
        starts = self.tss - length * self.forward
        return Intervals(starts, starts + length)


@dataclass(frozen=True)
class Elements:
    """The regulatory regions, in order and disjoint."""

    starts: Integers
    ends: Integers
    origin: Integers
    gene: Integers  # the main target
    conservation: Floats
    activity: Floats


@dataclass(frozen=True)
class Chromosome:
    name: str
    length: int
    regulatory: int  # the number of positions in its elements
    gene_numbers: range
    seed: int

    @property
    def sequenced(self) -> range:
        """Everything but the telomeres, which are N."""
        telomere = min(10_000, self.length // 200)
        return range(telomere, self.length - telomere)

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(f"{self.name} {purpose}".encode())])

    def bits(self, purpose: str, positions: Integers) -> Integers:
        """Sixteen random bits for each position, the same whichever others are asked for."""
        mixed = positions.view(np.uint64) + self.rng(purpose).integers(1 << 63, dtype=np.uint64)
        for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
            mixed *= np.uint64(multiplier)
            mixed ^= mixed >> np.uint64(31)
        mixed *= np.uint64(0x94D049BB133111EB)
        mixed >>= np.uint64(48)
        return mixed.view(np.int64)

    def noise(self, purpose: str, positions: Integers) -> Floats:
        return _NORMAL.take(self.bits(purpose, positions))

    def constraint(self, positions: Integers, level: Floats) -> tuple[Floats, Floats]:
        """The constraint on the motif-sized stretch around each base, and on the base itself.

        `level` is the conservation of the element there. Both results have a variance near one.
        """
        stretch = 0.7 * (level + self.noise("stretch", positions // 13))
        return stretch, 0.75 * stretch + 0.66 * self.noise("base", positions)

    def gene_names(self, genes: Integers) -> NDArray[np.str_]:
        return np.array([f"SIM{number}" for number in self.gene_numbers])[genes]

    @cached_property
    def genes(self) -> Genes:
        rng, count = self.rng("genes"), len(self.gene_numbers)
        slot = len(self.sequenced) // count
        forward, coding = rng.random(count) < 0.5, rng.random(count) < 0.75
        coding[0] = True
        five, three = lengths(rng, 200, count, 1000), lengths(rng, 1000, count, 4000)
        left, right = np.where(forward, [five, three], [three, five]) * coding
        exons = lengths(rng, 160, count * EXONS, 600).reshape(count, EXONS)
        exons[:, 0] += left
        exons[:, -1] += right
        shares = rng.dirichlet(np.ones(EXONS - 1), count) * rng.uniform(0.1, 0.7, (count, 1))
        introns = np.pad(100 + (shares * slot).astype(np.int64), ((0, 0), (1, 0)))
        ends = np.cumsum(exons + introns, axis=1)
        margin = PROMOTER + 100
        first = self.sequenced.start + slot * np.arange(count)
        ends += (first + rng.integers(margin, slot - ends[:, -1] - margin))[:, None]
        starts = ends - exons
        return Genes(starts, ends, starts[:, 0] + left, ends[:, -1] - right, forward, coding)

    @cached_property
    def cpg_islands(self) -> Intervals:
        upstream = self.genes.upstream(900)
        has_one = self.genes.coding
        return Intervals(upstream.starts[has_one], upstream.ends[has_one] + 200)

    @cached_property
    def elements(self) -> Elements:
        rng, genes = self.rng("elements"), self.genes
        promoters, coding = genes.upstream(PROMOTER), genes.coding
        parts = [
            (promoters.starts, promoters.ends, Origin.PROMOTER),
            (genes.exon_starts[coding, 0], genes.cds_starts[coding], Origin.UTR),
            (genes.cds_ends[coding], genes.exon_ends[coding, -1], Origin.UTR),
            (
                genes.exon_starts[~coding].ravel(),
                genes.exon_ends[~coding].ravel(),
                Origin.NCRNA_EXON,
            ),
        ]
        in_genes = sum(int((ends - starts).sum()) for starts, ends, _ in parts)
        parts.append((*self._distal_sites(rng, self.regulatory - in_genes), Origin.DNASE))
        starts, ends = (np.concatenate([part[side] for part in parts]) for side in (0, 1))
        origin = np.concatenate([np.full(len(part[0]), part[2]) for part in parts])
        order = np.argsort(starts)
        starts, ends, origin = starts[order], ends[order], origin[order]

        conservation, other = rng.standard_normal((2, len(starts)), np.float32)
        activity = 0.3 * conservation + 0.95 * other
        activity[origin == Origin.PROMOTER] += 1
        conservation[origin == Origin.UTR] += 0.5
        distal = origin == Origin.DNASE
        chance = rng.standard_normal((3, len(starts)))
        origin[distal & (chance[0] > 1)] = Origin.TFBS
        origin[distal & (conservation + chance[1] > 1.4)] = Origin.PEGASUS
        origin[distal & (activity + chance[2] > 1.4)] = Origin.GENEHANCER
        slot = len(self.sequenced) // len(coding)
        gene = np.minimum((starts - self.sequenced.start) // slot, len(coding) - 1)
        return Elements(starts, ends, origin, gene, conservation, activity)

    def _distal_sites(self, rng: np.random.Generator, total: int) -> tuple[Integers, Integers]:
        """Clustered sites of `total` bases in all, clear of exons, splice sites and promoters."""
        sizes = lengths(rng, 260, total // 150, 3000)
        gaps = rng.gamma(0.6, size=len(sizes))
        gaps *= (len(self.sequenced) - sizes.sum() - len(sizes)) / gaps.sum()
        ends = self.sequenced.start + np.cumsum(gaps.astype(np.int64) + 1 + sizes)
        starts = ends - sizes
        exons = Intervals(self.genes.exon_starts.ravel() - 3, self.genes.exon_ends.ravel() + 3)
        taken = Intervals.union([exons, self.genes.upstream(PROMOTER)])
        chosen = rng.permutation(np.flatnonzero(~taken.overlaps(starts, ends)))
        chosen = chosen[: np.searchsorted(np.cumsum(sizes[chosen]), total) + 1]
        ends[chosen[-1]] -= sizes[chosen].sum() - total
        return starts[chosen], ends[chosen]


@dataclass(frozen=True)
class Genome:
    size: int  # the number of regulatory positions
    seed: int

    @property
    def length(self) -> int:
        return round(self.size / REGULATORY_SHARE)

    def __iter__(self) -> Iterator[Chromosome]:
        """Fresh chromosomes, so that only the one in use holds its elements in memory."""
        count = int(np.clip(self.length // 4_000_000, 3, len(PROPORTIONS)))
        names = [f"chr{number}" for number in range(1, count)] + ["chrX"]
        shares = np.cumsum([0, *PROPORTIONS[: count - 1], PROPORTIONS[-1]])
        first_gene = 1
        quotas = np.diff(shares * self.size // shares[-1]).tolist()
        for name, regulatory in zip(names, quotas, strict=True):
            length = round(regulatory / REGULATORY_SHARE)
            numbers = range(first_gene, first_gene + max(3, length // BASES_PER_GENE))
            first_gene = numbers.stop
            yield Chromosome(name, length, regulatory, numbers, self.seed)


def lengths(rng: np.random.Generator, mean: float, count: int, longest: int) -> Integers:
    """Log-normal lengths, as those of most genomic features are."""
    drawn = mean * rng.lognormal(-0.25, 0.7, count)
    return np.clip(drawn, max(6, mean // 8), longest).astype(np.int64)
