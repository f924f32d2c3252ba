"""What the rest of the build sees of a recipe's files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from regscore.genome.contigs import Contigs
from regscore.store.manifest import InputFile
from regscore_builder.sources.files import File
from regscore_builder.sources.genome import Reference
from regscore_builder.sources.score import ScoreSource
from regscore_builder.sources.signals import Signal
from regscore_builder.sources.variants import pooled_variants


@dataclass(frozen=True)
class RecordFile:
    path: str
    parsed: Path

    def records(self) -> pl.DataFrame:
        """`start` and `end` as loci (a gene table has neither), and the fields in use."""
        return pl.read_parquet(self.parsed, glob=False)


@dataclass
class Inputs:
    """Small enough to send to every task: the data itself lies in the work folder."""

    contigs: Contigs
    reference: Reference
    keys: dict[str, str]
    record_files: dict[str, list[RecordFile]] = field(default_factory=dict)
    signal_files: dict[tuple[str, str], list[Signal]] = field(default_factory=dict)
    variant_folders: dict[str, list[Path]] = field(default_factory=dict)
    score: ScoreSource | None = None
    gene_table: Path | None = None
    cytoband_table: Path | None = None
    provenance: list[InputFile] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)  # optional sources that were not supplied
    notes: list[str] = field(default_factory=list)  # on what was dropped
    read_in_place: list[File] = field(default_factory=list)

    def __contains__(self, name: str) -> bool:
        return name in self.keys

    def key(self, name: str) -> str:
        """A hash of a source's content, or of "genome", "reference", "genes" or "cytobands"."""
        return self.keys[name]

    @property
    def genes(self) -> pl.DataFrame | None:
        """A row for each gene locus, sorted: `name`, `id`, `start`, `end` and `strand`."""
        return pl.read_parquet(self.gene_table, glob=False) if self.gene_table else None

    @property
    def cytobands(self) -> pl.DataFrame | None:
        """Sorted `start`, `end` and `band`."""
        return pl.read_parquet(self.cytoband_table, glob=False) if self.cytoband_table else None

    def files(self, name: str) -> list[RecordFile]:
        return self.record_files[name]

    def records(self, name: str) -> pl.DataFrame:
        """The records of all of a source's files."""
        return pl.concat(file.records() for file in self.files(name))

    def signals(self, name: str, field: str = "score") -> list[Signal]:
        return self.signal_files[name, field]

    def variants(self, name: str) -> Iterator[pl.DataFrame]:
        """Sorted batches of distinct, trimmed `locus`, `ref` and `alt`."""
        return pooled_variants(self.variant_folders[name])

    def check_unchanged(self) -> None:
        """Fail if a bigWig has changed. Every other file was parsed into the work folder."""
        for file in self.read_in_place:
            file.check_unchanged()
