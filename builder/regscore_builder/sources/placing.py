"""Put rows on the genome's contigs, and refuse coordinates from another assembly."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.contigs import Contigs, is_mitochondrial, to_loci
from regscore.errors import AssemblyError, InputError
from regscore.tables import refuse_rows

OTHER_CONTIGS = "on other contigs"
WRONG_ASSEMBLY = "Is the file from another assembly?"
USE_LIFTOVER = "If so, give the source a 'liftover'"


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

    def place(self, rows: pl.DataFrame) -> pl.DataFrame:
        start, end = pl.col("start"), pl.col("end")
        refuse_rows(rows, start < 0, "the position lies before the contig's first base", self.path)
        refuse_rows(rows, start > end, "the start, {start}, lies after the end, {end}", self.path)
        contig = self._contig_indices(rows["chrom"])
        starts, ends = rows["start"].to_numpy(), rows["end"].to_numpy()
        lengths = self.contigs.lengths[contig]
        if self.clip:
            ends = np.where(starts < lengths, np.minimum(ends, lengths), ends)
        beyond = (contig >= 0) & (ends > lengths)
        if beyond.any():
            self._refuse_unless_mitochondrial(rows.with_columns(length=lengths).filter(beyond))
        placed = (contig >= 0) & ~beyond
        kept = placed & (ends > starts)
        self.dropped[OTHER_CONTIGS] += int((~placed).sum())
        self.dropped["without a base (start = end)"] += int((placed & ~kept).sum())
        rows = rows.with_columns(start=to_loci(contig, starts), end=to_loci(contig, ends))
        return rows.drop("chrom").filter(kept)

    def require_any(self, placed: int) -> None:
        if not placed:
            raise InputError(no_contig_matches(list(self.indices), self.contigs), self.path)

    def _contig_indices(self, names: pl.Series) -> NDArray[np.int64]:
        runs = names.rle().struct.unnest()
        distinct = runs["value"].unique(maintain_order=True).to_list()
        self.indices |= {n: self.contigs.index(n) for n in distinct if n not in self.indices}
        indices = [self.indices[name] for name in distinct]
        found = runs["value"].replace_strict(distinct, indices, return_dtype=pl.Int64)
        return np.repeat(found.to_numpy(), runs["len"].to_numpy()).astype(np.int64, copy=False)

    def _refuse_unless_mitochondrial(self, beyond: pl.DataFrame) -> None:
        # hg19 and GRCh37 differ in their mitochondrion alone.
        for row in beyond.unique("chrom", keep="first", maintain_order=True).iter_rows(named=True):
            if not is_mitochondrial(row["chrom"]):
                raise AssemblyError(
                    f"{row['chrom']}:{row['start'] + 1}-{row['end']} lies beyond the contig's "
                    f"{row['length']:,} bases. {WRONG_ASSEMBLY} {self.advice}".rstrip(),
                    self.path,
                    row["line"],
                )


def match_lengths(
    theirs: Contigs, ours: Contigs, path: Path | str, advice: str
) -> NDArray[np.int64]:
    """Our index of each contig that a file's header lists, or -1. Lengths must agree."""
    indices = ours.indices(theirs.names)
    differing = np.flatnonzero((indices >= 0) & (theirs.lengths != ours.lengths[indices]))
    for at in differing:
        if not is_mitochondrial(theirs.names[at]):
            raise AssemblyError(
                f"{theirs.names[at]} has {theirs.lengths[at]:,} bases here, but "
                f"{ours.lengths[indices[at]]:,} in the genome. {advice}",
                path,
            )
    indices[differing] = -1
    return indices


def no_contig_matches(names: Sequence[str], contigs: Contigs) -> str:
    if not names:
        return "it has no rows"
    theirs, ours = ", ".join(names[:3])[:200], ", ".join(contigs.names[:3])
    return (
        f"no row lies on a contig of the genome: it has {theirs}, and the genome {ours}. "
        "Check its contig names and columns"
    )
