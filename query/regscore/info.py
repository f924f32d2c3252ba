"""What a database holds, from its manifest and its small tables alone."""

from collections import defaultdict
from typing import Any

import numpy as np

from regscore.store import SCORE_SCALE, Store

_PERCENTILES = (50, 90, 99, 99.9)
_NAMES_SHOWN = 30


def describe(store: Store) -> dict[str, Any]:
    about, manifest = store.about, store.manifest
    # A subset keeps its parent's histogram, so these too are the parent's.
    reached = np.cumsum(store.histogram) / store.histogram.sum()
    model = None
    if about.model:
        trees = store.load_model().trees
        model = {"kind": about.model.kind, "trees": trees.levels[1], "nodes": len(trees.feature)}
    return {
        "name": about.name,
        "assembly": about.assembly,
        "simulated": about.simulated,
        "format_version": manifest.format_version,
        "build_id": manifest.build_id,
        "positions": store.positions,
        "regions": len(store["regions/start"]),
        "contigs": [
            store.contigs.names[index] for index in np.unique(store["regions/contig"].read())
        ],
        "reference_complete": about.reference_complete,
        "scores": list(dict.fromkeys(store.score_arrays)),
        "published_percentiles": "percentile" in store,
        "score_quantiles": {
            f"{percent}%": int(np.searchsorted(reached, percent / 100)) / SCORE_SCALE
            for percent in _PERCENTILES
        },
        "threshold": about.threshold.model_dump() if about.threshold else None,
        "model": model,
        "features": [feature.model_dump(exclude={"quantiles"}) for feature in about.features],
        "genes": len(store["genes/name"]) if "genes/name" in store else 0,
        "store_bytes": sum(record.size for record in manifest.files.values()),
        "provenance": about.provenance.model_dump(mode="json"),
    }


def summarise(facts: dict[str, Any]) -> str:
    """`describe`'s facts as aligned lines of plain text."""
    provenance, contigs = facts["provenance"], facts["contigs"]
    subset = provenance["parent"] is not None
    quantiles = ", ".join(f"{at} {score:.4f}" for at, score in facts["score_quantiles"].items())
    made = f"regscore {provenance['versions'].get('regscore', '')} {provenance['command']}"
    lines = {
        "Name": facts["name"],
        "Assembly": facts["assembly"],
        "Simulated": facts["simulated"] and "yes: these scores say nothing about a real genome",
        "Build": f"{facts['build_id']} (format {facts['format_version']})",
        "Made by": f"{made}, from "
        + (f"build {provenance['parent']}" if subset else f"{len(provenance['inputs']):,} files"),
        "Positions": f"{facts['positions']:,} in {facts['regions']:,} regions",
        "Contigs": f"{len(contigs):,} with scores: {listing(contigs)}",
        "Reference": "stored for every scored contig"
        if facts["reference_complete"]
        else "absent or partial: REF is checked only where it is known",
        "Scores": " and ".join(facts["scores"])
        if len(facts["scores"]) > 1
        else "one for all alleles",
        "Quantiles": quantiles + " (of the parent)" * subset,
        "Percentiles": "as published"
        if facts["published_percentiles"]
        else "among the parent's scores"
        if subset
        else "among these scores",
        "Threshold": facts["threshold"]
        and "{score:.4f} (best F1 at a prevalence of {prevalence:.1%}; {false_positive_rate:.1%} of controls pass it)".format_map(
            facts["threshold"]
        ),
        "Model": "{kind}, {trees:,} trees, {nodes:,} nodes".format_map(facts["model"])
        if facts["model"]
        else "none: the scores were imported",
        "Genes": facts["genes"] and f"{facts['genes']:,}",
        "Store size": f"{facts['store_bytes'] / 1e6:,.1f} MB",
        "Features": len(facts["features"]),
    }
    groups = defaultdict(list)
    for feature in facts["features"]:
        groups[feature["group"]].append(feature["name"])
    text = [f"{label:<13}{value}" for label, value in lines.items() if value]
    return "\n".join(text + [f"  {group}: {listing(names)}" for group, names in groups.items()])


def listing(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
