"""`regscore fetch`."""

import logging
from pathlib import Path

import click

from regscore_builder.cli import options

log = logging.getLogger(__name__)


@click.command()
@options.recipe
def command(recipe_path: Path) -> None:
    """Download a recipe's URLs into the cache, and list their checksums.

    The cache is $REGSCORE_CACHE, or ~/.cache/regscore. An interrupted download resumes, and each
    file's checksum is pinned when it first arrives.
    """
    from regscore.errors import InputError
    from regscore.io.urls import is_url, public_name
    from regscore_builder.recipe import load_recipe
    from regscore_builder.sources import downloads
    from regscore_builder.sources.files import AbsentError, matching_paths
    from regscore_builder.sources.uses import locations_of

    recipe = load_recipe(recipe_path)
    needed = locations_of(recipe)
    urls = list(filter(is_url, needed))
    failures = downloads.fetch_all(urls)
    fetched = [url for url in urls if url not in failures]
    click.echo("url\tsha256\tpath")
    for url in fetched:
        click.echo(
            f"{public_name(url)}\t{downloads.pinned_checksum(url)}\t{downloads.cached_path(url)}"
        )
    log.info("%d of %d files are in %s", len(fetched), len(urls), downloads.cache().folder)

    for location in (location for location in needed if not is_url(location)):
        try:
            matching_paths(location, recipe.folder)
        except AbsentError as error:
            failures[location] = error
    for location in (location for location in failures if not needed[location]):
        log.info("Optional: %s", failures[location])
    if by_hand := [str(error) for location, error in failures.items() if needed[location]]:
        raise InputError("\n".join([f"{len(by_hand)} to supply by hand:", *by_hand]))
