"""Builds from real hg19 tracks: their own recipe, and ncER's model over the whole genome.

The tracks are not part of the project. HG19_RECIPE names their recipe.
"""

import os
import re
from pathlib import Path

from build import WORKERS, clean_build, gigabytes
from harness import REGSCORE, Row, run_command
from regscore.store import Store


def whole_genome_recipe(recipe: Path, folder: Path) -> Path:
    """The same tracks at every non-coding base, with XGBoost and one score a position."""
    folder.mkdir(exist_ok=True)
    for entry in recipe.parent.iterdir():
        if entry != recipe and not (folder / entry.name).exists():
            (folder / entry.name).symlink_to(entry.resolve())
    text = recipe.read_text(encoding="utf-8")
    text = re.sub(r"(?ms)^include = \[.*?\]", 'include = ["genome"]', text)
    text = re.sub(r'(?m)^.*op = "allele".*\n', "", text)
    text = text[: text.index("[model]")] + '[model]\nkind = "xgboost"\n'
    (folder / "recipe.toml").write_text(text, encoding="utf-8")
    return folder / "recipe.toml"


def build_rows(title: str, recipe: Path, output: Path, rebuild: float | None) -> list[Row]:
    seconds, memory = clean_build(recipe, output, WORKERS)
    again, _ = run_command(REGSCORE, "build", recipe, "-o", output, "--workers", WORKERS)
    return [
        Row(f"{title}: {Store(output).positions:,} positions, with the report", seconds),
        Row("Its largest process", memory, unit="GB", must=3, goal=2),
        Row("Its store", gigabytes(output / "scores.zarr"), unit="GB"),
        Row("Its whole release", gigabytes(output), unit="GB"),
        Row("The same command again, with nothing changed", again, must=rebuild),
    ]


def measure(folder: Path, full: bool) -> list[Row]:
    if not full or "HG19_RECIPE" not in os.environ:
        return []
    recipe = Path(os.environ["HG19_RECIPE"])
    whole = whole_genome_recipe(recipe, folder / "whole-genome-inputs")
    return [
        *build_rows("Open hg19 tracks", recipe, folder / "hg19", 10),
        *build_rows("The same tracks, XGBoost, whole genome", whole, folder / "whole-genome", None),
    ]
