"""Put rows on the genome's contigs, and refuse coordinates from another assembly."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from regscore.errors import InputError
from regscore.genome.assembly import WRONG_ASSEMBLY, past_the_end
from regscore.genome.contigs import Contigs, to_loci
from regscore.genome.intervals import Int64s
from regscore.io.tables import refuse_rows

OTHER_CONTIGS = "on other contigs"


class Placer:
    """Turns batches of `line`, `chrom`, `start` and `end` into loci, counting what it drops."""

    def __init__(
        self, contigs: Contigs, path: Path | str, clip: bool = False, advice: str = ""
    ) -> None:
        self.advice = advice
        self.contigs = contigs
        self.path = path
        self.clip = clip
        self.dropped: Counter[str] = Counter()
        self.indices: dict[str, int] = {}  # of every name met

    def place(self, rows: pl.DataFrame, keep_empty: bool = False) -> pl.DataFrame:
        start, end = pl.col("start"), pl.col("end")
        refuse_rows(rows, start < 0, "the position lies before the contig's first base", self.path)
        refuse_rows(rows, start > end, "the start, {start}, lies after the end, {end}", self.path)
        contig = contig_indices(self.contigs, rows["chrom"], self.indices)
        starts, ends = rows["start"].to_numpy(), rows["end"].to_numpy()
        if self.clip:
            lengths = self.contigs.lengths[contig]
            ends = np.where(starts < lengths, np.minimum(ends, lengths), ends)

        def describe(row: int) -> tuple[str, Path | str, int]:
            place = f"{rows['chrom'][row]}:{starts[row] + 1}-{ends[row]}"
            return place, self.path, rows["line"][row]

        advice = f"{WRONG_ASSEMBLY} {self.advice}".rstrip()
        placed = (contig >= 0) & ~past_the_end(self.contigs, contig, ends, advice, describe)
        kept = placed if keep_empty else placed & (ends > starts)
        self.dropped[OTHER_CONTIGS] += int((~placed).sum())
        self.dropped["without a base (start = end)"] += int((placed & ~kept).sum())
        rows = rows.with_columns(start=to_loci(contig, starts), end=to_loci(contig, ends))
        return rows.drop("chrom").filter(kept)

    def require_any(self, placed: int) -> None:
        if not placed:
            raise InputError(no_contig_matches(list(self.indices), self.contigs), self.path)


def contig_indices(contigs: Contigs, names: pl.Series, met: dict[str, int] | None = None) -> Int64s:
    """Each row's contig, or -1. `met` remembers the index of each name from batch to batch."""
    met = {} if met is None else met
    runs = names.rle().struct.unnest()
    distinct = runs["value"].unique(maintain_order=True).to_list()
    met |= {name: contigs.index(name) for name in distinct if name not in met}
    indices = [met[name] for name in distinct]
    found = runs["value"].replace_strict(distinct, indices, return_dtype=pl.Int64)
    return np.repeat(found.to_numpy(), runs["len"].to_numpy()).astype(np.int64, copy=False)


def no_contig_matches(names: Sequence[str], contigs: Contigs) -> str:
    if not names:
        return "it has no rows"
    theirs, ours = ", ".join(names[:3])[:200], ", ".join(contigs.names[:3])
    return (
        f"no row lies on a contig of the genome: it has {theirs}, and the genome {ours}. "
        "Check its contig names and columns"
    )
