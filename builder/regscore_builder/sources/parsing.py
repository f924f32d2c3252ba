"""The task that parses one file for one use, into the work folder."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from regscore.errors import InputError, LimitError
from regscore.genome.contigs import Contigs, to_loci
from regscore.io.placing import OTHER_CONTIGS, Placer
from regscore.io.tables.columns import Kind
from regscore_builder.formats.file import NamedFile
from regscore_builder.recipe.sources import NOT_PARSING_KEYS, Format, Source
from regscore_builder.runtime.saving import save_parquet
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.sources import signals, variants
from regscore_builder.sources.files import File, cached_from
from regscore_builder.sources.genome import Reference
from regscore_builder.sources.liftover import USE_LIFTOVER, Chain
from regscore_builder.sources.rows import Role, Rows, bare_name, format_of
from regscore_builder.sources.tally import Tally

MAX_RECORDS = 100_000_000  # in one file; they are held in memory


@dataclass(frozen=True)
class Use:
    role: Role | Literal["score"]
    fields: tuple[tuple[str, Kind], ...] = ()


@dataclass(frozen=True)
class Job:
    """`content_key` stands for the file as its source reads it, whichever fields are in use."""

    file: File
    source: Source
    format: Format
    use: Use
    chain: Chain | None
    content_key: str
    folder: Path
    work: Work

    @staticmethod
    def plan(
        file: File,
        source: Source,
        use: Use,
        chain: Chain | None,
        keys: Mapping[str, str],
        work: Work,
    ) -> "Job":
        format = format_of(file, source)
        options = source.model_dump(exclude=set(NOT_PARSING_KEYS))
        name = bare_name(file) if "file" in {*source.extract, *source.where} else ""
        lifted = chain.folder.name if chain else ""
        content_key = key_of(__name__, file.sha256, format, options, name, lifted, keys["genome"])
        reference = keys["reference"] if use.role == "variants" else ""
        folder = (
            work.folder / "sources" / key_of(__name__, content_key, use.role, use.fields, reference)
        )
        return Job(file, source, format, use, chain, content_key, folder, work)

    def is_done(self) -> bool:
        return self.work.has("sources", self.folder.name)

    def tally(self) -> Tally:
        return Tally.load(self.folder)

    def signal(self, folder: Path) -> signals.Signal:
        blocks = self.file.path if self.format == "bigWig" else folder / "blocks"
        highest = self.source.reduce == "max"
        return signals.Signal(
            NamedFile(blocks, self.file.name), folder / "index.npy", highest, self.chain
        )


def parse(contigs: Contigs, reference: Reference, job: Job) -> None:
    def make(folder: Path) -> None:
        _Parser(job, contigs, reference).write(folder).save(folder)

    cached_from([job.file], job.work, "sources", job.folder.name, make)


class _Parser:
    def __init__(self, job: Job, contigs: Contigs, reference: Reference) -> None:
        self.job = job
        self.contigs = contigs
        self.reference = reference
        assert job.use.role != "score"
        self.rows = Rows(job.file, job.source, job.format, job.use.role, dict(job.use.fields))
        own_contigs = job.chain.old_contigs() if job.chain else contigs
        advice = f"{USE_LIFTOVER}; if only its last bins overrun, set clip = true"
        self.placer = Placer(own_contigs, job.file.name, job.source.clip, advice)
        self.dropped: Counter[str] = Counter()
        self.tally = Tally()

    def write(self, folder: Path) -> Tally:
        role = self.job.use.role
        if role == "signal":
            self._write_signal(folder)
        elif role == "variants":
            variants.write_parts(self._counted(self._variants()), folder)
        else:
            batches = self.rows if role == "gene_table" else self._records()
            self._write_records(self._counted(batches), folder)
        placed = Tally.of_placer(self.placer) + Tally(dropped=dict(self.dropped))
        return self.tally + Tally.of_rows(self.rows) + placed

    def _counted(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for batch in batches:
            self.tally.kept += len(batch)
            filled = {name for name, _ in self.job.use.fields if batch[name].count()}
            self.tally.filled = sorted({*self.tally.filled, *filled})
            yield batch

    def _records(self) -> Iterator[pl.DataFrame]:
        for batch in self.rows:
            batch = self.placer.place(batch)
            if self.job.chain:
                batch = self._lift(batch, self.job.chain)
                if batch.schema.get("strand") == pl.String:
                    turned = pl.col("strand").replace({"+": "-", "-": "+"})
                    batch = batch.with_columns(pl.when("reverse").then(turned).otherwise("strand"))
            yield batch

    def _write_records(self, batches: Iterable[pl.DataFrame], folder: Path) -> None:
        columns = [] if self.job.use.role == "gene_table" else ["start", "end"]
        columns += [name for name, _ in self.job.use.fields]
        held = []
        for batch in batches:
            held.append(batch.select(pl.selectors.by_name(columns)))
            if self.tally.kept > MAX_RECORDS:
                raise LimitError(
                    f"it has over {MAX_RECORDS:,} records. Choose fewer with 'where', or use it "
                    'with op = "value" alone, which streams',
                    self.job.file.name,
                )
        if not held:
            raise InputError("it has no rows", self.job.file.name)
        save_parquet(folder / "records.parquet", pl.concat(held), compression="lz4")

    def _variants(self) -> Iterator[pl.DataFrame]:
        name, chain = self.job.file.name, self.job.chain
        check = variants.ReferenceCheck(self.contigs, self.reference, name)
        for batch in self.rows:
            batch = variants.split_alleles(self.placer.place(batch), name, self.dropped)
            if chain:
                batch = variants.to_forward_strand(self._lift(batch, chain, whole=True))
            yield check.keep_matching(batch)
        check.finish()
        self.dropped["with a REF that is not the reference base"] = check.dropped
        if chain:  # the new assembly has another base there
            self.tally.lifted -= check.dropped
            self.tally.lost += check.dropped

    def _lift(self, batch: pl.DataFrame, chain: Chain, whole: bool = False) -> pl.DataFrame:
        lifted = chain.lift(batch, whole)
        kept = lifted.filter(pl.col("start") < int(to_loci(len(self.contigs), 0)))
        self.tally.lifted += len(lifted)
        self.tally.lost += len(batch) - len(lifted)
        self.dropped[OTHER_CONTIGS] += len(lifted) - len(kept)
        return kept

    def _write_signal(self, folder: Path) -> None:
        job = self.job
        ((name, _),) = job.use.fields
        if job.format != "bigWig":
            batches = self._counted(map(self.placer.place, self.rows))
            signals.write_blocks(batches, name, job.source.reduce == "max", folder)
        else:
            contigs = self.placer.contigs
            self.tally = signals.index_bigwig(job.file, job.source, [name], contigs, folder)
        if job.chain:
            self.tally.lifted, self.tally.lost = job.signal(folder).count_lifted()
