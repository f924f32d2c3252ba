"""Finished shards in the work folder, each under the hash of what it was made from."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from regscore.store.manifest import FileRecord
from regscore.store.shards import decode_chunk, decode_tail, encode_shard, tail_size
from regscore_builder.runtime.work import Work

_KIND, _DATA, _FACTS = "shards", "shard", "facts.json"


@dataclass(frozen=True)
class ShardFacts:
    """`summary` is a histogram of scores or a sample of a feature."""

    file: FileRecord
    summary: list[float]


@dataclass(frozen=True)
class ShardCache:
    work: Work
    chunk_length: int
    chunks_per_shard: int

    def has(self, key: str) -> bool:
        return self.work.has(_KIND, key)

    def path(self, key: str) -> Path:
        return self.work.path(_KIND, key) / _DATA

    def facts(self, key: str) -> ShardFacts:
        file, summary = json.loads(self.path(key).with_name(_FACTS).read_bytes())
        return ShardFacts(FileRecord(*file), summary)

    def save(self, key: str, values: NDArray[Any], summary: list[float]) -> None:
        def write(folder: Path) -> None:
            data, file = encode_shard(values, self.chunk_length, self.chunks_per_shard)
            (folder / _DATA).write_bytes(data)
            (folder / _FACTS).write_text(json.dumps([file, summary]))

        self.work.cached(_KIND, key, write)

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
