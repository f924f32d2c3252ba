"""A stepped bigWig's values as runs, without spreading them over the bases."""

import os
from typing import Any

import deflate
import numba
import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import POSITION_BITS
from regscore.genome.intervals import Int64s, Regions
from regscore_builder.formats.bbi.decoding import LARGEST
from regscore_builder.formats.bbi.layout import BED_GRAPH, SECTION_HEADER_WORDS
from regscore_builder.formats.file import NamedFile

RUN = np.dtype([("end", "u4"), ("value", "f4")])  # it begins where the one before it ends
_ITEM = np.dtype([("start", "u4"), ("end", "u4"), ("value", "f4")])
_ITEM_BYTES = _ITEM.itemsize


def read_runs(file: NamedFile, blocks: Int64s, regions: Regions, runs: NDArray[Any]) -> int:
    """Write `runs` over all the offsets of `regions`, with NaN in the gaps. Returns their number.

    `blocks` is part of a `Signal`'s index. The result is -1 if the runs do not fit, or if a block
    holds anything but sorted, disjoint intervals.
    """
    where, count = np.array([regions.starts, regions.ends, regions.offsets]), 0
    with file.path.open("rb", buffering=0) as stream:
        # One block at a time, so that each is unpacked into the same, cached, memory.
        for locus, _, _, offset, size, most in blocks.T.tolist():
            block = os.pread(stream.fileno(), size, offset)
            try:
                section = deflate.zlib_decompress(block, most) if most else block
            except deflate.DeflateError:
                return -1
            if (count := _append(np.frombuffer(section, np.uint8), locus, where, runs, count)) < 0:
                return -1
    if count == len(runs):
        return -1
    runs[count] = (regions.size, np.nan)
    return count + 1


@numba.njit(cache=True, nogil=True)
def _append(
    section: NDArray[np.uint8], locus: int, where: Int64s, runs: NDArray[Any], count: int
) -> int:
    """Add one section to `count` runs."""
    if len(section) % _ITEM_BYTES or len(section) <= 4 * SECTION_HEADER_WORDS:
        return -1
    kind_and_count = np.frombuffer(section, np.uint32)[5]
    items = np.frombuffer(section, _ITEM)[2:]  # the header is as long as two items
    contig = locus >> POSITION_BITS << POSITION_BITS
    if kind_and_count & 0xFF != BED_GRAPH or kind_and_count >> 16 != len(items):
        return -1
    later, disordered = items[1:], not locus - contig <= items[0].start < items[0].end
    for at in range(len(later)):
        disordered |= (later[at].start < items[at].end) | (later[at].end <= later[at].start)
    if disordered:
        return -1

    covered, passed = np.int64(runs[count - 1].end if count else 0), 0
    for region in range(np.searchsorted(where[1], locus, side="right"), where.shape[1]):
        first, stop = where[0, region] - contig, where[1, region] - contig
        if first >= items[-1].end:
            break
        # The first item that ends after `first`, by a search whose steps need no branch.
        left = len(items) - passed
        while left > 1:
            half = left >> 1
            passed += half * (items[passed + half - 1].end <= first)
            left -= half
        shift, ahead = where[2, region] - first, items[passed:]
        for at in range(len(ahead)):
            start, value = max(np.int64(ahead[at].start), first), ahead[at].value
            if start >= stop:
                break
            if start + shift < covered or count + 2 > len(runs):
                return -1
            if start + shift > covered:
                runs[count].end, runs[count].value = start + shift, np.nan
                count += 1
            covered = min(np.int64(ahead[at].end), stop) + shift
            value = LARGEST if value > LARGEST else -LARGEST if value < -LARGEST else value
            runs[count].end, runs[count].value = covered, value
            count += 1
    return count
