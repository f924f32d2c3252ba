"""Annotated variants as a table: one row for each ALT, with the input's own columns unchanged."""

from collections import Counter

import numpy as np
import polars as pl

from regscore.annotate.stream import Batch
from regscore.errors import InputError
from regscore.io.tsv import escape_formulas, tsv_lines
from regscore.io.variants.reader import VariantFile
from regscore.io.variants.records import ID
from regscore.lookup.beside import Beside
from regscore.lookup.orient import REFERENCE_ALLELE
from regscore.lookup.rows import variant_columns
from regscore.store import Store

_GIVEN = ("chrom", "pos", "id", "ref", "alt")


class AnnotatedTable:
    """The `columns`: the variant columns, `id`, those of other databases, and the input's own."""

    def __init__(self, store: Store, beside: Beside, file: VariantFile, any_order: bool) -> None:
        self._beside = beside
        ours = [*variant_columns(store), "id", *[REFERENCE_ALLELE] * any_order, *beside.columns]
        self._own = _own_columns(file, ours, any_order)
        self.columns = [*ours, *self._own.values()]
        # Columns that are already called ref and alt stay as they were, whatever the reference.
        at = file.table.found.at if file.table else {}
        self._as_given = [
            key for key in ("ref", "alt") if key in at and file.titles[at[key]] == key
        ]

    def frame(self, batch: Batch) -> pl.DataFrame:
        ours, cells = self._ours(batch), batch.records.block.cells
        if cells is None or not self._own:
            return ours
        return ours.hstack(_for_each_alt(cells.frame(self._own), batch))

    def tsv(self, batch: Batch) -> bytes:
        """`frame` as lines of TSV, without taking the input's own columns apart."""
        frame, cells = self._ours(batch), batch.records.block.cells
        frame = frame.with_columns(escape_formulas(frame.drop("kind", "status")))
        if cells is not None and self._own:
            frame = frame.hstack(_for_each_alt(pl.DataFrame(cells.runs(list(self._own))), batch))
        return tsv_lines(frame, self._beside.decimals)

    def _ours(self, batch: Batch) -> pl.DataFrame:
        sites, table = batch.variants.site, batch.records.block.table
        frame = batch.frame().with_columns(id=batch.records.column(ID, sites).replace(".", None))
        if batch.known is not None:
            reference = pl.when(pl.Series(batch.known[sites])).then("ref")
            frame = frame.with_columns(reference.alias(REFERENCE_ALLELE))
            if table is not None and self._as_given:
                is_single = pl.Series(batch.variants.alt_counts[sites] == 1)
                given = _for_each_alt(table.select(self._as_given), batch)
                frame = frame.with_columns(
                    each.zip_with(is_single, frame[each.name]) for each in given
                )
        if table is not None and np.any(batch.variants.unplaced):
            frame = frame.with_columns(_for_each_alt(table.select("chrom", "pos"), batch))
        return frame.hstack(self._beside.frame_of(batch.others)) if self._beside else frame


def _for_each_alt(rows: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    sites = batch.variants.site
    return rows if len(sites) == rows.height else rows[sites]


def _own_columns(file: VariantFile, ours: list[str], any_order: bool) -> dict[int, str]:
    """The index and name of each input column that ours do not already give."""
    if (table := file.table) is None:
        return {}
    titles = {index: title for index, title in enumerate(table.titles) if title}
    for title, count in Counter(titles.values()).items():
        if count > 1:
            raise InputError(f"two columns are named {title!r}; rename one", file.name)
    given = {index: key for key, index in table.found.at.items() if key in _GIVEN}
    # A bare list is only a way to write variants. In a table, every column keeps its title.
    is_list = not table.has_header or (titles.keys() <= given.keys() and not table.is_mapped)
    for index, key in given.items():
        if titles.get(index) == key or (is_list and not (any_order and key in ("ref", "alt"))):
            titles.pop(index, None)
    taken = {*ours, *titles.values()}
    for index, name in titles.items():
        if name in ours:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
            titles[index] = name
    return titles
