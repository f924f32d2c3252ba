"""Fitting the balanced forest, validating it, and sampling controls from a large pool."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

from harness import REGSCORE, Row, run_command, timed
from regscore.genome.contigs import Contigs, to_loci
from regscore_builder.labels.folds import deal_groups
from regscore_builder.labels.landmarks import Landmarks
from regscore_builder.labels.sampling import Sampler, Sampling
from regscore_builder.labels.screening import Screen
from regscore_builder.training import fit_forest

POSITIVES, CONTROLS, FEATURES, CYTOBANDS = 878, 67_089, 41, 800  # FINSURF's training set
CONTIGS, CONTIG_LENGTH = 20, 150_000_000


def simulated_table() -> pl.DataFrame:
    """Nine continuous features and 32 sparse counts, each a little higher in the positives."""
    random = np.random.default_rng(0)
    labels = np.arange(POSITIVES + CONTROLS) < POSITIVES
    values = random.normal(size=(len(labels), FEATURES)) + 0.33 * labels[:, None]
    values[:, 9:] = (3 * (values[:, 9:] - 0.7)).clip(0).round()
    table = pl.DataFrame(values.round(3), [f"f{number}" for number in range(FEATURES)])
    return table.with_columns(
        label=labels.astype(int), band=random.integers(0, CYTOBANDS, len(labels))
    )


def sample_pool(size: int) -> None:
    """Draw as a build with a report does, from a pool that is made as it streams."""
    random = np.random.default_rng(0)

    def loci(count: int) -> np.ndarray:
        contigs, positions = (
            random.integers(0, CONTIGS, count),
            random.integers(0, CONTIG_LENGTH, count),
        )
        return np.sort(to_loci(contigs, positions))

    def pool() -> Iterator[pl.DataFrame]:
        step = CONTIGS * CONTIG_LENGTH // size
        for first in range(0, size, 500_000):
            offsets = np.arange(first, min(first + 500_000, size)) * step
            yield pl.DataFrame({"locus": to_loci(*divmod(offsets, CONTIG_LENGTH))}).with_columns(
                ref=pl.lit("A"), alt=pl.lit("G")
            )

    starts, width = np.append(0, loci(600_000)), CONTIGS * CONTIG_LENGTH // CYTOBANDS
    bands = to_loci(*divmod(np.arange(CYTOBANDS) * width, CONTIG_LENGTH))
    biotypes = random.integers(0, 8, len(starts)).astype(np.uint8)
    landmarks = Landmarks(
        starts, biotypes, loci(30_000), loci(800_000), bands, bands + width, np.full(CYTOBANDS, "p")
    )
    contigs = Contigs([str(number) for number in range(CONTIGS)], [CONTIG_LENGTH] * CONTIGS)
    screen = Screen(contigs, landmarks, {}, True, False, 0)
    wanted = pl.DataFrame({"locus": loci(POSITIVES)}).with_columns(ref=pl.lit("A"), alt=pl.lit("C"))
    positives = screen.positives(lambda: [wanted], pool)
    folds = deal_groups(positives["band"].to_numpy(), CYTOBANDS + CONTIGS, 10, 0, "cytoband")
    main = Sampling("adjusted", (), 1_000_000, 0).sampler(len(positives))
    samplers = [main, Sampler("random", (), 20), Sampler("local", (), 20)]
    positives, shortlists = screen.shortlist(positives, pool, samplers, folds)
    assert len(main.draw(positives, shortlists[0]).controls) > len(positives)


def measure(folder: Path, full: bool) -> list[Row]:
    table = simulated_table()
    features = table.drop("label", "band").to_numpy().astype(np.float32)
    labels = table["label"].to_numpy()
    peer = RandomForestClassifier(
        100, max_depth=15, class_weight="balanced", max_samples=2 * POSITIVES, random_state=0
    )
    rows = [
        Row(
            "Fit 100 balanced trees on 68,000 variants, one core",
            timed(lambda: fit_forest(features, labels, 100), 3),
            "scikit-learn's forest, balanced on average, same draw size",
            timed(lambda: peer.fit(features, labels), 3),
            must=1,
        )
    ]

    trees, path, output = 1000 if full else 50, folder / "training.tsv", folder / "trained"
    table.write_csv(path, separator="\t")
    seconds, memory = run_command(
        REGSCORE, "-q", "train", "--table", path, "--groups", "band", "--trees", trees, "-o", output
    )
    assert 0.8 < json.loads((output / "metrics.json").read_text())["roc_auc"] < 0.95
    work = f"train: ten folds, final model and report, {trees:,} trees, 68,000 variants"
    rows += [Row(work, seconds, must=120), Row(f"{work}: memory", memory, unit="GB")]

    for size in (3_800_000, 38_000_000) if full else (3_800_000,):
        seconds, memory = run_command(sys.executable, __file__, size)
        work = f"Sample controls from {size:,} simulated variants (reading excluded)"
        rows += [Row(work, seconds), Row(f"{work}: memory", memory, must=1.5, unit="GB")]
    return rows


if __name__ == "__main__":
    sample_pool(int(sys.argv[1]))
