"""The stages of a build, in order. Each keeps its results in the work folder."""

import logging
import shutil
import time
from collections import Counter
from functools import partial
from pathlib import Path

from regscore.checksums import CHECKSUMS, sha256_of
from regscore.contigs import check_assembly
from regscore.output import remove, replacing
from regscore.store import Store
from regscore.store.shards import CHUNK_LENGTH, SHARD_LENGTH
from regscore_builder.export import export_release
from regscore_builder.features import prepare_annotator
from regscore_builder.pipeline.assemble import assemble_store, describe
from regscore_builder.pipeline.partitions import Plan, make_partition
from regscore_builder.pipeline.shards import ShardCache
from regscore_builder.recipe import load_recipe
from regscore_builder.regions import start_planning
from regscore_builder.sources import load_inputs
from regscore_builder.store.release import claim, is_intact, publish
from regscore_builder.training import train_for_build
from regscore_builder.work import Work, key_of
from regscore_builder.workers import Workers

log = logging.getLogger(__name__)

_EXPORTS = "exports"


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
        shards = ShardCache(work.folder / "shards", chunk_length, partition_size // chunk_length)
        model_folder = work.cached("models", trained.model.key, trained.model.save)
        plan = Plan(inputs, regions, annotator, model_folder, shards, positions)
        about = describe(recipe, plan, trained)
        contents = [plan.array_keys(), plan.partition_size, about.model_dump(mode="json")]
        release = key_of(contents, export, str(trained.report_folder))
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
            export_release(staged, workers, _unfinished_exports(staged, work))
        publish(staged, output)
        remove(work.folder / _EXPORTS)
        with replacing(work.folder / "published") as note:
            note.write_text(_published_note(release, output))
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


def _unfinished_exports(staged: Path, work: Work) -> Path:
    """Where this store's exports grow. Those of any other store are deleted."""
    folder = work.folder / _EXPORTS / key_of(Store(staged).manifest.build_id)
    for other in list(folder.parent.glob("*")):
        if other != folder:
            remove(other)
    return folder


def _published_note(release: str, output: Path) -> str:
    return f"{release} {sha256_of(output / CHECKSUMS)}"


def _is_published(release: str, work: Work, output: Path) -> bool:
    try:
        noted = (work.folder / "published").read_text() == _published_note(release, output)
    except FileNotFoundError:
        return False
    return noted and is_intact(output)
