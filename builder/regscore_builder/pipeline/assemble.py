"""Assemble a store from the finished shards, without copying them."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regscore.genome.contigs import contig_of, position_of
from regscore.model import Model
from regscore.store.flanks import flanks_of
from regscore.store.histogram import Histogram
from regscore.store.manifest import DatabaseInfo, Labels, Provenance
from regscore_builder.pipeline.partitions import Partition, Plan
from regscore_builder.recipe import Recipe
from regscore_builder.store import StoreWriter, software_versions


class Contents(NamedTuple):
    about: DatabaseInfo
    partitions: list[Partition]
    model: Model | None = None


class Draft(NamedTuple):
    """Enough of a database to tell whether it is built already. `contents` may take long."""

    plan: Plan
    about: DatabaseInfo
    report_folder: Path | None
    contents: Callable[[], Contents]


def describe(recipe: Recipe, plan: Plan, *packages: str) -> DatabaseInfo:
    """What every database says of itself, whichever way it is scored."""
    inputs = plan.inputs
    contigs_with_regions = np.unique(contig_of(plan.regions.regions().starts))
    return DatabaseInfo(
        name=recipe.name,
        assembly=recipe.genome.assembly,
        simulated=recipe.simulated or bool(inputs.score and inputs.score.simulated),
        reference_complete=bool(inputs.reference.known[contigs_with_regions].all()),
        labels=Labels(**recipe.hub.model_dump()),
        provenance=Provenance(
            command=recipe.command,
            versions=software_versions(*packages),
            recipe=recipe.public(),
            inputs=inputs.provenance,
        ),
    )


def assemble_store(folder: Path, plan: Plan, contents: Contents) -> None:
    shards, inputs, partitions = plan.shards, plan.inputs, contents.partitions
    writer = StoreWriter(folder, plan.partition_size, shards.chunk_length)
    for array in partitions[0].keys:
        keys = [partition.keys[array] for partition in partitions]
        files = [(shards.path(key), shards.record(key)) for key in keys]
        writer.adopt(array, plan.positions, files, shards.dtype(keys[0]))

    if contents.model:
        writer.add_table("model", contents.model.arrays())
    writer.add_table("elements", plan.regions.element_table())
    if (genes := inputs.genes) is not None:
        starts = genes["start"].to_numpy()
        columns = {
            "name": genes["name"].to_numpy(),
            "id": genes["id"].fill_null("").to_numpy(),
            "contig": contig_of(starts).astype(np.int32),
            "start": position_of(starts),
            "end": position_of(genes["end"].to_numpy()),
            "strand": genes["strand"].to_numpy().astype(np.int8),
        }
        writer.add_table("genes", columns)

    regions, coding = plan.regions.regions(), plan.regions.coding()
    if inputs.reference.known.any():
        writer.add_flanks(flanks_of(inputs.contigs, regions, coding), inputs.reference.bases)
    keys = [partition.keys[array] for partition in partitions for array in plan.score_arrays]
    histogram = Histogram.total(map(shards.histogram, keys))
    writer.finish(contents.about, inputs.contigs, regions, coding, histogram)
