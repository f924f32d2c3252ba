"""Between the user's lists, arrays and pandas objects, and polars.

polars' own conversions need pyarrow, which is 180 MB to install.
"""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import polars as pl

from regscore.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def is_frame(given: object) -> TypeGuard[pd.DataFrame | pl.DataFrame]:
    if isinstance(given, pl.LazyFrame):
        raise InputError("this is a lazy frame; call its `collect` first")
    return isinstance(given, pl.DataFrame) or _is_pandas(given, "DataFrame")


def index_of(*given: Any) -> pd.Index[Any] | None:
    """The index that the pandas frames or series among these share."""
    indexes = [each.index for each in given if _is_pandas(each, "DataFrame", "Series")]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise InputError(
            "the columns have different pandas indexes, so their rows may not belong together; "
            "take them from one frame"
        )
    return indexes[0] if indexes else None


def _is_pandas(given: object, *kinds: str) -> bool:
    pandas = sys.modules.get("pandas")  # slow to import, and not loaded means not in use
    return pandas is not None and isinstance(given, tuple(getattr(pandas, kind) for kind in kinds))


def as_polars(frame: pd.DataFrame | pl.DataFrame) -> pl.DataFrame:
    """A named pandas index counts as columns, unless it may be mere row numbers."""
    if isinstance(frame, pl.DataFrame):
        return frame
    columns: list[tuple[Any, Any]] = list(frame.items())
    for level, name in enumerate(frame.index.names if frame.index.dtype.kind != "i" else []):
        if name is not None and name not in frame.columns:
            columns.append((name, frame.index.get_level_values(level)))
    names = [str(name) for name, _ in columns]
    if len(set(names)) < len(names):
        raise InputError(f"the frame has two columns named {max(names, key=names.count)!r}")
    return pl.DataFrame([as_series(str(name), values) for name, values in columns])


def as_series(name: str, values: Collection[Any]) -> pl.Series:
    """Numbers or text, with null for whatever stood for a missing value."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and np.asarray(values).ndim == 1:
        return pl.Series(name, np.asarray(values), nan_to_null=True)
    if _is_pandas(values, "Series", "Index"):
        items = values.to_numpy(object, na_value=None).tolist()  # type: ignore[attr-defined]
    else:
        items = values.tolist() if hasattr(values, "tolist") else list(values)
    first = next((item for item in items if item is not None), "")
    if isinstance(first, str | bytes | int | float | np.number):
        try:
            return pl.Series(name, items)
        except (TypeError, OverflowError):  # a mixture, such as 1 and "X", or NaN among text
            pass
    return pl.Series(name, _texts(items), pl.String)


def _texts(items: Iterable[object]) -> list[str | None]:
    texts = (
        str(int(item) if isinstance(item, float) and item.is_integer() else item) for item in items
    )
    return [None if text in ("None", "nan", "<NA>") else text for text in texts]


def as_pandas(frame: pl.DataFrame, index: pd.Index[Any] | None = None) -> pd.DataFrame:
    """Missing text becomes "", and a missing number NaN or, among whole numbers, NA."""
    import pandas as pd

    def values(column: pl.Series) -> Any:
        if column.name in ("scored_pos", "max_pos"):
            whole = column.fill_null(0).to_numpy(writable=True)
            return pd.arrays.IntegerArray(whole, column.is_null().to_numpy(writable=True))
        if column.dtype != pl.String:
            return column.to_numpy(writable=True)
        # Few texts are distinct, so each becomes a Python object only once.
        texts = column.fill_null("")
        distinct = texts.unique()
        numbers = texts.cast(pl.Enum(distinct)).to_physical().to_numpy()
        return pd.Series(distinct.to_list(), dtype=str).array.take(numbers)

    return pd.DataFrame({column.name: values(column) for column in frame}, index, copy=False)
