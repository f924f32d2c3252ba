"""The compiled kernels: they make a block's masks, then run a program on them.

A plane holds one bit for each row of a block. The kernels and their vector type share this file
because numba's cache notices changes to one file only. Nothing here checks an index.
"""

import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

BLOCK = 2048  # rows
WORDS = BLOCK // 64

# An instruction is four numbers. It is a select, (plane to write, condition, yes, no), unless the
# first is one of these:
COUNT = -1  # (COUNT, counter's first plane, plane to add, full adders to run)
TALLY = -2  # (TALLY, first plane, row of sums, table)
TALLY_BYTES = 4

_VECTOR = ir.VectorType(ir.IntType(64), WORDS)  # LLVM splits it into the processor's registers


class _Plane(types.Type):  # type: ignore[misc]
    """A plane as a value in compiled code, with `&`, `|`, `^`, `<<` and `>>` on its words."""


_PLANE = _Plane("Plane")
register_model(_Plane)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(function: Any, instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _PLANE if a == b == _PLANE else None)
    lower_builtin(function, _Plane, _Plane)(
        lambda _, builder, signature, args: getattr(builder, instruction)(*args)
    )


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")


def _pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [args[1]])


@intrinsic
def _load(_: Any, planes: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args), align=8)

    return _PLANE(planes, types.intp), generate


@intrinsic
def _store(_: Any, planes: Any, number: Any, plane: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args), align=8)

    return types.none(planes, types.intp, _PLANE), generate


@intrinsic
def _repeated(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WORDS)(None))

    return _PLANE(types.int64), generate


def _kernel(*arguments: Any) -> Any:
    return numba.njit(types.none(*arguments), cache=True, nogil=True)


@_kernel(
    types.Array(types.int32, 2, "A", readonly=True, aligned=False),
    types.intp[::1],
    types.intp[:, ::1],
    types.float32[:, ::1],
    types.uint32[::1],
    types.float32[::1],
    types.uint8[::1],
    types.int64[:, ::1],
    types.intp,
    types.uint32[::1],
    types.uint32[:, ::1],
    types.float32[::1],
)
def make_masks(
    cells,
    rows,
    features,
    lines,
    buckets,
    thresholds,
    missing_left,
    planes,
    free,
    plane_of,
    scratch,
    values,
) -> None:
    """Points `plane_of[condition]` at a plane of the rows that go left, for every condition."""
    u = np.uintp
    patterns = values.view(np.int32)
    starts, ranks = scratch[0], scratch[1]
    for f in range(len(features)):
        column, first, stop, bucket, stride = (
            features[f, 0],
            features[f, 1],
            features[f, 2],
            features[f, 3],
            features[f, 4],
        )
        low, scale, top = lines[f, 0], lines[f, 1], lines[f, 2]
        runs, previous = 0, 0
        for word in range(0, len(rows), 64):
            previous = ~cells[u(rows[u(word)]), u(column)]
            for i in range(word, min(word + 64, len(rows))):
                pattern = cells[u(rows[u(i)]), u(column)]
                patterns[u(runs)] = pattern
                starts[u(runs)] = i
                runs += pattern != previous
                previous = pattern
        starts[u(runs)] = len(rows)

        missing = False
        for r in range(runs):
            place = (values[r] - low) * scale
            place = place if place > 0 else np.float32(0)
            place = place if place < top else top
            ranks[r] = buckets[u(bucket + np.int32(place))]
            missing |= values[r] != values[r]
        while stride:
            for r in range(runs):
                rank = ranks[r]
                ranks[r] = rank + stride * (thresholds[u(rank + stride - 1)] < values[r])
            stride >>= 1
        if missing:
            for r in range(runs):
                ranks[r] = ranks[r] if values[r] == values[r] else stop + 1

        for c in range(first, stop + 2):
            plane_of[u(c)] = 0
        for r in range(runs):
            plane_of[ranks[r]] = 1
        last = free
        for c in range(first, stop + 2):
            last += plane_of[u(c)]
            plane_of[u(c)] = last
        mask = _repeated(0)
        for p in range(free, last + 1):
            _store(planes, p, mask)
        for r in range(runs):
            start, length = starts[r], starts[u(r + 1)] - starts[r]
            bits = (~np.uint64(0) >> np.uint64(64 - length)) << np.uint64(start & 63)
            planes[plane_of[ranks[r]], u(start >> 6)] |= np.int64(bits)
        count = last + 1 - free
        absent = _load(planes, last)
        for p in range(free, last + 1):
            mask = mask | _load(planes, p)
            _store(planes, p, mask)
        if missing:
            for p in range(free, last + 1):
                _store(planes, p + count, _load(planes, p) | absent)
            for c in range(first, stop):
                plane_of[u(c)] += count * missing_left[u(c)]
            last += count
        free = last + 1


@_kernel(
    types.int32[:, ::1],
    types.uint32[::1],
    types.int64[:, ::1],
    types.uint8[::1],
    types.float64[:, :, ::1],
    types.float64[:, ::1],
)
def run(program, plane_of, planes, codes, tables, sums) -> None:
    """Adds the program's leaf values to `sums`, where row `8 * k + j` is at `j * BLOCK // 8 + k`."""
    u = np.uintp
    for at in range(len(program)):
        out, a, b, c = program[at, 0], program[at, 1], program[at, 2], program[at, 3]
        if out >= 0:
            yes = _load(planes, plane_of[u(b >> 1)]) ^ _repeated(-(b & 1))
            no = _load(planes, plane_of[u(c)])
            _store(planes, out, no ^ (_load(planes, plane_of[u(a)]) & (yes ^ no)))
        elif out == COUNT:
            carry = _load(planes, b)
            for digit in range(a, a + 2 * c, 2):
                total, waiting = _load(planes, digit), _load(planes, digit + 1)
                _store(planes, digit, total ^ waiting ^ carry)
                _store(planes, digit + 1, _repeated(0))
                carry = (total & waiting) | (carry & (total ^ waiting))
            _store(planes, a + 2 * c + 1, carry)
        else:
            for step, kept in (
                (1, 0x5555555555555555),
                (2, 0x3333333333333333),
                (4, 0x0F0F0F0F0F0F0F0F),
            ):
                for p in range(8 * TALLY_BYTES):
                    if not p & step:
                        low, high = _load(planes, a + p), _load(planes, a + p + step)
                        swapped = ((low >> _repeated(step)) ^ high) & _repeated(kept)
                        _store(planes, a + p, low ^ (swapped << _repeated(step)))
                        _store(planes, a + p + step, high ^ swapped)
            first = a * (BLOCK // 8)
            for i in range(BLOCK):
                total = sums[u(b), u(i)]
                for byte in range(TALLY_BYTES):
                    total += tables[u(c), u(byte), codes[u(first + byte * BLOCK + i)]]
                sums[u(b), u(i)] = total
