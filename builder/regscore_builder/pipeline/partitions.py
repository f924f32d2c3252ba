"""The genome pass: one task makes a partition's shard of every array that lacks one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from regscore.genome.intervals import Intervals, Regions
from regscore_builder.pipeline.shards import ShardCache
from regscore_builder.regions import RegionPlan
from regscore_builder.runtime.work import digest_of, key_of
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import Inputs


@dataclass(frozen=True)
class Plan(ABC):
    """All that a task needs. Bulk data stays on disk, and this only points to it."""

    inputs: Inputs
    regions: RegionPlan
    shards: ShardCache
    positions: int

    @property
    def partition_size(self) -> int:
        return self.shards.chunk_length * self.shards.chunks_per_shard

    @property
    def partition_count(self) -> int:
        return -(-self.positions // self.partition_size)

    @property
    @abstractmethod
    def score_arrays(self) -> Sequence[str]: ...

    @abstractmethod
    def array_keys(self) -> dict[str, str]:
        """A hash of what each position array but `element` depends on, apart from the positions."""

    @abstractmethod
    def make(self, intervals: Intervals, keys: dict[str, str], wanted: set[str]) -> None:
        """Save the `wanted` arrays' shards, at least, under their `keys`."""


class Partition(NamedTuple):
    """The key of each array's shard, and the arrays that had none before."""

    keys: dict[str, str]
    made: set[str]


def genome_pass(plan: Plan, workers: Workers, label: str) -> list[Partition]:
    return workers.map(partial(make_partition, plan), range(plan.partition_count), label)


def make_partition(plan: Plan, number: int) -> Partition:
    first = number * plan.partition_size
    intervals = _all_regions(plan.regions).slice(first, first + plan.partition_size)
    place = digest_of(intervals.starts, intervals.ends)
    keys = {
        array: key_of(__name__, key, place, plan.partition_size)
        for array, key in (plan.array_keys() | {"element": plan.regions.key}).items()
    }
    wanted = {array for array, key in keys.items() if not plan.shards.has(key)}
    if "element" in wanted:
        plan.shards.save(keys["element"], "element", plan.regions.element_ids(intervals))
    if wanted - {"element"}:
        plan.make(intervals, keys, wanted - {"element"})
    return Partition(keys, wanted)


_loaded_regions: dict[str, Regions] = {}


def _all_regions(plan: RegionPlan) -> Regions:
    """Read once a worker, not once a task."""
    if (regions := _loaded_regions.get(plan.key)) is None:
        _loaded_regions.clear()
        regions = _loaded_regions[plan.key] = plan.regions()
    return regions
