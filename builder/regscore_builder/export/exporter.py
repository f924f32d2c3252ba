"""What every kind of exported file provides."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Protocol

import numpy as np

from regscore.genome.contigs import Contigs, contig_of
from regscore.genome.intervals import Int64s
from regscore.pages.card import lift_notes
from regscore.store import Store
from regscore.version import VERSION
from regscore_builder.export.spans import Span, even_cuts
from regscore_builder.export.tracks import Track, scored_runs, typical_run_length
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
    def save_part(self, span: Span, contigs: Contigs, path: Path) -> None:
        """Make a part of the file, on a worker."""

    @abstractmethod
    def load_part(self, path: Path) -> object:
        """That part as the writer takes it; None if it adds nothing."""

    @abstractmethod
    def writer(self, file: BinaryIO, store: Store, contigs: Contigs) -> Writer: ...


class Encoder(Exporter):
    """An exporter whose parts are small enough to be made in memory."""

    @abstractmethod
    def encode(self, span: Span, contigs: Contigs) -> object: ...

    def save_part(self, span: Span, contigs: Contigs, path: Path) -> None:
        with path.open("wb") as file:
            pickle.dump(self.encode(span, contigs), file, pickle.HIGHEST_PROTOCOL)

    def load_part(self, path: Path) -> object:
        with path.open("rb") as file:
            return pickle.load(file)


class IndexedTable(Encoder):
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
class BigWig(Encoder):
    track: Track
    bin_sizes: tuple[int, ...]

    @staticmethod
    def of(store: Store, track: Track) -> "BigWig":
        # A zoom level pays only where its records replace many values.
        smallest = max(256, 16 * typical_run_length(store, track))
        return BigWig(track, bin_sizes(smallest, store.contigs))

    def encode(self, span: Span, contigs: Contigs) -> BigPart | None:
        runs = scored_runs(span, [self.track])
        values = (runs.values[0] / 10 ** self.track.decimals(span.store)).astype(np.float32)
        return encode_values(runs.starts, runs.ends, values, self.bin_sizes)

    def writer(self, file: BinaryIO, store: Store, contigs: Contigs) -> BigWriter:
        return BigWriter(file, contigs, self.bin_sizes, Schema())


def identity(store: Store) -> dict[str, str]:
    """What every header says of its database. The store admits only plain words in these."""
    about = store.about
    facts = {"database": about.name, "version": store.manifest.build_id, "assembly": about.assembly}
    return facts | ({"simulated": "true"} if about.simulated else {}) | {"regscore": VERSION}


def header_facts(store: Store, content: str) -> dict[str, str]:
    """The identity, what the file holds, and what a reader of a published score must know."""
    facts = identity(store) | {"content": content}
    if store.scale.higher == "better":
        facts["direction"] = "a lower score, and a higher percentile, is more damaging"
    if notes := lift_notes(store):
        facts["lifted"] = " ".join(" ".join(notes).split())  # a chain's name is any text
    return facts


def identity_lines(store: Store, content: str) -> list[str]:
    return [f"##{key}={value}" for key, value in header_facts(store, content).items()]


def contig_column(loci: Int64s, contigs: Contigs) -> TextColumn:
    """The contig names of sorted loci."""
    first, last = contig_of(loci[[0, -1]])
    return TextColumn(contig_of(loci) - first, words=contigs.names[first : last + 1])
