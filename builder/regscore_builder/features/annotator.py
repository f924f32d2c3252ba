"""From a recipe's features to their values at any positions."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regscore.errors import InputError
from regscore.genome.intervals import Intervals
from regscore_builder.features.median import fill_median
from regscore_builder.features.records import reduce_feature
from regscore_builder.ops.operands import Operands
from regscore_builder.ops.table import OPS
from regscore_builder.ops.windows import Window, fill_windows
from regscore_builder.recipe import Recipe
from regscore_builder.recipe.features import NOT_VALUE_KEYS, Feature
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import Inputs, Signal
from regscore_builder.steps.across import replace_missing
from regscore_builder.steps.function import Steps, sorted_distinct

log = logging.getLogger(__name__)

_STEPS = "features"
_LOCI_A_TASK = 1 << 14


@dataclass(frozen=True)
class Annotator:
    """Small enough to send to every task: the step functions stay in the work folder."""

    features: dict[str, Feature]
    keys: dict[str, str]
    inputs: Inputs
    work: Work

    @property
    def names(self) -> list[str]:
        """In the model's order."""
        return list(self.features)

    @property
    def allele_column(self) -> int | None:
        ops = [feature.op for feature in self.features.values()]
        return ops.index("allele") if "allele" in ops else None

    def key(self, name: str) -> str:
        """A hash of all that the feature's values depend on, and of nothing else."""
        return self.keys[name]

    def fill(self, name: str, intervals: Intervals, out: NDArray[np.float32]) -> None:
        self.fill_each({name: out}, intervals)

    def fill_each(self, outs: Mapping[str, NDArray[np.float32]], intervals: Intervals) -> None:
        """Write the named features at each position of sorted, disjoint intervals.

        A numeric `missing` is applied, and NaN is left otherwise. The allele is a transition.
        A signal is read once for all the windows on it.
        """
        if not intervals.size:
            return
        on_one_signal = defaultdict(list)
        for name, out in outs.items():
            feature = self.features[name]
            if feature.rule.reads == "signal":
                signal = (*feature.sources, feature.field, feature.across, feature.fill_value)
                on_one_signal[signal].append(name)
            else:
                self._apply_op(name, intervals, out)
        for first, *others in on_one_signal.values():
            if others or self.features[first].flank:
                windows = [
                    Window(self.features[name].flank_bases, self.features[name].window, outs[name])
                    for name in (first, *others)
                ]
                read = partial(self._apply_op, first)
                fill_windows(read, windows, self.inputs.contigs, intervals)
            else:
                self._apply_op(first, intervals, outs[first])

    def _apply_op(self, name: str, intervals: Intervals, out: NDArray[np.float32]) -> None:
        feature = self.features[name]
        if feature.rule.fill is None:
            return self._steps(name).fill(intervals, out)  # `missing` is in the steps
        signals = self.signals(name)
        if feature.across == "median" and signals[1:]:
            return fill_median(signals, feature.fill_value, intervals, out)
        operands = Operands(
            self.inputs.contigs,
            self.inputs.reference.bases,
            [signal.values for signal in signals],
            partial(self._steps, name),
            feature.flank_bases,
            feature.across,
            feature.fill_value,
        )
        feature.rule.fill(operands, intervals, out)
        replace_missing(out, feature.fill_value)

    def at(
        self, loci: ArrayLike, transversion: ArrayLike, workers: Workers | None = None
    ) -> NDArray[np.float32]:
        """Variants by features, for loci in any order, inside the regions or not."""
        wanted = np.asarray(loci, np.int64)
        distinct = sorted_distinct(wanted)
        rows = np.empty((len(self.features), len(distinct)), np.float32)
        batches = [slice(at, at + _LOCI_A_TASK) for at in range(0, len(distinct), _LOCI_A_TASK)]
        parts = (workers if workers and batches[1:] else Workers()).stream(
            self._rows_at, [distinct[batch] for batch in batches], "Annotating the variants"
        )
        for batch, part in zip(batches, parts, strict=True):
            rows[:, batch] = part
        table = rows.T[np.searchsorted(distinct, wanted)]
        if self.allele_column is not None:
            table[:, self.allele_column] = transversion
        return table

    def signals(self, name: str) -> list[Signal]:
        """The files from which a feature reads a value at each base."""
        feature = self.features[name]
        sources = feature.sources if feature.rule.reads == "signal" else []
        return [
            file for each in sources for file in self.inputs.signals(each, feature.field or "score")
        ]

    def _rows_at(self, loci: NDArray[np.int64]) -> NDArray[np.float32]:
        intervals = Intervals.at(loci).merged()
        rows = np.empty((len(self.features), len(loci)), np.float32)
        self.fill_each(dict(zip(self.features, rows, strict=True)), intervals)
        self.inputs.check_unchanged()  # or a model of new values would be kept under the old key
        return rows

    def _steps(self, name: str) -> Steps:
        return Steps.load(self.work.path(_STEPS, self.keys[name]))


def prepare_annotator(recipe: Recipe, inputs: Inputs, work: Work, workers: Workers) -> Annotator:
    """Reduce each interval feature to a step function, unless an earlier run has."""
    ops = [feature.op for feature in recipe.features.values()]
    if ops.count("allele") > 1:
        raise InputError("features: only one can have op 'allele'. Remove the others", recipe.path)
    if not recipe.genome.fasta and any(OPS[op].reads == "reference" for op in ops):
        log.warning("the ops 'cpg' and 'gc' are missing everywhere without 'fasta' in [genome]")
    keys = {name: _key(feature, inputs) for name, feature in recipe.features.items()}
    annotator = Annotator(recipe.features, keys, inputs, work)
    pending = [
        name
        for name, feature in recipe.features.items()
        if feature.rule.reduce and not work.has(_STEPS, keys[name])
    ]
    faults = workers.map(partial(_reduce, annotator), pending, "Reducing interval features")
    if any(faults):
        raise InputError("\n".join(filter(None, faults)))
    return annotator


def _key(feature: Feature, inputs: Inputs) -> str:
    depends = ["genome", *feature.source_names()]
    if feature.rule.reads == "reference":
        depends.append("reference")
    if feature.gene_table or feature.field == "gene":
        depends.append("genes")
    rule = feature.model_dump(exclude={"source", "table", "missing", *NOT_VALUE_KEYS})
    return key_of(__name__, rule, feature.fill_value, [inputs.key(name) for name in depends])


def _reduce(annotator: Annotator, name: str) -> str | None:
    """Returns the feature's fault, so that one run reports those of all features."""

    def write(folder: Path) -> None:
        reduce_feature(annotator.features[name], annotator.inputs, folder).save(folder)

    try:
        annotator.work.cached(_STEPS, annotator.key(name), write)
    except InputError as error:
        return f"features.{name}: {error}"
    return None
