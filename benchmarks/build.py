"""The whole job on simulated FINSURF-shaped input, beside scikit-learn's scoring alone."""

import shutil
from pathlib import Path

import numpy as np

from harness import REGSCORE, Row, run_command, timed
from regscore.store import Store
from regscore_builder.runtime.work import work_beside
from regscore_builder.training import estimator_for_recipe

WORKERS = 2
STRETCHES, STRETCH = 20, 20_000


def simulated(folder: Path, size: str, *options: str) -> Path:
    inputs = folder / "-".join(["simulated", size, *(option.strip("-") for option in options)])
    if not (inputs / "recipe.toml").exists():
        run_command(REGSCORE, "simulate", inputs, "--size", size, "--seed", 1, *options)
    return inputs / "recipe.toml"


def clean_build(recipe: Path, output: Path, workers: int, *options: str) -> tuple[float, float]:
    """The seconds and the peak memory of a build from nothing."""
    for folder in (output, work_beside(output).folder):
        shutil.rmtree(folder, ignore_errors=True)
    return run_command(REGSCORE, "build", recipe, "-o", output, "--workers", workers, *options)


def gigabytes(folder: Path) -> float:
    """The size of a folder, with each hard-linked file counted once."""
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum({file.st_ino: file.st_size for file in files}.values()) / 1e9


def scikit_learn_seconds(recipe: Path, output: Path) -> float:
    """Both alleles everywhere, scaled from stretches of the build and to perfectly used cores.

    The stretches are consecutive positions, whose similar rows suit scikit-learn best.
    """
    store = Store(output)
    estimator, model = estimator_for_recipe(recipe, work_beside(output).folder)
    firsts = np.linspace(0, store.positions - STRETCH, STRETCHES, dtype=np.int64)
    seconds = 0.0
    for first in firsts:
        rows = np.zeros((STRETCH, len(model.info.features)), np.float32)
        for column, name in enumerate(model.info.features):
            if column != model.info.allele_column:
                rows[:, column] = store[f"features/{name}"].read(first, first + STRETCH)
        rows = model.impute(rows)
        for allele in (0, 1):
            rows[:, model.info.allele_column] = allele
            seconds += timed(lambda rows=rows: estimator.predict_proba(rows))
    return seconds * store.positions / (STRETCHES * STRETCH) / WORKERS


def measure(folder: Path, full: bool) -> list[Row]:
    size, dense_size = ("471Mb", "40Mb") if full else ("5Mb", "2Mb")
    peer = "scikit-learn's scoring alone (scaled from a sample)"

    def target(must: float, goal: float | None = None) -> dict[str, float | None]:
        return {"must": must, "goal": goal} if full else {}  # a small build is mostly start-up

    recipe, output = simulated(folder, size), folder / "built"
    alone, _ = clean_build(recipe, output, 1, "--no-report")
    seconds, memory = clean_build(recipe, output, WORKERS, "--no-report")
    scoring = scikit_learn_seconds(recipe, output)
    rows = [
        Row(f"Build {size}, two workers", seconds, peer, scoring, **target(10, 45)),
        Row("The same", seconds, "one worker", alone, **target(1.8)),
        Row("Its largest process", memory, unit="GB", must=3, goal=2),
        Row("Its store", gigabytes(output / "scores.zarr"), unit="GB", **target(8, 5)),
        Row("Its whole release", gigabytes(output), unit="GB"),
    ]
    recipe, output = simulated(folder, dense_size, "--dense"), folder / "built-dense"
    alone, _ = clean_build(recipe, output, 1, "--no-report")
    seconds, memory = clean_build(recipe, output, WORKERS, "--no-report")
    return [
        *rows,
        Row(f"Build {dense_size}, dense", seconds, peer, scikit_learn_seconds(recipe, output)),
        Row("The same", seconds, "one worker", alone),
        Row("Its largest process", memory, unit="GB", must=3, goal=2),
    ]
