"""What the reference bases say: the ops `cpg` and `gc`. Both are missing where a base is N."""

import numpy as np
from numpy.typing import NDArray

from regscore.genome.intervals import Intervals
from regscore_builder.ops.flanks import mask_of, read_with_flanks
from regscore_builder.ops.operands import Operands

A, C, G, T = b"ACGT"


def is_known(bases: NDArray[np.uint8]) -> NDArray[np.bool_]:
    known: NDArray[np.bool_] = (bases == A) | (bases == C) | (bases == G) | (bases == T)
    return known


def fill_cpg(operands: Operands, intervals: Intervals, out: NDArray[np.float32]) -> None:
    """1 on both bases of a CG dinucleotide."""
    bases, wanted = _with_flanks(operands, intervals, 1)
    pair = (bases[:-1] == C) & (bases[1:] == G)
    out[:] = (pair[:-1] | pair[1:])[wanted]
    out[~is_known(bases[1:-1])[wanted]] = np.nan


def fill_gc(operands: Operands, intervals: Intervals, out: NDArray[np.float32]) -> None:
    """The share of G and C among the known bases within the flank."""
    flank = operands.flank
    bases, wanted = _with_flanks(operands, intervals, flank)

    def in_window(flags: NDArray[np.bool_]) -> NDArray[np.int32]:
        before = np.zeros(len(flags) + 1, np.int32)
        np.cumsum(flags, out=before[1:])
        return (before[2 * flank + 1 :] - before[: -2 * flank - 1])[wanted]

    known = is_known(bases)
    out[:] = in_window((bases == C) | (bases == G)) / np.maximum(in_window(known), 1)
    out[~known[flank : len(known) - flank][wanted]] = np.nan


def _with_flanks(
    operands: Operands, intervals: Intervals, flank: int
) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """The bases of the widened intervals, with N past a contig's ends.

    The mask picks the intervals' own positions out of `bases[flank:-flank]`.
    """
    wide, bases = read_with_flanks(operands.bases, ord("N"), operands.contigs, intervals, flank)
    return bases, mask_of(wide, intervals)[flank : wide.size - flank]
