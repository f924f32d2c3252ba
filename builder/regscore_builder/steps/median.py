"""The median of many step functions, updated at their steps and not worked out at each base."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from regscore.genome.intervals import Int64s
from regscore_builder.steps.across import Values

_ABSENT, _LOWEST = np.int32(2**31 - 1), np.int32(-(2**31))  # beyond the key of any number
_LANES = 32  # a list padded to a multiple of this is handled wholly by vector instructions


@numba.njit(cache=True, nogil=True)
def median_of_runs(runs: NDArray[Any], firsts: Int64s, missing: float, out: Values) -> None:
    """Each file's runs begin at its index in `firsts`, and cover the offsets of `out`.

    `missing` stands for NaN. If it is NaN too, such values are left out.
    """
    # Indices are unsigned, which spares each of them a test for being negative.
    files, run = len(firsts), firsts.astype(np.uint32)
    keys = np.full(-(-files // _LANES) * _LANES, _ABSENT, np.int32)
    # The files whose next run begins at an offset form a linked list, which ends in `files`.
    due = np.full(len(out) + 1, files, np.uint32)
    next_due = np.arange(1, files + 1).astype(np.uint32)
    due[0] = 0
    absent = _ABSENT if missing != missing else _key_of(np.float32(missing))
    present, middle, median = 0, np.int32(0), np.float32(np.nan)
    for offset in range(len(out)):
        file = due[offset]
        if file != files:
            while file != files:
                end, value = runs[run[file]].end, runs[run[file]].value
                key = _key_of(value) if value == value else absent
                present += int(key != _ABSENT) - int(keys[file] != _ABSENT)
                keys[file], following = key, next_due[file]
                run[file] += 1
                next_due[file], due[end] = due[end], file
                file = following
            median, rank = np.float32(np.nan), (present - 1) >> 1
            # Each change moves the lower middle value by one place at most.
            while present:
                below, up_to, before, after = _around(keys, middle)
                if below <= rank < up_to:
                    upper = middle if up_to > present >> 1 else after
                    median = np.float32((np.float64(_value_of(middle)) + _value_of(upper)) / 2)
                    break
                middle = before if below > rank else after
        out[offset] = median


@numba.njit(cache=True, nogil=True, inline="always")
def _around(keys: NDArray[np.int32], key: np.int32) -> tuple[Any, Any, np.int32, np.int32]:
    """How many keys are below this one, how many are not above, and the nearest on each side."""
    below, up_to, before, after = np.int32(0), np.int32(0), _LOWEST, _ABSENT
    for at in range(len(keys)):
        below = np.int32(below + np.int32(keys[at] < key))
        up_to = np.int32(up_to + np.int32(keys[at] <= key))
        before = max(before, keys[at] if keys[at] < key else _LOWEST)
        after = min(after, keys[at] if keys[at] > key else _ABSENT)
    return below, up_to, before, after


@numba.njit(cache=True, nogil=True, inline="always")
def _key_of(value: np.float32) -> np.int32:
    """An integer that sorts as the float does. Loops over integers vectorise; over floats, not."""
    return _flipped(np.float32(value).view(np.int32))


@numba.njit(cache=True, nogil=True, inline="always")
def _value_of(key: np.int32) -> np.float32:
    return np.int32(_flipped(key)).view(np.float32)


@numba.njit(cache=True, nogil=True, inline="always")
def _flipped(bits: np.int32) -> np.int32:
    return np.int32(bits ^ (bits >> 31 & 0x7FFFFFFF))
