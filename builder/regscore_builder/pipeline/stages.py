"""The stages of a build, in order. Each keeps its results in the work folder."""

import logging
import time
from contextlib import ExitStack
from pathlib import Path

from regscore.genome.assembly import check_assembly
from regscore.io.atomic import remove
from regscore.io.checksums import sha256_of
from regscore.store.manifest import MANIFEST, STORE_FOLDER
from regscore.store.shards import CHUNK_LENGTH, SHARD_LENGTH
from regscore_builder.export import export_release, keep_exports
from regscore_builder.export.writing import PARTS
from regscore_builder.pipeline.assemble import Draft, assemble_store
from regscore_builder.pipeline.published import draft_published
from regscore_builder.pipeline.shards import ShardCache
from regscore_builder.recipe import Recipe, load_recipe
from regscore_builder.runtime.work import Work, key_of, work_beside
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import Inputs, load_inputs
from regscore_builder.store.release import claim, is_intact, publish

log = logging.getLogger(__name__)

_RELEASES = "releases"


def build(
    recipe: Path | Recipe,
    output: Path,
    workers: Workers,
    export: bool = True,
    report: bool = True,
    partition_size: int = SHARD_LENGTH,
    keep_work: bool = True,
) -> None:
    """Build, resume or update the database `output`. Partitions are rounded to whole chunks.

    Without `keep_work`, a work folder that this call made is deleted when it ends.
    """
    began = time.monotonic()
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    is_new = not work_beside(output).folder.exists()
    with claim(output) as work, ExitStack() as cleanup:
        if is_new and not keep_work:
            cleanup.callback(remove, work.folder)
        workers.require_visible([recipe.path, work.folder])
        inputs = load_inputs(recipe, work, workers)
        check_assembly(inputs.contigs, recipe.genome.assembly, recipe.path)
        chunk_length = min(CHUNK_LENGTH, partition_size)
        shards = ShardCache(work, chunk_length, partition_size // chunk_length)
        plan, about, report_folder, make = _draft(recipe, inputs, shards, workers, report)
        arrays = [plan.array_keys(), plan.regions.key, plan.partition_size]
        release = key_of(
            __name__, arrays, about.model_dump(mode="json"), export, str(report_folder)
        )
        if _is_published(release, work, output):
            log.info("%s is up to date", output)
            return

        contents = make()
        staged = work.folder / "staging"
        remove(staged)
        assemble_store(staged, plan, contents)
        if report_folder:
            from regscore_builder.training import copy_report

            copy_report(report_folder, staged / "report", linked=export)
        if export:
            export_release(staged, workers, work)
        keep_exports(staged, output)
        publish(staged, output)
        work.keep_only(PARTS)
        work.keep_only(_RELEASES)
        work.cached(_RELEASES, _release_key(release, output), lambda _: None)
        shards.keep_only({key for each in contents.partitions for key in each.keys.values()})
    log.info("Built %s in %.0f s", output, time.monotonic() - began)


def _draft(
    recipe: Recipe, inputs: Inputs, shards: ShardCache, workers: Workers, report: bool
) -> Draft:
    if recipe.score:
        return draft_published(recipe, inputs, shards, workers, report)
    # Training takes seconds to import, in each worker, and a published score needs none.
    from regscore_builder.pipeline.trained import draft_trained

    return draft_trained(recipe, inputs, shards, workers, report)


def _release_key(release: str, output: Path) -> str:
    """Ties what a release was made from to its store, which a later `export` leaves as it is."""
    return key_of(__name__, release, sha256_of(output / STORE_FOLDER / MANIFEST))


def _is_published(release: str, work: Work, output: Path) -> bool:
    has_store = (output / STORE_FOLDER / MANIFEST).is_file()
    return has_store and work.has(_RELEASES, _release_key(release, output)) and is_intact(output)
