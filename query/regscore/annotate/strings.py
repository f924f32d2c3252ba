"""Arrow's string kernels on our buffers.

Arrays are made from buffers throughout: `pyarrow.array` and Python scalars would import pandas,
which takes longer than annotating an exome.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regscore.intervals import Int64s
from regscore.lookup.texts import Texts

Strings: TypeAlias = pa.LargeBinaryArray


def from_numpy(values: NDArray[Any]) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_texts(texts: Texts, rows: Int64s | None = None) -> Strings:
    """A copy of ascending spans, or of those at `rows`."""
    edges = np.zeros(2 * len(texts) + 1, np.int64)
    edges[1::2], edges[2::2] = texts.starts, texts.ends
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(texts.data)]
    with_gaps = pa.Array.from_buffers(pa.large_binary(), 2 * len(texts), buffers)
    return take(with_gaps, np.arange(1, len(edges), 2) if rows is None else 2 * rows + 1)


def from_list(strings: Sequence[str]) -> Strings:
    return from_texts(Texts.of(strings))


def from_numbers(values: NDArray[np.float64]) -> Strings:
    """The shortest text of each number, and a dot for NaN."""
    present = ~np.isnan(values)
    numbers = values[present]
    if (numbers == numbers.astype(np.int64)).all():  # keeps long positions out of exponent form
        numbers = numbers.astype(np.int64)
    texts = from_numpy(numbers).cast(pa.large_string()).view(pa.large_binary())
    return take(pa.concat_arrays([from_list(["."]), texts]), np.cumsum(present) * present)


def to_integers(values: pa.Array) -> Int64s:
    return np.frombuffer(values.cast(pa.int64()).buffers()[1] or b"", np.int64, len(values))


def take(strings: Strings, rows: NDArray[Any]) -> Strings:
    return strings.take(from_numpy(rows))


def concatenate(*parts: Strings | str) -> Strings:
    """Row by row; a `str` stands in every row."""
    constants = iter(from_list([part for part in (*parts, "") if isinstance(part, str)]))
    return pc.binary_join_element_wise(
        *(next(constants) if isinstance(part, str) else part for part in (*parts, ""))
    )


def join_runs(strings: Strings, lengths: Int64s, separator: str) -> Strings:
    """One string for each run of these lengths."""
    if len(lengths) == len(strings):
        return strings
    runs = pa.LargeListArray.from_arrays(from_numpy(np.append(0, np.cumsum(lengths))), strings)
    return pc.binary_join(runs, from_list([separator])[0])


def edges_of(strings: Strings) -> Int64s:
    return np.frombuffer(strings.buffers()[1], np.int64, len(strings) + 1)


def bytes_of(strings: Strings) -> memoryview:
    """All the strings, end to end, without a copy."""
    return memoryview(strings.buffers()[2])[: edges_of(strings)[-1]]
