"""Variants given as columns, from lists, numpy, pandas or polars."""

import warnings
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from regscore.errors import InputError
from regscore.genome.assembly import Evidence
from regscore.genome.intervals import Int64s
from regscore.genome.texts import Texts
from regscore.genome.variants import Variants
from regscore.io.placing import contig_indices
from regscore.lookup.alleles import THREADS, inverse, score_alleles
from regscore.lookup.assembly import evidence_of, remedy
from regscore.lookup.rows import answer_frame
from regscore.store import Store

if TYPE_CHECKING:
    import pandas as pd


Values = Collection[Any]

_PART = 1 << 16


def score_columns(
    store: Store, chroms: Values, positions: Values, refs: Values, alts: Values, ends: Values | None
) -> pl.DataFrame:
    """The variant columns, in input order."""
    inputs = {"chroms": chroms, "positions": positions, "refs": refs, "alts": alts, "ends": ends}
    columns = {name: _series(name, values) for name, values in inputs.items() if values is not None}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{len(column)} {name}" for name, column in columns.items())
        raise InputError(f"the columns differ in length: {lengths}")
    given = pl.DataFrame(
        {
            "chrom": _text(columns["chroms"]),
            "pos": _whole_numbers(columns["positions"]),
            "ref": _text(columns["refs"]),
            "alt": _text(columns["alts"]),
        }
    )
    variants = Variants.of(
        contig_indices(store.contigs, given["chrom"]),
        given["pos"].to_numpy(),
        _as_texts(given["ref"]),
        _as_texts(given["alt"]),
        None if ends is None else _whole_numbers(columns["ends"], missing=0).to_numpy(),
    )

    def score_part(rows: Int64s) -> tuple[Evidence, pl.DataFrame]:
        part, _ = variants.take(rows)
        scores = score_alleles(store, part)
        return evidence_of(store, part, scores), answer_frame(store, scores)

    # Each part is one stretch of the genome, so the threads read different chunks.
    order = np.argsort(variants.loci)
    with ThreadPoolExecutor(THREADS) as pool:
        parts = pool.map(score_part, np.array_split(order, len(order) // _PART + 1))
        evidence, frames = zip(*parts, strict=True)
    # Each row has its own status, but a quarter of another assembly's SNVs match by chance.
    if doubt := sum(evidence, Evidence()).doubt(remedy(store)):
        warnings.warn(doubt, stacklevel=3)
    return given.hstack(pl.concat(frames, rechunk=True)[inverse(order)])


def as_pandas(frame: pl.DataFrame) -> "pd.DataFrame":
    """The variant columns. polars' own conversion needs pyarrow, which is 180 MB to install."""
    import pandas as pd

    def values(column: pl.Series) -> Any:
        if column.dtype != pl.String:
            return column.to_numpy(writable=True)
        # Few texts are distinct, so each becomes a Python object only once.
        texts = column.fill_null("")
        distinct = texts.unique()
        numbers = texts.cast(pl.Enum(distinct)).to_physical().to_numpy()
        return pd.Series(distinct.to_list(), dtype=str).array.take(numbers)

    table = pd.DataFrame({column.name: values(column) for column in frame}, copy=False)
    return table.astype({"scored_pos": "Int64"})


def _series(name: str, values: Values) -> pl.Series:
    if isinstance(values, str) or not isinstance(values, Collection):
        raise InputError(f"{name} must hold one value for each variant; `score` takes one variant")
    if isinstance(values, pl.Series):
        return values.alias(name)
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    try:
        return pl.Series(name, items)
    except (TypeError, OverflowError):  # a mixture, such as 1 and "X", or NaN among text
        return pl.Series(name, [None if _is_missing(item) else str(item) for item in items])


def _is_missing(item: object) -> bool:
    return str(item) in ("None", "nan", "<NA>")


def _text(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).fill_null(".")


def _as_texts(column: pl.Series) -> Texts:
    lengths = column.str.len_bytes().cast(pl.Int64).to_numpy()
    ends, joined = np.cumsum(lengths + 1) - 1, column.str.join("\n").item() + "\n"
    return Texts(np.frombuffer(joined.encode(), np.uint8), ends - lengths, ends)


def _whole_numbers(column: pl.Series, missing: int | None = None) -> pl.Series:
    numbers = column.cast(pl.Float64, strict=False).fill_nan(None)
    if missing is not None:
        numbers = numbers.fill_null(missing)
    whole = numbers.cast(pl.Int64, strict=False)
    if len(wrong := (whole != numbers).fill_null(True).arg_true()):
        raise InputError(f"{column.name}[{wrong[0]}] is {column[wrong[0]]!r}, not a whole number")
    return whole
