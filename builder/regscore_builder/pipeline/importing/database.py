"""Write imported rows as a store."""

import logging
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from regscore.errors import InputError
from regscore.genome.assembly import check_assembly
from regscore.genome.contigs import contig_of
from regscore.genome.intervals import Intervals, Regions
from regscore.io.checksums import sha256_of
from regscore.store.manifest import DatabaseInfo, InputFile, Provenance
from regscore_builder.pipeline.importing.layouts import ScoreFile
from regscore_builder.pipeline.importing.ordering import RowSorter
from regscore_builder.runtime.work import Work
from regscore_builder.sources import Reference, load_genome
from regscore_builder.store import StoreWriter, new_release, software_versions

log = logging.getLogger(__name__)

_PLACE = ("file", "line", "start", "end")


def import_scores(
    paths: Sequence[Path], layout: str, genome: Path, assembly: str, output: Path, name: str
) -> None:
    """Make the database `output` from files of one `layout`: bed, finsurf, ncer or remm."""
    for path in [*paths, genome]:
        if path.resolve().is_relative_to(output.resolve()):
            raise InputError(f"lies in {output}, which would be replaced. Choose another -o", path)
        if not path.is_file():  # it is read twice, for its rows and for its checksum
            raise InputError("this is not a regular file. Save it to disk first", path)
    with (
        new_release(output) as release,
        tempfile.TemporaryDirectory(dir=release) as unpacked,
        tempfile.TemporaryFile(dir=release) as scratch,
    ):
        contigs, reference = load_genome(genome, Work(Path(unpacked)))
        check_assembly(contigs, assembly, genome)
        files = [ScoreFile(path, layout, contigs, assembly) for path in paths]
        sorter = RowSorter(scratch, contigs, paths)
        _read(files, sorter)
        writer = StoreWriter(release)
        regions = Intervals.union(_write(rows, writer, reference) for rows in sorter)
        if not len(regions):
            message = f"no row has a score on a contig of {genome}. Check --genome and --format"
            raise InputError(message, paths[0])
        inputs = [("genome", genome), *((layout, path) for path in paths)]
        with ThreadPoolExecutor(4) as pool:
            described = list(pool.map(_describe, *zip(*inputs, strict=True)))
        about = DatabaseInfo(
            name=name,
            assembly=assembly,
            simulated=any(file.simulated for file in files),
            reference_complete=bool(reference.known[contig_of(regions.starts)].all()),
            provenance=Provenance(command="import", versions=software_versions(), inputs=described),
        )
        writer.finish(about, contigs, regions)
    log.info("Imported %s positions in %s regions", f"{regions.size:,}", f"{len(regions):,}")


def _read(files: list[ScoreFile], sorter: RowSorter) -> None:
    columns = None
    for number, file in enumerate(files):
        log.info("Reading %s", file.path)
        for rows in file.batches():
            columns = columns or rows.columns
            if rows.columns != columns:
                message = "one score a row, or two? An earlier file differs. Import them apart"
                raise InputError(message, file.path)
            sorter.add(rows.with_columns(file=pl.lit(number, pl.UInt32)))


def _write(rows: pl.DataFrame, writer: StoreWriter, reference: Reference) -> Intervals:
    """Append a value for each base of the rows, and return the regions that they cover."""
    spans = Regions.of(Intervals(rows["start"].to_numpy(), rows["end"].to_numpy()))
    arrays = {column.name: column.to_numpy() for column in rows.drop(_PLACE)}
    covered = Regions.of(spans.merged())
    for first in range(0, spans.size, writer.shard_length):  # one row may span a chromosome
        stop = first + writer.shard_length
        lengths = spans.slice(first, stop).lengths
        low = np.searchsorted(spans.offsets, first, "right") - 1
        for name, values in arrays.items():
            writer.append(name, values[low : low + len(lengths)].repeat(lengths))
        writer.append("ref", reference.bases(covered.slice(first, stop)))
    return covered


def _describe(source: str, path: Path) -> InputFile:
    return InputFile(
        source=source, name=path.name, sha256=sha256_of(path), size=path.stat().st_size
    )
