"""The one table of ops: the keys that each takes, what it reads, and how it is computed."""

from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Literal

import polars as pl

from regscore.genome.intervals import Intervals
from regscore_builder.ops import nearest, records, sequence
from regscore_builder.ops.operands import Operands
from regscore_builder.steps.across import Values, fill_across_signals
from regscore_builder.steps.function import Steps


@dataclass(frozen=True)
class Op:
    """An op has `reduce`, `fill` or both.

    `reduce` turns records into a step function, once a build. Alone, that function is the feature.
    `fill` writes the values of some positions, with NaN for missing. `needs` and `takes` are the
    required and the optional keys, beside `group`, `monotone` and `missing`. `reads` says what the
    sources must give: records with a number, records with a name, a value at each base, or a row
    a gene.
    """

    reads: Literal["numbers", "names", "signal", "gene_table", "reference", "nothing"]
    needs: Set[str] = frozenset()
    takes: Set[str] = frozenset()
    reduce: Callable[[pl.DataFrame], Steps] | None = None
    fill: Callable[[Operands, Intervals, Values], None] | None = None
    flank: int = 0  # where the recipe gives none


def _fill_value(operands: Operands, intervals: Intervals, out: Values) -> None:
    signals = operands.signals
    if len(signals) == 1:
        signals[0](intervals, out)
    elif operands.across:
        fill_across_signals(signals, operands.across, operands.missing, intervals, out)
    else:  # pooled, as a track that comes in one file a chromosome
        fill_across_signals(signals, "max", None, intervals, out)


def _fill_allele(operands: Operands, intervals: Intervals, out: Values) -> None:
    out[:] = 0  # a transition; whoever scores a transversion sets the column to 1


_SOURCE, _FIELD = {"source"}, {"source", "field"}
_RECORDS = {"where", "across", "best"}
_NUMBERS = _RECORDS | {"table", "summary"}

OPS = {
    "value": Op("signal", _SOURCE, {"field", "across", "flank", "window"}, fill=_fill_value),
    "overlap": Op("numbers", _SOURCE, {"where", "across"}, records.overlap),
    "count": Op("numbers", _SOURCE, _RECORDS, records.count),
    "max": Op("numbers", _FIELD, _NUMBERS, records.highest),
    "min": Op("numbers", _FIELD, _NUMBERS, records.lowest),
    "mean": Op("numbers", _FIELD, _NUMBERS, records.mean),
    "distinct": Op("names", _FIELD, _RECORDS, records.distinct),
    "shared": Op("names", _FIELD, {"where"}, records.shared),
    "distance": Op("numbers", _SOURCE, {"where"}, nearest.nearest_covered, nearest.fill_distance),
    "nearest_gene": Op(
        "gene_table", _SOURCE, {"field", "summary", "where", "among"}, nearest.nearest_value
    ),
    "cpg": Op("reference", fill=sequence.fill_cpg),
    "gc": Op("reference", takes={"flank"}, fill=sequence.fill_gc, flank=50),
    "allele": Op("nothing", fill=_fill_allele),
}
