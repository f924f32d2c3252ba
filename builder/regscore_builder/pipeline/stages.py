"""The stages of a build, in order. Each keeps its results in the work folder."""

import logging
import shutil
import time
from collections import Counter
from functools import partial
from pathlib import Path

from regscore.genome.assembly import check_assembly
from regscore.io.atomic import remove
from regscore.io.checksums import CHECKSUMS, sha256_of
from regscore.store.shards import CHUNK_LENGTH, SHARD_LENGTH
from regscore_builder.export import export_release
from regscore_builder.export.writing import PARTS
from regscore_builder.features import prepare_annotator
from regscore_builder.pipeline.assemble import assemble_store, describe
from regscore_builder.pipeline.partitions import Plan, make_partition
from regscore_builder.pipeline.shards import ShardCache
from regscore_builder.recipe import load_recipe
from regscore_builder.regions import start_planning
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import load_inputs
from regscore_builder.store.release import claim, is_intact, publish
from regscore_builder.training import train_for_build

log = logging.getLogger(__name__)


_RELEASES = "releases"


def build(
    recipe_path: Path,
    output: Path,
    workers: Workers,
    export: bool = True,
    report: bool = True,
    partition_size: int = SHARD_LENGTH,
) -> None:
    """Build, resume or update the database `output`. Partitions are rounded to whole chunks."""
    began = time.monotonic()
    recipe = load_recipe(recipe_path)
    with claim(output) as work:
        workers.require_visible([recipe.path, work.folder])
        inputs = load_inputs(recipe, work, workers)
        check_assembly(inputs.contigs, recipe.genome.assembly, recipe_path)
        planned = start_planning(recipe, inputs, work, workers)
        annotator = prepare_annotator(recipe, inputs, work, workers)
        regions = planned()
        positions = regions.regions().size
        log.info("Regions: %s positions", f"{positions:,}")
        trained = train_for_build(recipe, inputs, annotator, work, workers, report)

        chunk_length = min(CHUNK_LENGTH, partition_size)
        shards = ShardCache(work, chunk_length, partition_size // chunk_length)
        model_folder = work.cached("models", trained.model.key, trained.model.save)
        plan = Plan(inputs, regions, annotator, model_folder, shards, positions)
        about = describe(recipe, plan, trained)
        contents = [plan.array_keys(), plan.partition_size, about.model_dump(mode="json")]
        release = key_of(__name__, contents, export, str(trained.report_folder))
        if _is_published(release, work, output):
            log.info("%s is up to date", output)
            return

        partitions = _genome_pass(plan, workers)
        staged = work.folder / "staging"
        remove(staged)
        assemble_store(staged, plan, partitions, about, trained)
        if trained.report_folder:
            shutil.copytree(trained.report_folder, staged / "report")
        if export:
            export_release(staged, workers, work)
        publish(staged, output)
        work.keep_only(PARTS)
        work.cached(_RELEASES, _release_key(release, output), lambda _: None)
        shards.keep_only({key for partition in partitions for key in partition.values()})
    log.info("Built %s in %.0f s", output, time.monotonic() - began)


def _genome_pass(plan: Plan, workers: Workers) -> list[dict[str, str]]:
    """The shard keys of each partition."""
    count = plan.partition_count
    results = workers.map(partial(make_partition, plan), range(count), "Annotating and scoring")
    made = Counter(array for _, arrays in results for array in arrays)
    log.info(
        "Computed %d of %d features, and scored %d of %d partitions",
        len(made.keys() & plan.feature_arrays),
        len(plan.feature_arrays),
        max(made[array] for array in plan.score_arrays),
        count,
    )
    return [keys for keys, _ in results]


def _release_key(release: str, output: Path) -> str:
    """Ties what a release was made from to the files that it came out with."""
    return key_of(__name__, release, sha256_of(output / CHECKSUMS))


def _is_published(release: str, work: Work, output: Path) -> bool:
    built = (output / CHECKSUMS).is_file() and work.has(_RELEASES, _release_key(release, output))
    return built and is_intact(output)
