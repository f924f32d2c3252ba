"""`regscore fetch`."""

import logging
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import click

from regscore.errors import InputError
from regscore.io.urls import is_url, public_name
from regscore_builder.cli import options

if TYPE_CHECKING:
    from regscore_builder.recipe import Recipe

log = logging.getLogger(__name__)

Faults = dict[str, list[InputError]]  # of each source


@click.command()
@options.recipe
@click.argument("names", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Download nothing: get each URL's size, parse its first bytes, and give the totals.",
)
@click.option(
    "--whole",
    is_flag=True,
    help="Download a published score's indexed table, of which a build otherwise reads only parts.",
)
def command(recipe_path: Path, names: tuple[str, ...], dry_run: bool, whole: bool) -> None:
    """Download a recipe's URLs into the cache, and list their checksums.

    Name sources to fetch only those; `genome` stands for the files of [genome]. The cache is
    $REGSCORE_CACHE, or ~/.cache/regscore. An interrupted download resumes, and each file's
    checksum is pinned when it first arrives.
    """
    from regscore_builder.recipe import load_recipe
    from regscore_builder.sources.downloads import DownloadError
    from regscore_builder.sources.fetching import GENOME, locations_by_source
    from regscore_builder.sources.files import AbsentError, matching_paths

    recipe = load_recipe(recipe_path)
    by_source = locations_by_source(recipe, names)
    faults = (_rehearse if dry_run else _fetch)(recipe, by_source, whole)
    blocking: dict[str, None] = {}
    for name, locations in by_source.items():
        for location in (each for each in locations if not is_url(each)):
            try:
                matching_paths(location, recipe.folder)
            except AbsentError as error:
                faults.setdefault(name, []).append(error)
        for fault in faults.get(name, []):
            may_lack = name != GENOME and recipe.sources[name].optional
            if may_lack and isinstance(fault, AbsentError | DownloadError):
                log.info("Optional, so a build leaves '%s' empty: %s", name, fault)
            else:
                blocking[str(fault)] = None
    if blocking:
        what = "to mend before a build" if dry_run else "to supply by hand"
        raise InputError("\n".join([f"{len(blocking)} {what}:", *blocking]))


def _fetch(recipe: "Recipe", by_source: dict[str, list[str]], whole: bool) -> Faults:
    from regscore_builder.sources import downloads
    from regscore_builder.sources.fetching import fetch_locations

    locations = [location for each in by_source.values() for location in each]
    fetched, failures = fetch_locations(recipe, locations, whole)
    click.echo("url\tsha256\tpath")
    for url, kept in fetched.items():
        try:
            checksum = downloads.pinned_checksum(kept)
            click.echo(f"{public_name(kept)}\t{checksum}\t{downloads.cached_path(kept)}")
        except InputError as error:
            failures[url] = error
    total = len({*fetched, *failures})
    log.info("%d of %d files are in %s", total - len(failures), total, downloads.cache().folder)
    return {
        name: [failures[location] for location in each if location in failures]
        for name, each in by_source.items()
    }


def _rehearse(recipe: "Recipe", by_source: dict[str, list[str]], whole: bool) -> Faults:
    from rich.filesize import decimal

    from regscore_builder.sources.downloads import cache
    from regscore_builder.sources.rehearsal import rehearse

    findings = rehearse(recipe, by_source, whole)
    faults: Faults = {}
    click.echo("source\turl\tbytes\tstatus\tparsed")
    for found in findings:
        for name, fault in found.faults.items():
            faults.setdefault(name, []).append(fault)
        size = "." if found.size is None else found.size
        cells = [",".join(found.sources), public_name(found.url), size, found.status, found.parsed]
        click.echo("\t".join(map(str, cells)))

    def total(status: str) -> tuple[int, int]:
        sizes = [found.size or 0 for found in findings if found.status == status]
        return len(sizes), sum(sizes)

    (count, download), (tables, in_parts) = total("to download"), total("read in parts")
    work = sum(found.work_bytes for found in findings)
    click.echo(f"# To download: {decimal(download)} in {count} of {len(findings)} files.")
    if tables:
        click.echo(f"# A build reads what its regions need of another {decimal(in_parts)}.")
    if unknown := sum(found.size is None for found in findings):
        click.echo(f"# The totals leave out {unknown} files of unknown size.")
    click.echo(
        f"# Disk: {decimal(download + total('cached')[1])} in {cache().folder}, and about "
        f"{decimal(work)} beside the database for parsed inputs. "
        "`regscore check` estimates the database itself."
    )
    folder = cache().folder.absolute()
    free = shutil.disk_usage(next(each for each in [folder, *folder.parents] if each.exists())).free
    if free < download:
        message = f"only {decimal(free)} is free here. Set $REGSCORE_CACHE to a larger disk"
        faults.setdefault(next(iter(by_source)), []).append(InputError(message, folder))
    return faults
