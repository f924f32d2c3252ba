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
from regscore.io.formats import format_of, is_packed
from regscore.io.tsv import Decimals, frame_csv, frame_tsv

if TYPE_CHECKING:
    import polars as pl


@contextmanager
def result_stream(
    output: Path | None, inputs: Iterable[Path], packs: bool = True
) -> Iterator[IO[bytes]]:
    """A name that ends in .gz gets BGZF, unless `packs` is off because the caller makes it."""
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
        if packs and is_packed(output):
            from regscore.io import bgzf

            with bgzf.packing(file) as packed:
                yield packed
        else:
            yield file


def write_table(
    frames: Iterable[pl.DataFrame],
    output: Path | None,
    inputs: Iterable[Path],
    chosen: str | None = None,
    decimals: Decimals = None,
) -> None:
    """Write one or more frames of the same columns, in the format that `format_of` gives."""
    format = format_of(output, chosen=chosen)
    with result_stream(output, inputs) as stream:
        stream.writelines(table_parts(frames, format, decimals))


def table_parts(
    frames: Iterable[pl.DataFrame], format: str, decimals: Decimals = None
) -> Iterator[bytes]:
    """The bytes of a table in one of `TABLE_FORMATS`."""
    if format == "json":
        return json_array(map(json_rows, frames))
    if format == "parquet":
        return _parquet(frames)
    write = frame_csv if format == "csv" else frame_tsv
    return (write(frame, number == 0, decimals) for number, frame in enumerate(frames))


def _parquet(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """polars cannot append to Parquet, so the frames wait on disk, not in memory."""
    import tempfile

    import polars as pl

    with tempfile.TemporaryDirectory() as folder:
        parts = []
        for number, frame in enumerate(frames):
            parts.append(Path(folder, str(number)))
            frame.write_parquet(parts[-1], compression="lz4")
        whole = Path(folder, "whole")
        pl.scan_parquet(parts, glob=False).sink_parquet(whole)
        with whole.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")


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
    lines = io.BytesIO()
    frame.with_columns(lists).write_ndjson(lines)  # on every core, which `write_json` is not
    return lines.getvalue()[:-1].replace(b"\n", b",")
