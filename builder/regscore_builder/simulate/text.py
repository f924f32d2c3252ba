"""Writes a simulation's text: short lists as they are, and tables bgzipped."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from regscore.io import bgzf
from regscore.io.atomic import replacing

ROWS_AT_ONCE = 200_000


def write_rows(path: Path, frames: Iterable[pl.DataFrame], header: str | None = None) -> None:
    """Writes `header`, or else the column names after a `#`, and then the rows."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        for number, frame in enumerate(frames):
            if number == 0:
                text = "#" + "\t".join(frame.columns) + "\n" if header is None else header
                file.write(bgzf.compress(text.encode(), 1))
            for rows in frame.iter_slices(ROWS_AT_ONCE):
                text = rows.write_csv(separator="\t", include_header=False, quote_style="never")
                file.write(bgzf.compress(text.encode(), 1))
        file.write(bgzf.EOF)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with replacing(path) as temporary:
        temporary.write_text("".join(f"{line}\n" for line in lines))
