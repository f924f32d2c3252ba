"""A small genome whose labels, biotypes and signal the tests know exactly."""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np

from regscore_builder.features import prepare_annotator
from regscore_builder.recipe import load_recipe
from regscore_builder.runtime import cluster, workers
from regscore_builder.runtime.work import Work
from regscore_builder.sources import load_inputs
from support import run

CHROMS = ["chr1", "chr2", "chr3", "chr4"]
LENGTH, BAND, GENE_EVERY, TILE = 1_000_000, 100_000, 50_000, 100
RECIPE = """
name = "toy"
simulated = true
[genome]
assembly = "toy1"
sizes = "sizes.tsv"
{genome}
[sources]
tiles = {{ path = "tiles.tsv" }}
positives = {{ path = "positives.tsv" }}
controls = {{ path = "controls.tsv" }}
holdout = {{ path = "holdout.tsv" }}
[regions]
include = ["tiles"]
[features]
allele = {{ op = "allele", group = "sequence" }}
signal = {{ source = "tiles", op = "max", field = "signal", group = "tracks" }}
place = {{ source = "tiles", op = "max", field = "place", group = "tracks" }}
[training]
positives = "positives"
controls = "controls"
{training}
[model]
{model}
"""
GENOME = 'cytobands = "bands.tsv"\ngenes = "genes.genePred"'
# Each gene's 0-based parts, from the start of its 50 kb.
PARTS = {
    "promoter": (8000, 10_000),
    "5' UTR": (10_000, 11_000),
    "coding": (11_000, 12_000),
    "splice site": (12_000, 12_002),
    "intron": (12_002, 29_998),
    "3' UTR": (31_000, 33_000),
    "intergenic": (33_000, 50_000),
}
SIGNAL = np.random.default_rng(0).normal(size=(len(CHROMS), LENGTH // TILE)).round(3)


def write_rows(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def write_variants(path, variants):
    write_rows(path, [("chrom", "pos", "ref", "alt"), *variants])


def write_genome(folder):
    write_rows(folder / "sizes.tsv", [(chrom, LENGTH) for chrom in CHROMS])
    bands = [
        (chrom, start, start + BAND, f"{'pq'[start >= LENGTH // 2]}{start // BAND}", "gneg")
        for chrom in CHROMS
        for start in range(0, LENGTH, BAND)
    ]
    write_rows(folder / "bands.tsv", bands)
    genes = [
        (
            *(f"{chrom}_{at}", chrom, "+", at + 10_000, at + 33_000, at + 11_000, at + 31_000, 2),
            *(f"{at + 10_000},{at + 30_000},", f"{at + 12_000},{at + 33_000},"),
        )
        for chrom in CHROMS
        for at in range(0, LENGTH, GENE_EVERY)
    ]
    write_rows(folder / "genes.genePred", genes)
    # `place` names each 5 kb, and so lets a model learn locations by heart. Some tiles are absent.
    places = np.random.default_rng(1).random((len(CHROMS), LENGTH // 5000)).round(4)
    tiles = [
        (chrom, tile * TILE, (tile + 1) * TILE, SIGNAL[number, tile], places[number, tile // 50])
        for number, chrom in enumerate(CHROMS)
        for tile in range(LENGTH // TILE)
        if tile % 20
    ]
    write_rows(folder / "tiles.tsv", [("chrom", "start", "end", "signal", "place"), *tiles])


def draw_variants(seed, count, pull=0.0, parity=0):
    """SNVs that favour a high signal by `pull`. Sets of different parity share no position."""
    random = np.random.default_rng(seed)
    weights = np.exp(pull * SIGNAL.ravel())
    tiles = random.choice(SIGNAL.size, count, p=weights / weights.sum())
    offsets = np.unique(tiles * TILE + 2 * random.integers(0, TILE // 2, count) + parity)
    return [
        (CHROMS[offset // LENGTH], int(offset % LENGTH) + 1, "A", "GGCT"[random.integers(4)])
        for offset in offsets
    ]


def write_recipe(folder, positives=None, controls=None, holdout=(), **parts):
    folder.mkdir(exist_ok=True)
    if not (folder / "sizes.tsv").exists():
        write_genome(folder)
    positives = draw_variants(1, 160, 1.5) if positives is None else positives
    controls = draw_variants(2, 3000, parity=1) if controls is None else controls
    write_variants(folder / "positives.tsv", positives)
    write_variants(folder / "controls.tsv", controls)
    write_variants(folder / "holdout.tsv", holdout or [("chr1", 1, "A", "C")])
    text = RECIPE.format(**{"genome": GENOME, "training": "", "model": "trees = 6"} | parts)
    (folder / "recipe.toml").write_text(text)
    return folder / "recipe.toml"


def prepared(folder, **changes):
    recipe, work = load_recipe(write_recipe(folder, **changes)), Work(folder / "out.work")
    inputs = load_inputs(recipe, work, workers.Workers())
    return recipe, inputs, prepare_annotator(recipe, inputs, work, workers.Workers()), work


def run_here(*arguments, fails=False):
    """The CLI without a cluster, whose start would cost more than these commands do."""
    with patch.object(cluster, "start_workers", lambda *_: nullcontext(workers.Workers())):
        return run(*arguments, fails=fails)
