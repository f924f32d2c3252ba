"""Find and checksum every file of a recipe at once, collecting the faults."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from regscore.errors import InputError
from regscore.io.urls import is_url
from regscore_builder.recipe import Recipe
from regscore_builder.recipe.sources import Source
from regscore_builder.runtime.work import Work
from regscore_builder.sources.downloads import DownloadError
from regscore_builder.sources.fetching import fetch_locations, locations_by_source
from regscore_builder.sources.files import AbsentError, File, expand_braces, find_files
from regscore_builder.sources.uses import read_in_parts

log = logging.getLogger(__name__)


class Problems:
    """The faults so far, so that one run shows them all."""

    def __init__(self, errors: list[InputError]) -> None:
        self.errors = errors

    def add(self, error: InputError) -> None:
        if str(error) not in map(str, self.errors):
            self.errors.append(error)

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(error)

    def as_one(self) -> InputError:
        return InputError("\n".join(map(str, self.errors))) if self.errors[1:] else self.errors[0]


class Located:
    """The files behind each location. Asking for one that is at fault notes it, and gives None.

    A table that is read in parts gives the file of its index.
    """

    def __init__(self, recipe: Recipe, work: Work, problems: Problems, download: bool) -> None:
        self._problems = problems
        by_source = locations_by_source(recipe).values()
        locations = list(dict.fromkeys(location for each in by_source for location in each))
        failed = fetch_locations(recipe, locations)[1] if download else {}
        indexes = read_in_parts(recipe)

        def find(location: str) -> list[File] | InputError:
            try:
                return find_files(indexes.get(location, location), recipe.folder, work)
            except InputError as error:
                return failed.get(location, error)

        with ThreadPoolExecutor(4) as pool:  # checksums release the GIL
            self._found = dict(zip(locations, pool.map(find, locations), strict=True))

    def files(self, locations: str | Sequence[str] | None) -> list[File] | None:
        """A file that two patterns match counts once."""
        results = [self._found[location] for location in expand_braces(locations)]
        errors = [result for result in results if isinstance(result, InputError)]
        for error in errors:
            self._problems.add(error)
        files = [file for result in results if isinstance(result, list) for file in result]
        return None if errors else list({file.path.resolve(): file for file in files}.values())

    def file(self, location: str | None) -> File | None:
        files = self.files(location) or []
        if files[1:]:
            message = f"one file is needed here, but {files[1].name} matches too"
            self._problems.add(InputError(message, files[0].name))
        return files[0] if len(files) == 1 else None

    def source_files(self, source: Source) -> list[File] | None:
        """Empty for an optional source that is wholly absent, or that lacks any download."""
        paths = expand_braces(source.path)
        if source.optional:
            if all(isinstance(self._found[path], AbsentError) for path in paths):
                return []
            # Some of its files would give other values than all of them, and look no different.
            for url in filter(is_url, [*paths, *expand_braces(source.liftover)]):
                if isinstance(fault := self._found[url], AbsentError | DownloadError):
                    log.warning("an optional source is left out. %s", fault)
                    return []
        files, chain = self.files(source.path), self.file(source.liftover)
        return None if source.liftover and not chain else files
