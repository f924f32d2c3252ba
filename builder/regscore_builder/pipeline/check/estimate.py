"""The time and disk of a build, scaled up from a trial on a sample of its regions."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.genome.intervals import Intervals, Regions
from regscore.model import Model
from regscore.store.scores import encode_scores
from regscore.store.shards import CHUNK_LENGTH, encode_shard
from regscore_builder.features import Annotator
from regscore_builder.inference import CompiledForest, compile_forest
from regscore_builder.regions import sample_of
from regscore_builder.steps.function import run_starts

TRIAL_CHUNKS = 32
# The exports are not tried. These costs, for a run of equal scores and for a position, are fitted
# to two builds: a simulated one whose scores change at every base, and one of interval tracks.
_EXPORT_SECONDS, _EXPORT_BYTES = (0.75e-6, 0.08e-6), (20, 0.35)


@dataclass(frozen=True)
class Estimate:
    positions: int
    cpu_seconds: float
    store_bytes: float
    export_cpu_seconds: float
    export_bytes: float


def estimate_build(annotator: Annotator, model: Model, regions: Regions) -> Estimate:
    forest = compile_forest(model.trees)
    _trial(annotator, model, forest, regions.slice(0, 1))  # loads the compiled kernels
    sample = sample_of(regions, TRIAL_CHUNKS, CHUNK_LENGTH)
    began = time.process_time()
    stored, scores = _trial(annotator, model, forest, sample)
    return scaled_up(regions, sample, time.process_time() - began, stored, scores)


def scaled_up(
    regions: Regions, sample: Intervals, seconds: float, stored: int, scores: NDArray[Any]
) -> Estimate:
    """From a sample's time, its bytes in the store, and a row for each of its arrays of scores."""
    scale = regions.size / sample.size
    runs = scale * min(len(run_starts(scores)) + len(sample), sample.size)
    exports = np.dot([_EXPORT_SECONDS, _EXPORT_BYTES], [runs, regions.size]).tolist()
    return Estimate(regions.size, scale * seconds, scale * stored, *exports)


def _trial(
    annotator: Annotator, model: Model, forest: CompiledForest, intervals: Intervals
) -> tuple[int, NDArray[np.uint16]]:
    """The bytes that the store takes for these positions, and a row for each of their scores."""
    rows = np.empty((len(annotator.names), intervals.size), np.float32)
    annotator.fill_each(dict(zip(annotator.names, rows, strict=True)), intervals)
    features = model.impute(rows.copy().T)
    column = annotator.allele_column
    scores = (
        forest.predict(features) if column is None else forest.predict_alleles(features, column)
    )
    codes = np.ascontiguousarray(np.atleast_2d(encode_scores(scores).T))
    arrays = [*rows, *codes, annotator.inputs.reference.bases(intervals)]
    return sum(encode_shard(each, CHUNK_LENGTH, TRIAL_CHUNKS)[1].size for each in arrays), codes
