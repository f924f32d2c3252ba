"""Finished shards in the work folder, each under the hash of what it was made from."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regscore.store.histogram import Histogram
from regscore.store.manifest import FileRecord
from regscore.store.shards import decode_chunk, decode_tail, encode_shard, tail_size
from regscore_builder.runtime.saving import save_array
from regscore_builder.runtime.work import Work

_KIND, _DATA, _FACTS, _SUMMARY = "shards", "shard", "facts.json", "summary.npy"


@dataclass(frozen=True)
class ShardCache:
    work: Work
    chunk_length: int
    chunks_per_shard: int

    def has(self, key: str) -> bool:
        return self.work.has(_KIND, key)

    def path(self, key: str) -> Path:
        return self.work.path(_KIND, key) / _DATA

    def record(self, key: str) -> FileRecord:
        return FileRecord(*self._facts(key)[0])

    def dtype(self, key: str) -> str:
        return str(self._facts(key)[1])

    def _facts(self, key: str) -> Any:
        return json.loads(self.path(key).with_name(_FACTS).read_bytes())

    def summary(self, key: str) -> NDArray[Any]:
        summary: NDArray[Any] = np.load(self.path(key).with_name(_SUMMARY))
        return summary

    def histogram(self, key: str) -> Histogram:
        return Histogram(*self.summary(key))

    def save(
        self, key: str, array: str, values: NDArray[Any], summary: ArrayLike | None = None
    ) -> None:
        """`summary` is whatever of these values the whole database's description needs."""

        def write(folder: Path) -> None:
            data, file = encode_shard(values, self.chunk_length, self.chunks_per_shard, array)
            (folder / _DATA).write_bytes(data)
            (folder / _FACTS).write_text(json.dumps([file, values.dtype.name]))
            if summary is not None:
                save_array(folder / _SUMMARY, summary)

        self.work.cached(_KIND, key, write)

    def save_scores(self, key: str, array: str, codes: NDArray[Any]) -> None:
        histogram = Histogram.of(codes)
        self.save(key, array, codes, [histogram.codes, histogram.counts])

    def load(self, key: str, out: NDArray[Any]) -> bool:
        """Decode the shard into `out`, which is a whole number of chunks long, if it is there."""
        if not self.has(key):
            return False
        data = self.path(key).read_bytes()
        index = decode_tail(data[-tail_size(self.chunks_per_shard) :])
        chunks = zip(out.reshape(-1, self.chunk_length), index, strict=False)
        return all(decode_chunk(data[start:stop], crc, row) for row, (start, stop, crc) in chunks)

    def keep_only(self, keys: set[str]) -> None:
        self.work.keep_only(_KIND, keys)
