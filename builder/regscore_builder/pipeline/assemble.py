"""Assemble a store from the finished shards, without copying them."""

from pathlib import Path

import numpy as np

from regscore.genome.contigs import contig_of, position_of
from regscore.store.flanks import flanks_of
from regscore.store.manifest import DatabaseInfo, FeatureInfo, Labels, Provenance
from regscore_builder.pipeline.partitions import Plan
from regscore_builder.recipe import Recipe
from regscore_builder.store import StoreWriter, software_versions
from regscore_builder.training import Trained


def describe(recipe: Recipe, plan: Plan, trained: Trained) -> DatabaseInfo:
    """The database's description, but for the quantiles that only the genome pass gives."""
    contigs_with_regions = np.unique(contig_of(plan.regions.regions().starts))
    return DatabaseInfo(
        name=recipe.name,
        assembly=recipe.genome.assembly,
        simulated=recipe.simulated,
        reference_complete=bool(plan.inputs.reference.known[contigs_with_regions].all()),
        features=[
            FeatureInfo(name=name, group=recipe.features[name].group, op=recipe.features[name].op)
            for name in plan.annotator.names
        ],
        model=trained.model.info,
        threshold=trained.threshold,
        labels=Labels(**recipe.hub.model_dump()),
        provenance=Provenance(
            command="build",
            versions=software_versions("scikit-learn"),
            recipe=recipe.public(),
            inputs=plan.inputs.provenance,
        ),
    )


def _quantiles(samples: list[list[float]]) -> list[float]:
    values = np.concatenate([[], *samples])
    values = values[np.isfinite(values)]
    if not len(values):
        return []
    steps = np.quantile(values, np.linspace(0, 1, 101), method="nearest")
    return [float(str(step)) for step in steps.astype(np.float32)]  # shortest exact digits


def assemble_store(
    folder: Path,
    plan: Plan,
    partitions: list[dict[str, str]],
    about: DatabaseInfo,
    trained: Trained,
) -> None:
    shards = plan.shards
    writer = StoreWriter(folder, plan.partition_size, shards.chunk_length)
    summaries = {}
    for array in partitions[0]:
        keys = [partition[array] for partition in partitions]
        facts = [shards.facts(key) for key in keys]
        files = [(shards.path(key), got.file) for key, got in zip(keys, facts, strict=True)]
        writer.adopt(array, plan.positions, files)
        summaries[array] = [each.summary for each in facts]

    writer.add_table("model", trained.model.arrays())
    writer.add_table("elements", plan.regions.element_table())
    if (genes := plan.inputs.genes) is not None:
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

    features = [
        feature.model_copy(
            update={"quantiles": _quantiles(summaries.get(f"features/{feature.name}", []))}
        )
        for feature in about.features
    ]
    histograms = [counts for array in plan.score_arrays for counts in summaries[array]]
    flanks = flanks_of(plan.inputs.contigs, plan.regions.regions(), plan.regions.coding())
    writer.add_flanks(flanks, plan.inputs.reference.bases)
    writer.finish(
        about.model_copy(update={"features": features}),
        plan.inputs.contigs,
        plan.regions.regions(),
        plan.regions.coding(),
        np.sum(histograms, axis=0, dtype=np.int64),
    )
