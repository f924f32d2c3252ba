"""The most damaging score and the genes of spans, from one base to a whole chromosome."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from regscore.genome.gene_names import GENE_SEPARATOR, split_genes
from regscore.genome.intervals import Int64s, expand
from regscore.genome.texts import first_set
from regscore.store import Store
from regscore.store.arrays import Array
from regscore.store.scores import Codes

# Spans up to this length are read together, base by base; longer ones in turn, piece by piece.
_SHORT = 64
_PIECE = 1 << 16


def best_of(scores: Array, first: Int64s, stop: Int64s) -> tuple[Codes, Int64s]:
    """The highest code in each filled range of offsets, and the first offset that has it."""
    best, where = np.empty(len(first), np.int32), np.empty(len(first), np.int64)
    short = stop - first <= _SHORT
    counts = (stop - first)[short]
    codes = scores.take(expand(first[short], counts))
    best[short] = highest = np.maximum.reduceat(codes, np.cumsum(counts) - counts)
    where[short] = first[short] + first_set(codes == np.repeat(highest, counts), counts)

    @cache
    def best_of_piece(piece: tuple[int, int]) -> tuple[int, int]:
        codes = scores.read(*piece)
        return int(codes.max()), piece[0] + int(codes.argmax())

    for row in np.flatnonzero(~short):
        candidates = map(best_of_piece, _pieces(first[row], stop[row]))
        best[row], where[row] = max(candidates, key=lambda candidate: candidate[0])
    return best, where


def genes_of(store: Store, first: Int64s, stop: Int64s) -> NDArray[np.object_]:
    """The target genes of each range of offsets, sorted and joined; "" if there are none."""
    genes = np.full(len(first), "", object)
    if "element" not in store:
        return genes
    elements, names = store["element"], store["elements/genes"]
    short = np.flatnonzero((stop > first) & (stop - first <= _SHORT))
    counts = (stop - first)[short]
    starts = np.cumsum(counts) - counts
    ids = elements.take(expand(first[short], counts))
    genes[short] = names.take(ids[starts])

    def union(ids: NDArray[np.int32]) -> set[str]:
        return {gene for id_ in set(ids.tolist()) for gene in split_genes(names.item(id_))}

    mixed = first_set(ids != np.repeat(ids[starts], counts), counts) < counts
    for row, start, count in zip(short[mixed], starts[mixed], counts[mixed], strict=True):
        genes[row] = GENE_SEPARATOR.join(sorted(union(ids[start : start + count])))

    @cache
    def genes_of_piece(piece: tuple[int, int]) -> set[str]:
        ids = elements.read(*piece)
        return union(ids[np.append(True, ids[1:] != ids[:-1])])

    for row in np.flatnonzero(stop - first > _SHORT):
        found = set().union(*map(genes_of_piece, _pieces(first[row], stop[row])))
        genes[row] = GENE_SEPARATOR.join(sorted(found))
    return genes


def _pieces(first: int, stop: int) -> Iterator[tuple[int, int]]:
    """The range, cut at fixed offsets, so that long spans that overlap share their pieces."""
    return pairwise([int(first), *range((first // _PIECE + 1) * _PIECE, stop, _PIECE), int(stop)])
