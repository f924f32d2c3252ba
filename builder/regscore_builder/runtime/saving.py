"""Arrays and tables on disk, written so that a full disk is Python's own error.

`numpy.save` loses the end of a file without a word, and polars reports a fault of the format.
"""

import io
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike


def save_array(path: Path, values: ArrayLike) -> None:
    array = np.ascontiguousarray(values)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
        file.write(array.reshape(-1).data)


def save_parquet(path: Path, frame: pl.DataFrame, **options: Any) -> None:
    packed = io.BytesIO()
    frame.write_parquet(packed, **options)
    path.write_bytes(packed.getbuffer())
