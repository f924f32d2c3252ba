"""The inference kernel beside each library's own predictor, on one core and the same rows.

The features and the forest come from a simulated build. Each peer gets the C-ordered rows that it
prefers, and the kernel the feature-major rows that a build gives it.
"""

from pathlib import Path
from typing import Any

import numpy as np
from xgboost import XGBClassifier

import regscore
from build import simulated
from harness import REGSCORE, Row, run_command, timed
from regscore.explain import stored_features
from regscore.explain.profile import profile_svg
from regscore.genome.contigs import contig_of, position_of
from regscore_builder import compile_forest
from regscore_builder.runtime.work import work_beside
from regscore_builder.training import estimator_for_recipe

STRETCH = 16_384
NCER = {"n_estimators": 32, "max_depth": 31, "learning_rate": 0.31, "min_child_weight": 6.17}
NCER_VARIANTS, NCER_POSITIVES = 10_298, 782


def both_alleles(work: str, forest: Any, rows: np.ndarray, column: int, *targets: float) -> Row:
    compiled, expected, seconds = compile_forest(forest), [], 0.0
    for allele in (0, 1):
        fixed = rows.copy(order="C")
        fixed[:, column] = allele
        seconds += timed(lambda fixed=fixed: expected.append(forest.predict_proba(fixed)[:, 1]))
    rows = np.asfortranarray(rows)
    np.testing.assert_allclose(compiled.predict_alleles(rows, column).T, expected, 0, 1e-9)
    ours = timed(lambda: compiled.predict_alleles(rows, column), 3)
    return Row(work, ours / len(rows), "two predict_proba calls", seconds / len(rows), *targets)


def boosted(work: str, model: XGBClassifier, rows: np.ndarray, *targets: float) -> Row:
    compiled, by_row, rows = compile_forest(model), rows.copy("C"), np.asfortranarray(rows)
    np.testing.assert_allclose(compiled.predict(rows), model.predict_proba(by_row)[:, 1], 0, 1e-5)
    ours = timed(lambda: compiled.predict(rows), 3)
    theirs = timed(lambda: model.predict_proba(by_row), 3)
    return Row(work, ours / len(rows), "XGBoost's predictor", theirs / len(rows), *targets)


def ncer_shaped(rows: np.ndarray, scores: np.ndarray) -> XGBClassifier:
    """ncER's settings and class sizes. Rows that the forest scores highly are likely positives."""
    chance = scores**2 * NCER_POSITIVES / np.sum(scores**2)
    labels = np.random.default_rng(0).random(len(rows)) < chance
    return XGBClassifier(n_jobs=1, **NCER).fit(rows, labels)


def explaining(db: Any, offsets: np.ndarray) -> Row:
    loci, names = db.store.regions().loci_at(offsets), db.store.contigs.names
    refs = db.store["ref"].take(offsets).tobytes().decode()
    seconds = [
        timed(lambda v=(names[c], p + 1, ref, "AC"[ref == "A"]): profile_svg(db.explain(*v)))
        for c, p, ref in zip(contig_of(loci), position_of(loci), refs, strict=True)
    ]
    return Row("One explanation with its profile, warm", float(np.mean(seconds[1:])), must=0.05)


def measure(folder: Path, full: bool) -> list[Row]:
    recipe, output = simulated(folder, "2Mb"), folder / "kernel"
    run_command(REGSCORE, "build", recipe, "-o", output, "--no-export", "--no-report")
    forest, model = estimator_for_recipe(recipe, work_beside(output).folder)
    forest.set_params(n_jobs=1)
    db, column = regscore.open(output), model.info.allele_column

    firsts = np.linspace(0, db.store.positions - STRETCH, 12 if full else 4, dtype=np.int64)
    neighbours = (firsts[:, None] + np.arange(STRETCH)).ravel()
    scattered = np.random.default_rng(0).choice(db.store.positions, 2 * STRETCH, replace=False)
    rows, unrelated = (
        model.impute(stored_features(db.store, offsets, False))
        for offsets in (neighbours, scattered)
    )
    labelled = unrelated[:NCER_VARIANTS]
    scores = compile_forest(forest).predict(labelled)
    ncer = ncer_shaped(labelled, scores)
    intervals = [each.op not in ("value", "cpg", "allele") for each in db.store.about.features]
    ncer_on_intervals = ncer_shaped(labelled[:, intervals], scores)
    return [
        both_alleles("FINSURF's forest, both alleles, a position", forest, rows, column, 40, 75),
        both_alleles("The same, positions in random order", forest, unrelated, column),
        boosted("ncER's XGBoost shape, a position", ncer, rows, 3),
        boosted("The same, positions in random order", ncer, unrelated, 3),
        boosted("The same, interval features only", ncer_on_intervals, rows[:, intervals], 3),
        Row(
            "Preparing the forest",
            timed(lambda: compile_forest(forest).predict_alleles(rows[:1], 0)),
        ),
        explaining(db, scattered[:100]),
    ]
