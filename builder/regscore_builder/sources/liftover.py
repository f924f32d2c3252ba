"""UCSC chains: moving intervals and per-base values from one assembly to another."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.genome.assembly import match_lengths
from regscore.genome.contigs import Contigs, contig_of, to_loci
from regscore.genome.intervals import Int64s, Intervals, expand
from regscore.io.streams import open_bytes, read_blocks
from regscore_builder.runtime.saving import save_array
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.sources.files import File, cached_from
from regscore_builder.sources.genome import contigs_key
from regscore_builder.sources.rows import bare_name

USE_LIFTOVER = "If so, give the source a 'liftover'"
MIN_MATCH = 0.95  # of an interval's bases, as in UCSC's liftOver


class Pieces(NamedTuple):
    """Parts of some intervals that align without a gap. Both loci are a part's lowest."""

    interval: Int64s
    here: Int64s
    there: Int64s
    length: Int64s
    reverse: NDArray[np.bool_]
    chain: Int64s

    def others(self) -> Intervals:
        """The bases of the other assembly."""
        return Intervals(self.there, self.there + self.length).merged()


@dataclass(frozen=True)
class Chain:
    """Aligned blocks, saved twice: sorted by their loci in the old assembly, and in the new."""

    folder: Path
    name: str

    @staticmethod
    def load(file: File, contigs: Contigs, work: Work) -> "Chain":
        key = key_of(__name__, file.sha256, contigs_key(contigs))
        folder = cached_from([file], work, "chains", key, partial(_save, file, contigs))
        return Chain(folder, bare_name(file))

    def old_contigs(self) -> Contigs:
        return Contigs(*json.loads((self.folder / "contigs.json").read_text()))

    def aligned(self) -> Intervals:
        """The bases of the old assembly that have a place in the new."""
        starts, lengths = np.load(self.folder / "old.npy")[[0, 2]]
        return Intervals(starts, starts + lengths).merged()

    def pieces(self, intervals: Intervals, assembly: str) -> Pieces:
        """Where intervals of the "old" or "new" assembly lie in the other."""
        blocks = np.asarray(np.load(self.folder / f"{assembly}.npy", mmap_mode="r"))
        starts, reach = blocks[0], blocks[5]
        first = np.searchsorted(reach, intervals.starts, "right")
        counts = np.maximum(np.searchsorted(starts, intervals.ends) - first, 0)
        interval = np.repeat(np.arange(len(intervals)), counts)
        starts, others, lengths, reverse, chain, _ = blocks[:, expand(first, counts)]
        here = np.maximum(starts, intervals.starts[interval])
        end = np.minimum(starts + lengths, intervals.ends[interval])
        there = others + np.where(reverse, starts + lengths - end, here - starts)
        columns = (interval, here, there, end - here, reverse > 0, chain)
        return Pieces(*(column[end > here] for column in columns))

    def lift(self, rows: pl.DataFrame, whole: bool = False) -> pl.DataFrame:
        """The rows that one chain aligns, with a new `start` and `end`, and `reverse`.

        With `whole`, every base must align and none may come between.
        """
        intervals = Intervals(rows["start"].to_numpy(), rows["end"].to_numpy())
        pieces = pl.DataFrame(self.pieces(intervals, "old")._asdict())
        spans = pieces.group_by("interval", "chain").agg(
            start=pl.col("there").min(),
            end=(pl.col("there") + pl.col("length")).max(),
            reverse=pl.col("reverse").first(),
            matched=pl.col("length").max() if whole else pl.col("length").sum(),
        )
        needed = intervals.lengths[spans["interval"].to_numpy()] * (1 if whole else MIN_MATCH)
        spans = spans.filter(spans["matched"].to_numpy() >= needed).sort("interval", "chain")
        spans = spans.filter(pl.col("interval").is_first_distinct())
        return rows[spans["interval"]].with_columns(spans.select("start", "end", "reverse"))


def _save(file: File, contigs: Contigs, folder: Path) -> None:
    old, new, blocks = parse_chain(file)
    advice = "The chain must lead from the source's assembly to the recipe's"
    indices = match_lengths(new, contigs, file.name, advice)
    if (indices < 0).all():
        raise InputError(f"it leads to none of the genome's contigs. {advice}", file.name)
    # Blocks on contigs that the recipe leaves out are kept past the last one: they are no loss.
    indices = np.where(indices < 0, len(contigs) + np.arange(len(new)), indices)
    new_contig = contig_of(blocks[1])
    blocks[1] += to_loci(indices[new_contig] - new_contig, 0)
    for name, order in (("old", [0, 1, 2, 3, 4]), ("new", [1, 0, 2, 3, 4])):
        rows = blocks[order]
        rows = rows[:, np.argsort(rows[0], kind="stable")]
        save_array(folder / f"{name}.npy", [*rows, np.maximum.accumulate(rows[0] + rows[2])])
    (folder / "contigs.json").write_text(json.dumps([old.names, old.lengths.tolist()]))


class _Side:
    """One assembly's contigs, and the span that the current chain has still to align."""

    def __init__(self) -> None:
        self.contigs: dict[str, tuple[int, int]] = {}
        self.locus = self.length = self.position = self.end = 0
        self.reverse = False

    def begin(self, name: str, length: str, strand: str, start: str, end: str) -> None:
        index, self.length = self.contigs.setdefault(name, (len(self.contigs), int(length)))
        self.locus, self.position, self.end = int(to_loci(index, 0)), int(start), int(end)
        self.reverse = bool("+-".index(strand))
        if not 0 <= self.position <= self.end <= self.length == int(length) < 1 << 32:
            raise ValueError

    def take(self, size: int, gap: int) -> int:
        """The lowest locus of the next block. On the reverse strand, chains count from the end."""
        start = self.length - self.position - size if self.reverse else self.position
        self.position += size + gap
        if min(size, gap) < 0 or self.position > self.end:
            raise ValueError
        return self.locus + start

    def as_contigs(self) -> Contigs:
        return Contigs(list(self.contigs), [length for _, length in self.contigs.values()])


def parse_chain(file: File) -> tuple[Contigs, Contigs, Int64s]:
    """Both assemblies, and rows of old locus, new locus, length, reverse and the chain's rank.

    The chain with the highest score has rank 0.
    """
    old, new, blocks, line = _Side(), _Side(), [], 0
    scores: list[float] = []
    with open_bytes(file.path, file.name) as stream:
        for first, block in read_blocks(stream, file.name):
            for line, text in enumerate(block.decode(errors="replace").split("\n")[:-1], first):
                words = text.split()
                if not words or text.startswith("#"):
                    continue
                try:
                    if words[0] == "chain":
                        if len(words) < 12 or old.position < old.end or new.position < new.end:
                            raise ValueError
                        old.begin(*words[2:7])
                        new.begin(*words[7:12])
                        scores.append(float(words[1]))
                    else:
                        size, old_gap, new_gap = map(
                            int, words if words[1:] else [*words, "0", "0"]
                        )
                        loci = old.take(size, old_gap), new.take(size, new_gap)
                        blocks.append((*loci, size, old.reverse != new.reverse, len(scores) - 1))
                except ValueError:
                    message = f"{text[:80]!r} is not a valid line of a UCSC chain file here"
                    raise InputError(message, file.name, line) from None
    if not scores or not blocks or old.position < old.end:
        raise InputError("the chain file is empty or cut short", file.name, line or None)
    rows = np.array(blocks, np.int64).T
    rows[4] = np.argsort(np.argsort(-np.array(scores), kind="stable"))[rows[4]]
    return old.as_contigs(), new.as_contigs(), rows
