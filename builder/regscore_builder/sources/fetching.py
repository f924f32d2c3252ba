"""Which of a recipe's URLs to download, and from where."""

import logging
from collections.abc import Collection, Sequence

from regscore.errors import InputError
from regscore.io.urls import is_url
from regscore_builder.formats.tabix_index import INDEX_SUFFIXES
from regscore_builder.recipe import Recipe
from regscore_builder.recipe.section import suggestion
from regscore_builder.sources import downloads
from regscore_builder.sources.files import expand_braces
from regscore_builder.sources.transfers import Client, Failed
from regscore_builder.sources.uses import index_urls, read_in_parts, uses_of

log = logging.getLogger(__name__)

GENOME = "genome"  # stands for the files of [genome], among the names of sources


def locations_by_source(recipe: Recipe, names: Collection[str] = ()) -> dict[str, list[str]]:
    """The paths and URLs of the named sources, or of all that the recipe uses."""
    genome = recipe.genome
    groups = {GENOME: [genome.sizes, genome.fasta, genome.cytobands, genome.genes]}
    for name in uses_of(recipe):
        groups[name] = [recipe.sources[name].path, recipe.sources[name].liftover]
    for name in (name for name in names if name not in groups):
        message = f"the recipe uses no source '{name}'. {suggestion(name, groups)}"
        raise InputError(message, recipe.path)
    return {
        name: [location for group in groups[name] for location in expand_braces(group)]
        for name in names or groups
    }


def mirrors_of(recipe: Recipe) -> dict[str, list[str]]:
    """The other addresses of each URL, and of the index that may lie beside it."""
    mirrors: dict[str, list[str]] = {}
    indexes = index_urls(recipe)
    for name, source in recipe.sources.items():
        urls = expand_braces(source.path)
        for others in map(expand_braces, source.mirrors):
            if len(others) != len(urls) or not all(map(is_url, [*urls, *others])):
                message = "'path' must be URLs, and each mirror as many, in the same order"
                raise InputError(f"sources.{name}.mirrors: {message}", recipe.path)
            for url, other in zip(urls, others, strict=True):
                address, mark, query = other.partition("?")
                beside = [f"{address}{suffix}{mark}{query}" for suffix in INDEX_SUFFIXES]
                for one, two in [(url, other), *zip(indexes.get(url, []), beside, strict=False)]:
                    mirrors[one] = list(dict.fromkeys([*mirrors.get(one, []), two]))
    return mirrors


def find_index(client: Client, candidates: Sequence[str], mirrors: downloads.Mirrors) -> str | None:
    """The URL of a table's index, if it has one and its server sends parts of files."""
    for index in candidates:
        try:
            return index if client.read([index, *mirrors.get(index, [])], 0, 1).in_parts else None
        except Failed as failure:
            if not failure.refused:  # a passing fault is no reason to download the table whole
                raise
    return None


def fetch_locations(
    recipe: Recipe, locations: Collection[str], whole: bool = False
) -> tuple[dict[str, str], dict[str, InputError]]:
    """Download the URLs among `locations` that the cache lacks.

    Unless `whole`, only the index of a table that can be read in parts is downloaded. Returns the
    URL that stands for each URL in the cache, and the fault of each that failed.
    """
    mirrors = mirrors_of(recipe)
    failures: dict[str, InputError] = {}
    kept_as = {url: url for url in locations if is_url(url)}
    candidates, known = index_urls(recipe), read_in_parts(recipe)
    tables = [] if whole else [table for table in candidates if table in kept_as]

    def choose(table: str) -> None:
        try:
            index = known.get(table) or find_index(client, candidates[table], mirrors)
            kept_as[table] = index or table
        except Failed as failure:
            failures[table] = downloads.cannot_download(table, failure)
            del kept_as[table]

    if tables:
        client = Client()
        client.map(choose, tables, downloads.PARALLEL_DOWNLOADS)
    if missing := [url for url in kept_as.values() if not downloads.cached_path(url).exists()]:
        log.info("Downloading %d files", len(missing))
        failed = downloads.fetch_all(missing, mirrors)
        failures |= {url: failed[kept] for url, kept in kept_as.items() if kept in failed}
    return {url: kept for url, kept in kept_as.items() if url not in failures}, failures
