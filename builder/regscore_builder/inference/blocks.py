"""Feeds rows to the kernel, block by block."""

import numpy as np
from numpy.typing import NDArray

from regscore.model import Trees
from regscore_builder.inference import kernel
from regscore_builder.inference.kernel import BLOCK
from regscore_builder.inference.nodes import pack_nodes
from regscore_builder.inference.thresholds import sort_thresholds

_CELLS_AT_ONCE = 1 << 19
_CACHE_LINE = 64


class Scorer:
    """The tables for scoring with one column as the allele, or with none. Threads can share it."""

    def __init__(self, trees: Trees, allele_column: int | None) -> None:
        self.trees = trees
        self.allele_column = allele_column
        self.thresholds = sort_thresholds(trees, allele_column)
        self.nodes = pack_nodes(trees, self.thresholds.tests, allele_column)

    def scores(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        """(alleles, rows). A run of identical rows, as interval features give, is scored once."""
        cells = rows.view(np.int32)
        firsts = self._run_starts(cells)
        scores = self.trees.scores(self._sums(cells, firsts))
        if len(firsts) == len(rows):
            return scores
        return scores.repeat(np.diff(firsts, append=len(rows)), axis=1)

    def _run_starts(self, cells: NDArray[np.int32]) -> NDArray[np.intp]:
        untested = np.ones(self.trees.n_features, bool)
        untested[self.thresholds.features["column"]] = False
        is_start = np.ones(len(cells), bool)
        step = _CELLS_AT_ONCE // self.trees.n_features
        for first in range(0, len(cells) - 1, step):
            part = cells[first : first + step + 1]
            differs = part[1:] != part[:-1]
            differs[:, untested] = False
            differs.any(axis=1, out=is_start[first + 1 : first + step + 1])
        return np.flatnonzero(is_start)

    def _sums(self, cells: NDArray[np.int32], rows: NDArray[np.intp]) -> NDArray[np.float64]:
        features, buckets, thresholds, _, most_masks = self.thresholds
        planes = _aligned_planes(kernel.MASKS + most_masks)
        planes[kernel.EVERY_ROW] = ~np.uint64(0)
        seen = np.zeros(len(thresholds) // 64, np.uint64)
        masks = seen, np.full(2 * len(seen), kernel.EVERY_ROW, np.uint32), planes
        runs = [np.empty(BLOCK + 1, dtype) for dtype in (np.float32, np.uint32, np.uint32)]
        queue = np.empty(kernel.QUEUE_LENGTH, np.uint64)
        sums = np.empty((1 if self.allele_column is None else 2, len(rows)))
        for first in range(0, len(rows), BLOCK):
            block, parts = rows[first : first + BLOCK], np.zeros((kernel.SUMS, BLOCK))
            kernel.make_masks(cells, block, features, buckets, thresholds, *masks, *runs)
            kernel.descend(*self.nodes, self.trees.n_trees, *masks, queue, parts.ravel())
            shared, own = parts[0, : len(block)], parts[1 : 1 + len(sums), : len(block)]
            np.add(shared, own, out=sums[:, first : first + BLOCK])
        return sums


def _aligned_planes(count: int) -> NDArray[np.uint64]:
    """Zeros that start on a cache line. Memory is only taken for the few planes that are used."""
    words = np.zeros((count + 1) * kernel.WORDS, np.uint64)
    skipped = -words.ctypes.data % _CACHE_LINE // words.itemsize
    return words[skipped : skipped + count * kernel.WORDS].reshape(count, kernel.WORDS)
