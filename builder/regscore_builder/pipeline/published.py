"""A published score: each partition's values, taken from the source as they are."""

import logging
import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.errors import AssemblyError, InputError
from regscore.genome.assembly import WRONG_ASSEMBLY, Evidence, assembly_of_length
from regscore.genome.intervals import Intervals, Regions
from regscore.store.manifest import Lift, PublishedScore
from regscore.store.scores import SUBSTITUTION, Scale, ScaleError
from regscore_builder.pipeline.assemble import Contents, Draft, describe
from regscore_builder.pipeline.partitions import Partition, Plan, genome_pass
from regscore_builder.pipeline.shards import ShardCache
from regscore_builder.recipe import Recipe
from regscore_builder.regions import RegionPlan, plan_regions, sample_of
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import Inputs
from regscore_builder.sources.liftover import USE_LIFTOVER
from regscore_builder.sources.review import MAX_LOST_SHARE
from regscore_builder.sources.score import BaseScores, Reading, ScoreValues
from regscore_builder.sources.score.source import PARTS

log = logging.getLogger(__name__)

_SAMPLE_WINDOWS, _SAMPLE_LENGTH = 32, 4096


@dataclass(frozen=True)
class PublishedPlan(Plan):
    values: ScoreValues
    scale: Scale

    @property
    def score_arrays(self) -> list[str]:
        return self.values.arrays

    def array_keys(self) -> dict[str, str]:
        score = self.values.score
        depends = [self.inputs.key(score.source), self.inputs.key("reference"), score.model_dump()]
        arrays = ["ref", *self.score_arrays, *["percentile"] * score.percentiles]
        return {a: key_of(__name__, a, depends, self.scale.model_dump()) for a in arrays}

    def make(self, intervals: Intervals, keys: dict[str, str], wanted: set[str]) -> None:
        found = self.values.at(intervals)
        self.inputs.check_unchanged()  # or new values would be saved under the old file's key
        for array, values in zip(self.score_arrays, found.values, strict=True):
            self.shards.save_scores(
                keys[array], array, self.scale.encode(self.values.scaled(values))
            )
        if "percentile" in keys:
            percentiles = np.nan_to_num(found.values[0]).astype(np.float32)
            self.shards.save(keys["percentile"], "percentile", percentiles)
        counts = [found.evidence.checked, found.evidence.differing, found.dropped]
        self.shards.save(keys["ref"], "ref", found.refs, np.array(counts))


def draft_published(
    recipe: Recipe, inputs: Inputs, shards: ShardCache, workers: Workers, report: bool
) -> Draft:
    regions, reading = plan_scored_regions(recipe, inputs, shards.work, workers)
    bases = regions.regions()
    log.info("Regions: %s positions", f"{bases.size:,}")
    assert inputs.score
    reading = reading or inputs.score.read(bases, workers)
    for note in reading.notes:
        log.info("%s", note)
    values = reading.values
    # A wrong assembly shows in a sample already, and the scale seldom needs more.
    sample = values.at(sample_of(bases, _SAMPLE_WINDOWS, _SAMPLE_LENGTH))
    check_references(recipe, values, sample.evidence, at_least=_SAMPLE_LENGTH)
    plan = PublishedPlan(inputs, regions, shards, bases.size, values, scale_for(values, sample))
    plan, partitions = _pass_at_a_scale_that_fits(plan, workers)
    shards.work.keep_only(PARTS, reading.parts)

    counts = np.sum([shards.summary(each.keys["ref"]) for each in partitions], axis=0)
    checked, differing, dropped = counts.tolist()
    check_references(recipe, values, Evidence(checked, differing))
    _report_scores(recipe, plan, partitions, dropped)
    about = describe(recipe, plan).model_copy(
        update={"scale": plan.scale, "published": _published(plan, reading, bases, dropped)}
    )
    report_folder = None
    if recipe.training and report:
        from regscore_builder.training import validate_published  # slow to import

        key = key_of(__name__, plan.array_keys(), regions.key)
        scores_at = partial(_scores_at, plan, bases)
        found = validate_published(recipe, inputs, scores_at, values.score.higher, shards.work, key)
        about = about.model_copy(
            update={"threshold": found.threshold, "validation": found.validation}
        )
        report_folder = found.report_folder
    return Draft(plan, about, report_folder, lambda: Contents(about, partitions))


def plan_scored_regions(
    recipe: Recipe, inputs: Inputs, work: Work, workers: Workers
) -> tuple[RegionPlan, Reading | None]:
    """Regions that include the score's own source need all of it read first."""
    assert recipe.score
    if not inputs.score or recipe.score.source not in recipe.regions.include:
        return plan_regions(recipe, inputs, work), None
    reading = inputs.score.read(None, workers)
    scored = partial(inputs.score.scored, reading.values)
    return plan_regions(recipe, inputs, work, scored), reading


def scale_for(values: ScoreValues, sample: BaseScores) -> Scale:
    score = values.score
    if score.decimals is not None:
        return Scale(decimals=score.decimals, higher=score.higher)
    return Scale.fitting(values.scaled(sample.values), score.higher)


def check_references(
    recipe: Recipe, values: ScoreValues, evidence: Evidence, at_least: int = 0
) -> None:
    """A lift must expect some bases to have changed, but not as many as chance would give."""
    if values.chain and evidence.differing <= MAX_LOST_SHARE * evidence.checked:
        return
    advice = "Is it the right chain?" if values.chain else f"{WRONG_ASSEMBLY} {USE_LIFTOVER}."
    if doubt := evidence.doubt(advice, at_least):
        raise AssemblyError(f"sources.{values.score.source}: {doubt}", recipe.path)


def _pass_at_a_scale_that_fits(
    plan: PublishedPlan, workers: Workers
) -> tuple[PublishedPlan, list[Partition]]:
    while True:
        try:
            return plan, genome_pass(plan, workers, "Storing the scores")
        except ScaleError as error:
            plan = replace(plan, scale=error.wider)


def _report_scores(
    recipe: Recipe, plan: PublishedPlan, partitions: list[Partition], dropped: int
) -> None:
    name, arrays = plan.values.score.source, plan.score_arrays
    keys = [each.keys[array] for each in partitions for array in arrays]
    scored = sum(int(plan.shards.histogram(key).counts.sum()) for key in keys)
    if not scored:
        raise InputError(f"source '{name}' scores no position of the regions", recipe.path)
    log.info(
        "%s: scores %s of the regions' %s; stored %d of %d partitions",
        name,
        f"{math.floor(1e4 * scored / (len(arrays) * plan.positions)) / 1e4:.2%}",
        "SNVs" if plan.values.per_alt else "positions",
        sum(not each.made.isdisjoint(arrays) for each in partitions),
        len(partitions),
    )
    if dropped:
        log.info(
            "%s: %s positions have no score, as their REF is not the genome's", name, f"{dropped:,}"
        )
    if plan.scale.rounded:
        log.info("%s: the scores are rounded to %d decimals", name, plan.scale.decimals)


def _published(
    plan: PublishedPlan, reading: Reading, bases: Regions, dropped: int
) -> PublishedScore:
    values, lifted = plan.values, None
    if values.chain:
        pieces = values.chain.pieces(bases, "new")
        old = values.chain.old_contigs()
        assemblies = map(assembly_of_length, old.names, old.lengths.tolist())
        lifted = Lift(
            chain=values.chain.name,
            from_assembly=next(filter(None, assemblies), None),
            lost=reading.lost,
            unaligned=bases.size
            - Intervals(pieces.here, pieces.here + pieces.length).merged().size,
            ref_changed=dropped,
        )
        log.info("%s: %s", values.score.source, lifted.sentence)
    fields = list(values.score.fields.values())
    return PublishedScore(source=values.score.source, fields=fields, lifted=lifted)


def _scores_at(plan: PublishedPlan, bases: Regions, variants: pl.DataFrame) -> NDArray[np.float64]:
    """What look-ups will give for SNVs, or for positions whose `ref` and `alt` are empty."""
    loci = variants["locus"].to_numpy()
    inside = bases.find(loci) >= 0
    places = Regions.of(Intervals.at(loci[inside]).merged())
    found = plan.values.at(places)
    at = places.locate(loci[inside])
    refs, alts = (
        np.frombuffer("".join(variants[key].replace("", "N")).encode(), np.uint8)[inside]
        for key in ("ref", "alt")
    )
    # `transition` comes first in either layout, and a lone array serves every allele.
    arrays = np.minimum(SUBSTITUTION[refs, alts], len(found.values) - 1)
    values = plan.scale.decode(plan.scale.encode(plan.values.scaled(found.values[arrays, at])))
    if len(found.values) > 1:
        values[alts == ord("N")] = np.nan
    if plan.values.per_alt:
        values[refs != found.refs[at]] = np.nan
    scores = np.full(len(loci), np.nan)
    scores[inside] = values
    return scores
