"""Where genes lie, and the scored bases that are linked to them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from regscore.errors import InputError
from regscore.genes.elements import element_genes, elements_in
from regscore.genes.names import Panel, resolve_genes
from regscore.genome.contigs import contig_of, to_loci
from regscore.genome.intervals import Intervals
from regscore.store import Store


def gene_bodies(store: Store, genes: Iterable[str]) -> tuple[list[str], Intervals]:
    """The name and span of each locus of these genes. Spans may overlap, in any order."""
    model = store.genes()
    if not model:
        return [], Intervals.at([])
    wanted = set(genes)
    rows = np.flatnonzero([name in wanted for name in model["name"]])
    starts, ends = (to_loci(model["contig"][rows], model[edge][rows]) for edge in ("start", "end"))
    return model["name"][rows].tolist(), Intervals(starts, ends)


def linked_elements(store: Store, genes: Iterable[str]) -> Intervals:
    """The scored bases that are linked to any of these genes."""
    if not (wanted := [f"|{gene}|" for gene in genes]):  # so that APP is not found in APPL1
        return Intervals.at([])
    fenced = "|" + element_genes(store) + "|"
    rows = np.flatnonzero(fenced.str.contains_any(wanted).to_numpy())
    if not len(rows):
        return Intervals.at([])
    bounds = Intervals(store["elements/start"].take(rows), store["elements/end"].take(rows))
    elements, found = elements_in(store, bounds.merged())
    linked = np.isin(found, rows)
    return Intervals(elements.starts[linked], elements.ends[linked]).merged()


def gene_regions(store: Store, genes: list[str], flank: int = 0) -> Intervals:
    """The genes' bodies with a flank on each side, and every element linked to them."""
    _, bodies = gene_bodies(store, genes)
    contig = contig_of(bodies.starts)
    starts = np.maximum(bodies.starts - flank, to_loci(contig, 0))
    ends = np.minimum(bodies.ends + flank, to_loci(contig, store.contigs.lengths[contig]))
    return Intervals.union([Intervals(starts, ends), linked_elements(store, genes)])


def regions_of_genes(
    store: Store, names: Iterable[str], hgnc: Path | None = None, flank: int = 0
) -> Intervals:
    """`gene_regions` of names as typed. A name that matches no gene, or several, is refused."""
    panel = resolve_genes(store, names, hgnc)
    if faults := Panel(unknown=panel.unknown, ambiguous=panel.ambiguous).messages():
        raise InputError(
            f"some genes cannot be placed in {store.about.name}. {'. '.join(faults)}. "
            "Use the gene model's symbols or ids"
        )
    return gene_regions(store, panel.genes, flank)
