"""Where a build's time goes, for each position on one core, and the floor under each stage.

The stages come from a profile of a small simulated build, whose fixed costs they leave out.
"""

import cProfile
import pstats
import shutil
from pathlib import Path

import deflate

from build import simulated
from harness import Row, timed
from regscore.store import Store
from regscore_builder.export import Request, export
from regscore_builder.formats.bbi.layout import BIGWIG_MAGIC
from regscore_builder.formats.bbi.reading import read_container
from regscore_builder.pipeline import build
from regscore_builder.runtime.work import work_beside
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources.files import find_files


def profile(work):
    """A function from the end of a function's name to the seconds spent in and below it."""
    with cProfile.Profile() as profiler:
        work()
    seconds = {
        f"{Path(file).stem}.{name}".rstrip(">}"): figures[3]
        for (file, _, name), figures in pstats.Stats(profiler).stats.items()
    }
    return lambda *ends: sum(value for name, value in seconds.items() if name.endswith(ends))


def inflating(recipe: Path, output: Path) -> float:
    """libdeflate alone on every block. Without --dense, nearly every one holds a wanted base."""
    seconds = 0.0
    for file in find_files("tracks/*.bw", recipe.parent, work_beside(output)):
        container, data = read_container(file, BIGWIG_MAGIC), file.path.read_bytes()
        blocks = [
            data[at : at + size] for at, size in container.blocks[["offset", "size"]].tolist()
        ]

        def inflate(blocks=blocks, size=container.block_bytes):
            for block in blocks:
                deflate.zlib_decompress(block, size)

        seconds += timed(inflate)
    return seconds


def measure(folder: Path, full: bool) -> list[Row]:
    recipe, output = simulated(folder, "8Mb" if full else "2Mb"), folder / "stages"
    for leftover in (output, work_beside(output).folder):
        shutil.rmtree(leftover, ignore_errors=True)
    build(recipe, output, Workers(), report=False)  # trains, and loads the compiled code
    shutil.rmtree(output)
    shutil.rmtree(work_beside(output).folder / "shards")
    spent = profile(lambda: build(recipe, output, Workers(), export=False, report=False))
    store = Store(output)

    def row(work: str, seconds: float, floor: str = "", floor_seconds: float | None = None) -> Row:
        each = floor_seconds and floor_seconds / store.positions
        return Row(work, seconds / store.positions, floor, each)

    def exporting(work: str, *kinds: str) -> Row:
        spent = profile(lambda: export(store, Request(kinds), folder / "stages-out", Workers()))
        compressing = spent("deflate_compress", "zlib_compress")
        return row(work, spent("release.export"), "compressing", compressing)

    bigwigs = spent("signals.values")
    return [
        row("Read nine bigWigs", bigwigs, "inflating their blocks", inflating(recipe, output)),
        row("The other 31 features", spent("annotator.fill") - bigwigs),
        row("Score both alleles", spent("forest.predict_alleles")),
        row("Write the shards", spent("shards.save"), "compressing", spent("blosc.compress")),
        exporting("Export the BED and its index", "bed"),
        exporting("Export the bigWigs and the hub", "bigwig", "hub"),
    ]
