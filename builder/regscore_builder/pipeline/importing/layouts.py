"""The layouts of published score files, each read into the same checked rows."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from regscore.errors import AssemblyError, InputError
from regscore.genome.assembly import same_assembly
from regscore.genome.contigs import Contigs
from regscore.inspect.info import listing
from regscore.io.placing import OTHER_CONTIGS, Placer
from regscore.io.tables import CHROM, END, POS_NAMES, START, Column, Table, open_table, refuse_rows
from regscore.store import encode_scores

log = logging.getLogger(__name__)

_SPAN = {"chrom": CHROM, "start": START, "end": END}
_ALLELES = ("transition", "transversion")
_NO_ROWS = "there are no rows here. Download the file again"
_FINSURF_COLUMNS = 7


def _value(number: int, *names: str) -> Column:
    return Column("number", number, names, nullable=True)


def _columns(table: Table, layout: str) -> dict[str, Column]:
    """A file of another layout would give plausible numbers, so the width must fit too."""
    row = table.typical_row
    width = len(row)

    def has_only(columns: dict[str, Column]) -> bool:
        return width >= len(columns) and not "".join(row[len(columns) :]).strip()

    if layout == "remm":
        pos = Column("integer", 2, POS_NAMES)
        columns = {"chrom": CHROM, "pos": pos, "score": _value(3, "score", "probability")}
        fits, needed = has_only(columns), "chrom, position and score"
    elif layout == "ncer":
        columns = _SPAN | {"percentile": _value(4, "percentile")}
        fits, needed = has_only(columns), "chrom, start, end and percentile"
    elif layout == "finsurf":
        columns = _SPAN | {
            "transition": _value(6, "transition"),
            "transversion": _value(-1, "transversion"),
        }
        fits, needed = width >= _FINSURF_COLUMNS, f"{_FINSURF_COLUMNS} or more"
    else:
        titles = {title.lower() for title in table.header(_SPAN)}
        named = next((names for names in (_ALLELES, ("score",)) if titles >= {*names}), None)
        names = named or (_ALLELES if width > len(_SPAN) + 1 else ("score",))
        columns = _SPAN | {name: _value(at, name) for at, name in enumerate(names, 4)}
        fits = bool(named) or has_only(columns)
        needed = "chrom, start, end and one score, or transition and transversion"
    if not fits:
        raise InputError(
            f"the rows have {width} columns, but --format {layout} has {needed}. "
            "Check the format, or cut the file to those columns",
            table.name,
        )
    return columns


class ScoreFile:
    """One input. Whether it is `simulated` is known once its rows have been read."""

    def __init__(self, path: Path, layout: str, contigs: Contigs, assembly: str) -> None:
        self.path, self._layout, self._assembly = path, layout, assembly
        self._placer = Placer(contigs, path, advice="Check --genome")
        self.simulated = False

    def batches(self) -> Iterator[pl.DataFrame]:
        """`line`, `start` and `end` as loci, then a column for each array of the store."""
        count = 0
        with open_table(self.path) as table:
            self._read_comments(table.comments)
            if not table.typical_row:
                raise InputError(_NO_ROWS, self.path)
            columns = _columns(table, self._layout)
            values = [name for name, column in columns.items() if column.kind == "number"]
            for batch in table.batches(columns):
                count += batch.height
                if "pos" in columns:
                    message = "position {pos} is not 1-based, as this format's are"
                    refuse_rows(batch, pl.col("pos") < 1, message, self.path)
                    batch = batch.with_columns(start=pl.col("pos") - 1, end="pos")
                message = "start {start} is not below end {end}. BED is 0-based and half-open"
                refuse_rows(batch, pl.col("start") >= pl.col("end"), message, self.path)
                batch = self._placer.place(self._scored(batch, values))
                if batch.height:
                    yield batch.select("line", "start", "end", *_arrays(batch, values))
        if not count:
            raise InputError(_NO_ROWS, self.path)
        self._warn_of_dropped_rows()

    def _warn_of_dropped_rows(self) -> None:
        for reason, count in (+self._placer.dropped).items():
            unknown = [name for name, index in self._placer.indices.items() if index < 0]
            names = f" ({listing(unknown)})" if unknown and reason == OTHER_CONTIGS else ""
            log.warning("%s: rows left out %s: %s%s", self.path, reason, f"{count:,}", names)

    def _read_comments(self, comments: list[str]) -> None:
        """regscore's own exports state their assembly, and whether they are simulated."""
        self.simulated = "##simulated=true" in comments
        for comment in comments:
            key, _, stated = comment.strip().partition("=")
            if key == "##assembly" and not same_assembly(stated, self._assembly):
                message = f"the header gives the assembly {stated[:80]}, not {self._assembly}"
                raise AssemblyError(f"{message}. Check --assembly and --genome", self.path)

    def _scored(self, batch: pl.DataFrame, values: list[str]) -> pl.DataFrame:
        """Without the rows that hold no score: their positions have none, which is not zero."""
        if any(batch[name].has_nulls() for name in values):
            scored = batch.filter(pl.any_horizontal(pl.col(values).is_not_null()))
            self._placer.dropped["with no score"] += batch.height - scored.height
            message = "only one of the two scores is given. Give both, or remove the row"
            refuse_rows(scored, pl.any_horizontal(pl.col(values).is_null()), message, self.path)
            batch = scored
        for name in values:
            highest = 100 if name == "percentile" else 1
            remedy = "Check --format" if highest > 1 else "For percentiles, use --format ncer"
            message = f"{name} {{{name}}} is outside 0-{highest}. {remedy}"
            refuse_rows(batch, ~pl.col(name).is_between(0, highest), message, self.path)
        return batch


def _arrays(batch: pl.DataFrame, values: list[str]) -> list[pl.Series]:
    if values == ["percentile"]:
        percentiles = batch["percentile"].to_numpy()
        return [
            pl.Series("score", encode_scores(percentiles / 100)),
            pl.Series("percentile", percentiles.astype(np.float32)),
        ]
    return [pl.Series(name, encode_scores(batch[name].to_numpy())) for name in values]
