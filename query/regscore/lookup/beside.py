"""The scores of further databases, beside those of the main one."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from regscore.errors import InputError
from regscore.genome.intervals import Int64s
from regscore.genome.variants import Variants
from regscore.lookup.alleles import STATUS_NAMES, Scores, score_alleles
from regscore.lookup.rows import percentiles_of, values_of
from regscore.lookup.single import score_variant
from regscore.store import Store
from regscore.store.pairs import match_contigs

if TYPE_CHECKING:
    import polars as pl

# The contig names of some sites, as the input spells them.
ChromsOf = Callable[[Int64s], Iterable[str]]

_COLUMNS = ("score", "percentile", "status")
INFO_ENDINGS = ("", "_PCT", "_STATUS")
_MAIN_INFO_KEYS = [f"REGSCORE_{end}" for end in ("PCT", "STATUS", "GENES", "POS", "EVIDENCE")]


class Beside:
    """What `--with` adds: three columns for each of `stores`, named after that database."""

    def __init__(self, main: Store, others: Sequence[Store | str | os.PathLike[str]] = ()) -> None:
        self.stores = [other if isinstance(other, Store) else Store(other) for other in others]
        names = [store.about.name for store in self.stores]
        self.columns = [f"{name}_{column}" for name in names for column in _COLUMNS]
        self.info_keys = [f"REGSCORE_{re.sub(r'[^A-Z0-9]', '_', name.upper())}" for name in names]
        self.decimals = {"score": main.scale.decimals} | {
            f"{store.about.name}_score": store.scale.decimals for store in self.stores
        }
        # The last entry is that of index -1, a contig that the main database lacks.
        self._contigs = [np.append(match_contigs(store, main), -1) for store in self.stores]
        taken = set(_MAIN_INFO_KEYS)
        for name, key in zip(names, self.info_keys, strict=True):
            keys = {key + ending for ending in INFO_ENDINGS}
            if keys & taken:
                raise InputError(
                    f"the fields of the database {name} would be named like others "
                    f"({min(keys & taken)}). Give each database once, and each a name of its own"
                )
            taken |= keys

    def __len__(self) -> int:
        return len(self.stores)

    def placed(self, variants: Variants, chroms: ChromsOf | None = None) -> list[Variants]:
        """Variants on the main database's contigs, moved to each other one's."""
        unplaced = np.flatnonzero(variants.contigs < 0)
        names, which = np.unique(
            np.array(list(chroms(unplaced)) if chroms and len(unplaced) else [], object),
            return_inverse=True,
        )
        moved = []
        for store, theirs in zip(self.stores, self._contigs, strict=True):
            contigs = theirs[variants.contigs]
            if len(names):
                contigs[unplaced] = store.contigs.indices(names)[which]
            is_same = np.array_equal(contigs, variants.contigs)
            moved.append(variants if is_same else replace(variants, contigs=contigs))
        return moved

    def scores(self, variants: Variants, chroms: ChromsOf | None = None) -> list[Scores]:
        return list(map(score_alleles, self.stores, self.placed(variants, chroms)))

    def frame_of(self, scores: Sequence[Scores]) -> pl.DataFrame:
        """`columns`, with a row for each ALT; null is missing."""
        import polars as pl

        values: list[Any] = []
        for store, found in zip(self.stores, scores, strict=True):
            statuses = pl.Series(STATUS_NAMES).gather(found.status)
            values += [values_of(found), percentiles_of(store, found), statuses]
        return pl.DataFrame(dict(zip(self.columns, values, strict=True)), nan_to_null=True)

    def row(
        self, chrom: str | int, pos: int, ref: str, alt: str, end: int | None = None
    ) -> dict[str, Any]:
        """`columns` for one allele."""
        answers = [score_variant(store, chrom, pos, ref, alt, end) for store in self.stores]
        values = [getattr(answer, column) for answer in answers for column in _COLUMNS]
        return dict(zip(self.columns, values, strict=True))
