"""What a database holds for each position, as the columns that users see."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.genome.bases import BASES
from regscore.genome.contigs import contig_of, position_of, to_loci
from regscore.genome.intervals import Int64s
from regscore.io.tsv import DECIMALS
from regscore.store import Store
from regscore.store.pairs import match_contigs
from regscore.store.scores import CLASSES

PLACE_COLUMNS = ("chrom", "pos", "ref")


class Positions:
    """Some offsets of a store. What several columns need is read once."""

    def __init__(self, store: Store, offsets: Int64s) -> None:
        self.store, self.offsets = store, offsets
        self._values: dict[str, NDArray[Any]] = {}

    def take(self, array: str) -> NDArray[Any]:
        if array not in self._values:
            self._values[array] = self.store[array].take(self.offsets)
        return self._values[array]

    @cached_property
    def _alt_codes(self) -> NDArray[Any]:
        return self.store.alt_codes(self.offsets)

    def _codes(self, change: str) -> NDArray[Any]:
        """`change` is a class of substitution, or an ALT."""
        if change not in CLASSES:
            return self._alt_codes[:, BASES.index(change)]
        transition, *transversions = self.store.substitution_arrays
        if change == "transition":
            return self.take(transition)
        return np.asarray(np.maximum(*map(self.take, transversions)))

    def scores(self, change: str) -> NDArray[np.float64]:
        return self.store.scale.decode(self._codes(change))

    def percentiles(self, change: str) -> NDArray[np.float64]:
        found = self.store.percentiles(self._codes(change), self.offsets)
        return found.astype(np.float64).round(DECIMALS)

    def feature(self, name: str, fill: float | None) -> NDArray[Any]:
        values = self.store[f"features/{name}"].take(self.offsets)
        if fill is not None:
            values[np.isnan(values)] = fill
        return values


Column = Callable[[Positions], NDArray[Any]]


def read_columns(
    store: Store, columns: Mapping[str, Column], offsets: Int64s
) -> dict[str, NDArray[Any]]:
    """The columns at these offsets; NaN where an offset is -1."""
    found = offsets >= 0
    positions, values = Positions(store, offsets[found]), {}
    for name, column in columns.items():
        known = column(positions)
        values[name] = np.full(len(offsets), np.nan, known.dtype)
        values[name][found] = known
    return values


def position_columns(store: Store, features: bool, percentiles: bool) -> dict[str, Column]:
    """The columns that follow chrom, pos and ref. NaN is missing."""
    columns: dict[str, Column] = {
        name: partial(Positions.scores, change=change) for name, change in _changes(store).items()
    }
    if percentiles:
        for change in _changes(store).values():
            name = f"{change}_percentile" if change in CLASSES else f"percentile_{change}"
            columns[name] = partial(Positions.percentiles, change=change)
    if features:
        columns |= feature_columns(store, [*PLACE_COLUMNS, "position", *columns])
    return columns


def feature_columns(store: Store, taken: Collection[str]) -> dict[str, Column]:
    """The stored features as the model saw them, in its order, under names that are not `taken`."""
    model = store.about.model
    if model is None:
        raise InputError(f"{store.about.name} is a published score, so it holds no features")
    return {
        "feature_" * (name in taken) + name: partial(Positions.feature, name=name, fill=fill)
        for at, (name, fill) in enumerate(zip(model.features, model.fill, strict=True))
        if at != model.allele_column
    }


def score_decimals(store: Store, others: Sequence[Store] = ()) -> dict[str, int]:
    """How many decimals each column of scores is written with."""
    return {
        prefix + name: each.scale.decimals
        for prefix, each in with_prefixes(store, others)
        for name in _changes(each)
    }


def with_prefixes(store: Store, others: Sequence[Store]) -> list[tuple[str, Store]]:
    """The databases of one table, and what the names of each one's columns start with."""
    return [("", store), *((f"{other.about.name}_", other) for other in others)]


def moved_loci(loci: Int64s, store: Store, other: Store) -> Int64s:
    """Loci of `store` as those of `other`; negative on a contig that it lacks."""
    if other is store:
        return loci
    return to_loci(match_contigs(other, store)[contig_of(loci)], position_of(loci))


def _changes(store: Store) -> dict[str, str]:
    """Each column of scores, and what it scores."""
    alts = BASES if store.per_alt else ""
    return {name: name for name in CLASSES} | {f"score_{alt}": alt for alt in alts}
