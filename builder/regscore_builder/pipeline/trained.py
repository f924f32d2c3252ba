"""A score from a model: each partition's features, and the model's scores of them."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.genome.intervals import Intervals, Regions, expand
from regscore.model import Model
from regscore.store.manifest import FeatureInfo
from regscore.store.scores import encode_scores
from regscore_builder.features import Annotator, prepare_annotator
from regscore_builder.inference import CompiledForest, compile_forest
from regscore_builder.pipeline.assemble import Contents, Draft, describe
from regscore_builder.pipeline.partitions import Plan, genome_pass
from regscore_builder.pipeline.shards import ShardCache
from regscore_builder.recipe import Recipe
from regscore_builder.regions import start_planning
from regscore_builder.runtime.work import key_of
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import Inputs
from regscore_builder.training import train_for_build

log = logging.getLogger(__name__)


def draft_trained(
    recipe: Recipe, inputs: Inputs, shards: ShardCache, workers: Workers, report: bool
) -> Draft:
    work = shards.work
    planned = start_planning(recipe, inputs, work, workers)
    annotator = prepare_annotator(recipe, inputs, work, workers)
    regions = planned()
    positions = regions.regions().size
    log.info("Regions: %s positions", f"{positions:,}")
    trained = train_for_build(recipe, inputs, annotator, work, workers, report)
    model_folder = work.cached("models", trained.model.key, trained.model.save)
    plan = ModelPlan(inputs, regions, shards, positions, annotator, model_folder)
    about = describe(recipe, plan, "scikit-learn").model_copy(
        update={
            "model": trained.model.info,
            "threshold": trained.threshold,
            "validation": trained.validation,
        }
    )

    def contents() -> Contents:
        partitions = genome_pass(plan, workers, "Annotating and scoring")
        log.info(
            "Computed %d of %d features, and scored %d of %d partitions",
            len({array for each in partitions for array in each.made} & {*plan.feature_arrays}),
            len(plan.feature_arrays),
            sum(not each.made.isdisjoint(plan.score_arrays) for each in partitions),
            len(partitions),
        )

        def described(name: str) -> FeatureInfo:
            keys = [each.keys.get(f"features/{name}") for each in partitions]
            quantiles = _quantiles(shards.summary(key) for key in keys if key)
            feature = recipe.features[name]
            return FeatureInfo(name=name, group=feature.group, op=feature.op, quantiles=quantiles)

        features = list(map(described, annotator.names))
        return Contents(about.model_copy(update={"features": features}), partitions, trained.model)

    return Draft(plan, about, trained.report_folder, contents)


def _quantiles(samples: Iterable[NDArray[Any]]) -> list[float]:
    values = np.concatenate([[], *samples])
    values = values[np.isfinite(values)]
    if not len(values):
        return []
    steps = np.quantile(values, np.linspace(0, 1, 101), method="nearest")
    return [float(str(step)) for step in steps.astype(np.float32)]  # shortest exact digits


@dataclass(frozen=True)
class ModelPlan(Plan):
    annotator: Annotator
    model_folder: Path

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
        names = self.annotator.names
        keys = {
            array: key_of(__name__, self.annotator.key(names[column]), self.sample_step)
            for array, column in self.feature_arrays.items()
        }
        scoring = [self.model_folder.name, list(keys.values())]
        keys |= {array: key_of(__name__, array, scoring) for array in self.score_arrays}
        return keys | {"ref": self.inputs.key("reference")}

    def make(self, intervals: Intervals, keys: dict[str, str], wanted: set[str]) -> None:
        if "ref" in wanted:
            bases = self.inputs.reference.bases(intervals)
            self.inputs.check_unchanged()
            self.shards.save(keys["ref"], "ref", bases)
        if wanted - {"ref"}:
            features = self._features(intervals, keys)
            if wanted.intersection(self.score_arrays):
                self._score(features, keys)

    def _features(self, intervals: Intervals, keys: dict[str, str]) -> NDArray[np.float32]:
        """Positions by features, each feature contiguous, as the kernel reads them best."""
        size, names = intervals.size, self.annotator.names
        rows = np.empty((len(names), size + -size % self.shards.chunk_length), np.float32)
        if self.annotator.allele_column is not None:
            rows[self.annotator.allele_column] = 0
        computed = {
            array: column
            for array, column in self.feature_arrays.items()
            if not self.shards.load(keys[array], rows[column])
        }
        self.annotator.fill_each(
            {names[at]: rows[at, :size] for at in computed.values()}, intervals
        )
        self.inputs.check_unchanged()  # or new values would be saved under the old file's key
        sampled = _sample_offsets(intervals, self.sample_step)
        for array, column in computed.items():
            self.shards.save(keys[array], array, rows[column, :size], rows[column, sampled])
        return rows[:, :size].T

    def _score(self, features: NDArray[np.float32], keys: dict[str, str]) -> None:
        model, forest = _compiled_model(self.model_folder)
        features = model.impute(features)
        if self.annotator.allele_column is None:
            scores = forest.predict(features)[:, None]
        else:
            scores = forest.predict_alleles(features, self.annotator.allele_column)
        for array, column in zip(self.score_arrays, scores.T, strict=True):
            self.shards.save_scores(keys[array], array, encode_scores(column))


@lru_cache(1)
def _compiled_model(folder: Path) -> tuple[Model, CompiledForest]:
    model = Model.load(folder)
    return model, compile_forest(model.trees)


def _sample_offsets(intervals: Intervals, step: int) -> NDArray[np.int64]:
    """Where loci are multiples of `step`, which does not depend on how they are partitioned."""
    first, stop = -(-intervals.starts // step), -(-intervals.ends // step)
    return Regions.of(intervals).locate(expand(first, stop - first) * step)
