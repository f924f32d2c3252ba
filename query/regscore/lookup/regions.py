"""Every scored position of some intervals, in batches of bounded size."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.genome.contigs import contig_of, position_of
from regscore.genome.intervals import Intervals, Regions, expand
from regscore.store import Store, decode_scores

if TYPE_CHECKING:
    import polars as pl
    import xarray as xr

_BATCH_VALUES = 1 << 21
_COLUMNS = ("chrom", "pos", "ref", "transition", "transversion")


def region_frames(
    store: Store, intervals: Intervals, features: bool = False
) -> Iterator[pl.DataFrame]:
    """At least one frame of chrom, pos, ref, transition, transversion and perhaps the features."""
    import polars as pl

    names = pl.Series(store.contigs.names, dtype=pl.String)
    letters = pl.Series(list(map(chr, range(256))))
    for batch in _batches(store, intervals, features):
        text = {"chrom": names.gather(batch["chrom"]), "ref": letters.gather(batch["ref"])}
        yield pl.DataFrame(batch | text, nan_to_null=True)


def region_dataset(store: Store, intervals: Intervals, features: bool = False) -> xr.Dataset:
    """The same columns along the dimension `position`, with chrom and pos as coordinates."""
    import xarray as xr

    batches = list(_batches(store, intervals, features))
    columns = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    columns["chrom"] = np.array(store.contigs.names, object)[columns["chrom"]]
    columns["ref"] = columns["ref"].astype(np.uint32).view("U1")
    about = store.about
    return xr.Dataset(
        {name: ("position", values) for name, values in columns.items()},
        attrs={"name": about.name, "assembly": about.assembly, "simulated": int(about.simulated)},
    ).set_coords(["chrom", "pos"])


def _batches(
    store: Store, intervals: Intervals, features: bool
) -> Iterator[dict[str, NDArray[Any]]]:
    """Columns in genome order; `chrom` is the contig's index and `ref` the base's byte."""
    fills = _feature_fills(store) if features else {}
    regions = store.regions_near(intervals.starts, intervals.ends)
    pieces = Regions.of(intervals.intersect(regions))
    step = _BATCH_VALUES // (len(_COLUMNS) + len(fills))
    for first in range(0, max(pieces.size, 1), step):
        part = pieces.slice(first, first + step)
        loci, offsets = part.loci(), expand(regions.rank(part.starts), part.lengths)
        scores = (decode_scores(store[name].take(offsets)) for name in store.score_arrays)
        values = (contig_of(loci), position_of(loci) + 1, store["ref"].take(offsets), *scores)
        batch = dict(zip(_COLUMNS, values, strict=True))
        for name, fill in fills.items():
            feature = store[f"features/{name}"].take(offsets)
            if fill is not None:
                feature[np.isnan(feature)] = fill
            batch[f"feature_{name}" if name in (*_COLUMNS, "position") else name] = feature
        yield batch


def _feature_fills(store: Store) -> dict[str, float | None]:
    """Each stored feature, in the model's order, and what the model takes for a missing value."""
    model = store.about.model
    if model is None:
        raise InputError(f"{store.about.name} was imported, so it holds no features")
    fills = zip(model.features, model.fill, strict=True)
    return {name: fill for at, (name, fill) in enumerate(fills) if at != model.allele_column}
