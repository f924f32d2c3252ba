"""Features and per-feature contributions at chosen positions."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from regscore.explain import explain_offsets
from regscore.genome.contigs import Contigs, contig_of, position_of
from regscore.genome.intervals import Int64s, Intervals, Regions
from regscore.lookup.regions import region_frames
from regscore.store import Store
from regscore.store.scores import CLASSES
from regscore_builder.export.exporter import IndexedTable, identity_lines
from regscore_builder.export.spans import Span
from regscore_builder.formats import tabix
from regscore_builder.formats.text import TextRows, frame_rows


@dataclass(frozen=True)
class _Chosen(IndexedTable):
    """Rows for `chosen`, which holds scored positions only."""

    chosen: Regions
    preset = tabix.POSITIONS
    content: ClassVar[str]
    part_length: ClassVar[int]

    @abstractmethod
    def columns(self, store: Store) -> list[str]:
        """The names of those that follow the contig and the position."""

    @abstractmethod
    def frames(self, store: Store, chosen: Regions) -> Iterator[tuple[Int64s, pl.DataFrame]]:
        """Batches of those columns, with the locus of each row."""

    def cuts(self, store: Store) -> Int64s:
        firsts = self.chosen.loci_at(np.arange(0, self.chosen.size, self.part_length))
        return store.regions().locate(firsts)

    def header(self, store: Store, contigs: Contigs) -> list[str]:
        names = ["#chrom", "pos", *self.columns(store)]
        return [*identity_lines(store, self.content), "\t".join(names)]

    def rows(self, span: Span, contigs: Contigs) -> Iterator[TextRows]:
        first, last = span.store.regions().loci_at(np.array([span.first, span.stop - 1]))
        chosen = self.chosen.slice(*self.chosen.rank(np.array([first, last + 1])))
        if not len(chosen):
            return
        names = pl.Series(contigs.names)
        for loci, frame in self.frames(span.store, chosen):
            place = pl.DataFrame({"#": names.gather(contig_of(loci)), "@": position_of(loci) + 1})
            yield frame_rows(loci, loci + 1, place.hstack(frame))


@dataclass(frozen=True)
class Features(_Chosen):
    content = "features, as the model saw them"
    part_length = 1 << 17

    def columns(self, store: Store) -> list[str]:
        return next(region_frames(store, Intervals.at([]), features=True)).columns[2:]

    def frames(self, store: Store, chosen: Regions) -> Iterator[tuple[Int64s, pl.DataFrame]]:
        loci, done = chosen.loci(), 0
        for frame in region_frames(store, chosen, features=True):
            yield loci[done : done + len(frame)], frame.drop("chrom", "pos")
            done += len(frame)


@dataclass(frozen=True)
class Contributions(_Chosen):
    content = "contributions, which with the baseline sum to the score (XGBoost: to its log-odds)"
    part_length = 1 << 12

    def columns(self, store: Store) -> list[str]:
        return ["class", "score", "baseline", *(each.name for each in store.about.features)]

    def frames(self, store: Store, chosen: Regions) -> Iterator[tuple[Int64s, pl.DataFrame]]:
        loci = chosen.loci()
        offsets = store.regions().locate(loci)
        codes = np.column_stack([store[name].take(offsets) for name in store.score_arrays])
        transversion = np.tile([False, True], len(loci))
        explained = explain_offsets(store, offsets.repeat(2), transversion)
        numbers = [store.scale.decode(codes.ravel()), explained.baseline, explained.contributions]
        frame = pl.DataFrame(np.column_stack(numbers).round(6) + 0.0, orient="row")  # no -0.0
        yield loci.repeat(2), frame.insert_column(0, pl.Series(CLASSES * len(loci)))
