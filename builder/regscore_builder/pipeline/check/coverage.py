"""How much of the scored regions each source covers."""

from typing import NamedTuple

import numpy as np

from regscore.genome.intervals import Intervals, Regions
from regscore_builder.recipe import Recipe
from regscore_builder.regions.plan import covered_by, sample_of
from regscore_builder.sources import Inputs, Signal

_WINDOWS, _WINDOW_LENGTH = 512, 128


class Coverage(NamedTuple):
    """`rows` counts records, genes or variants. Only intervals and signals have a `percent`."""

    source: str
    kind: str
    files: int
    rows: int | None
    percent: float | None


def coverage_of(recipe: Recipe, inputs: Inputs, regions: Regions) -> list[Coverage]:
    """A row for each use of each sound source. A signal's figure comes from a sample."""
    features = [name for each in recipe.features.values() for name in each.source_names()]
    names = dict.fromkeys([*recipe.sources, *recipe.regions.source_names(), *features])
    sample = sample_of(regions, _WINDOWS, _WINDOW_LENGTH)
    rows = []
    for name in filter(inputs.__contains__, names):
        if files := inputs.record_files.get(name):
            count = sum(len(file.records()) for file in files)
            if "start" in files[0].records().columns:
                percent = 100 * covered_by(name, inputs).intersect(regions).size / regions.size
                rows.append(Coverage(name, "intervals", len(files), count, percent))
            else:
                rows.append(Coverage(name, "genes", len(files), count, None))
        for (source, _), signals in inputs.signal_files.items():
            if source == name:
                rows.append(Coverage(name, "signal", len(signals), None, _percent(signals, sample)))
        if folders := inputs.variant_folders.get(name):
            count = sum(map(len, inputs.variants(name)))
            rows.append(Coverage(name, "variants", len(folders), count, None))
    return [row._replace(files=0) if row.source in inputs.absent else row for row in rows]


def _percent(signals: list[Signal], sample: Intervals) -> float:
    missing = np.ones(sample.size, bool)
    for signal in signals:
        missing &= np.isnan(signal.values(sample))
    return 100 * float(np.mean(~missing))
