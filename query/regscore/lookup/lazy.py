"""A whole database as an xarray Dataset, of which only what is used is read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from regscore.errors import InputError
from regscore.genome.contigs import contig_of, position_of, to_loci
from regscore.genome.intervals import Int64s
from regscore.lookup.positions import Column, Positions, position_columns
from regscore.lookup.regions import DIMENSION, dataset_attributes, letters_of
from regscore.lookup.targets import some_contigs
from regscore.store import Store

DASK_CHUNK = 1 << 22  # 34 MB of scores; the regions of a genome make about a hundred


def lazy_dataset(store: Store) -> xr.Dataset:
    def variable(column: Column) -> xr.Variable:
        values = indexing.LazilyIndexedArray(_LazyColumn(store, column))
        return xr.Variable(
            DIMENSION, values, encoding={"preferred_chunks": {DIMENSION: DASK_CHUNK}}
        )

    index = GenomeIndex(store)
    coordinates = {"chrom": variable(_chroms), "pos": variable(_positions)}
    columns = position_columns(store, features=store.about.model is not None, percentiles=True)
    scored = np.flatnonzero(np.bincount(contig_of(store.regions().starts)))
    return xr.Dataset(
        {name: variable(column) for name, column in {"ref": _refs, **columns}.items()},
        xr.Coordinates(coordinates, dict.fromkeys(coordinates, index)),
        dataset_attributes(store) | {"contigs": [store.contigs.names[at] for at in scored]},
    )


def _loci(positions: Positions) -> Int64s:
    return positions.store.regions().loci_at(positions.offsets)


def _chroms(positions: Positions) -> NDArray[np.object_]:
    return np.array(positions.store.contigs.names, object).take(contig_of(_loci(positions)))


def _positions(positions: Positions) -> Int64s:
    return np.asarray(position_of(_loci(positions)) + 1)


def _refs(positions: Positions) -> NDArray[np.str_]:
    return letters_of(positions.take("ref"))


class _LazyColumn(BackendArray):
    def __init__(self, store: Store, column: Column) -> None:
        self._store, self._column = store, column
        self.shape = (store.positions,)
        self.dtype = self._read((slice(0),)).dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        (wanted,) = key
        if isinstance(wanted, slice):
            wanted = np.arange(*wanted.indices(self.shape[0]))
        values = self._column(Positions(self._store, np.ravel(wanted)))
        return values.reshape(np.shape(wanted))


class GenomeIndex(xr.Index):
    """Answers `sel(chrom=..., pos=...)` from the table of regions, without loading coordinates.

    It describes the whole position axis, so xarray drops it from the result of any selection.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def equals(self, other: xr.Index, *, exclude: frozenset[Any] | None = None) -> bool:
        if not isinstance(other, GenomeIndex):
            return False
        ours, theirs = self._store, other._store
        return ours is theirs or (
            ours.contigs.names == theirs.contigs.names
            and np.array_equal(ours.regions().starts, theirs.regions().starts)
            and np.array_equal(ours.regions().ends, theirs.regions().ends)
        )

    def join(self, other: "GenomeIndex", how: str = "inner") -> "GenomeIndex":
        raise InputError("these databases score different positions, so they cannot be aligned")

    def sel(self, labels: Mapping[Any, Any], **options: Any) -> indexing.IndexSelResult:
        if "chrom" not in labels or any(value is not None for value in options.values()):
            raise InputError("select with `chrom` and perhaps `pos`, and without `method`")
        regions, pos = self._store.regions(), labels.get("pos", slice(None))
        contigs = self._contigs(labels["chrom"])
        lengths = self._store.contigs.lengths[contigs]
        if isinstance(pos, slice):
            if contigs.ndim or pos.step is not None:
                raise InputError("a range takes one `chrom`, and a slice of `pos` without a step")
            first = 0 if pos.start is None else pos.start - 1
            edges = np.clip([first, lengths if pos.stop is None else pos.stop], 0, lengths)
            low, high = regions.rank(to_loci(contigs, edges)).tolist()
            return indexing.IndexSelResult({DIMENSION: slice(low, max(low, high))})
        pos = np.asarray(pos)
        offsets = regions.locate(to_loci(contigs, np.clip(pos - 1, 0, lengths)))
        if lacking := np.count_nonzero((offsets < 0) | (pos < 1) | (pos % 1 != 0)):
            raise KeyError(f"{lacking:,} of these positions lie outside the database's regions")
        return indexing.IndexSelResult({DIMENSION: offsets})

    def _contigs(self, chroms: Any) -> Int64s:
        names, places = np.unique(np.asarray(chroms, str), return_inverse=True)
        indices = np.array([self._store.contigs.index(name) for name in names.tolist()], np.int64)
        if (indices < 0).any():
            name = names.item(indices.argmin())
            raise KeyError(f"the database has no contig {name!r}; {some_contigs(self._store)}")
        return np.asarray(indices[places])
