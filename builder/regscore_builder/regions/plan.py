"""Which positions are scored, and the element that each belongs to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Intervals, Regions
from regscore_builder.recipe import Recipe
from regscore_builder.recipe.regions import WHOLE_GENOME
from regscore_builder.regions.elements import merged_links, tile_elements
from regscore_builder.runtime.saving import save_array, save_parquet
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import Inputs
from regscore_builder.sources.gene_names import by_gene
from regscore_builder.steps.function import Steps, run_starts
from regscore_builder.steps.segments import record_intervals

CODING_SOURCES = ("cds", "splice_site")
_KIND = "regions"
_SCAN_BASES = 1 << 24


@dataclass(frozen=True)
class RegionPlan:
    """Small enough to send to every task: the arrays stay in `folder`."""

    folder: Path

    @property
    def key(self) -> str:
        return self.folder.name

    def regions(self) -> Regions:
        return Regions(*np.asarray(np.load(self.folder / "regions.npy", mmap_mode="r")))

    def coding(self) -> Intervals:
        """The CDS and splice-site bases that the recipe excluded."""
        return Intervals(*np.load(self.folder / "coding.npy"))

    def element_ids(self, intervals: Intervals) -> NDArray[np.int32]:
        """The row of the element table for each position of a part of the regions."""
        ids = np.empty(intervals.size, np.int32)
        Steps.load(self.folder).fill(intervals, ids)
        return ids

    def element_table(self) -> dict[str, NDArray[Any]]:
        """Sources, genes and links, and the loci `start` and `end` that bound each row's tiles."""
        table = pl.read_parquet(self.folder / "elements.parquet")
        return {column.name: column.to_numpy() for column in table}


def plan_regions(
    recipe: Recipe, inputs: Inputs, work: Work, scored: Callable[[], Intervals] | None = None
) -> RegionPlan:
    """`scored` gives the bases of a published score, for regions that include its source."""
    make = partial(_write_plan, recipe, inputs, scored)
    return RegionPlan(work.cached(_KIND, _key(recipe, inputs), make))


def start_planning(
    recipe: Recipe, inputs: Inputs, work: Work, workers: Workers
) -> Callable[[], RegionPlan]:
    """`plan_regions` on a worker. A plan that is there already starts none."""
    planning = partial(plan_regions, recipe, inputs, work)
    return planning if work.has(_KIND, _key(recipe, inputs)) else workers.start(planning)


def _key(recipe: Recipe, inputs: Inputs) -> str:
    rules = recipe.regions
    depends = ["genome", *rules.source_names()]
    depends += ["reference"] if WHOLE_GENOME in rules.include else []
    depends += ["genes"] if rules.links else []
    return key_of(__name__, rules.model_dump(), [inputs.key(name) for name in depends])


def sample_of(regions: Regions, windows: int, length: int) -> Intervals:
    """Evenly spaced runs of positions, which are all of them if the regions are small."""
    firsts = np.linspace(0, regions.size, windows, endpoint=False).astype(np.int64)
    return Intervals.union(regions.slice(first, first + length) for first in firsts.tolist())


def covered_by(name: str, inputs: Inputs) -> Intervals:
    """The bases under any record of a source."""
    return Intervals.union(record_intervals(file.records()).merged() for file in inputs.files(name))


def _write_plan(
    recipe: Recipe, inputs: Inputs, bases_of_score: Callable[[], Intervals] | None, folder: Path
) -> None:
    def bases_of(name: str) -> Intervals:
        if bases_of_score and recipe.score and name == recipe.score.source:
            return bases_of_score()
        return _without_gaps(inputs) if name == WHOLE_GENOME else covered_by(name, inputs)

    rules = recipe.regions
    included = {name: bases_of(name) for name in sorted(rules.include)}
    excluded = {name: covered_by(name, inputs) for name in rules.exclude}
    scored = Intervals.union(included.values()).subtract(Intervals.union(excluded.values()))
    if not len(scored):
        raise InputError("regions: 'include' minus 'exclude' leaves no position", recipe.path)
    regions = Regions.of(scored)
    coding = Intervals.union(excluded[name] for name in CODING_SOURCES if name in excluded)
    links = {
        name: merged_links(by_gene(inputs.records(name)["start", "end", "gene"], inputs.genes))
        for name in sorted(rules.links)
    }
    ids, table = tile_elements(regions, included, links)
    save_array(folder / "regions.npy", [regions.starts, regions.ends, regions.offsets])
    save_array(folder / "coding.npy", [coding.starts, coding.ends])
    ids.save(folder)
    save_parquet(folder / "elements.parquet", table)


def _without_gaps(inputs: Inputs) -> Intervals:
    """Every base but the reference's Ns. A contig that it lacks has no known gap."""
    index = np.arange(len(inputs.contigs))
    starts, ends = to_loci(index, 0), to_loci(index, inputs.contigs.lengths)
    known = inputs.reference.known
    sequenced = Regions.of(Intervals(starts[known], ends[known]))
    gaps = []
    for first in range(0, sequenced.size, _SCAN_BASES):
        is_gap = inputs.reference.bases(sequenced.slice(first, first + _SCAN_BASES)) == ord("N")
        edges = np.append(run_starts(is_gap), len(is_gap))
        runs = np.flatnonzero(is_gap[edges[:-1]])
        last = sequenced.loci_at(first + edges[runs + 1] - 1)
        # A run may pass from the end of one contig to the start of another.
        gaps.append(
            sequenced.intersect(Intervals(sequenced.loci_at(first + edges[runs]), last + 1))
        )
    return Intervals(starts, ends).subtract(Intervals.union(gaps))
