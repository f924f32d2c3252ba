"""Cut a database down to whole regions, keeping its scores, percentiles and explanations."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from regscore.errors import InputError
from regscore.genome.intervals import Int64s, Intervals, Regions
from regscore.store import Store
from regscore.store.manifest import MANIFEST
from regscore.store.schema import POSITION, spec_of
from regscore.store.shards import SHARD_LENGTH
from regscore_builder.store import StoreWriter, new_release, software_versions

log = logging.getLogger(__name__)


def subset(parent: Store, wanted: Intervals, output: Path, name: str | None = None) -> None:
    """Write the regions that share a base with `wanted`, which is sorted and disjoint."""
    store, target = Path(parent.files.describe(MANIFEST)).parent, output.resolve()
    if store.is_relative_to(target) or target.is_relative_to(store):
        raise InputError("the subset would change its parent. Choose another -o", output)
    regions = parent.regions()
    chosen = wanted.overlaps(regions.starts, regions.ends)
    if not chosen.any():
        raise InputError(f"{parent.about.name} scores nothing there. Check the regions' assembly")
    kept = Intervals(regions.starts[chosen], regions.ends[chosen])
    # The same regions on the parent's position axis, whose "loci" are its offsets.
    spans = Regions.of(Intervals(regions.offsets[chosen], regions.offsets[chosen] + kept.lengths))

    def batches() -> Iterator[Int64s]:
        for first in range(0, kept.size, SHARD_LENGTH):
            yield spans.slice(first, first + SHARD_LENGTH).loci()

    with new_release(output) as release:
        writer = StoreWriter(release)
        arrays = [name for name in parent.manifest.arrays if spec_of(name).dimension == POSITION]
        if "element" in parent:
            used = np.zeros(len(parent["elements/genes"]), bool)
            for offsets in batches():
                used[parent["element"].take(offsets)] = True
            new_rows = (np.cumsum(used) - 1).astype(np.int32)
            for array in parent.manifest.arrays:
                if array.startswith("elements/"):
                    writer.append(array, parent[array].take(np.flatnonzero(used)))
        for offsets in batches():
            for array in arrays:
                values = parent[array].take(offsets)
                writer.append(array, new_rows[values] if array == "element" else values)
        for table in "model", "genes":
            writer.add_table(table, parent.table(table))
        provenance = parent.about.provenance.model_copy(
            update={
                "command": "subset",
                "parent": parent.manifest.build_id,
                "versions": parent.about.provenance.versions | software_versions(),
            }
        )
        name = name or f"{parent.about.name.removesuffix('-subset')[:90]}-subset"
        about = parent.about.model_copy(update={"name": name, "provenance": provenance})
        writer.finish(about, parent.contigs, kept, parent.coding(), parent.histogram)
    counts = (kept.size, parent.positions, len(kept))
    log.info("Kept %s of %s positions, in %s regions", *(f"{count:,}" for count in counts))
