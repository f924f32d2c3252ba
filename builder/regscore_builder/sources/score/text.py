"""The rows of a score's file, checked and placed on its assembly, as spans."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from regscore.errors import InputError
from regscore.genome.contigs import Contigs
from regscore.io.placing import Placer
from regscore.io.streams import open_bytes, read_blocks
from regscore.io.tables import refuse_rows
from regscore.io.tables.reader import HEAD_ROWS
from regscore_builder.formats.file import NO_ROWS
from regscore_builder.recipe.score import Score
from regscore_builder.recipe.sources import Format, Source
from regscore_builder.sources.files import File
from regscore_builder.sources.liftover import USE_LIFTOVER
from regscore_builder.sources.rows import Role, Rows
from regscore_builder.sources.score.plain import PlainReader
from regscore_builder.sources.score.spans import Spans, sorted_spans
from regscore_builder.sources.tally import Tally
from regscore_builder.sources.variants import split_alleles


@dataclass(frozen=True)
class ScoreText:
    """A file and how to read it. Of an indexed table, `file` is only the head."""

    file: File
    format: Format
    source: Source
    score: Score
    per_alt: bool = False

    @property
    def fields(self) -> list[str]:
        return list(self.score.fields.values())

    def rows(self) -> Rows:
        role: Role = "variants" if self.per_alt else "signal"
        return Rows(self.file, self.source, self.format, role, dict.fromkeys(self.fields, "number"))


class SpanReader:
    """Reads one file or part. `scratch` is a path for blocks that the table reader must see."""

    def __init__(self, text: ScoreText, contigs: Contigs, scratch: Path) -> None:
        self._text, self._scratch, self._name = text, scratch, text.file.name
        columns, unused = text.rows().plain_columns() or {}, () if text.per_alt else ("ref", "alt")
        columns = {key: at for key, at in columns.items() if key not in unused}
        self._head_lines = columns.get("first_line", 0) + HEAD_ROWS
        allowed = text.score.allowed
        self._plain = PlainReader(columns, text.fields, allowed, contigs) if columns else None
        self._placer = Placer(contigs, self._name, text.source.clip, USE_LIFTOVER)
        self._dropped: Counter[str] = Counter()
        self._tally = Tally()

    def tally(self) -> Tally:
        return self._tally + Tally(dropped=dict(self._dropped)) + Tally.of_placer(self._placer)

    def whole_file(self) -> Iterator[Spans]:
        yield from self._spans_of_file()
        if not self._tally.rows:
            raise InputError(NO_ROWS, self._name)

    def part(self, blocks: Iterable[bytes]) -> Iterator[Spans]:
        """Blocks of rows from anywhere in the table. Their lines are unknown, and given as 0."""
        head = self._text.file.path.read_bytes()
        for block in blocks:
            try:
                for spans in self._spans_of_block(head, block, 1):
                    yield spans._replace(lines=np.zeros_like(spans.lines))
            except InputError as error:
                row = block.split(b"\n")[error.line - 1][:100] if error.line else b""
                where = f" The row starts: {row.decode(errors='replace')}" * bool(row)
                raise type(error)(f"{error.message.rstrip('.')}.{where}", self._name) from None

    def _spans_of_file(self) -> Iterator[Spans]:
        if not self._plain:
            yield from self._by_table_reader(self._text)
            return
        with open_bytes(self._text.file.path, self._name) as stream:
            blocks, head, rest = read_blocks(stream, self._name), b"", b""
            while not rest and (block := next(blocks, (0, b""))[1]):
                rest = (head + block).split(b"\n", self._head_lines)[-1]
                head = (head + block).removesuffix(rest)
            yield from self._by_table_reader(self._saved(head))
            for line, block in chain([(self._head_lines + 1, rest)] if rest else [], blocks):
                yield from self._spans_of_block(head, block, line)

    def _spans_of_block(self, head: bytes, block: bytes, line: int) -> Iterator[Spans]:
        if self._plain and (plain := self._plain.read(block, line)):
            self._tally += plain[1]
            yield plain[0]
            return
        # Below the table's own head, the block is sure to be read by the same columns.
        above = self._saved(head).rows()
        for _ in above:
            pass
        self._tally += Tally(rows=-above.count, dropped={k: -n for k, n in above.dropped.items()})
        shift = line - 1 - head.count(b"\n")
        try:
            yield from self._by_table_reader(self._saved(head + block), shift, line)
        except InputError as error:
            raise type(error)(
                error.message, self._name, error.line and error.line + shift
            ) from None

    def _saved(self, text: bytes) -> ScoreText:
        self._scratch.write_bytes(text)
        return replace(self._text, file=replace(self._text.file, path=self._scratch))

    def _by_table_reader(
        self, text: ScoreText, shift: int = 0, first_line: int = 0
    ) -> Iterator[Spans]:
        rows = text.rows()
        for batch in rows:
            batch = batch.filter(pl.col("line") + shift >= first_line)
            spans = self._checked(self._snvs(batch) if text.per_alt else batch)
            yield spans._replace(lines=spans.lines + shift)
        self._tally += Tally.of_rows(rows)

    def _snvs(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A row for each ALT that changes one base, with both alleles as bytes."""
        rows = rows.with_columns(pl.col("alt").str.replace_all("|", ",", literal=True))
        split = split_alleles(rows, self._name, self._dropped)
        snvs = split.filter(pl.col("ref").is_in(list("ACGT")), pl.col("alt").is_in(list("ACGT")))
        self._dropped["that are not SNVs"] += len(split) - len(snvs)
        snvs = snvs.with_columns(
            pl.Series(key, np.frombuffer("".join(snvs[key]).encode(), np.uint8))
            for key in ("ref", "alt")
        )
        others = rows.select("line", "chrom", *self._text.fields)
        return snvs.join(others, on="line", maintain_order="left")

    def _checked(self, rows: pl.DataFrame) -> Spans:
        message = "position 0 is not 1-based, as 'pos' is. For 0-based rows, map 'start'"
        refuse_rows(rows, (pl.col("start") == -1) & (pl.col("end") == 0), message, self._name)
        message = "start {start} is not below end {end}. BED is 0-based and half-open"
        refuse_rows(rows, pl.col("start") >= pl.col("end"), message, self._name)
        rows = self._placer.place(self._scored(rows))
        self._tally += Tally(kept=len(rows))
        starts, ends, lines = (rows[key].to_numpy() for key in ("start", "end", "line"))
        scores = np.array([rows[field].to_numpy() for field in self._text.fields], np.float64)
        alleles = [rows[key].to_numpy() for key in ("ref", "alt") if self._text.per_alt]
        return sorted_spans(starts, ends, lines, scores, *alleles)

    def _scored(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Without the rows that hold no score: their positions have none, which is not zero."""
        score = self._text.score
        values = [pl.selectors.by_name(field) for field in self._text.fields]
        if any(rows[field].has_nulls() for field in self._text.fields):
            scored = rows.filter(pl.any_horizontal(each.is_not_null() for each in values))
            self._dropped["with no score"] += len(rows) - len(scored)
            message = "only one of the two scores is given. Give both, or remove the row"
            lacking = pl.any_horizontal(each.is_null() for each in values)
            refuse_rows(rows := scored, lacking, message, self._name)
        if not score.allowed:
            return rows
        low, high = score.allowed
        for array, field in score.fields.items():
            name = "percentile" if score.percentiles else array
            message = f"{name} {{value}} is outside {low:g} to {high:g}. Is it the right column?"
            outside = ~rows[field].is_between(low, high)
            refuse_rows(rows.select("line", value=rows[field]), outside, message, self._name)
        return rows
