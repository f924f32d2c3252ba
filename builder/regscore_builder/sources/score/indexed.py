"""A bgzipped table with a tabix index, on disk or by URL, cut into parts for separate tasks."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import numpy as np

from regscore.errors import InputError
from regscore.genome.contigs import Contigs, contig_of, to_loci
from regscore.genome.intervals import Intervals, merge_openings
from regscore.io import bgzf
from regscore.io.tables.reader import HEAD_ROWS
from regscore_builder.formats.file import NO_ROWS
from regscore_builder.formats.tabix import BLOCK_BITS
from regscore_builder.formats.tabix_index import TabixIndex
from regscore_builder.sources import downloads
from regscore_builder.sources.files import File

PART_BYTES = 32 << 20  # compressed: about a million of CADD's positions
_GAP_BYTES = 1 << 16  # reading on through this much costs less than another request
_BLOCK_BYTES = 1 << BLOCK_BITS  # no block is larger, packed or not
_BLOCKS_AT_ONCE = 128


@dataclass(frozen=True)
class IndexedTable:
    """`file` is the table, or for one that is read from `urls`, its index."""

    name: str
    file: File
    index: File
    urls: tuple[str, ...] = ()

    def head(self, index: TabixIndex) -> bytes:
        """The header and the first rows. Refuses an index that ends elsewhere than the table."""
        if not len(index.chunks):
            raise InputError(NO_ROWS, self.name)
        first, last = int(index.chunks.starts.argmin()), int(index.chunks.ends.max())
        tail = self._read(last >> BLOCK_BITS, (last >> BLOCK_BITS) + 3 * _BLOCK_BYTES)
        rest = b"".join(self._blocks(tail))[last % _BLOCK_BYTES :]
        if not tail or any(line.strip() and line[:1] != b"#" for line in rest.splitlines()):
            raise self._misfit("the table does not end where its index does")
        begin, end = int(index.chunks.starts[first]), int(index.chunks.ends[first])
        rows = islice(io.BytesIO(b"".join(self._unpacked(begin, end))), HEAD_ROWS)
        return b"".join([*self._unpacked(0, begin), *rows]).removesuffix(b"\n") + b"\n"

    def text(self, ranges: Intervals) -> Iterator[bytes]:
        """The rows in ranges of virtual offsets, some megabytes at a time."""
        blocks = chain.from_iterable(map(self._unpacked, ranges.starts, ranges.ends))
        rest = b""
        while some := list(islice(blocks, _BLOCKS_AT_ONCE)):
            text = b"".join([rest, *some])
            cut = text.rfind(b"\n") + 1
            rest = text[cut:]
            if cut:
                yield text[:cut]
        if rest:
            yield rest + b"\n"

    def _unpacked(self, begin: int, end: int) -> Iterator[bytearray]:
        start, skip = divmod(int(begin), _BLOCK_BYTES)
        stop, keep = divmod(int(end), _BLOCK_BYTES)
        data = self._read(start, stop + _BLOCK_BYTES * bool(keep)) if begin < end else b""
        if len(data) < stop - start + bool(keep):
            raise self._misfit("the index points past the table's end")
        last = (block[:keep] for block in islice(self._blocks(data[stop - start :]), bool(keep)))
        for at, block in enumerate(chain(self._blocks(data[: stop - start] + bgzf.EOF), last)):
            yield block if at else block[skip:]

    def _read(self, start: int, stop: int) -> bytes:
        if self.urls:
            return downloads.read_range(self.urls[0], start, stop, self.urls[1:])[0]
        with self.file.path.open("rb") as file:
            file.seek(start)
            return file.read(stop - start)

    def _blocks(self, data: bytes) -> Iterator[bytearray]:
        try:
            yield from filter(None, bgzf.decompress(io.BytesIO(data)))
        except (EOFError, OSError) as error:
            raise self._misfit(str(error)) from None

    def _misfit(self, what: str) -> InputError:
        remedy = f"delete {self.index.path}" if self.urls else "run tabix again"
        return InputError(
            f"the table is damaged, or {self.index.name} is not its index ({what}). "
            f"If the table has changed, {remedy}",
            self.name,
        )


def parts_of(index: TabixIndex, contigs: Contigs, wanted: Intervals | None) -> list[Intervals]:
    """For each task, the ranges of virtual offsets that hold its share of the wanted bases."""
    chunks = index.chunks
    if wanted is not None:
        theirs = contig_of(index.bins.starts)
        ours = contigs.indices(index.names)[theirs]
        shift = to_loci(ours - theirs, 0)
        # One base wider: the index may count from 1 where the rows count from 0, or the reverse.
        chosen = wanted.overlaps(index.bins.starts + shift - 1, index.bins.ends + shift + 1)
        chunks = Intervals(chunks.starts[chosen & (ours >= 0)], chunks.ends[chosen & (ours >= 0)])
    begins, ends = np.sort(chunks.starts), np.sort(chunks.ends)
    opens = merge_openings(begins, ends, gap=_GAP_BYTES << BLOCK_BITS)
    ranges = Intervals(begins[opens], ends[np.roll(opens, -1)])
    # A chunk begins with a row, so the ranges can be cut there.
    cuts = begins[np.flatnonzero(np.diff((begins >> BLOCK_BITS) // PART_BYTES, prepend=-1))]
    edges = pairwise([*cuts.tolist(), np.iinfo(np.int64).max])
    return [Intervals(*np.array([edge]).T).intersect(ranges) for edge in edges]
