"""Computing features at every position, beside a pyBigWig call per region and `bedtools map`."""

import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
import pyBigWig

from harness import Row, timed
from regscore.genome.contigs import Contigs, contig_of, position_of
from regscore.genome.intervals import Intervals, Regions
from regscore.io.atomic import remove
from regscore.store.shards import SHARD_LENGTH
from regscore_builder.features import prepare_annotator
from regscore_builder.recipe import Recipe, load_recipe
from regscore_builder.regions import plan_regions
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers
from regscore_builder.simulate import simulate
from regscore_builder.sources import Inputs, load_inputs

BEDTOOLS_OPS = {"overlap": "count", "count": "count", "max": "max", "distinct": "count_distinct"}


def prepared(folder: Path, size: int, dense: bool) -> tuple[Recipe, Inputs, Regions]:
    folder = folder / f"features-{size}{'-dense' * dense}"
    if not (folder / "inputs" / "recipe.toml").exists():
        simulate(folder / "inputs", size, seed=3, dense=dense)
    recipe, work = load_recipe(folder / "inputs" / "recipe.toml"), Work(folder / "work")
    inputs = load_inputs(recipe, work, Workers())
    return recipe, inputs, plan_regions(recipe, inputs, work).regions()


def by_regscore(
    recipe: Recipe, names: list[str], regions: Regions, checksums: bool = False
) -> tuple[float, np.ndarray]:
    """From the files as they lie: parsing and reduction count, and with `checksums` so do those."""
    features = {name: recipe.features[name] for name in names}
    genome = recipe.genome.model_copy(update={"fasta": None, "genes": None, "cytobands": None})
    rules = recipe.regions.model_copy(update={"include": [], "exclude": [], "links": []})
    changes = {"features": features, "genome": genome, "regions": rules, "training": None}
    part, work = recipe.model_copy(update=changes), Work(recipe.folder.parent / "cold")
    rows = np.ones((len(names), regions.size), np.float32)

    def compute() -> None:
        for cached in list(work.folder.glob("*")):
            if checksums or cached.name != "checksums":
                remove(cached)
        annotator = prepare_annotator(part, load_inputs(part, work, Workers()), work, Workers())
        for first in range(0, regions.size, SHARD_LENGTH):
            partition = regions.slice(first, first + SHARD_LENGTH)
            for name, row in zip(names, rows, strict=True):
                annotator.fill(name, partition, row[first : first + SHARD_LENGTH])

    return timed(compute, repeats=3), rows  # the first also loads the compiled kernels


def as_bed(intervals: Intervals, contigs: Contigs) -> pl.DataFrame:
    chrom = pl.Series(contigs.names)[contig_of(intervals.starts)]
    starts, ends = position_of(intervals.starts), position_of(intervals.ends)
    return pl.DataFrame({"chrom": chrom, "start": starts, "end": ends})


def bigwig_rows(work: str, recipe: Recipe, inputs: Inputs, regions: Regions) -> list[Row]:
    names = [name for name, feature in recipe.features.items() if feature.op == "value"]
    seconds, ours = by_regscore(recipe, names, regions)
    places = as_bed(regions, inputs.contigs).with_columns(offset=regions.offsets).rows()
    theirs = np.ones_like(ours)

    def call_per_region() -> None:
        for name, row in zip(names, theirs, strict=True):
            path = recipe.folder / recipe.sources[recipe.features[name].source].path
            with pyBigWig.open(str(path)) as track:
                for chrom, start, end, offset in places:
                    row[offset : offset + end - start] = track.values(chrom, start, end, numpy=True)

    peer = timed(call_per_region, repeats=2)
    np.testing.assert_array_equal(ours, theirs)
    work = f"{len(names)} bigWigs at {regions.size / 1e6:g} Mb, {work}"
    with_checksums, _ = by_regscore(recipe, names, regions, checksums=True)
    return [
        Row(work, seconds, "pyBigWig, a call per region", peer, must=3, goal=5),
        Row("the same, with the SHA-256 of each whole file", with_checksums, "pyBigWig", peer),
    ]


def bedtools_row(recipe: Recipe, inputs: Inputs, regions: Regions) -> Row:
    """bedtools gets sorted, plain files and one run for each source. Reading its output is free."""
    by_source = defaultdict(list)
    for name, feature in recipe.features.items():
        if feature.op in BEDTOOLS_OPS and not feature.best:
            by_source[feature.source].append(name)
    names = [name for each in by_source.values() for name in each]
    seconds, ours = by_regscore(recipe, names, regions)
    bases, track, mapped = (recipe.folder.parent / name for name in ("a.bed", "b.bed", "out.bed"))
    text = {"separator": "\t", "include_header": False, "null_value": "."}
    as_bed(Intervals.at(regions.loci()), inputs.contigs).write_csv(bases, **text)
    peer, theirs = 0.0, []
    for source, each in by_source.items():
        features = [recipe.features[name] for name in each]
        records = inputs.records(source).sort("start")
        table = as_bed(Intervals(*records["start", "end"].to_numpy().T), inputs.contigs)
        columns = [
            records[f.field or "start"].alias(n) for n, f in zip(each, features, strict=True)
        ]
        table.with_columns(columns).write_csv(track, **text)
        command = ["bedtools", "map", "-a", bases, "-b", track, "-null", "0"]
        command += ["-g", recipe.folder / recipe.genome.sizes]
        command += ["-c", ",".join(str(4 + number) for number in range(len(each)))]
        command += ["-o", ",".join(BEDTOOLS_OPS[feature.op] for feature in features)]
        with mapped.open("wb") as out:
            peer += timed(lambda run=command, out=out: subprocess.run(run, stdout=out, check=True))
        values = pl.read_csv(mapped, separator="\t", has_header=False, infer_schema=False)
        for feature, column in zip(features, values.get_columns()[3:], strict=True):
            row = column.cast(pl.Float32).to_numpy()
            theirs.append(row.clip(max=1) if feature.op == "overlap" else row)
    for path in bases, track, mapped:
        path.unlink()
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    work = f"{len(names)} interval features at {regions.size / 1e6:g} Mb"
    return Row(work, seconds, "bedtools map", peer, must=3, goal=5)


def measure(folder: Path, full: bool) -> list[Row]:
    """Every pair is also checked to give the same values."""
    size = 20_000_000 if full else 4_000_000
    return [
        *bigwig_rows("coarse between the regions", *prepared(folder, size, dense=False)),
        *bigwig_rows("a value at every base", *prepared(folder, size // 4, dense=True)),
        bedtools_row(*prepared(folder, size // 8, dense=False)),
    ]
