"""Every scored position of some intervals, in batches of bounded size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import contig_of, position_of
from regscore.genome.intervals import Int64s, Intervals, Regions, expand
from regscore.lookup.positions import (
    PLACE_COLUMNS,
    Positions,
    moved_loci,
    position_columns,
    read_columns,
    with_prefixes,
)
from regscore.lookup.targets import grouped_intervals, is_file, parse_target
from regscore.store import Store

if TYPE_CHECKING:
    import polars as pl
    import xarray as xr

DIMENSION = "position"
_BATCH_VALUES = 1 << 21


def pooled_intervals(
    store: Store, targets: Iterable[str | Path], mapped: Mapping[str, str] | None = None
) -> Intervals:
    """The union of typed ranges, contigs or genes, and of files of regions."""
    parts, typed = [], []
    for target in targets:
        if is_file(target):
            from regscore.lookup.bed import read_bed

            parts.append(read_bed(store, Path(target), mapped))
        else:
            typed.append(parse_target(str(target)))
    return Intervals.union([*parts, grouped_intervals(store, typed)[0]])


def region_frames(
    store: Store,
    intervals: Intervals,
    features: bool = False,
    percentiles: bool = False,
    others: Sequence[Store] = (),
) -> Iterator[pl.DataFrame]:
    """At least one frame of chrom, pos, ref and the `position_columns`; null is missing.

    The scores of `others` at the same positions follow, named after those databases.
    """
    import polars as pl

    names = pl.Series(store.contigs.names, dtype=pl.String)
    letters = pl.Series(list(map(chr, range(256))))
    for batch in _batches(store, intervals, features, percentiles, others):
        text = {"chrom": names.gather(batch["chrom"]), "ref": letters.gather(batch["ref"])}
        yield pl.DataFrame(batch | text, nan_to_null=True)


def region_dataset(store: Store, intervals: Intervals, features: bool = False) -> xr.Dataset:
    """The same columns along the dimension `position`, with chrom and pos as coordinates."""
    import xarray as xr

    batches = list(_batches(store, intervals, features, percentiles=False, others=()))
    columns = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    columns["chrom"] = np.array(store.contigs.names, object)[columns["chrom"]]
    columns["ref"] = letters_of(columns["ref"])
    variables = {name: (DIMENSION, values) for name, values in columns.items()}
    return xr.Dataset(variables, attrs=dataset_attributes(store)).set_coords(["chrom", "pos"])


def letters_of(bases: NDArray[np.uint8]) -> NDArray[np.str_]:
    return bases.astype(np.uint32).view("U1")


def dataset_attributes(store: Store) -> dict[str, Any]:
    about = store.about
    return {
        "name": about.name,
        "assembly": about.assembly,
        "simulated": int(about.simulated),
        "higher": store.scale.higher,
    }


def position_batches(
    store: Store, intervals: Intervals, size: int
) -> Iterator[tuple[Int64s, Positions]]:
    """At least one batch of the database's loci in these intervals, and their positions."""
    regions = store.regions_near(intervals.starts, intervals.ends)
    pieces = Regions.of(intervals.intersect(regions))
    for first in range(0, max(pieces.size, 1), size):
        part = pieces.slice(first, first + size)
        yield part.loci(), Positions(store, expand(regions.rank(part.starts), part.lengths))


def _batches(
    store: Store, intervals: Intervals, features: bool, percentiles: bool, others: Sequence[Store]
) -> Iterator[dict[str, NDArray[Any]]]:
    """Columns in genome order; `chrom` is the contig's index and `ref` the base's byte."""
    columns = position_columns(store, features, percentiles)
    step = _BATCH_VALUES // (len(PLACE_COLUMNS) + len(columns))
    for loci, positions in position_batches(store, intervals, step):
        place = contig_of(loci), position_of(loci) + 1, positions.take("ref")
        values = {name: column(positions) for name, column in columns.items()}
        for prefix, other in with_prefixes(store, others)[1:]:
            there = moved_loci(loci, store, other)
            offsets = other.regions_near(there, there + 1).locate(there)
            theirs = read_columns(other, position_columns(other, False, percentiles), offsets)
            values |= {prefix + name: column for name, column in theirs.items()}
        yield dict(zip(PLACE_COLUMNS, place, strict=True)) | values
