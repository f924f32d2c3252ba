import errno
import resource

import numpy as np
import polars as pl
import pytest

from regscore_builder.runtime.saving import save_array, save_parquet

ARRAYS = [np.arange(12).reshape(3, 4).T, np.empty((2, 0), np.float32), np.array([True, False])]


@pytest.mark.parametrize("array", ARRAYS)
def test_numpy_reads_a_saved_array(tmp_path, array):
    save_array(tmp_path / "a.npy", array)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), array, strict=True)


@pytest.mark.parametrize(
    ("save", "content"), [(save_array, np.arange(99)), (save_parquet, pl.DataFrame({"a": [1]}))]
)
def test_a_last_byte_that_does_not_fit_is_an_error(tmp_path, save, content):
    save(tmp_path / "whole", content)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "whole").stat().st_size - 1, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            save(tmp_path / "cut", content)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
