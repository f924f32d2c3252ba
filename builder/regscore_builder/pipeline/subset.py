"""Cut a database down to whole regions, keeping its scores, percentiles and explanations."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from regscore.errors import InputError
from regscore.genes.regions import gene_bodies
from regscore.genome.contigs import contig_of
from regscore.genome.gene_names import split_genes
from regscore.genome.intervals import Int64s, Intervals, Regions
from regscore.genome.texts import Flags
from regscore.io.layout import check_output
from regscore.pages.validation import validation_of
from regscore.store import Store
from regscore.store.flanks import flanks_of
from regscore.store.manifest import MANIFEST, DatabaseInfo, SubsetInfo
from regscore.store.schema import POSITION, spec_of
from regscore.store.shards import SHARD_LENGTH
from regscore_builder.store import StoreWriter, new_release, software_versions

log = logging.getLogger(__name__)


def subset(
    parent: Store,
    wanted: Intervals,
    output: Path,
    name: str | None = None,
    genes: Sequence[str] = (),
) -> None:
    """Write the regions that share a base with `wanted`, which holds `genes` and their elements."""
    store, target = Path(parent.files.describe(MANIFEST)).parent, check_output(output)
    if store.is_relative_to(target) or target.is_relative_to(store):
        raise InputError("the subset would change its parent. Choose another -o", output)
    regions = parent.regions()
    chosen = wanted.overlaps(regions.starts, regions.ends)
    if not chosen.any():
        raise InputError(f"{parent.about.name} scores nothing there. Check the regions' assembly")
    kept = Regions(regions.starts[chosen], regions.ends[chosen], regions.offsets[chosen])

    with new_release(output) as release:
        writer = StoreWriter(release)
        _copy_positions(parent, kept, writer)
        for table in "model", "genes":
            writer.add_table(table, parent.table(table))
        writer.add_flanks(flanks_of(parent.contigs, kept), lambda at: parent.bases_at(at.loci()))
        if omitted := _omitted(parent, kept):
            writer.add_intervals("omitted", omitted)
        about = _describe(parent, name, genes)
        writer.finish(about, parent.contigs, kept, parent.coding(), parent.distribution)
    counts = (kept.size, parent.positions, len(kept))
    log.info("Kept %s of %s positions, in %s regions", *(f"{count:,}" for count in counts))


def genes_within(store: Store, ranges: Intervals) -> list[str]:
    """The genes that lie within sorted, disjoint ranges, with every element linked to them."""

    def is_within(starts: Int64s, ends: Int64s) -> Flags:
        found = ranges.find(starts)
        within: Flags = (found >= 0) & (found == ranges.find(ends - 1))
        return within

    if not ranges or "genes/name" not in store:
        return []
    held = store.about.subset.genes if store.about.subset else store["genes/name"].read()
    names, bodies = gene_bodies(store, held)
    cut = np.array(names, object)[~is_within(bodies.starts, bodies.ends)]
    whole = set(names) - set(cut)
    if whole and "element" in store:
        outside = ~is_within(store["elements/start"].read(), store["elements/end"].read())
        for linked in set(store["elements/genes"].read()[outside]):
            whole.difference_update(split_genes(linked))
    return sorted(whole)


def _copy_positions(parent: Store, kept: Regions, writer: StoreWriter) -> None:
    """Every position array, and the rows of `elements` that are still used."""
    # The regions on the parent's position axis, whose "loci" are its offsets.
    spans = Regions.of(Intervals(kept.offsets, kept.offsets + kept.lengths))

    def batches() -> Iterator[Int64s]:
        for first in range(0, kept.size, SHARD_LENGTH):
            yield spans.slice(first, first + SHARD_LENGTH).loci()

    if "element" in parent:
        used = np.zeros(len(parent["elements/genes"]), bool)
        for offsets in batches():
            used[parent["element"].take(offsets)] = True
        new_rows = (np.cumsum(used) - 1).astype(np.int32)
        for array in parent.manifest.arrays:
            if array.startswith("elements/"):
                writer.append(array, parent[array].take(np.flatnonzero(used)))
    arrays = [name for name in parent.manifest.arrays if spec_of(name).dimension == POSITION]
    for offsets in batches():
        for array in arrays:
            values = parent[array].take(offsets)
            writer.append(array, new_rows[values] if array == "element" else values)


def _omitted(parent: Store, kept: Intervals) -> Intervals:
    """In each gap between kept regions, the first to the last base that the whole database has."""
    lost = Intervals.union([parent.regions().subtract(kept), parent.omitted()])
    gap = kept.starts.searchsorted(lost.starts) + contig_of(lost.starts)
    opens = np.diff(gap, prepend=-1) > 0
    return Intervals(lost.starts[opens], lost.ends[np.roll(opens, -1)])


def _describe(parent: Store, name: str | None, genes: Sequence[str]) -> DatabaseInfo:
    about = parent.about
    provenance = about.provenance.model_copy(
        update={
            "command": "subset",
            "parent": parent.manifest.build_id,
            "versions": about.provenance.versions | software_versions(),
        }
    )
    return about.model_copy(
        update={
            "name": name or f"{about.name.removesuffix('-subset')[:90]}-subset",
            "provenance": provenance,
            "validation": validation_of(parent),  # format 1 has it only in the report
            "subset": SubsetInfo(parent_name=about.name, genes=sorted(set(genes))),
        }
    )
