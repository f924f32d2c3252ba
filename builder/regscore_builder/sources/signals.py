"""Per-base values, read from just the blocks that hold the positions asked for.

A bigWig is read where it lies. Any other file is streamed once into blocks of the same layout,
which need be neither sorted nor disjoint: where values overlap, the highest (or lowest) counts.
"""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import deflate
import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.contigs import Contigs, contig_of, position_of, to_loci
from regscore.errors import AssemblyError
from regscore.intervals import Int64s, Intervals, Regions
from regscore_builder.sources.files import File
from regscore_builder.sources.formats import bbi
from regscore_builder.sources.liftover import Chain
from regscore_builder.sources.placing import USE_LIFTOVER, WRONG_ASSEMBLY, match_lengths

Floats = NDArray[np.float32]

RUNS_A_BLOCK = 1024
_BLOCKS_AT_ONCE = 64  # few enough to be painted while still in the CPU's cache
_COUNT_BASES = 1 << 24
_SECTION = struct.Struct("<5IBxH")  # contig, start, end, step, span, kind, count
_BED_GRAPH, _VARIABLE_STEP, _FIXED_STEP = 1, 2, 3
_LARGEST = np.finfo(np.float32).max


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
        _move(values, origins, targets, pieces.length, pieces.reverse, self.highest, out)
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
        places = zip(offsets.tolist(), sizes.tolist(), strict=True)
        blocks = bbi.read_blocks(self.blocks, self.path, places, int(unpacked.max(initial=0)))
        for at in range(0, len(starts), _BLOCKS_AT_ONCE):
            loci = starts[at : at + _BLOCKS_AT_ONCE]
            group = [next(blocks) for _ in range(len(loci))]
            lengths = np.fromiter(map(len, group), np.int64)
            data = b"".join(group)
            words = np.frombuffer(data, np.uint32, len(data) // 4)
            where = (regions.starts, regions.ends, regions.offsets)
            if not _paint(words, lengths, loci, *where, self.highest, out):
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
    values = batch[field].to_numpy().clip(-_LARGEST, _LARGEST).astype(np.float32)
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
            _SECTION.pack(0, starts[0], 0, span, span, _FIXED_STEP, len(values)) + values.tobytes()
        )
    items = np.column_stack([starts, ends, values.view(np.uint32)]).astype(np.uint32)
    return _SECTION.pack(0, starts[0], 0, 0, 0, _BED_GRAPH, len(values)) + items.tobytes()


def _save_index(rows: Int64s, folder: Path) -> None:
    starts, ends, *rest = rows[:, np.argsort(rows[0], kind="stable")]
    np.save(folder / "index.npy", [starts, ends, np.maximum.accumulate(ends), *rest])


@numba.njit(cache=True, nogil=True, inline="always")
def _better(held: np.float32, value: np.float32, highest: bool) -> np.float32:
    """NaN loses to any value. Infinity, which models refuse, becomes the largest float."""
    value = _LARGEST if value > _LARGEST else -_LARGEST if value < -_LARGEST else value
    wins = (value > held) if highest else (value < held)
    return value if wins or held != held else held


@numba.njit(cache=True, nogil=True)
def _paint(
    words: NDArray[np.uint32],
    block_lengths: Int64s,
    block_loci: Int64s,
    starts: Int64s,
    ends: Int64s,
    offsets: Int64s,
    highest: bool,
    out: Floats,
) -> bool:
    """Write bigWig sections over the intervals that they touch. False if one is malformed."""
    floats, at = words.view(np.float32), 0
    for block in range(len(block_lengths)):
        if block_lengths[block] < 24 or block_lengths[block] % 4:
            return False
        contig = block_loci[block] >> 40 << 40
        first, step, span = (
            np.int64(words[at + 1]),
            np.int64(words[at + 3]),
            np.int64(words[at + 4]),
        )
        kind, count = np.int64(words[at + 5] & 0xFF), np.int64(words[at + 5] >> 16)
        width, items = 4 - kind, at + 6  # words an item; its value is the last
        if not 1 <= kind <= 3 or 24 + 4 * width * count > block_lengths[block]:
            return False
        at += block_lengths[block] // 4
        interval = np.searchsorted(ends, block_loci[block], side="right")
        if kind == _FIXED_STEP and step == span == 1:
            low, high = contig + first, contig + first + count
            while interval < len(starts) and starts[interval] < high:
                begin, end = max(low, starts[interval]), min(high, ends[interval])
                target = out[offsets[interval] + begin - starts[interval] :]
                source = floats[items + begin - low :]
                for base in range(end - begin):
                    target[base] = _better(target[base], source[base], highest)
                interval += 1
            continue
        previous = block_loci[block]
        for item in range(count):
            word = items + item * width
            low = contig + (first + item * step if kind == _FIXED_STEP else np.int64(words[word]))
            high = contig + np.int64(words[word + 1]) if kind == _BED_GRAPH else low + span
            if low < previous:
                return False
            previous = low
            while interval < len(starts) and ends[interval] <= low:
                interval += 1
            touched = interval
            while touched < len(starts) and starts[touched] < high:
                shift, value = offsets[touched] - starts[touched], floats[word + width - 1]
                begin, end = max(low, starts[touched]) + shift, min(high, ends[touched]) + shift
                for base in range(np.uint64(begin), np.uint64(max(begin, end))):
                    out[base] = _better(out[base], value, highest)
                touched += 1
    return True


@numba.njit(cache=True, nogil=True)
def _move(
    values: Floats,
    origins: Int64s,
    targets: Int64s,
    lengths: Int64s,
    reverse: NDArray[np.bool_],
    highest: bool,
    out: Floats,
) -> None:
    for piece in range(len(lengths)):
        source = values[origins[piece] : origins[piece] + lengths[piece]]
        source = source[::-1] if reverse[piece] else source[::1]
        target = out[targets[piece] :]
        for base in range(len(source)):
            target[base] = _better(target[base], source[base], highest)
