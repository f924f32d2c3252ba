"""What every kind of exported file provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, ClassVar, Protocol

import numpy as np

from regscore.genome.contigs import Contigs, contig_of
from regscore.genome.intervals import Int64s
from regscore.store import Store
from regscore.version import VERSION
from regscore_builder.export.spans import Span, even_cuts, runs_of
from regscore_builder.export.tracks import DECIMALS, Track, typical_run_length
from regscore_builder.formats.bbi.bigwig import encode_values
from regscore_builder.formats.bbi.writing import BigPart, BigWriter, Schema
from regscore_builder.formats.bbi.zooms import bin_sizes
from regscore_builder.formats.tabix import Preset, TabixWriter, TextPart, encode_rows
from regscore_builder.formats.text import TextColumn, TextRows


class Writer(Protocol):
    def add(self, part: Any) -> None: ...

    def finish(self) -> None:
        """Complete the file, and read it back."""


class Exporter(ABC):
    """Makes one kind of file. Exporters that are equal give the same bytes."""

    def cuts(self, store: Store) -> Int64s:
        """The offsets at which the file's parts start."""
        return even_cuts(store)

    @abstractmethod
    def encode(self, span: Span, contigs: Contigs) -> object:
        """A part of the file, made on a worker; None if the span adds nothing."""

    @abstractmethod
    def writer(self, file: BinaryIO, store: Store, contigs: Contigs) -> Writer: ...


class IndexedTable(Exporter):
    """Bgzipped rows with a tabix index."""

    preset: ClassVar[Preset]

    @abstractmethod
    def header(self, store: Store, contigs: Contigs) -> list[str]: ...

    @abstractmethod
    def rows(self, span: Span, contigs: Contigs) -> Iterator[TextRows]: ...

    def encode(self, span: Span, contigs: Contigs) -> TextPart | None:
        return encode_rows(self.rows(span, contigs))

    def writer(self, file: BinaryIO, store: Store, contigs: Contigs) -> TabixWriter:
        header = "".join(f"{line}\n" for line in self.header(store, contigs))
        return TabixWriter(file, contigs, self.preset, header)


@dataclass(frozen=True)
class BigWig(Exporter):
    track: Track
    bin_sizes: tuple[int, ...]

    @staticmethod
    def of(store: Store, track: Track) -> "BigWig":
        # A zoom level pays only where its records replace many values.
        smallest = max(256, 16 * typical_run_length(store, track))
        return BigWig(track, bin_sizes(smallest, store.contigs))

    def encode(self, span: Span, contigs: Contigs) -> BigPart | None:
        runs = runs_of(span, [self.track])
        values = self.track.decode(span.store, runs.values[0]).astype(np.float32)
        values /= 10**DECIMALS
        return encode_values(runs.starts, runs.ends, values, self.bin_sizes)

    def writer(self, file: BinaryIO, store: Store, contigs: Contigs) -> BigWriter:
        return BigWriter(file, contigs, self.bin_sizes, Schema())


def identity(store: Store) -> dict[str, str]:
    """What every header says of its database. The store admits only plain words in these."""
    about = store.about
    facts = {"database": about.name, "version": store.manifest.build_id, "assembly": about.assembly}
    return facts | ({"simulated": "true"} if about.simulated else {}) | {"regscore": VERSION}


def identity_lines(store: Store, content: str) -> list[str]:
    return [f"##{key}={value}" for key, value in (identity(store) | {"content": content}).items()]


def contig_column(loci: Int64s, contigs: Contigs) -> TextColumn:
    """The contig names of sorted loci."""
    first, last = contig_of(loci[[0, -1]])
    return TextColumn(contig_of(loci) - first, words=contigs.names[first : last + 1])
