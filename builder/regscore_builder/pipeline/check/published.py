"""Check a published score on a sample of its regions, and scale the cost of that sample up."""

import time

import numpy as np

from regscore.errors import InputError
from regscore.genome.intervals import Regions
from regscore.store.shards import CHUNK_LENGTH, encode_shard
from regscore_builder.pipeline.check.coverage import Coverage
from regscore_builder.pipeline.check.estimate import TRIAL_CHUNKS, Estimate, scaled_up
from regscore_builder.pipeline.published import check_references, scale_for
from regscore_builder.recipe import Recipe
from regscore_builder.regions import sample_of
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import Inputs
from regscore_builder.sources.score import Reading


def try_score(
    recipe: Recipe, inputs: Inputs, regions: Regions, reading: Reading | None, workers: Workers
) -> tuple[Coverage, Estimate]:
    """Of an indexed table, only the sample's parts are read, unless `reading` has them all."""
    assert recipe.score and inputs.score
    name, sample = recipe.score.source, sample_of(regions, TRIAL_CHUNKS, CHUNK_LENGTH)
    reading = reading or inputs.score.read(sample, workers, sample=sample.size < regions.size)
    inputs.notes += reading.notes
    values = reading.values
    values.at(regions.slice(0, 1))  # loads the compiled loops
    began = time.process_time()
    found = values.at(sample)
    codes = scale_for(values, found).encode(values.scaled(found.values))
    arrays = zip([*values.arrays, "ref"], [*codes, found.refs], strict=True)
    stored = sum(encode_shard(a, CHUNK_LENGTH, TRIAL_CHUNKS, name)[1].size for name, a in arrays)
    seconds = time.process_time() - began
    check_references(recipe, values, found.evidence)
    percent = 100 * float(np.mean(~np.isnan(found.values).all(axis=0)))
    if not percent and sample.size == regions.size:
        raise InputError(f"source '{name}' scores no position of the regions", recipe.path)
    is_counted = not values.signals and not any(file.table for file in inputs.score.files)
    rows = reading.tally.kept if is_counted else None
    coverage = Coverage(name, "score", len(inputs.score.files), rows, percent)
    return coverage, scaled_up(regions, sample, seconds, stored, codes)
