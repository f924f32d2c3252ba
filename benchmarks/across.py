"""A median across 98 stepped bigWigs, beside `zlib.decompress` of the blocks that it reads."""

import zlib
from pathlib import Path

import numpy as np
import pyBigWig

from harness import Row, timed
from regscore.genome.contigs import position_of
from regscore.genome.intervals import Intervals, Regions
from regscore.store.shards import SHARD_LENGTH
from regscore_builder.features import Annotator, prepare_annotator
from regscore_builder.recipe import load_recipe
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import load_inputs

FILES = 98
SCORED_SHARE, REGION_BASES = 0.16, 800  # near FINSURF's regions
CHAIN_BLOCK_BASES = 50_000
RECIPE = """
name = "across"
genome = { assembly = "made-up", sizes = "sizes.txt" }
regions = { include = ["genome"] }
model = { path = "unused" }
[sources]
plain = { path = "*.bw" }
lifted = { path = "*.bw", liftover = "shift.chain" }
[features]
plain = { source = "plain", op = "value", across = "median" }
lifted = { source = "lifted", op = "value", across = "median" }
"""


def write_inputs(folder: Path, length: int, step: int) -> None:
    """Fold changes as MACS2 writes them: each file has its own breaks, and few distinct values."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(step)
    for number in range(FILES):
        ends = np.cumsum(random.geometric(1 / step, 2 * length // step))
        ends = np.append(ends[ends < length], length)
        values = np.round(random.poisson(2, len(ends)) / random.integers(5, 60, len(ends)) * 9, 5)
        with pyBigWig.open(str(folder / f"{number}.bw"), "w") as track:
            track.addHeader([("chr1", length)], maxZooms=0)
            starts = np.append(0, ends[:-1]).tolist()
            track.addEntries(["chr1"] * len(ends), starts, ends.tolist(), values.tolist())
    blocks = length // CHAIN_BLOCK_BASES - 1
    last, span = length - blocks * CHAIN_BLOCK_BASES, f"chr1 {length} + 0 {length}"
    gapped = f"{CHAIN_BLOCK_BASES - 10} 10 10\n" * blocks
    (folder / "shift.chain").write_text(f"chain 1 {span} {span} 1\n{gapped}{last}\n")
    (folder / "sizes.txt").write_text(f"chr1\t{length}\n")
    (folder / "recipe.toml").write_text(RECIPE)


def scattered_regions(length: int) -> Regions:
    random = np.random.default_rng(0)
    count = int(length * SCORED_SHARE / REGION_BASES)
    starts = random.integers(0, length, count)
    ends = np.minimum(starts + random.geometric(1 / REGION_BASES, count), length)
    return Regions.of(Intervals(starts, ends).merged())


def zlib_seconds(annotator: Annotator, regions: Regions) -> float:
    """Only the blocks that hold a position count, and they are already in memory."""
    blocks = []
    for signal in annotator.signals("plain"):
        data, (offsets, sizes) = signal.file.path.read_bytes(), signal.blocks(regions)[3:5]
        blocks += [data[at : at + size] for at, size in zip(offsets, sizes, strict=True)]
    return timed(lambda: sum(map(len, map(zlib.decompress, blocks))), repeats=3)


def check(folder: Path, regions: Regions, values: np.ndarray) -> None:
    """Against pyBigWig and NumPy, on the first regions."""
    spans = list(zip(position_of(regions.starts[:20]), position_of(regions.ends[:20]), strict=True))
    rows = []
    for path in folder.glob("*.bw"):
        with pyBigWig.open(str(path)) as track:
            rows.append(np.concatenate([track.values("chr1", int(a), int(b)) for a, b in spans]))
    expected = np.median(rows, axis=0).astype(np.float32)
    np.testing.assert_array_equal(values[: len(expected)], expected)


def rows_of(folder: Path, length: int, step: int, must: float | None = None) -> list[Row]:
    folder = folder / f"across-{length}-{step}"
    if not (folder / "recipe.toml").exists():
        write_inputs(folder, length, step)
    recipe, work = load_recipe(folder / "recipe.toml"), Work(folder / "work")
    annotator = prepare_annotator(recipe, load_inputs(recipe, work, Workers()), work, Workers())
    regions = scattered_regions(length)
    values = np.empty(regions.size, np.float32)

    def compute(name: str) -> None:
        for first in range(0, regions.size, SHARD_LENGTH):
            stop = first + SHARD_LENGTH
            annotator.fill(name, regions.slice(first, stop), values[first:stop])

    peer = zlib_seconds(annotator, regions)
    lifted, plain = (timed(lambda name=name: compute(name), 3) for name in ("lifted", "plain"))
    check(folder, regions, values)
    title = f"Median of {FILES} bigWigs with steps of {step} bases, at {regions.size / 1e6:.2g} Mb"
    return [
        Row(title, plain, "zlib.decompress of their blocks", peer, must, goal=2),
        Row("the same, lifted", lifted, "zlib.decompress", peer, must, goal=2),
    ]


def measure(folder: Path, full: bool) -> list[Row]:
    """The files are simulated. Longer steps leave less to unpack, so fixed costs weigh more."""
    length = 12_000_000 if full else 3_000_000
    return [*rows_of(folder, length, 25, must=1 / 0.8), *rows_of(folder, length, 100)]
