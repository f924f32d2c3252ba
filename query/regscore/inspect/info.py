"""What a database holds, without reading its scores or features."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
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


def summary(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """`describe`'s facts in words, each with a label."""
    provenance, contigs, scores = facts["provenance"], facts["contigs"], facts["scores"]
    parent = provenance["parent"]
    yield "Name", facts["name"]
    yield "Assembly", facts["assembly"]
    if facts["simulated"]:
        yield "Simulated", "yes: these scores say nothing about a real genome"
    yield "Build", "{build_id} (format {format_version})".format_map(facts)
    origin = f"build {parent}" if parent else f"{len(provenance['inputs']):,} files"
    version = provenance["versions"].get("regscore", "")
    yield "Made by", f"regscore {version} {provenance['command']}, from {origin}"
    yield "Positions", "{positions:,} in {regions:,} regions".format_map(facts)
    yield "Contigs", f"{len(contigs):,} with scores: {listing(contigs)}"
    incomplete = "absent or partial: REF is checked only where it is known"
    yield "Reference", "stored with the scores" if facts["reference_complete"] else incomplete
    yield "Scores", " and ".join(scores) if len(scores) > 1 else "one for all alleles"
    quantiles = ", ".join(f"{at} {score:.4f}" for at, score in facts["score_quantiles"].items())
    yield "Quantiles", f"{quantiles} (the parent's)" if parent else quantiles
    ranked = "among the parent's scores" if parent else "among these scores"
    yield "Percentiles", "as published" if facts["published_percentiles"] else ranked
    if threshold := facts["threshold"]:
        terms = "best F1 at a prevalence of {prevalence:.1%}; {false_positive_rate:.1%} of controls"
        yield "Threshold", f"{threshold['score']:.4f} ({terms.format_map(threshold)} reach it)"
    if facts["genes"]:
        yield "Genes", f"{facts['genes']:,}"
    yield "Store size", f"{facts['store_bytes'] / 1e6:,.1f} MB"
    if not facts["model"]:
        yield "Model", "none: the scores were imported"
        return
    yield "Model", "{kind}, {trees:,} trees, {nodes:,} nodes".format_map(facts["model"])
    yield "Features", str(len(facts["features"]))
    groups = defaultdict(list)
    for feature in facts["features"]:
        groups[feature["group"]].append(feature["name"])
    for group, names in groups.items():
        yield "", f"{group}: {listing(names)}"


def aligned(lines: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{label:<13}{text}" for label, text in lines)


def listing(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
