"""What each file of a published score is, as far as its first bytes and its index tell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from regscore.errors import AssemblyError, InputError
from regscore.genome.assembly import same_assembly
from regscore.io.tables import open_table
from regscore.io.urls import public_name
from regscore_builder.formats.file import NO_ROWS
from regscore_builder.formats.tabix_index import INDEX_SUFFIXES, read_index
from regscore_builder.recipe import Recipe
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.sources import downloads
from regscore_builder.sources.fetching import mirrors_of
from regscore_builder.sources.files import File, cached_from
from regscore_builder.sources.liftover import USE_LIFTOVER
from regscore_builder.sources.rows import format_of
from regscore_builder.sources.score.indexed import IndexedTable
from regscore_builder.sources.score.text import ScoreText
from regscore_builder.sources.uses import read_in_parts

# As regscore's own exports and CADD's tables state it.
_STATED_ASSEMBLY = re.compile(r"##assembly=(\S+)|## ?CADD (GRCh3[78])-")
_LOWER_IS_WORSE = "##direction=a lower score"  # in regscore's exports


@dataclass(frozen=True)
class ScoreFile:
    """`key` stands for its content."""

    text: ScoreText
    key: str
    table: IndexedTable | None = None
    simulated: bool = False

    @property
    def name(self) -> str:
        return self.text.file.name


def describe_files(files: Sequence[File], recipe: Recipe, work: Work) -> list[ScoreFile]:
    """Of a table that is read by URL, `files` has only the index."""
    mirrors = mirrors_of(recipe)
    urls = {downloads.cached_path(index): url for url, index in read_in_parts(recipe).items()}

    def with_index(file: File) -> File | IndexedTable:
        if url := urls.get(file.path):
            return IndexedTable(public_name(url), file, file, (url, *mirrors.get(url, ())))
        beside = [file.path.with_name(file.path.name + suffix) for suffix in INDEX_SUFFIXES]
        index = next((path for path in beside if path.exists()), None)
        return IndexedTable(file.name, file, File.at(index, work)) if index else file

    return [_describe(with_index(file), recipe, work) for file in files]


def _describe(found: File | IndexedTable, recipe: Recipe, work: Work) -> ScoreFile:
    assert recipe.score
    score, source = recipe.score, recipe.sources[recipe.score.source]
    table = found if isinstance(found, IndexedTable) else None
    file, key = (found, found.sha256) if isinstance(found, File) else _head_of(found, work)
    text = ScoreText(file, format_of(file, source), source, score)
    if text.format in ("bigWig", "bigBed", "wig"):
        return ScoreFile(text, key)
    with open_table(file.path, file.name) as opened:
        comments = opened.comments
        if not opened.typical_row:
            raise InputError(NO_ROWS, file.name)
    for stated in filter(None, map(_STATED_ASSEMBLY.match, comments)):
        _check_assembly(stated[1] or stated[2], recipe.genome.assembly, bool(source.liftover), file)
    if score.higher == "worse" and any(line.startswith(_LOWER_IS_WORSE) for line in comments):
        message = 'its header says that a lower score is more damaging. Set higher = "better"'
        raise InputError(f"{message} under [score] in a recipe", file.name)
    text = replace(text, per_alt=not score.transition and text.rows().has_alleles())
    return ScoreFile(text, key, table, "##simulated=true" in comments)


def _head_of(table: IndexedTable, work: Work) -> tuple[File, str]:
    def save(folder: Path) -> None:
        (folder / "head").write_bytes(table.head(read_index(table.index)))

    key = key_of(__name__, table.file.sha256, table.index.sha256, table.urls and table.name)
    folder = cached_from([table.file, table.index], work, "score_heads", key, save)
    return File.at(folder / "head", work, table.name), key


def _check_assembly(stated: str, assembly: str, lifted: bool, file: File) -> None:
    if lifted and same_assembly(stated, assembly):
        message = f"the header gives the assembly {stated} already. Remove the source's 'liftover'"
        raise AssemblyError(message, file.name)
    if not lifted and not same_assembly(stated, assembly):
        message = f"the header gives the assembly {stated[:80]}, not {assembly}. Is that right?"
        raise AssemblyError(f"{message} {USE_LIFTOVER}", file.name)
