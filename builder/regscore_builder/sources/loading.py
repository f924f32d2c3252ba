"""Parse and check every file of a recipe, before any long work starts."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from regscore.errors import InputError
from regscore.store.manifest import InputFile
from regscore_builder.formats.file import NamedFile
from regscore_builder.formats.tables import COORDINATES
from regscore_builder.recipe import Recipe
from regscore_builder.recipe.sources import GENE_MODEL_SOURCES, Source
from regscore_builder.runtime.saving import save_parquet
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources.files import File, cached_from, expand_braces, unpack_members
from regscore_builder.sources.genes import save_gene_model
from regscore_builder.sources.genome import contigs_key, read_cytobands, read_genome
from regscore_builder.sources.inputs import Inputs, RecordFile
from regscore_builder.sources.liftover import Chain
from regscore_builder.sources.locating import Located, Problems
from regscore_builder.sources.parsing import Job, Use, parse
from regscore_builder.sources.review import review
from regscore_builder.sources.rows import bare_name
from regscore_builder.sources.score import ScoreSource, describe_files
from regscore_builder.sources.signals import Signal, write_blocks
from regscore_builder.sources.tally import Tally
from regscore_builder.sources.uses import uses_of

log = logging.getLogger(__name__)

LARGE_BYTES = 200 << 20  # larger files wait until the smaller ones have passed


def load_inputs(
    recipe: Recipe, work: Work, workers: Workers, problems: list[InputError] | None = None
) -> Inputs:
    """Raises one error that lists every fault found.

    Given a list of `problems`, it downloads nothing, adds the faults to that list and leaves the
    sources at fault out. It then raises only if the genome's contigs cannot be read.
    """
    loader = _Loader(recipe, work, problems)
    inputs = loader.load(workers)
    for note in inputs.notes if problems is None else []:
        log.info("%s", note)
    return inputs


def _attempt(task: Callable[[], object]) -> InputError | None:
    try:
        task()
    except InputError as error:
        return error
    return None


class _Loader:
    def __init__(self, recipe: Recipe, work: Work, problems: list[InputError] | None) -> None:
        self.recipe = recipe
        self.work = work
        self.keep_going = problems is not None
        self.problems = Problems([] if problems is None else problems)
        self.uses = {  # a published score is not parsed here: its regions say what to read
            name: [use for use in uses if use.role != "score"]
            for name, uses in uses_of(recipe).items()
        }
        self.located = Located(recipe, work, self.problems, download=not self.keep_going)
        self.files = {name: self.located.source_files(recipe.sources[name]) for name in self.uses}
        self.genes = self.located.file(recipe.genome.genes)
        self.cytobands = self.located.file(recipe.genome.cytobands)
        self.inputs = self._read_genome()

    def load(self, workers: Workers) -> Inputs:
        jobs = {}
        for name, files in self.files.items():
            with self.problems.noting():
                if files and self.uses[name]:
                    jobs[name] = self._jobs(name, files)
                elif files == []:
                    self._add_absent(name)
        with self.problems.noting():
            self._add_cytobands()
        self._parse([job for uses in jobs.values() for each in uses for job in each], workers)
        self._add_genes()
        for name, uses in jobs.items():
            with self.problems.noting():
                if all(job.is_done() for each in uses for job in each):
                    self._add_source(name, uses)
        with self.problems.noting():
            self._add_score()
        self._stop_at_problems()
        return self.inputs

    def _stop_at_problems(self) -> None:
        if self.problems.errors and not self.keep_going:
            raise self.problems.as_one()

    def _read_genome(self) -> Inputs:
        genome = self.recipe.genome
        sizes, fastas = self.located.file(genome.sizes), self.located.files(genome.fasta) or []
        self._stop_at_problems()
        with self.problems.noting():
            if sizes or fastas:
                contigs, reference = read_genome(sizes, fastas, genome.contigs, self.work)
                keys = {name: "" for name in ("genes", "cytobands") if not getattr(genome, name)}
                keys["genome"] = contigs_key(contigs)
                keys["reference"] = key_of(
                    __name__, keys["genome"], [file.sha256 for file in fastas]
                )
                credits = _credits("sizes", [sizes] if sizes else []) + _credits("fasta", fastas)
                return Inputs(contigs, reference, keys, provenance=credits)
        raise self.problems.as_one()

    def _add_cytobands(self) -> None:
        if not (file := self.cytobands):
            return

        def make(folder: Path) -> None:
            save_parquet(folder / "bands.parquet", read_cytobands(file, self.inputs.contigs))

        key = key_of(__name__, file.sha256, self.inputs.key("genome"))
        folder = cached_from([file], self.work, "cytobands", key, make)
        self.inputs.cytoband_table, self.inputs.keys["cytobands"] = folder / "bands.parquet", key
        self.inputs.provenance += _credits("cytobands", [file])

    def _genes_key(self, file: File) -> str:
        return key_of(__name__, file.sha256, self.inputs.key("genome"))

    def _add_genes(self) -> None:
        if not self.genes or not self.work.has("genes", key := self._genes_key(self.genes)):
            return
        inputs, folder = self.inputs, self.work.folder / "genes" / key
        inputs.gene_table, inputs.keys["genes"] = folder / "genes.parquet", key
        inputs.provenance += _credits("genes", [self.genes])
        for name in GENE_MODEL_SOURCES:
            if name not in self.recipe.sources:  # a source of the same name takes its place
                inputs.record_files[name] = [
                    RecordFile(self.genes.name, folder / f"{name}.parquet")
                ]
                inputs.keys[name] = key_of(__name__, key, name)

    def _jobs(self, name: str, files: list[File]) -> list[list[Job]]:
        """For each use of a source, a job for each file."""
        source, inputs = self.recipe.sources[name], self.inputs
        chain, files = self._chain(source), self._members(source, files)
        return [
            [Job.plan(file, source, use, chain, inputs.keys, self.work) for file in files]
            for use in self.uses[name]
        ]

    def _chain(self, source: Source) -> Chain | None:
        file = self.located.file(source.liftover)
        return Chain.load(file, self.inputs.contigs, self.work) if file else None

    def _members(self, source: Source, files: list[File]) -> list[File]:
        if patterns := expand_braces(source.member):
            return [each for file in files for each in unpack_members(file, patterns, self.work)]
        return files

    def _add_score(self) -> None:
        recipe, inputs, score = self.recipe, self.inputs, self.recipe.score
        if not score or not (files := self.files[score.source]):
            return
        name, source = score.source, recipe.sources[score.source]
        if self.uses[name] and name not in inputs:  # its other use is at fault
            return
        described = describe_files(self._members(source, files), recipe, self.work)
        chain = self._chain(source)
        inputs.score = ScoreSource(
            recipe, described, inputs.contigs, inputs.reference, chain, self.work
        )
        inputs.read_in_place += [f.text.file for f in described if f.text.format == "bigWig"]
        inputs.keys[name] = key_of(__name__, inputs.score.key, inputs.keys.get(name))
        if not self.uses[name]:
            inputs.provenance += _credits(
                name, [*files, *(self.located.files(source.liftover) or [])]
            )

    def _parse(self, jobs: Sequence[Job], workers: Workers) -> None:
        contigs, reference = self.inputs.contigs, self.inputs.reference
        tasks: list[tuple[File, Callable[[], object]]] = [
            (job.file, partial(parse, contigs, reference, job))
            for job in {job.folder: job for job in jobs if not job.is_done()}.values()
        ]
        if (genes := self.genes) and not self.work.has("genes", key := self._genes_key(genes)):
            make = partial(save_gene_model, genes, contigs)
            tasks.append((genes, partial(cached_from, [genes], self.work, "genes", key, make)))
        workers.require_visible(
            [*{job.file.path for job in jobs}, *(file.path for file, _ in tasks)]
        )
        tasks.sort(key=lambda task: -task[0].size)
        for large, label in ((False, "Reading the sources"), (True, "Reading the large sources")):
            chosen = [task for file, task in tasks if (file.size > LARGE_BYTES) == large]
            if large and chosen:
                self._stop_at_problems()
            for error in filter(None, workers.map(_attempt, chosen, label)):
                self.problems.add(error)

    def _add_source(self, name: str, uses: list[list[Job]]) -> None:
        inputs, whole_genome = self.inputs, not self.recipe.genome.contigs
        source, notes = self.recipe.sources[name], []
        for jobs in uses:
            contigs = jobs[0].chain.old_contigs() if jobs[0].chain else inputs.contigs
            tallies = {job.file.name: job.tally() for job in jobs}
            notes += review(name, source, dict(jobs[0].use.fields), tallies, contigs, whole_genome)
        used = {*COORDINATES, "ref", "alt", *source.where, *source.extract, "CLNSIG", "CLNREVSTAT"}
        used.update(field for use in self.uses[name] for field, _ in use.fields)
        notes += [f"{name}: nothing uses the column '{c}'" for c in source.columns if c not in used]
        inputs.notes += dict.fromkeys(notes)
        for jobs in uses:
            role, fields = jobs[0].use.role, jobs[0].use.fields
            if role == "signal":
                inputs.signal_files[name, fields[0][0]] = [job.signal(job.folder) for job in jobs]
                inputs.read_in_place += [job.file for job in jobs if job.format == "bigWig"]
            elif role == "variants":
                inputs.variant_folders[name] = [job.folder for job in jobs]
            else:
                parsed = [RecordFile(job.file.name, job.folder / "records.parquet") for job in jobs]
                inputs.record_files[name] = parsed
        labelled = inputs.key("reference") if name in inputs.variant_folders else ""
        inputs.keys[name] = key_of(__name__, [job.content_key for job in uses[0]], labelled)

        tallies = {job.file.name: job.tally() for job in uses[0]}
        for file in self.files[name] or []:  # an archive is credited with its members' losses
            own = [tallies[file.name]] if file.name in tallies else list(tallies.values())
            inputs.provenance += _credits(name, [file], sum(own, Tally()).lost_share)
        chain = self.located.files(source.liftover)
        inputs.provenance += _credits(name, chain or [])

    def _add_absent(self, name: str) -> None:
        """An optional source without files has one that is empty."""
        inputs = self.inputs
        for use in self.uses[name]:
            folder = self.work.cached(
                "sources", key_of(__name__, use.fields), partial(_write_empty, use)
            )
            if use.role == "signal":
                empty = Signal(NamedFile(folder / "blocks", name), folder / "index.npy")
                inputs.signal_files[name, use.fields[0][0]] = [empty]
            elif use.role == "variants":
                inputs.variant_folders[name] = []
            else:
                inputs.record_files[name] = [RecordFile(name, folder / "records.parquet")]
        inputs.keys[name] = key_of(__name__, "absent")
        inputs.absent.append(name)
        inputs.notes.append(f"{name}: this optional source is absent, and counts as empty")


def _write_empty(use: Use, folder: Path) -> None:
    fields = {name: pl.Float64 if kind == "number" else pl.String for name, kind in use.fields}
    empty = pl.DataFrame(schema={"start": pl.Int64, "end": pl.Int64, **fields})
    save_parquet(folder / "records.parquet", empty)
    write_blocks([], "", True, folder)


def _credits(source: str, files: Sequence[File], lost: float | None = None) -> list[InputFile]:
    return [
        InputFile(
            source=source, name=bare_name(file), sha256=file.sha256, size=file.size, lost=lost
        )
        for file in files
    ]
