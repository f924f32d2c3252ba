"""A contig as a Parquet file: a row for each position, in the columns of a region's look-up."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from regscore.genome.contigs import Contigs, contig_of
from regscore.genome.intervals import Int64s
from regscore.lookup.regions import region_frames
from regscore.store import Store
from regscore_builder.export.exporter import Exporter, header_facts
from regscore_builder.export.spans import Span
from regscore_builder.formats.appending import append, confirm

ROW_GROUP = 1 << 19


@dataclass(frozen=True)
class Parquet(Exporter):
    """Parquet files cannot be joined, so one worker writes each whole, a row group at a time."""

    def cuts(self, store: Store) -> Int64s:
        return np.zeros(1, np.int64)

    def save_part(self, span: Span, contigs: Contigs, path: Path) -> None:
        import polars as pl
        import pyarrow as pa
        import pyarrow.parquet as pq

        store = span.store
        chrom = pl.lit(contigs.names[contig_of(span.regions.starts[0])])

        def table_of(piece: Span) -> pa.Table:
            frame = pl.concat(region_frames(store, piece.regions, percentiles=True))
            return frame.with_columns(chrom=chrom).to_arrow()

        schema = table_of(Span(store, span.first, span.first + 1)).schema
        facts = header_facts(store, "scores and percentiles of each position; pos counts from 1")
        with pq.ParquetWriter(
            path,
            schema.with_metadata(facts),
            compression="zstd",
            use_dictionary=[name for name in schema.names if name != "pos"],
            column_encoding={"pos": "DELTA_BINARY_PACKED"},
            sorting_columns=[pq.SortingColumn(schema.get_field_index("pos"))],
            write_page_checksum=True,
        ) as writer:
            for piece in span.pieces(ROW_GROUP):
                writer.write_table(table_of(piece), ROW_GROUP)
        confirm(pq.read_metadata(os.fspath(path)).num_rows == span.stop - span.first)

    def load_part(self, path: Path) -> Path:
        return path

    def writer(self, file: BinaryIO, store: Store, contigs: Contigs) -> "_Copy":
        return _Copy(file)


@dataclass(frozen=True)
class _Copy:
    file: BinaryIO

    def add(self, part: Path) -> None:
        with part.open("rb") as source:
            while block := source.read(1 << 22):
                append(self.file, block)

    def finish(self) -> None:
        """The part was the whole file."""
