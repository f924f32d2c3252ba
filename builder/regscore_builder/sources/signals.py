"""Per-base values, read from just the blocks that hold the positions asked for.

A bigWig is read where it lies. Any other file is streamed once into blocks of the same layout,
which need be neither sorted nor disjoint: where values overlap, the highest (or lowest) counts.
"""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import deflate
import numpy as np
import polars as pl

from regscore.contigs import Contigs, contig_of, position_of, to_loci
from regscore.errors import AssemblyError
from regscore.intervals import Int64s, Intervals, Regions
from regscore_builder.saving import save_array
from regscore_builder.sources.files import File
from regscore_builder.sources.formats import bbi
from regscore_builder.sources.liftover import Chain
from regscore_builder.sources.painting import (
    BED_GRAPH,
    FIXED_STEP,
    LARGEST,
    Floats,
    move,
    paint_blocks,
)
from regscore_builder.sources.placing import USE_LIFTOVER, WRONG_ASSEMBLY, match_lengths

RUNS_A_BLOCK = 1024
_BLOCKS_AT_ONCE = 512
_COUNT_BASES = 1 << 24
_SECTION = struct.Struct("<5IBxH")  # contig, start, end, step, span, kind, count


@dataclass(frozen=True)
class Signal:
    """`index` holds a row each of the blocks' start, end, reach, offset, size and size unpacked."""

    path: str  # for messages
    blocks: Path
    index: Path
    highest: bool = True
    chain: Chain | None = None

    def values(self, intervals: Intervals) -> Floats:
        """The value at each base of sorted, disjoint intervals; NaN where there is none."""
        if not self.chain:
            return self._unlifted(intervals)
        pieces = self.chain.pieces(intervals, "new")
        old = Regions.of(Intervals(pieces.there, pieces.there + pieces.length).merged())
        out = np.full(intervals.size, np.nan, np.float32)
        origins, targets = old.rank(pieces.there), Regions.of(intervals).rank(pieces.here)
        values = self._unlifted(old)
        move(values, origins, targets, pieces.length, pieces.reverse, self.highest, out)
        return out

    def count_lifted(self) -> tuple[int, int]:
        """How many bases with a value the chain aligns, and how many it loses."""
        assert self.chain
        spans, aligned = Intervals(*np.load(self.index)[:2]).merged(), self.chain.aligned()
        return self._count(spans.intersect(aligned)), self._count(spans.subtract(aligned))

    def _count(self, intervals: Intervals) -> int:
        regions = Regions.of(intervals)
        parts = (
            regions.slice(at, at + _COUNT_BASES) for at in range(0, regions.size, _COUNT_BASES)
        )
        return sum(int(np.count_nonzero(~np.isnan(self._unlifted(part)))) for part in parts)

    def _unlifted(self, intervals: Intervals) -> Floats:
        regions = Regions.of(intervals)
        out = np.full(regions.size, np.nan, np.float32)
        index = np.asarray(np.load(self.index, mmap_mode="r"))
        first = np.searchsorted(index[2], regions.starts, "right")
        near = index[:, Intervals(first, np.searchsorted(index[0], regions.ends)).merged().loci()]
        starts, _, _, offsets, sizes, unpacked = near[:, regions.overlaps(near[0], near[1])]
        for at in range(0, len(starts), _BLOCKS_AT_ONCE):
            part = slice(at, at + _BLOCKS_AT_ONCE)
            data, places = bbi.read_packed(self.blocks, offsets[part], sizes[part])
            blocks = np.array([places, sizes[part], starts[part]])
            if not paint_blocks(
                data, blocks, int(unpacked[part].max()), regions, self.highest, out
            ):
                raise bbi.damaged(self.path, "a block is impossible")
        return out


def index_bigwig(file: File, contigs: Contigs, folder: Path) -> tuple[int, list[str]]:
    """Save a bigWig's index. Returns the number of blocks on `contigs`, and the other names."""
    container = bbi.read_container(file, bbi.BIGWIG_MAGIC)
    blocks, theirs = container.blocks, container.contigs
    if (blocks["first_contig"] != blocks["last_contig"]).any():
        raise bbi.damaged(file.name, "a block spans two contigs")
    # Some writers state where a contig's values end as its length.
    ends = np.zeros(len(theirs), np.int64)
    np.maximum.at(ends, blocks["first_contig"], blocks["end"])
    ours = contigs.lengths[contigs.indices(theirs.names)]
    lengths = np.where((theirs.lengths == ends) & (ends < ours), ours, theirs.lengths)
    advice = f"{WRONG_ASSEMBLY} {USE_LIFTOVER}"
    indices = match_lengths(Contigs(theirs.names, lengths), contigs, file.name, advice)
    blocks = blocks[indices[blocks["first_contig"]] >= 0]
    contig = indices[blocks["first_contig"]]
    if (blocks["start"] >= contigs.lengths[contig]).any():
        raise AssemblyError(f"it has values beyond a contig's end. {WRONG_ASSEMBLY}", file.name)
    starts, stops = to_loci(contig, blocks["start"]), to_loci(contig, blocks["end"])
    unpacked = np.full(len(blocks), container.block_bytes)
    columns = [starts, stops, blocks["offset"], blocks["size"], unpacked]
    _save_index(np.array([column.astype(np.int64) for column in columns]), folder)
    return len(blocks), [theirs.names[at] for at in np.flatnonzero((indices < 0) & (ends > 0))]


def write_blocks(batches: Iterable[pl.DataFrame], field: str, highest: bool, folder: Path) -> None:
    """Stream rows of `start`, `end` and `field` into blocks, in the memory of one batch."""
    index, offset = [np.empty((0, 5), np.int64)], 0
    with (folder / "blocks").open("wb") as file:
        for batch in batches:
            starts, ends, values = _reduced(batch.drop_nulls(field), field, highest)
            contigs = np.flatnonzero(np.diff(contig_of(starts), prepend=-1))
            cuts = np.union1d(contigs, np.arange(0, len(starts), RUNS_A_BLOCK)).tolist()
            rows = []
            for first, stop in zip(cuts, [*cuts[1:], len(starts)], strict=False):
                part = slice(first, stop)
                block = _section(starts[part], ends[part], values[part])
                size = file.write(deflate.zlib_compress(block, 1))
                rows.append((starts[first], ends[part].max(), offset, size, len(block)))
                offset += size
            index.append(np.array(rows, np.int64).reshape(-1, 5))
    _save_index(np.concatenate(index).T, folder)


def _reduced(batch: pl.DataFrame, field: str, highest: bool) -> tuple[Int64s, Int64s, Floats]:
    """Sorted, with one value for the rows of one interval, such as a position's alleles."""
    batch = batch if batch["start"].is_sorted() else batch.sort("start")
    starts, ends = batch["start"].to_numpy(), batch["end"].to_numpy()
    values = batch[field].to_numpy().clip(-LARGEST, LARGEST).astype(np.float32)
    first = np.flatnonzero(np.diff(starts, prepend=-1) | np.diff(ends, prepend=-1))
    return (
        starts[first],
        ends[first],
        (np.maximum if highest else np.minimum).reduceat(values, first),
    )


def _section(starts: Int64s, ends: Int64s, values: Floats) -> bytes:
    starts, ends = position_of(starts), position_of(ends)
    span = int(ends[0] - starts[0])
    if (ends - starts == span).all() and (np.diff(starts) == span).all():
        return (
            _SECTION.pack(0, starts[0], 0, span, span, FIXED_STEP, len(values)) + values.tobytes()
        )
    items = np.column_stack([starts, ends, values.view(np.uint32)]).astype(np.uint32)
    return _SECTION.pack(0, starts[0], 0, 0, 0, BED_GRAPH, len(values)) + items.tobytes()


def _save_index(rows: Int64s, folder: Path) -> None:
    starts, ends, *rest = rows[:, np.argsort(rows[0], kind="stable")]
    save_array(folder / "index.npy", [starts, ends, np.maximum.accumulate(ends), *rest])
