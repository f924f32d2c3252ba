"""Where a variant lies: its biotype, gene and cytoband, and its distance from landmarks."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genome.contigs import contig_of
from regscore.genome.intervals import Intervals
from regscore.genome.nearest import NOWHERE, nearest
from regscore_builder.sources import Inputs
from regscore_builder.steps.segments import record_intervals

# Where several overlap, the first wins.
BIOTYPES = (
    "coding",
    "splice site",
    "5' UTR",
    "3' UTR",
    "promoter",
    "non-coding exon",
    "intron",
    "intergenic",
)
FIRST_NON_CODING = BIOTYPES.index("5' UTR")
NO_GENE = -1


@dataclass(frozen=True)
class Landmarks:
    """Sorted loci. Without genes all is intergenic; without cytobands each contig is one band."""

    biotype_starts: NDArray[np.int64]
    biotypes: NDArray[np.uint8]
    tss: NDArray[np.int64]
    splice_sites: NDArray[np.int64]
    band_starts: NDArray[np.int64]
    band_ends: NDArray[np.int64]
    band_arms: NDArray[np.str_]
    gene_starts: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    gene_ends: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, inputs: Inputs | None) -> Self:
        nothing = pl.DataFrame(
            schema={"start": pl.Int64, "end": pl.Int64, "side": str, "band": str}
        )

        def records(name: str) -> pl.DataFrame:
            return inputs.records(name) if inputs and inputs.genes is not None else nothing

        utr, splice_sites = records("utr"), record_intervals(records("splice_site")).merged()
        layers = [
            record_intervals(records("cds")).merged(),
            splice_sites,
            record_intervals(utr.filter(pl.col("side") == "5")).merged(),
            record_intervals(utr).merged(),
            record_intervals(records("promoter")).merged(),
            record_intervals(records("ncrna_exon")).merged(),
            record_intervals(records("intron")).merged(),
        ]
        edges = [edge for layer in layers for edge in (layer.starts, layer.ends)]
        starts = np.unique(np.concatenate([np.zeros(1, np.int64), *edges]))
        covered = [layer.find(starts) >= 0 for layer in layers]
        bands = inputs.cytobands if inputs and inputs.cytobands is not None else nothing
        bands = bands.sort("start")
        genes = inputs.genes if inputs and inputs.genes is not None else nothing
        return cls(
            biotype_starts=starts,
            biotypes=np.select(covered, list(range(len(layers))), len(layers)).astype(np.uint8),
            tss=np.unique(records("tss")["start"].to_numpy()),
            splice_sites=splice_sites.loci(),
            band_starts=bands["start"].to_numpy(),
            band_ends=bands["end"].to_numpy(),
            band_arms=np.array(bands["band"].fill_null("").str.head(1).to_list(), np.str_),
            gene_starts=genes["start"].to_numpy(),
            gene_ends=genes["end"].to_numpy(),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        np.savez(path, **asdict(self))

    def biotype_at(self, loci: NDArray[np.int64]) -> NDArray[np.uint8]:
        return self.biotypes[np.searchsorted(self.biotype_starts, loci, "right") - 1]

    def gene_at(self, loci: NDArray[np.int64]) -> NDArray[np.int32]:
        """The row of the nearest gene on the contig, which gene-level features come from."""
        rows, distances = nearest(Intervals(self.gene_starts, self.gene_ends), loci, loci + 1)
        return np.where(distances < NOWHERE, rows, NO_GENE).astype(np.int32)

    def band_at(self, loci: NDArray[np.int64]) -> NDArray[np.int32]:
        """A cytoband's row; outside every cytoband, a further number for each contig."""
        rows = np.searchsorted(self.band_starts, loci, "right") - 1
        inside = loci < np.append(self.band_ends, 0)[rows]
        return np.where(inside, rows, len(self.band_starts) + contig_of(loci)).astype(np.int32)
