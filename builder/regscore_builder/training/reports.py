"""What a build takes from a validation: the report, and what the database itself keeps."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regscore.store.manifest import Threshold, Validation
from regscore_builder.metrics.outputs import METRICS, REPORT
from regscore_builder.metrics.verdict import threshold_of, validation_of
from regscore_builder.recipe import Recipe
from regscore_builder.sources import Inputs

_PLACE_OF_LINK = "<!-- release -->"
_LINK = '<nav><a href="../index.html">Download page</a></nav>'


@dataclass(frozen=True)
class Report:
    """All None for a score that was not validated."""

    threshold: Threshold | None = None
    validation: Validation | None = None
    report_folder: Path | None = None


def report_in(folder: Path) -> Report:
    metrics = json.loads((folder / METRICS).read_bytes())
    # A model that an earlier version trained has a report without a verdict.
    validation = validation_of(metrics) if "verdict" in metrics else None
    threshold = threshold_of(metrics) if metrics.get("held_out", True) else None
    return Report(threshold, validation, folder)


def copy_report(folder: Path, destination: Path, linked: bool) -> None:
    """Into a release. A `linked` report leads back to the download page beside its folder."""
    shutil.copytree(folder, destination)
    if linked:
        page = (folder / REPORT).read_text("utf-8")
        (destination / REPORT).write_text(page.replace(_PLACE_OF_LINK, _LINK, 1), "utf-8")


def labels_key(recipe: Recipe, inputs: Inputs) -> list[Any]:
    """All that the draw of a recipe's labels, and a report's words about it, depend on."""
    training = recipe.training
    assert training is not None
    labels = [training.positives, training.controls, training.holdout]
    landmarks = [name for name in ("genes", "cytobands") if getattr(recipe.genome, name)]
    return [
        recipe.model_dump(
            mode="json", include={"name", "simulated", "features", "training", "model"}
        ),
        [inputs.key(name) for name in ("genome", "reference", *landmarks, *labels) if name],
    ]
