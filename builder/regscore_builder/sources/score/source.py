"""Read a published score's files into the work folder: a file, or a part of a table, to a task."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regscore.errors import InputError
from regscore.genome.contigs import Contigs, to_loci
from regscore.genome.intervals import Intervals
from regscore_builder.formats.tabix_index import TabixIndex, read_index
from regscore_builder.recipe import Recipe
from regscore_builder.recipe.sources import NOT_PARSING_KEYS
from regscore_builder.runtime.saving import save_array
from regscore_builder.runtime.work import Work, digest_of, key_of
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources.files import cached_from
from regscore_builder.sources.genome import Reference, contigs_key
from regscore_builder.sources.liftover import Chain
from regscore_builder.sources.review import check_loss, review
from regscore_builder.sources.rows import bare_name
from regscore_builder.sources.score.files import ScoreFile
from regscore_builder.sources.score.indexed import parts_of
from regscore_builder.sources.score.spans import SpanBlocks, write_spans
from regscore_builder.sources.score.text import ScoreText, SpanReader
from regscore_builder.sources.score.values import ScoreValues
from regscore_builder.sources.signals import Signal, index_bigwig
from regscore_builder.sources.tally import Tally

log = logging.getLogger(__name__)

PARTS = "score_parts"


class _Task(NamedTuple):
    """With `ranges`, a part of an indexed table. `wanted` is a saved array of intervals."""

    key: str
    file: ScoreFile
    ranges: Intervals | None = None
    wanted: Path | None = None


class Reading(NamedTuple):
    """`lost` is the share of the scored bases that the chain cannot place, if all were read."""

    values: ScoreValues
    tally: Tally
    lost: float | None
    notes: list[str]
    parts: set[str]


@dataclass(frozen=True)
class ScoreSource:
    recipe: Recipe
    files: Sequence[ScoreFile]
    contigs: Contigs
    reference: Reference
    chain: Chain | None
    work: Work

    def __post_init__(self) -> None:
        for file in self.files:
            if file.text.per_alt != self._text.per_alt:
                message = f"one score a base, or one for each ALT? {self.files[0].name} differs"
                raise InputError(message, file.name)
            if (file.text.format == "bigWig") != (self._text.format == "bigWig"):
                raise InputError("a score's files are all bigWigs, or none is", file.name)
        if self._text.per_alt and self._text.score.percentiles:
            message = "score: 'percentiles' needs one value a base, but the source has one an ALT"
            raise InputError(message, self.recipe.path)
        if self._text.per_alt and self.chain and not self.reference.known.any():
            message = (
                "score: lifting a score for each ALT needs the new bases. Set 'fasta' in [genome]"
            )
            raise InputError(message, self.recipe.path)

    @property
    def _text(self) -> ScoreText:
        return self.files[0].text

    @property
    def simulated(self) -> bool:
        return any(file.simulated for file in self.files)

    @property
    def _own_contigs(self) -> Contigs:
        return self.chain.old_contigs() if self.chain else self.contigs

    @property
    def key(self) -> str:
        """A hash of the files, and of how they are read and lifted."""
        lifted = self.chain and self.chain.folder.name
        return key_of(__name__, [self._file_key(file) for file in self.files], lifted, self._reduce)

    @property
    def _reduce(self) -> int:
        source = self._text.source
        return ("reduce" in source.model_fields_set) * (1 if source.reduce == "max" else -1)

    def _file_key(self, file: ScoreFile) -> str:
        text = file.text
        options = text.source.model_dump(exclude={*NOT_PARSING_KEYS, "reduce"})
        name = "file" in {*text.source.extract, *text.source.where} and bare_name(text.file)
        reading = [text.format, options, name, text.fields, text.score.allowed, text.per_alt]
        return key_of(__name__, file.key, reading, contigs_key(self._own_contigs))

    def read(self, regions: Intervals | None, workers: Workers, sample: bool = False) -> Reading:
        """Read what `regions` need, or the whole genome does. Finished parts are not read again.

        Unless it is only a `sample`, a lifted table on disk is read whole, to count what is lost.
        """
        if regions is None and self.recipe.genome.contigs:
            each = np.arange(len(self.contigs))
            regions = Intervals(to_loci(each, 0), to_loci(each, self.contigs.lengths))
        wanted = regions
        if self.chain and regions is not None:
            wanted = self.chain.pieces(regions, "new").others()
        tasks: list[_Task] = []
        tallies: dict[str, Tally] = defaultdict(Tally)
        complete = True
        for file in self.files:
            if file.table:
                index = read_index(file.table.index)
                counts_loss = self.chain and not file.table.urls and not sample
                chosen = None if counts_loss else wanted
                if chosen is not None and not _finds_rows(index, file.text):
                    log.info("%s is read whole: its index may be of other columns", file.name)
                    chosen = None
                complete &= chosen is None
                tasks += self._parts(file, parts_of(index, self._own_contigs, chosen), wanted)
                tallies[file.name] = self._contigs_of(index)
            else:
                tasks.append(_Task(self._file_key(file), file))
        workers.require_visible([(f.table or f.text).file.path for f in self.files])
        pending = {task.key: task for task in tasks if not self.work.has(PARTS, task.key)}
        run = partial(_run, self._own_contigs, self.work)
        workers.map(run, pending.values(), "Reading the score")
        for task in tasks:
            tallies[task.file.name] += Tally.load(self.work.path(PARTS, task.key))
        values = self._values(tasks)
        notes = [] if sample else self._review(tallies)
        lost = self._lost(values) if self.chain and complete else None
        check_loss(self._text.score.source, lost, self.files[0].name)
        return Reading(values, sum(tallies.values(), Tally()), lost, notes, {t.key for t in tasks})

    def scored(self, values: ScoreValues) -> Intervals:
        """The bases of the recipe's genome that the score covers."""
        covered = self._covered(values)
        if not self.chain:
            return covered
        genome = Intervals(np.zeros(1, np.int64), to_loci([len(self.contigs)], 0))
        return self.chain.pieces(covered, "old").others().intersect(genome)

    def _covered(self, values: ScoreValues) -> Intervals:
        return Intervals(*np.load(self._saved(values.key, values.covered)))

    def _lost(self, values: ScoreValues) -> float | None:
        assert self.chain
        covered = self._covered(values)
        return covered.subtract(self.chain.aligned()).size / covered.size if len(covered) else None

    def _saved(self, key: str, make: Callable[[], Intervals]) -> Path:
        def save(folder: Path) -> None:
            intervals = make()
            save_array(folder / "intervals.npy", [intervals.starts, intervals.ends])

        return self.work.cached("score_intervals", key, save) / "intervals.npy"

    def _parts(
        self, file: ScoreFile, parts: list[Intervals], wanted: Intervals | None
    ) -> list[_Task]:
        within, path = None, None
        if wanted is not None:
            within = digest_of(wanted.starts, wanted.ends)
            path = self._saved(within, lambda: wanted)
        key = partial(key_of, __name__, self._file_key(file), within)
        return [_Task(key(digest_of(part.starts, part.ends)), file, part, path) for part in parts]

    def _contigs_of(self, index: TabixIndex) -> Tally:
        others = [name for name in index.names if self._own_contigs.index(name) < 0]
        return Tally(other_contigs=others, on_genome=len(others) < len(index.names))

    def _review(self, tallies: dict[str, Tally]) -> list[str]:
        text, whole_genome = self._text, not self.recipe.genome.contigs
        return review(text.score.source, text.source, [], tallies, self._own_contigs, whole_genome)

    def _values(self, tasks: list[_Task]) -> ScoreValues:
        places = [(self.work.path(PARTS, task.key), task.file) for task in tasks]
        blocks, signals = [], []
        if self._text.format == "bigWig":
            highest = self._reduce >= 0
            signals = [Signal(f.text.file, folder / "index.npy", highest) for folder, f in places]
        else:
            blocks = [SpanBlocks(folder, file.name) for folder, file in places]
        return ScoreValues(
            key_of(__name__, self.key, [task.key for task in tasks]),
            self._text.score,
            self._text.per_alt,
            self._reduce,
            blocks,
            Intervals(*np.array([each.extent() for each in blocks], np.int64).reshape(-1, 2).T),
            signals,
            self.contigs,
            self.reference,
            self.chain,
        )


def _finds_rows(index: TabixIndex, text: ScoreText) -> bool:
    """Whether the index is of the columns that place the rows, and not of another pair."""
    if text.format == "vcf":
        return True
    unfiltered = replace(text, source=text.source.model_copy(update={"where": {}}))
    columns = unfiltered.rows().plain_columns() or {}
    start = columns.get("pos", columns.get("start"))
    # Rows of one base are found whatever the index takes for their end.
    return index.columns == (columns.get("chrom"), start, columns.get("end", index.columns[2]))


def _run(contigs: Contigs, work: Work, task: _Task) -> None:
    text, table = task.file.text, task.file.table

    def make(folder: Path) -> None:
        if text.format == "bigWig":
            index_bigwig(text.file, text.source, text.fields, contigs, folder).save(folder)
            return
        reader = SpanReader(text, contigs, folder / "scratch")
        if table and task.ranges:
            batches = reader.part(table.text(task.ranges))
        else:
            batches = reader.whole_file()
        wanted = Intervals(*np.load(task.wanted, mmap_mode="r")) if task.wanted else None
        write_spans(batches, contigs, wanted, folder)
        (folder / "scratch").unlink(missing_ok=True)
        reader.tally().save(folder)

    cached_from([(table or text).file], work, PARTS, task.key, make)
