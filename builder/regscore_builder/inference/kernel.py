"""The compiled kernel, which takes a block of rows through every tree at once.

A plane holds one bit for each row of the block. `make_masks` makes a plane for each test in the
model, and `descend` passes planes down the trees. Nothing here checks an index: the tables come
from validated `Trees`. It is all one file because numba's cache notices changes to one file only.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

BLOCK = 1024  # rows, a power of two; more rows reach more nodes, and fewer share less work
WORDS = BLOCK // 64
BATCH = 8  # trees that descend together, so that a level holds enough work to hide cache misses
SUMS = 3  # of leaves that both alleles reach, that only allele 0 does, and that only allele 1 does

# A row is at one node of a tree for each allele, so a level has at most half this many splits.
# The odd number keeps the areas below out of each other's cache sets.
_WIDEST = 4 * BATCH * BLOCK + 41
# Where things lie among the planes, and in the queue.
_SPARE, EVERY_ROW, _VOTES = 0, 1, 2
_COUNTERS = _VOTES + SUMS * BATCH
_REACHED = _COUNTERS + SUMS * 64
MASKS = _REACHED + 2 * _WIDEST
_SPLITS, _LEAVES, _READY, QUEUE_LENGTH = 0, _WIDEST, 2 * _WIDEST, 4 * _WIDEST

# A node is a test (low half) and a route (high half). Two bits of a split's route say which queue
# each child joins, if any, and its target is its left child. A leaf's target is a tree's votes or,
# past those, one of the sums.
IS_SPLIT, IS_LEAF = 1, 2
RIGHT_SHIFT, BOTH_WAYS, ENDS, TARGET_SHIFT = 2, 16, 32, 6
NEGATED = 1  # in a leaf's route: it takes the rows that fail its test

# `first` and `stop` bound its thresholds. `(value - low) * scale`, clipped to 0..`top`, is the
# bucket at which a binary search starts, with a first step of `stride`.
FEATURE = np.dtype(
    [(name, np.int64) for name in ("column", "first", "stop", "first_bucket", "stride")]
    + [(name, np.float32) for name in ("low", "scale", "top")],
    align=True,
)

_u: Any = np.uint64  # an unsigned index spares numba's check for a negative one
_i: Any = np.int64  # numba makes a float of a signed plus an unsigned number
_LOW = _u(0xFFFFFFFF)
_VECTOR = ir.VectorType(ir.IntType(64), WORDS)  # LLVM spreads it over the processor's registers
_INT32 = ir.IntType(32)


class _Plane(types.Type):
    """A plane as a value in compiled code, with the operators `&`, `|` and `^`."""


_PLANE = _Plane("Plane")
register_model(_Plane)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
for _operator, _name in ((operator.and_, "and_"), (operator.or_, "or_"), (operator.xor, "xor")):
    type_callable(_operator)(lambda _: lambda a, b: _PLANE if a == b == _PLANE else None)
    lower_builtin(_operator, _Plane, _Plane)(
        lambda _, builder, signature, args, name=_name: getattr(builder, name)(*args)
    )


def _instruction(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function that emits LLVM callable in compiled code. Arrays arrive as pointers."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, args, strict=True)
            ]
            return emit(builder, *values)

        typers = (
            lambda _, a: (signature, generate),
            lambda _, a, b: (signature, generate),
            lambda _, a, b, c: (signature, generate),
        )
        return intrinsic(typers[len(signature.args) - 1])

    return define


_PLANES, _WORDS, _NUMBERS = types.uint64[:, ::1], types.uint64[::1], types.uint32[::1]


@_instruction(_PLANE(_PLANES, types.int64))
def _load(builder: Any, planes: Any, number: Any) -> Any:
    address = builder.gep(builder.bitcast(planes, _VECTOR.as_pointer()), [number])
    return builder.load(address, align=8)


@_instruction(types.none(_PLANES, types.int64, _PLANE))
def _store(builder: Any, planes: Any, number: Any, plane: Any) -> None:
    address = builder.gep(builder.bitcast(planes, _VECTOR.as_pointer()), [number])
    builder.store(plane, address, align=8)


@_instruction(_PLANE(types.int64))
def _filled(builder: Any, word: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), word, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, WORDS)(None))


@_instruction(types.uint64(_PLANE))
def _words_in_use(builder: Any, plane: Any) -> Any:
    flags = builder.bitcast(builder.icmp_unsigned("!=", plane, _VECTOR(None)), ir.IntType(WORDS))
    return builder.zext(flags, ir.IntType(64))


@_instruction(types.uint64(types.uint64))
def _ones_in(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


@_instruction(types.uint64(types.uint64))
def _lowest_one(builder: Any, word: Any) -> Any:
    return builder.cttz(word, ir.IntType(1)(1))


@_instruction(types.none(types.uint64))
def _prefetch(builder: Any, address: Any) -> None:
    pointer = builder.inttoptr(address, ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(function, [pointer, _INT32(0), _INT32(3), _INT32(1)])  # read, keep, data


def _inlined(function: Any) -> Any:
    return register_jitable(forceinline=True)(function)


def _kernel(*arguments: Any) -> Callable[[Any], Any]:
    return lambda function: numba.njit(types.none(*arguments), cache=True, nogil=True)(function)


@_inlined
def encode_test(threshold: Any, nan_passes: Any) -> Any:
    """The threshold's word of `seen`, its set of masks, and the shift that drops higher ranks."""
    return threshold >> 6 << 7 | nan_passes * 64 | ~threshold & 63


@_inlined
def _mask_of(test: Any, seen: Any, bases: Any) -> Any:
    """A feature has a mask for each rank that is `seen` in the block, in order from its base."""
    return bases[test >> _u(6)] + _ones_in(seen[test >> _u(7)] << (test & _u(63)))


@_kernel(
    types.Array(types.int32, 2, "A", readonly=True, aligned=False),
    *(types.intp[::1], numba.from_dtype(FEATURE)[::1], _NUMBERS, types.float32[::1]),
    *(_WORDS, _NUMBERS, _PLANES, types.float32[::1], _NUMBERS, _NUMBERS),
)
def make_masks(
    cells: Any,
    rows: Any,
    features: Any,
    buckets: Any,
    thresholds: Any,
    seen: Any,
    bases: Any,
    planes: Any,
    values: Any,
    starts: Any,
    ranks: Any,
) -> None:
    """Makes the masks of `rows`. `cells` holds their floats' bits, so that NaN equals NaN."""
    patterns, free = values.view(np.int32), MASKS
    for feature in features:
        # Find the runs of equal values, ending one at each word's edge.
        runs, column = 0, _u(feature.column)
        for edge in range(0, len(rows), 64):
            previous = ~cells[_u(rows[_u(edge)]), column]
            for row in range(edge, min(edge + 64, len(rows))):
                pattern = cells[_u(rows[_u(row)]), column]
                patterns[_u(runs)], starts[_u(runs)] = pattern, row
                runs += pattern != previous
                previous = pattern
        starts[_u(runs)] = len(rows)

        # Rank them among the thresholds. All searches step together, so none waits for memory.
        low, scale, top, stride = feature.low, feature.scale, feature.top, feature.stride
        any_missing, first_bucket = False, feature.first_bucket
        for run in range(runs):
            place = (values[run] - low) * scale
            place = min(place if place > 0 else np.float32(0), top)
            ranks[run] = buckets[_u(first_bucket + np.int32(place))]
            any_missing |= values[run] != values[run]
        while stride:
            for run in range(runs):
                ranks[run] += stride * (thresholds[_u(ranks[run] + stride - 1)] < values[run])
            stride >>= 1
        if any_missing:
            for run in range(runs):
                if values[run] != values[run]:
                    ranks[run] = feature.stop + 1

        # Give each rank that occurs a plane of its rows, after an empty one.
        words, last = range(feature.first >> 6, (feature.stop + 1 >> 6) + 1), free
        for word in words:
            seen[_u(word)] = 0
        for run in range(runs):
            seen[_u(ranks[run] >> 6)] |= _u(1) << _u(ranks[run] & 63)
        for word in words:
            bases[_u(2 * word)] = bases[_u(2 * word + 1)] = last
            last += _i(_ones_in(seen[_u(word)]))
        for plane in range(free, last + 1):
            _store(planes, plane, _filled(0))
        for run in range(runs):
            start, stop = _u(starts[run]), _u(starts[_u(run + 1)])
            bits = ~_u(0) >> (_u(64) + start - stop) << (start & _u(63))
            planes[_mask_of(_u(encode_test(_i(ranks[run]), 0)), seen, bases), start >> _u(6)] |= (
                bits
            )

        # Accumulate them into "at most this rank". Tests that NaN passes get a second set.
        mask, missing, count = _filled(0), _load(planes, last), last + 1 - free
        for plane in range(free, last + 1):
            mask = mask | _load(planes, plane)
            _store(planes, plane, mask)
            if any_missing:
                _store(planes, plane + count, mask | missing)
        if any_missing:
            for word in words:
                bases[_u(2 * word + 1)] += count
        free += count << any_missing


@_inlined
def _make_ready(
    queue: Any, first: Any, count: Any, nodes: Any, seen: Any, bases: Any, planes: Any
) -> None:
    """Looks up the waiting nodes and starts to fetch their masks, well before they are needed."""
    for at in range(count):
        entry = queue[_u(first) + at]  # a node (low half), and the plane of the rows that reach it
        node = nodes[entry & _LOW]
        mask = _mask_of(node & _LOW, seen, bases)
        for line in range(0, 8 * WORDS, 64):
            _prefetch(planes.ctypes.data + mask * _u(8 * WORDS) + _u(line))
        queue[_u(_READY) + at + at] = mask | entry & ~_LOW
        queue[_u(_READY + 1) + at + at] = node >> _u(32)


@_inlined
def _add(sums: Any, first: Any, planes: Any, plane: Any, value: Any) -> None:
    words = _words_in_use(_load(planes, plane))
    while words:
        word = _lowest_one(words)
        words &= words - _u(1)
        bits = planes[_u(plane), word]
        while bits:
            sums[_u(first) + _u(64) * word + _lowest_one(bits)] += value
            bits &= bits - _u(1)


@_inlined
def _count(planes: Any, digit: Any, votes: Any, counted: Any) -> None:
    """Carry-save addition: each digit has a total, and a plane that waits for a partner."""
    carry = _load(planes, votes)
    _store(planes, votes, _filled(0))
    while counted & 1:
        total, waiting = _load(planes, digit), _load(planes, digit + 1)
        _store(planes, digit, total ^ waiting ^ carry)
        _store(planes, digit + 1, _filled(0))
        carry = total & waiting | carry & (total ^ waiting)
        digit, counted = digit + 2, counted >> 1
    _store(planes, digit + 1, carry)


@_kernel(
    _WORDS, types.float64[::1], types.intp, _WORDS, _NUMBERS, _PLANES, _WORDS, types.float64[::1]
)
def descend(
    nodes: Any, values: Any, trees: Any, seen: Any, bases: Any, planes: Any, queue: Any, sums: Any
) -> None:
    """Adds the value of each row's leaves to `sums`, which is SUMS rows of BLOCK.

    Whether any row reaches a node cannot be predicted, so no branch depends on it: every child is
    written to both queues, and a queue only grows if the child belongs in it.
    """
    for batch in range(0, trees, BATCH):
        splits, leaves, level = _u(0), _u(0), 0
        for root in range(batch, min(batch + BATCH, trees)):
            queue[_u(_SPLITS) + splits] = queue[_u(_LEAVES) + leaves] = root | EVERY_ROW << 32
            ends = nodes[root] >> _u(32) & _u(ENDS) != 0
            splits, leaves = splits + _u(not ends), leaves + _u(ends)
        while splits or leaves:
            _make_ready(queue, _LEAVES, leaves, nodes, seen, bases, planes)
            for at in range(leaves):
                pair, route = queue[_u(_READY) + at + at], queue[_u(_READY + 1) + at + at]
                mask = _load(planes, pair & _LOW) ^ _filled(-_i(route & _u(NEGATED)))
                rows, target = _load(planes, pair >> _u(32)) & mask, route >> _u(TARGET_SHIFT)
                if target < _u(SUMS * BATCH):
                    votes = _u(_VOTES) + target
                    _store(planes, votes, _load(planes, votes) | rows)
                else:
                    _store(planes, _SPARE, rows)
                    value = values[queue[_u(_LEAVES) + at] & _LOW]
                    _add(sums, (target - _u(SUMS * BATCH)) * _u(BLOCK), planes, _SPARE, value)

            _make_ready(queue, _SPLITS, splits, nodes, seen, bases, planes)
            waiting, splits, leaves = splits, _u(0), _u(0)
            plane, level = _u(_REACHED + (level & 1) * _WIDEST), level + 1
            for at in range(waiting):
                pair, route = queue[_u(_READY) + at + at], queue[_u(_READY + 1) + at + at]
                rows = _load(planes, pair >> _u(32))
                left = rows & _load(planes, pair & _LOW)
                _store(planes, plane, left)
                _store(planes, plane + _u(1), rows ^ left)
                child = route >> _u(TARGET_SHIFT)
                _prefetch(nodes.ctypes.data + _u(8) * child)
                entry, reached = child | plane << _u(32), _u(_words_in_use(left) != 0)
                queue[_u(_SPLITS) + splits] = queue[_u(_LEAVES) + leaves] = entry
                splits += reached & route
                leaves += reached & route >> _u(1)
                reached = _u(_words_in_use(rows ^ left) != 0)
                queue[_u(_SPLITS) + splits] = queue[_u(_LEAVES) + leaves] = entry + _u(1 + 2**32)
                if route & _u(BOTH_WAYS):  # the right child gets the left one's rows
                    queue[_u(_SPLITS) + splits] = queue[_u(_LEAVES) + leaves] = entry + _u(1)
                    reached = _u(1)
                splits += reached & route >> _u(RIGHT_SHIFT)
                leaves += reached & route >> _u(RIGHT_SHIFT + 1)
                plane += _u(2)
        for tree in range(BATCH):
            for part in range(SUMS):
                _count(planes, _COUNTERS + 64 * part, _VOTES + SUMS * tree + part, batch + tree)
    for digit in range(SUMS * 64):
        _add(sums, (digit >> 6) * BLOCK, planes, _COUNTERS + digit, float(1 << (digit >> 1 & 31)))
        _store(planes, _COUNTERS + digit, _filled(0))
