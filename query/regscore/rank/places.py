"""Named spans of the genome: the genes of the gene model, and what a gene list names."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from regscore.genes.names import Panel
from regscore.genes.regions import gene_bodies, linked_elements
from regscore.genome.contigs import to_loci
from regscore.genome.gene_names import GENE_SEPARATOR
from regscore.genome.intervals import Int64s, Intervals, expand
from regscore.genome.nearest import NOWHERE, nearest
from regscore.lookup.spans import genes_of
from regscore.store import Store


@dataclass(frozen=True)
class Places:
    """`spans` may overlap, and be in any order."""

    names: list[str]
    spans: Intervals

    @staticmethod
    def of(store: Store, panel: Panel | None) -> "Places":
        """The panel's genes and regions; without a panel, every gene."""
        if panel is None:
            return Places(*gene_bodies(store, store.genes().get("name", [])))
        names, bodies = gene_bodies(store, panel.genes)
        regions = _regions_of(store, panel)
        spans = Intervals(
            np.append(bodies.starts, regions.starts), np.append(bodies.ends, regions.ends)
        )
        return Places([*names, *(region.name for region in panel.regions)], spans)

    def nearest(self, starts: Int64s, ends: Int64s) -> tuple[pl.Series, pl.Series]:
        """For each span, the nearest place on its contig and the bases between; or nulls."""
        best, distance = nearest(self.spans, starts, ends)
        elsewhere, between = pl.Series(distance == NOWHERE), pl.Series(np.maximum(distance - 1, 0))
        names = pl.Series(self.names or [""]).gather(best)
        return names.set(elsewhere, None), between.set(elsewhere, None)

    def genes_of(self, store: Store, frame: pl.DataFrame) -> pl.DataFrame:
        """Each `row` of the frame with each `gene` that it lies in, or is linked to."""
        spans = Intervals(frame["starts"].to_numpy(), frame["ends"].to_numpy())
        inside, holders = _starting_within(spans.starts, self.spans)
        covered, covering = _starting_within(self.spans.starts, spans)
        names = pl.Series(self.names, dtype=pl.String).gather(np.append(holders, covered))
        bodies = pl.DataFrame({"row": np.append(inside, covering), "gene": names})
        rows = np.flatnonzero(frame["stop"] > frame["first"])
        targets = genes_of(store, frame["first"].to_numpy()[rows], frame["stop"].to_numpy()[rows])
        genes = pl.Series(targets.tolist(), dtype=pl.String).str.split(GENE_SEPARATOR)
        links = pl.DataFrame({"row": rows, "gene": genes}).explode("gene")
        return pl.concat([bodies, links]).filter(pl.col("gene") != "").unique()


def linked_to(store: Store, panel: Panel) -> Intervals:
    """The elements of a panel's genes, and its regions."""
    elements = [linked_elements(store, panel.genes)] if panel.genes else []
    return Intervals.union([*elements, _regions_of(store, panel)])


def _regions_of(store: Store, panel: Panel) -> Intervals:
    contigs = store.contigs.indices(region.chrom for region in panel.regions)
    return Intervals(
        to_loci(contigs, [region.start - 1 for region in panel.regions]),
        to_loci(contigs, [region.end for region in panel.regions]),
    )


def _starting_within(starts: Int64s, spans: Intervals) -> tuple[Int64s, Int64s]:
    """Each pair of a start and a span that holds it. Of two spans that overlap, one holds the
    other's start."""
    order = np.argsort(starts, kind="stable")
    first, stop = np.searchsorted(starts[order], [spans.starts, spans.ends])
    return order[expand(first, stop - first)], np.repeat(np.arange(len(spans)), stop - first)
