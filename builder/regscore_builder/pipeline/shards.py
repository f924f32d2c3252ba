"""Finished shards in the work folder, each under the hash of what it was made from."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from regscore.output import remove, replacing
from regscore.store.manifest import FileRecord
from regscore.store.shards import decode_chunk, decode_tail, encode_shard, tail_size


@dataclass(frozen=True)
class Receipt:
    """Written after its shard. `summary` is a histogram of scores or a sample of a feature."""

    file: FileRecord
    summary: list[float]


@dataclass(frozen=True)
class ShardCache:
    folder: Path
    chunk_length: int
    chunks_per_shard: int

    def path(self, key: str) -> Path:
        return self.folder / key[:2] / key

    def receipt(self, key: str) -> Receipt:
        file, summary = json.loads(self.path(key).with_suffix(".json").read_bytes())
        return Receipt(FileRecord(*file), summary)

    def save(self, key: str, values: NDArray[Any], summary: list[float]) -> None:
        data, file = encode_shard(values, self.chunk_length, self.chunks_per_shard)
        receipt = json.dumps([file, summary]).encode()
        # No fsync: what a power cut tears fails its checksum in `intact`, and is made again.
        for path, content in (self.path(key), data), (self.path(key).with_suffix(".json"), receipt):
            with replacing(path, durable=False) as temporary:
                temporary.write_bytes(content)

    def intact(self, key: str) -> bytes | None:
        """The shard, if it is finished and undamaged: a release shares it through a hard link."""
        try:
            expected, data = self.receipt(key).file.sha256, self.path(key).read_bytes()
        except (FileNotFoundError, ValueError):
            return None
        return data if hashlib.sha256(data).hexdigest() == expected else None

    def load(self, key: str, out: NDArray[Any]) -> bool:
        """Decode the shard into `out`, which is a whole number of chunks long, if it is there."""
        if (data := self.intact(key)) is None:
            return False
        index = decode_tail(data[-tail_size(self.chunks_per_shard) :])
        chunks = zip(out.reshape(-1, self.chunk_length), index, strict=False)
        return all(decode_chunk(data[start:stop], crc, row) for row, (start, stop, crc) in chunks)

    def keep_only(self, keys: set[str]) -> None:
        for path in list(self.folder.glob("*/*")):
            if path.stem not in keys:
                remove(path)
