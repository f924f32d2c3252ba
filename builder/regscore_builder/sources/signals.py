"""Per-base values, read from just the blocks that hold the positions asked for.

A bigWig is read where it lies. Any other file is streamed once into blocks of the same layout,
which need be neither sorted nor disjoint: where values overlap, the highest (or lowest) counts.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from regscore.errors import AssemblyError, InputError
from regscore.genome.assembly import WRONG_ASSEMBLY, match_lengths
from regscore.genome.contigs import Contigs, to_loci
from regscore.genome.intervals import Int64s, Intervals, Regions
from regscore_builder.formats.bbi.bigwig import cut_sections, encode_sections
from regscore_builder.formats.bbi.decoding import (
    LARGEST,
    Floats,
    decode_sections,
    lift_values,
)
from regscore_builder.formats.bbi.layout import BIGWIG_MAGIC
from regscore_builder.formats.bbi.reading import read_blocks, read_container
from regscore_builder.formats.file import NamedFile, damaged
from regscore_builder.recipe.sources import Source
from regscore_builder.runtime.saving import save_array
from regscore_builder.sources.files import File
from regscore_builder.sources.liftover import USE_LIFTOVER, Chain
from regscore_builder.sources.tally import Tally

_BLOCKS_AT_ONCE = 512
_COUNT_BASES = 1 << 24


@dataclass(frozen=True)
class Signal:
    """`index` holds a row each of the blocks' start, end, reach, offset, size and size unpacked."""

    file: NamedFile  # holds the blocks
    index: Path
    highest: bool = True
    chain: Chain | None = None

    def values(self, intervals: Intervals, out: Floats | None = None) -> Floats:
        """The value at each base of sorted, disjoint intervals; NaN where there is none."""
        if not self.chain:
            return self._unlifted(intervals, out)
        pieces = self.chain.pieces(intervals, "new")
        old = Regions.of(pieces.others())
        out = _missing(intervals, out)
        origins, targets = old.rank(pieces.there), Regions.of(intervals).rank(pieces.here)
        values = self._unlifted(old)
        lift_values(values, origins, targets, pieces.length, pieces.reverse, self.highest, out)
        return out

    def extent(self) -> Intervals:
        """The bases of the file's own assembly that its blocks span."""
        return Intervals(*np.load(self.index)[:2]).merged()

    def count_lifted(self) -> tuple[int, int]:
        """How many bases with a value the chain aligns, and how many it loses."""
        assert self.chain
        spans, aligned = self.extent(), self.chain.aligned()
        return self._count(spans.intersect(aligned)), self._count(spans.subtract(aligned))

    def _count(self, intervals: Intervals) -> int:
        regions = Regions.of(intervals)
        parts = (
            regions.slice(at, at + _COUNT_BASES) for at in range(0, regions.size, _COUNT_BASES)
        )
        return sum(int(np.count_nonzero(~np.isnan(self._unlifted(part)))) for part in parts)

    def blocks(self, regions: Intervals) -> Int64s:
        """The columns of the index for the blocks that hold any of these bases."""
        index = np.asarray(np.load(self.index, mmap_mode="r"))
        first = np.searchsorted(index[2], regions.starts, "right")
        near = index[:, Intervals(first, np.searchsorted(index[0], regions.ends)).merged().loci()]
        return near[:, regions.overlaps(near[0], near[1])]

    def _unlifted(self, intervals: Intervals, out: Floats | None = None) -> Floats:
        regions = Regions.of(intervals)
        out = _missing(regions, out)
        starts, _, _, offsets, sizes, unpacked = self.blocks(regions)
        for at in range(0, len(starts), _BLOCKS_AT_ONCE):
            part = slice(at, at + _BLOCKS_AT_ONCE)
            sections = read_blocks(self.file, offsets[part], sizes[part], int(unpacked[part].max()))
            if not decode_sections(sections, starts[part], regions, self.highest, out):
                raise damaged(self.file.name, "a block is impossible")
        return out


def _missing(intervals: Intervals, out: Floats | None) -> Floats:
    """NaN for each base. The compiled loops check no index, so the length is checked here."""
    out = np.empty(intervals.size, np.float32) if out is None else out.reshape(intervals.size)
    out.fill(np.nan)
    return out


def index_bigwig(
    file: File, source: Source, fields: list[str], contigs: Contigs, folder: Path
) -> Tally:
    """Save a bigWig's index. Its blocks on `contigs` count as the rows that are kept."""
    if fields != ["score"] or source.where or source.extract or source.columns:
        message = "a bigWig has no fields. Remove 'field', 'columns', 'where' and 'extract'"
        raise InputError(message, file.name)
    container = read_container(file, BIGWIG_MAGIC)
    blocks, theirs = container.blocks, container.contigs
    if (blocks["first_contig"] != blocks["last_contig"]).any():
        raise damaged(file.name, "a block spans two contigs")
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
    others = [theirs.names[at] for at in np.flatnonzero((indices < 0) & (ends > 0))]
    return Tally(kept=len(blocks), other_contigs=others, on_genome=len(blocks) > 0, filled=fields)


def write_blocks(batches: Iterable[pl.DataFrame], field: str, highest: bool, folder: Path) -> None:
    """Stream rows of `start`, `end` and `field` into blocks, in the memory of one batch."""
    index = [np.empty((5, 0), np.int64)]
    with (folder / "blocks").open("wb") as file:
        for batch in filter(len, (batch.drop_nulls(field) for batch in batches)):
            starts, ends, values = _reduced(batch, field, highest)
            blocks = encode_sections(starts, ends, values, *cut_sections(starts, ends))
            firsts, stops, sizes = blocks.table.T
            offsets = file.tell() + np.cumsum(sizes) - sizes
            file.write(blocks.data)
            index.append(
                np.array([firsts, stops, offsets, sizes, np.full_like(sizes, blocks.largest)])
            )
    _save_index(np.hstack(index), folder)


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


def _save_index(rows: Int64s, folder: Path) -> None:
    starts, ends, *rest = rows[:, np.argsort(rows[0], kind="stable")]
    save_array(folder / "index.npy", [starts, ends, np.maximum.accumulate(ends), *rest])
