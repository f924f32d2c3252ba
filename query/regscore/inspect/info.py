"""What a database holds, without reading its scores or features."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from textwrap import wrap
from typing import Any

import numpy as np

from regscore.pages.card import listing as listing
from regscore.pages.card import score_card
from regscore.pages.validation import validation_of
from regscore.store import Store

_PERCENTILES = (50, 90, 99, 99.9)
_LABEL_WIDTH, _LINE_WIDTH = 13, 100


def describe(store: Store) -> dict[str, Any]:
    about, manifest = store.about, store.manifest
    validation = validation_of(store)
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
        "scale": store.scale.model_dump(),
        "published": about.published.model_dump() if about.published else None,
        # From the harmless end. A subset keeps its parent's histogram, so these are the parent's.
        "score_quantiles": {
            f"{percent}%": store.scale.value(store.distribution.quantile(percent / 100))
            for percent in _PERCENTILES
        },
        "threshold": about.threshold.model_dump() if about.threshold else None,
        "validation": validation.model_dump(mode="json") if validation else None,
        "card": score_card(store),
        "model": model,
        "features": [feature.model_dump(exclude={"quantiles"}) for feature in about.features],
        "genes": len(store["genes/name"]) if "genes/name" in store else 0,
        "store_bytes": sum(record.size for record in manifest.files.values()),
        "provenance": about.provenance.model_dump(mode="json"),
    }


def summary(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """`describe`'s facts in words, each with a label: the score card, and then the store."""
    provenance, contigs = facts["provenance"], facts["contigs"]
    parent = provenance["parent"]
    yield "Name", facts["name"]
    yield "Assembly", facts["assembly"]
    if facts["simulated"]:
        yield "Simulated", "yes: these scores say nothing about a real genome"
    for heading, texts in facts["card"].items():
        lines = [line for text in texts for line in wrap(text, _LINE_WIDTH - _LABEL_WIDTH)]
        yield from zip([heading, *[""] * len(lines)], lines, strict=False)
    yield "", ""
    yield "Build", "{build_id} (format {format_version})".format_map(facts)
    origin = f"build {parent}" if parent else f"{len(provenance['inputs']):,} files"
    version = provenance["versions"].get("regscore", "")
    yield "Made by", f"regscore {version} {provenance['command']}, from {origin}"
    yield "Contigs", f"{len(contigs):,} with scores: {listing(contigs)}"
    decimals, quantiles = facts["scale"]["decimals"], facts["score_quantiles"].items()
    steps = ", ".join(f"{at} {score:.{decimals}f}" for at, score in quantiles)
    yield "Quantiles", f"{steps} (the parent's)" if parent else steps
    if facts["genes"]:
        yield "Genes", f"{facts['genes']:,}"
    yield "Store size", f"{facts['store_bytes'] / 1e6:,.1f} MB"
    if not facts["model"]:
        return
    yield "Model", "{kind}, {trees:,} trees, {nodes:,} nodes".format_map(facts["model"])
    yield "Features", str(len(facts["features"]))
    groups = defaultdict(list)
    for feature in facts["features"]:
        groups[feature["group"]].append(feature["name"])
    for group, names in groups.items():
        yield "", f"{group}: {listing(names)}"


def aligned(lines: Iterable[tuple[str, str]]) -> str:
    return "\n".join(_printable(f"{label:<{_LABEL_WIDTH}}{text}").rstrip() for label, text in lines)


def _printable(line: str) -> str:
    """A stranger's database must not send commands to the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in line)
