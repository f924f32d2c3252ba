"""A stretch of the position axis, and the runs of equal values in it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Int64s, Regions
from regscore.store import Store

# Fixed, so that the bytes of an export do not depend on the number of workers.
SPAN_LENGTH = 1 << 21


class Span:
    """The positions `first..stop` of a store. Each array is read once."""

    def __init__(self, store: Store, first: int, stop: int) -> None:
        self.store, self.first, self.stop = store, first, stop
        self._arrays: dict[str, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            self._arrays[name] = self.store[name].read(self.first, self.stop)
        return self._arrays[name]

    @cached_property
    def regions(self) -> Regions:
        return self.store.regions().slice(self.first, self.stop)

    def pieces(self, length: int | None = None) -> Iterator["Span"]:
        length = length or SPAN_LENGTH
        for first in range(self.first, self.stop, length):
            yield Span(self.store, first, min(first + length, self.stop))

    def region_bounds(self, offset: int) -> tuple[int, int]:
        """The offsets at which the region of a position starts and stops."""
        regions = self.store.regions()
        index = np.searchsorted(regions.offsets, offset, "right") - 1
        first = int(regions.offsets[index])
        return first, first + int(regions.ends[index] - regions.starts[index])


# Gives an integer for each position of a span.
Reader = Callable[[Span], NDArray[Any]]


@dataclass(frozen=True)
class Runs:
    """Runs with their loci, their first offsets within the span, and each reader's value."""

    starts: Int64s
    ends: Int64s
    offsets: Int64s
    values: list[NDArray[Any]]


def runs_of(span: Span, readers: Sequence[Reader]) -> Runs:
    """The longest runs of neighbouring bases on which no reader's value changes.

    A run belongs to the span that it starts in, so the cuts between spans leave no trace.
    """
    arrays = [read(span) for read in readers]
    regions = span.regions
    region_offsets = regions.offsets - span.first
    opens = np.zeros(span.stop - span.first, bool)
    for array in arrays:
        opens[1:] |= array[1:] != array[:-1]
    opens[region_offsets] = True
    if span.region_bounds(span.first)[0] < span.first:
        before = Span(span.store, span.first - 1, span.first)
        opens[0] = any(read(before)[0] != x[0] for read, x in zip(readers, arrays, strict=True))
    offsets = np.flatnonzero(opens)
    per_region = np.diff(np.searchsorted(offsets, region_offsets), append=len(offsets))
    starts = np.repeat(regions.starts - region_offsets, per_region)
    ends = np.append(offsets[1:], len(opens))[: len(offsets)]
    ends += starts
    starts += offsets
    if len(offsets):
        ends[-1] += _overhang(span, readers, [array[-1] for array in arrays])
    return Runs(starts, ends, offsets, [array.take(offsets) for array in arrays])


def _overhang(span: Span, readers: Sequence[Reader], values: list[Any]) -> int:
    """How far past the span its last run goes."""
    _, region_stop = span.region_bounds(span.stop - 1)
    at, step = span.stop, 1 << 10
    while at < region_stop:
        ahead = Span(span.store, at, min(at + step, region_stop))
        differs = np.any([r(ahead) != x for r, x in zip(readers, values, strict=True)], axis=0)
        if differs.any():
            return at + int(differs.argmax()) - span.stop
        at, step = ahead.stop, min(step * 8, SPAN_LENGTH)
    return at - span.stop


def even_cuts(store: Store) -> Int64s:
    return np.arange(0, store.positions, SPAN_LENGTH)


def contig_cuts(store: Store) -> Int64s:
    """Cuts between contigs only. Short contigs share a span."""
    lengths = store.contigs.lengths
    groups = (np.cumsum(lengths) - lengths) // SPAN_LENGTH
    return store.regions().rank(to_loci(np.flatnonzero(np.diff(groups, prepend=-1)), 0))
