"""One task of the genome pass: a partition's features, bases, elements and scores."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from regscore.genome.intervals import Intervals, Regions, expand
from regscore.model import Model
from regscore.store.scores import encode_scores, histogram_of
from regscore_builder.features import Annotator
from regscore_builder.inference import CompiledForest, compile_forest
from regscore_builder.pipeline.shards import ShardCache
from regscore_builder.regions import RegionPlan
from regscore_builder.runtime.work import key_of
from regscore_builder.sources import Inputs


@dataclass(frozen=True)
class Plan:
    """All that a task needs. Bulk data stays on disk, and this only points to it."""

    inputs: Inputs
    regions: RegionPlan
    annotator: Annotator
    model_folder: Path
    shards: ShardCache
    positions: int

    @property
    def partition_size(self) -> int:
        return self.shards.chunk_length * self.shards.chunks_per_shard

    @property
    def partition_count(self) -> int:
        return -(-self.positions // self.partition_size)

    @property
    def score_arrays(self) -> list[str]:
        return ["score"] if self.annotator.allele_column is None else ["transition", "transversion"]

    @property
    def feature_arrays(self) -> dict[str, int]:
        """The column of each stored feature, by its array's name."""
        columns = enumerate(self.annotator.names)
        return {
            f"features/{name}": at for at, name in columns if at != self.annotator.allele_column
        }

    @property
    def sample_step(self) -> int:
        """Gives 10,000 to 100,000 samples, and seldom changes when the regions do."""
        return int(10 ** max(len(str(self.positions)) - 5, 0)) + 1

    def array_keys(self) -> dict[str, str]:
        """A hash of what each position array depends on, apart from the positions."""
        names = self.annotator.names
        keys = {
            array: key_of(__name__, self.annotator.key(names[column]), self.sample_step)
            for array, column in self.feature_arrays.items()
        }
        scoring = [self.model_folder.name, list(keys.values())]
        keys |= {array: key_of(__name__, array, scoring) for array in self.score_arrays}
        return keys | {"ref": self.inputs.key("reference"), "element": self.regions.key}


_loaded_regions: dict[str, Regions] = {}


def _all_regions(plan: RegionPlan) -> Regions:
    """Read once a worker, not once a task."""
    if (regions := _loaded_regions.get(plan.key)) is None:
        _loaded_regions.clear()
        regions = _loaded_regions[plan.key] = plan.regions()
    return regions


@lru_cache(1)
def _compiled_model(folder: Path) -> tuple[Model, CompiledForest]:
    model = Model.load(folder)
    return model, compile_forest(model.trees)


def _sample_offsets(intervals: Intervals, step: int) -> NDArray[np.int64]:
    """Where loci are multiples of `step`, which does not depend on how they are partitioned."""
    first, stop = -(-intervals.starts // step), -(-intervals.ends // step)
    return Regions.of(intervals).locate(expand(first, stop - first) * step)


def make_partition(plan: Plan, number: int) -> tuple[dict[str, str], list[str]]:
    """Make the shards that are not there yet. Returns every array's key, and the arrays made."""
    first = number * plan.partition_size
    intervals = _all_regions(plan.regions).slice(first, first + plan.partition_size)
    place = hashlib.sha256(intervals.starts.tobytes() + intervals.ends.tobytes()).hexdigest()
    keys = {
        array: key_of(__name__, key, place, plan.partition_size)
        for array, key in plan.array_keys().items()
    }
    wanted = [array for array, key in keys.items() if not plan.shards.has(key)]
    if "ref" in wanted:
        bases = plan.inputs.reference.bases(intervals)
        plan.inputs.check_unchanged()
        plan.shards.save(keys["ref"], bases, [])
    if "element" in wanted:
        plan.shards.save(keys["element"], plan.regions.element_ids(intervals), [])
    if set(wanted) - {"ref", "element"}:
        features = _features(plan, intervals, keys)
        if set(wanted) & set(plan.score_arrays):
            _score(plan, features, keys)
    return keys, wanted


def _features(plan: Plan, intervals: Intervals, keys: dict[str, str]) -> NDArray[np.float32]:
    """Positions by features, each feature contiguous, as the kernel reads them best."""
    size, names = intervals.size, plan.annotator.names
    rows = np.empty((len(names), size + -size % plan.shards.chunk_length), np.float32)
    if plan.annotator.allele_column is not None:
        rows[plan.annotator.allele_column] = 0
    computed = {
        array: column
        for array, column in plan.feature_arrays.items()
        if not plan.shards.load(keys[array], rows[column])
    }
    for column in computed.values():
        plan.annotator.fill(names[column], intervals, rows[column, :size])
    plan.inputs.check_unchanged()  # or new values would be saved under the old file's key
    sampled = _sample_offsets(intervals, plan.sample_step)
    for array, column in computed.items():
        plan.shards.save(keys[array], rows[column, :size], rows[column, sampled].tolist())
    return rows[:, :size].T


def _score(plan: Plan, features: NDArray[np.float32], keys: dict[str, str]) -> None:
    model, forest = _compiled_model(plan.model_folder)
    features = model.impute(features)
    if plan.annotator.allele_column is None:
        scores = forest.predict(features)[:, None]
    else:
        scores = forest.predict_alleles(features, plan.annotator.allele_column)
    for array, column in zip(plan.score_arrays, scores.T, strict=True):
        codes = encode_scores(column)
        plan.shards.save(keys[array], codes, histogram_of(codes).tolist())
