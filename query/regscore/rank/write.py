"""A ranking as a table, JSON or HTML."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import polars as pl

from regscore.io.formats import format_of
from regscore.io.results import json_array, json_rows, result_stream, table_parts
from regscore.rank.ranking import Ranking
from regscore.rank.report import PROFILES, report_html
from regscore.rank.wording import notes_of

FORMATS = ("tsv", "csv", "parquet", "json", "html")
ROWS_IN_A_PART = 50_000


def write_ranking(ranking: Ranking, output: Path) -> None:
    """Write the format that the suffix names."""
    format = format_of(output, FORMATS)
    with result_stream(output, []) as stream:
        stream.writelines(render(ranking, format))


def render(ranking: Ranking, format: str, profiles: int = PROFILES) -> Iterator[bytes]:
    if format == "html":
        return iter([report_html(ranking, profiles).encode(errors="replace")])
    if format == "json":
        return _json(ranking)
    tables = {name: frame for name, frame in ranking.tables().items() if name != "nearby"}
    return table_parts(_stacked(tables), format, ranking.beside.decimals)


def saved_table(ranking: Ranking) -> Iterator[bytes]:
    """All that the page shows, as TSV: every table, and then the notes, each after a #.

    It is made for spreadsheets, so genotypes such as 1/1 are kept from becoming dates.
    """
    genotypes = pl.col("^.*genotype$").str.replace(r"^(\d+(/\d+)+)$", "'$1")
    tables = {name: frame.with_columns(genotypes) for name, frame in ranking.tables().items()}
    yield from table_parts(_stacked(tables), "tsv", ranking.beside.decimals)
    remarks = ranking.panel.remarks() if ranking.panel else []
    for note in [f"{label}: {name}" for label, names in remarks for name in names] + notes_of(
        ranking
    ):
        yield f"# {' '.join(note.split())}\n".encode(errors="replace")


def _stacked(tables: dict[str, pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """One table after another, with the same columns. `table` says which a row is from."""
    names = pl.Enum(list(tables))
    frames = [frame.with_columns(table=pl.lit(name, names)) for name, frame in tables.items()]
    # As float32 a frequency keeps its digits, which four decimals would lose.
    whole = pl.concat(frames, how="diagonal", rechunk=False).cast({"frequency": pl.Float32})
    yield whole.clear()
    yield from whole.iter_slices(ROWS_IN_A_PART)


def _json(ranking: Ranking) -> Iterator[bytes]:
    store = ranking.db.store
    database = store.about.model_dump(include={"name", "assembly", "simulated"})
    head = {
        "database": database | {"build_id": store.manifest.build_id},
        "file": ranking.name,
        "sample": ranking.sample,
        "parents": ranking.family.parents if ranking.family else {},
        "assembly_asserted": ranking.assembly_asserted,
        "filters": asdict(ranking.filters),
        "genes": ranking.panel and asdict(ranking.panel),
        "counts": ranking.counts,
        "asides": ranking.asides,
        "notes": notes_of(ranking),
    }
    yield json.dumps(head).encode()[:-1]
    for name, frame in ranking.tables().items():
        yield f',\n"{name}": '.encode()
        yield from json_array(map(json_rows, frame.iter_slices(ROWS_IN_A_PART)))
    yield b"}\n"
