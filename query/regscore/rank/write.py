"""A ranking as TSV, JSON or HTML."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import polars as pl

from regscore.errors import InputError
from regscore.io.results import json_array, json_rows, result_stream
from regscore.io.tsv import frame_tsv
from regscore.rank.ranking import Ranking
from regscore.rank.report import PROFILES, report_html

_FORMATS = {
    ".tsv": "tsv",
    ".txt": "tsv",
    "": "tsv",
    ".json": "json",
    ".html": "html",
    ".htm": "html",
}
ROWS_IN_A_PART = 50_000


def format_of(output: Path | None) -> str:
    suffix = output.suffix.lower() if output else ""
    if suffix not in _FORMATS:
        raise InputError("name the output .tsv, .json or .html, or give --format", output)
    return _FORMATS[suffix]


def write_ranking(ranking: Ranking, output: Path) -> None:
    """Write the format that the suffix names."""
    with result_stream(output, []) as stream:
        stream.writelines(render(ranking, format_of(output)))


def render(ranking: Ranking, format: str, profiles: int | None = PROFILES) -> Iterator[bytes]:
    if format == "html":
        return iter([report_html(ranking, profiles).encode(errors="replace")])
    return _json(ranking) if format == "json" else _tsv(ranking)


def _tsv(ranking: Ranking) -> Iterator[bytes]:
    """Structural variants come last, with ranks of their own."""
    yield frame_tsv(ranking.variants.clear())
    for frame in (ranking.variants, ranking.structural):
        for part in frame.iter_slices(ROWS_IN_A_PART):
            # As float32 a frequency keeps its digits, which four decimals would lose.
            yield frame_tsv(part.cast({"frequency": pl.Float32}), header=False)


def _json(ranking: Ranking) -> Iterator[bytes]:
    store = ranking.db.store
    database = store.about.model_dump(include={"name", "assembly", "simulated"})
    head = {
        "database": database | {"build_id": store.manifest.build_id},
        "file": ranking.name,
        "sample": ranking.sample,
        "filters": asdict(ranking.filters),
        "genes": ranking.panel and asdict(ranking.panel),
        "counts": ranking.counts,
    }
    yield json.dumps(head).encode()[:-1]
    for name, frame in ranking.tables().items():
        yield f',\n"{name}": '.encode()
        yield from json_array(map(json_rows, frame.iter_slices(ROWS_IN_A_PART)))
    yield b"}\n"
