"""Wiggle text: fixedStep, variableStep and four-column sections."""

import re
from collections.abc import Iterator

import polars as pl

from regscore.errors import InputError
from regscore.io.streams import open_bytes, read_blocks
from regscore.io.tables import convert, refuse_rows
from regscore_builder.formats.file import NamedFile

_SECTION = {
    "declared": pl.Int64,  # the line of the declaration
    "words": pl.Int64,  # in each of its rows
    "chrom": pl.String,
    "first": pl.Int64,
    "step": pl.Int64,
    "span": pl.Int64,
}
_EXPECTED = {"fixedStep": 1, "variableStep": 2}


def wig_rows(file: NamedFile) -> Iterator[pl.DataFrame]:
    """`line`, `chrom`, `start`, `end` and `score`."""
    current: tuple[object, ...] = (0, 4, None, None, None, None)
    done = 0  # rows of the current section in earlier blocks
    with open_bytes(file.path, file.name) as stream:
        for first, block in read_blocks(stream, file.name):
            text = pl.Series("text", [block.decode(errors="replace")]).str.split("\n").explode()
            lines = pl.DataFrame(text.str.strip_chars()).with_columns(
                line=pl.int_range(first, first + len(text))
            )
            lines = lines.filter(~pl.col("text").str.contains(r"^(#|track\b|browser\b|$)"))
            declares = lines["text"].str.contains(r"^(fixed|variable)Step\b")
            found = [_section(text, n, file.name) for text, n in lines.filter(declares).iter_rows()]
            sections = pl.DataFrame([current, *found], _SECTION, orient="row")
            rows = lines.filter(~declares).join_asof(sections, left_on="line", right_on="declared")
            before = pl.when(pl.col("declared") == current[0]).then(done).otherwise(0)
            rows = rows.with_columns(index=pl.int_range(pl.len()).over("declared") + before)
            current = sections.row(-1)
            done = (0 if found else done) + int((rows["declared"] == current[0]).sum())
            yield _intervals(rows, file.name)


def _section(text: str, line: int, name: str) -> tuple[object, ...]:
    words = _EXPECTED[re.split(r"\W", text)[0]]
    keys = {"step": "1", "span": "1"} | dict(re.findall(r"\b(\w+)=(\S+)", text))
    numbers = [keys.get("start", "" if words == 1 else "1"), keys["step"], keys["span"]]
    if "chrom" not in keys or not all(re.fullmatch(r"[1-9][0-9]{0,9}", n) for n in numbers):
        message = f"{text[:80]!r} needs a chrom, and a start, step and span that count from 1"
        raise InputError(message, name, line)
    return (line, words, keys["chrom"], *map(int, numbers))


def _intervals(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    words = pl.col("text").str.extract_all(r"\S+")
    rows = rows.with_columns(found=words.list.len(), parts=words)
    found, parts = pl.col("found"), pl.col("parts").list
    misfit = (found != pl.col("words")) & (found != 4)
    refuse_rows(rows, misfit, "{text!r} should hold {words} value(s) in this section", name)
    rows = rows.with_columns(
        score=parts.last(),
        position=pl.when(found == 2).then(parts.first()),
        start=pl.when(found == 4).then(parts.get(1, null_on_oob=True)),
        end=pl.when(found == 4).then(parts.get(2, null_on_oob=True)),
    )
    rows = rows.with_columns(
        convert(rows, key, "integer", name) for key in ("position", "start", "end")
    )
    stepped = pl.when(found == 1).then(pl.col("first") + pl.col("index") * pl.col("step"))
    start = pl.coalesce("start", pl.coalesce("position", stepped) - 1)
    rows = rows.select(
        "line",
        convert(rows, "score", "number", name),
        chrom=pl.when(found == 4).then(parts.first()).otherwise("chrom"),
        start=start,
        end=pl.when(found == 4).then("end").otherwise(start + pl.col("span")),
    )
    refuse_rows(rows, pl.any_horizontal(pl.col("start", "end").is_null()), "no position", name)
    return rows
