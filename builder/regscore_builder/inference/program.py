import numpy as np
from typing import NamedTuple
from regscore.model.trees import LEAF, Trees
from regscore_builder.inference.machine import *
from regscore_builder.inference.selects import *
from regscore_builder.inference.selects import _STACKED, _CONDITIONS

ZERO, ONES, GATE = 0, 1, 2
COUNTER = 3
CSIZE = 64
STAGE = COUNTER + 3 * CSIZE
STACK = STAGE + 3 * 32


class Program(NamedTuple):
    instructions: np.ndarray
    tables: np.ndarray
    planes: int


def program_of(trees, conditions, column):
    shape = shape_of(trees)
    N = len(trees.feature)
    alleles = np.full(N, 3)
    for first, stop in zip(trees.levels[1:], trees.levels[2:]):
        parent = shape.parent[first:stop]
        t = trees.threshold[parent]
        side = ((0 <= t) + 2 * (1 <= t)) ^ (3 * ((np.arange(first, stop) - trees.n_trees) & 1))
        alleles[first:stop] = alleles[parent] & np.where(trees.feature[parent] == column, side, 3)
    leaves = np.flatnonzero((trees.feature == LEAF) & (trees.value != 0) & (alleles > 0))
    kind = (shape.tree[leaves] * 3 + alleles[leaves] % 3) * 2 + (trees.value[leaves] != 1)
    order = np.argsort(kind * N + shape.postorder[leaves])
    leaves, kind = leaves[order], kind[order]
    firsts = np.flatnonzero(np.diff(kind, prepend=-1))
    funcs = []  # leaves, bits, elsewhere, gate, out
    extra = []  # (function after which, instr)
    tables = []
    counts = [0, 0, 0]
    used = [[0] * 4 for _ in range(3)]
    open_ = [np.zeros((4, 256)) for _ in range(3)]
    byte = np.arange(256)
    gray = byte ^ byte >> 1

    def flush(s):
        if any(used[s]):
            extra.append((len(funcs) - 1, TALLY, STAGE + 32 * s, s, len(tables)))
            tables.append(open_[s])
            open_[s] = np.zeros((4, 256))
            used[s] = [0] * 4

    for k, members in zip(kind[firsts].tolist(), np.split(leaves, firsts[1:])):
        s = k // 2 % 3
        if k % 2 == 0:
            funcs.append((members, np.ones(len(members), np.intp), FALSE, ONES, GATE))
            n = counts[s]
            counts[s] += 1
            extra.append(
                (len(funcs) - 1, COUNT, COUNTER + CSIZE * s, GATE, (n ^ n + 1).bit_length() - 1)
            )
            continue
        for at in range(0, len(members), 255):
            group = members[at : at + 255]
            width = len(group).bit_length()
            if min(used[s]) + width > 8:
                flush(s)
            b = max((b for b in range(4) if used[s][b] + width <= 8), key=used[s].__getitem__)
            shift = used[s][b]
            used[s][b] += width
            codes = gray[1 : len(group) + 1]
            table = np.zeros(256)
            table[codes] = trees.value[group]
            open_[s][b] += table[byte >> shift & (1 << width) - 1]
            funcs.append((group, np.ones(len(group), np.intp), FALSE, ONES, GATE))
            for j in range(width):
                funcs.append(
                    (group, codes >> j & 1, ANYTHING, GATE, STAGE + 32 * s + 8 * b + shift + j)
                )
    for s in range(3):
        flush(s)
        for p in range(0, 2 * counts[s].bit_length(), 32):
            weights = 2.0 ** ((p + np.arange(32)) // 2).reshape(4, 8)
            weights[weights > counts[s]] = 0
            extra.append((len(funcs) - 1, TALLY, COUNTER + CSIZE * s + p, s, len(tables)))
            tables.append(weights @ (byte >> np.arange(8)[:, None] & 1))
    L, B, E, G, O = zip(*funcs)
    function = np.repeat(np.arange(len(L)), [len(x) for x in L])
    sel, result = compile_selects(
        trees,
        shape,
        conditions.of_node,
        function,
        np.concatenate(L),
        np.concatenate(B),
        np.array(E),
    )
    F = len(L)
    C = len(conditions.thresholds)
    fin = np.stack([np.arange(F), np.full(F, N), C + np.array(G), result, np.zeros(F, np.intp)])
    sel = np.concatenate([sel, fin], axis=1)
    order = np.argsort(sel[0] * (N + 1) + sel[1])
    owner, post, test, yes, no = sel[:, order]
    final = post == N
    ys, ns = yes >> 1 == 1, no >> 1 == 1
    base = np.cumsum(1 - final.astype(int) - ys - ns) - ~final + STACK
    src = lambda v, slot: np.where(
        v >> 1 == 1, C + slot, np.where(v < 2, C + ZERO, (v - _CONDITIONS) >> 1)
    )
    out = base.copy()
    out[final] = O
    ins = np.stack([out, test, 2 * src(yes, base) + (yes & 1), src(no, base + ys)], axis=1)
    extra = np.array(extra)
    ins = np.insert(ins, np.flatnonzero(final)[extra[:, 0]] + 1, extra[:, 1:], axis=0)
    return Program(np.ascontiguousarray(ins, np.int32), np.array(tables), int(base.max()) + 2)
