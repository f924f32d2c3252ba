"""One array of a store, read by chunk. Every byte is checked before it becomes a value."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.errors import StoreError
from regscore.genome.intervals import Intervals, expand
from regscore.store.files import Files
from regscore.store.gather import WORD, gather, gather_words, item_getter
from regscore.store.manifest import ArrayLayout, FileRecord
from regscore.store.schema import Bounds
from regscore.store.shards import decode_chunk, decode_tail, numpy_dtype, seal_of, tail_size

_CACHED_CHUNKS = 16
_SPARSE = 64  # below one value in this many, `gather` beats decoding whole chunks
_SHORT_RANGE = 32  # below this mean length, ranges are quicker taken value by value
_MAX_READ = 1 << 20  # stays in the processor's cache between the read and the decoding


def shard_name(array: str, shard: int) -> str:
    return f"{array}/c/{shard}"


class Array:
    def __init__(
        self,
        files: Files,
        name: str,
        layout: ArrayLayout,
        records: Mapping[str, FileRecord],
        bounds: Bounds | None,
    ) -> None:
        self.name = name
        self.layout = layout
        self.dtype = numpy_dtype(layout.dtype)
        self._length, self._chunk_length = layout.length, layout.chunk_length
        self._files = files
        self._records = records
        self._bounds = bounds
        self._indexes: dict[int, NDArray[np.int64]] = {}
        # Text is slow to decode and there is little of it, so all of it is kept.
        self.chunk = lru_cache(None if self.dtype.hasobject else _CACHED_CHUNKS)(self._load_chunk)
        self._item_getter = lru_cache(_CACHED_CHUNKS)(self._load_item_getter)

    def __len__(self) -> int:
        return self.layout.length

    def item(self, offset: int) -> Any:
        if not 0 <= offset < self._length:
            self._check_range(offset, offset + 1)
        number, within = divmod(offset, self._chunk_length)
        value = self._item_getter(number)(within)
        if self._bounds and not self._bounds.lowest <= value <= self._bounds.highest:
            raise self._impossible()
        return value

    def read(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        stop = len(self) if stop is None else stop
        self._check_range(start, stop)
        if start == stop:
            return np.empty(0, self.dtype)
        length = self.layout.chunk_length
        numbers = range(start // length, (stop - 1) // length + 1)
        values = np.empty((len(numbers), length), self.dtype)
        for row, chunk in zip(values, self.chunks(numbers), strict=True):
            row[:] = chunk
        return values.reshape(-1)[start % length :][: stop - start]

    def read_ranges(self, ranges: Intervals) -> NDArray[Any]:
        """The values of sorted, disjoint and filled ranges of offsets, end to end."""
        is_short = ranges.size <= _SHORT_RANGE * len(ranges)
        if is_short or self.dtype.hasobject or self._chunk_length % WORD:
            return self.take(ranges.loci())
        self._check_range(int(ranges.starts[0]), int(ranges.ends[-1]))
        # Each range is read as whole words, and then cut to size.
        counts = (ranges.ends - 1) // WORD - ranges.starts // WORD + 1
        padded = self._take_words(expand(ranges.starts // WORD, counts)).data.cast("B")
        starts = (np.cumsum(counts) - counts) * WORD + ranges.starts % WORD
        edges = np.stack([starts, starts + ranges.lengths]) * self.dtype.itemsize
        pieces = map(padded.__getitem__, map(slice, *edges.tolist()))
        values = np.frombuffer(bytearray().join(pieces), self.dtype)
        self._check_values(values)
        return values

    def _take_words(self, words: NDArray[np.int64]) -> NDArray[Any]:
        """A row of `WORD` values from each ascending offset `WORD * word`."""
        per_chunk = self._chunk_length // WORD
        numbers, within = np.divmod(words, per_chunk)
        opens = np.diff(numbers, prepend=-1) > 0
        needed, edges = numbers[opens].tolist(), [*np.flatnonzero(opens).tolist(), len(words)]
        values = np.empty((len(words), WORD), self.dtype)
        self._gather_into(values, needed, edges, within, gather_words)
        return values

    def take(self, offsets: NDArray[np.integer[Any]]) -> NDArray[Any]:
        """The values at offsets in any order; sorted ones are quickest."""
        values = np.empty(len(offsets), self.dtype)
        if not len(offsets):
            return values
        first, stop = int(offsets[0]), int(offsets[-1]) + 1
        if stop - first == len(offsets) > self._chunk_length and (offsets[1:] > offsets[:-1]).all():
            return self.read(first, stop)
        self._check_range(int(offsets.min()), int(offsets.max()) + 1)
        numbers, within = np.divmod(offsets, self.layout.chunk_length)
        if (numbers[1:] < numbers[:-1]).any():
            order = np.argsort(numbers)
            values[order] = self.take(offsets[order])
            return values
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        edges, needed = [*firsts.tolist(), len(offsets)], numbers[firsts].tolist()
        is_sparse = len(offsets) < len(needed) * self._chunk_length // _SPARSE
        if is_sparse and len(needed) > 2 and not self.dtype.hasobject:
            self._gather_into(values, needed, edges, within, gather)
            self._check_values(values)
        else:
            for at, chunk in enumerate(self.chunks(needed)):
                group = slice(edges[at], edges[at + 1])
                values[group] = chunk[within[group]]
        return values

    def _gather_into(
        self,
        values: NDArray[Any],
        numbers: list[int],
        edges: list[int],
        within: NDArray[Any],
        pick: Callable[[list[tuple[bytes, int]], NDArray[Any], NDArray[Any]], NDArray[Any] | None],
    ) -> None:
        """Fill the rows of `values`, which are single values or words.

        Those from `edges[i]` on lie `within` the chunk `numbers[i]`, counted in such rows.
        """
        scratch = self._scratch(len(numbers))
        rows, step = scratch.reshape(-1, *values.shape[1:]), len(scratch)
        per_chunk = len(rows) // step
        places = np.repeat(np.arange(len(numbers)) % step * per_chunk, np.diff(edges)) + within
        packed = self._packed(numbers)
        for at in range(0, len(numbers), step):
            chunks = list(islice(packed, step))
            group = slice(edges[at], edges[at + len(chunks)])
            found = pick(chunks, places[group], scratch[: len(chunks)])
            if found is None:
                for row, chunk in enumerate(chunks):
                    self._unpack(numbers[at + row], *chunk, scratch[row])
                found = rows[places[group]]
            values[group] = found

    def _scratch(self, most: int) -> NDArray[Any]:
        """Room for as many chunks as are best decoded at once."""
        rows = max(_MAX_READ // (self._chunk_length * self.dtype.itemsize), 1)
        return np.empty((min(rows, most), self._chunk_length), self.dtype)

    def chunks(self, numbers: Sequence[int]) -> Iterator[NDArray[Any]]:
        """The chunks with these ascending numbers. Each is valid only until the next."""
        if len(numbers) <= 2:
            return map(self.chunk, numbers)
        if self.dtype.hasobject:
            self._load_indexes(numbers)
            return self._files.map(self.chunk, numbers)
        return self._decode(numbers)

    def _check_range(self, start: int, stop: int) -> None:
        if not 0 <= start <= stop <= self.layout.length:
            message = f"the database is inconsistent: there are no values {start}-{stop}"
            raise StoreError(message, self._files.describe(self.name))

    def _load_chunk(self, number: int) -> NDArray[Any]:
        values = np.empty(self._chunk_length, self.dtype)
        self._unpack(number, *self._read_chunk(number), values)
        values.flags.writeable = False  # threads share it through the cache
        return values

    def _load_item_getter(self, number: int) -> Callable[[int], Any]:
        if self.dtype.hasobject:
            return self.chunk(number).item
        packed, checksum = self._read_chunk(number)
        if getter := item_getter(packed, checksum, self.dtype, self._chunk_length):
            return getter
        values = np.empty(self._chunk_length, self.dtype)
        self._unpack(number, packed, checksum, values)
        return values.item

    def _read_chunk(self, number: int) -> tuple[bytes, int]:
        shard, slot = divmod(number, self.layout.chunks_per_shard)
        start, stop, checksum = self._index(shard)[slot].tolist()
        return self._files.read(shard_name(self.name, shard), start, stop), checksum

    def _decode(self, numbers: Sequence[int]) -> Iterator[NDArray[Any]]:
        values = np.empty(self._chunk_length, self.dtype)
        for number, (packed, checksum) in zip(numbers, self._packed(numbers), strict=True):
            self._unpack(number, packed, checksum, values)
            yield values

    def _unpack(self, number: int, packed: bytes, checksum: int, out: NDArray[Any]) -> None:
        if not decode_chunk(packed, checksum, out):
            raise self._damaged(shard_name(self.name, number // self.layout.chunks_per_shard))
        self._check_values(out[: self._length - number * self._chunk_length])  # less its padding

    def _check_values(self, values: NDArray[Any]) -> None:
        bounds = self._bounds
        if bounds and not bounds.lowest <= values.min() <= values.max() <= bounds.highest:
            raise self._impossible()

    def _impossible(self) -> StoreError:
        message = "the array holds a value that no database has. Get it again from its publisher"
        return StoreError(message, self._files.describe(self.name))

    def _packed(self, numbers: Sequence[int]) -> Iterator[tuple[bytes, int]]:
        """Each chunk's bytes, not yet checked, and the crc32c that they should have."""
        self._load_indexes(numbers)
        per_shard = self.layout.chunks_per_shard
        reads = [
            (shard_name(self.name, shard), spans)
            for shard, group in groupby(numbers, lambda number: number // per_shard)
            for spans in self._reads(
                self._indexes[shard][[at % per_shard for at in group]].tolist()
            )
        ]
        for (_, spans), data in zip(reads, self._files.map(self._read_spans, reads), strict=True):
            first = spans[0][0]
            for start, stop, checksum in spans:
                yield data[start - first : stop - first], checksum

    def _read_spans(self, read: tuple[str, list[list[int]]]) -> bytes:
        name, spans = read
        return self._files.read(name, spans[0][0], spans[-1][1])

    def _load_indexes(self, numbers: Sequence[int]) -> None:
        """Fetch the indexes that these chunks need together, not each when its turn comes."""
        per_shard = self.layout.chunks_per_shard
        shards = {number // per_shard for number in numbers}
        list(self._files.map(self._index, sorted(shards.difference(self._indexes))))

    def _reads(self, spans: list[list[int]]) -> Iterator[list[list[int]]]:
        """Neighbouring chunks, grouped so that each group is one read."""
        first, gap = 0, self._files.gap
        limit, reached = spans[0][0] + _MAX_READ, spans[0][1]
        for at, (start, stop, _) in enumerate(spans):
            if at and (start - reached > gap or stop > limit):
                yield spans[first:at]
                first, limit = at, start + _MAX_READ
            reached = stop
        yield spans[first:]

    def _index(self, shard: int) -> NDArray[np.int64]:
        if shard not in self._indexes:
            name = shard_name(self.name, shard)
            record = self._records.get(name)
            size = tail_size(self.layout.chunks_per_shard)
            if record is None or not size <= record.size < 1 << 40:
                raise self._damaged(name)
            end = record.size - size
            tail = self._files.read(name, end, record.size)
            if len(tail) != size or seal_of(tail) != record.seal:
                raise self._damaged(name)
            stored = (
                -(-len(self) // self.layout.chunk_length) - shard * self.layout.chunks_per_shard
            )
            index = decode_tail(tail)[:stored]
            edges = index[:, :2].ravel()
            if not len(edges) or edges[0] < 0 or edges[-1] > end or (edges[1:] < edges[:-1]).any():
                raise self._damaged(name)
            self._indexes[shard] = index
        return self._indexes[shard]

    def _damaged(self, name: str) -> StoreError:
        return StoreError(
            "the file is damaged or belongs to another build. If the database was just rebuilt, "
            "open it again; otherwise run `regscore verify` and copy the file again",
            self._files.describe(name),
        )
