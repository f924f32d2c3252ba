"""Where a command's result goes: stdout, or a file that appears only when it is complete."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from regscore.errors import InputError
from regscore.genome.gene_names import GENE_SEPARATOR
from regscore.io.atomic import replacing

if TYPE_CHECKING:
    import polars as pl


@contextmanager
def result_stream(output: Path | None, inputs: Iterable[Path]) -> Iterator[IO[bytes]]:
    if output is None or str(output) == "-":
        # Under PYTHONUNBUFFERED stdout is raw, and a raw write may drop bytes without an error.
        stream = io.BufferedWriter(cast(io.RawIOBase, sys.stdout.buffer))
        try:
            yield stream
        finally:
            stream.detach().flush()
        return
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(
            "this is an input, and would be overwritten; choose another output", output
        )
    with replacing(output) as temporary, temporary.open("wb") as file:
        yield file


def json_array(parts: Iterable[bytes]) -> Iterator[bytes]:
    """One array from parts that each hold some of its items, without brackets."""
    yield b"["
    for number, part in enumerate(filter(None, parts)):
        yield b",\n" * bool(number) + part
    yield b"]\n"


def json_rows(frame: pl.DataFrame) -> bytes:
    """Rows as JSON objects with commas between, and their genes and links as lists."""
    import polars as pl

    lists = pl.col("^(genes|links)$").str.split(GENE_SEPARATOR).fill_null([])
    return frame.with_columns(lists).write_json()[1:-1].encode()
