"""Run all of a build but its genome pass, and go on past each fault."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field

from regscore.errors import InputError
from regscore.genome.assembly import check_assembly
from regscore_builder.features import prepare_annotator
from regscore_builder.labels.selection import select_variants
from regscore_builder.pipeline.check.coverage import Coverage, coverage_of
from regscore_builder.pipeline.check.estimate import Estimate, estimate_build
from regscore_builder.pipeline.check.published import try_score
from regscore_builder.pipeline.published import plan_scored_regions
from regscore_builder.recipe import Recipe
from regscore_builder.regions import plan_regions
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import Inputs, load_inputs
from regscore_builder.sources.locating import Problems
from regscore_builder.sources.uses import uses_of
from regscore_builder.training import train_for_build

log = logging.getLogger(__name__)

_LISTED_ALIKE = 10


@dataclass
class Review:
    """There is `coverage` if the regions could be planned, and an `estimate` if all is well."""

    problems: list[InputError] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    estimate: Estimate | None = None

    def listed_problems(self) -> str:
        """A line each, but brief where hundreds of files have the same fault."""
        alike = defaultdict(list)
        for problem in self.problems:
            alike[problem.message].append(str(problem))
        lines = []
        for group in alike.values():
            lines += group[:_LISTED_ALIKE]
            if rest := group[_LISTED_ALIKE:]:
                lines.append(f"... and the same for {len(rest):,} more")
        return "\n".join(lines)


def review_recipe(recipe: Recipe, work: Work, workers: Workers) -> Review:
    review = Review()
    faults = Problems(review.problems)
    try:
        inputs = load_inputs(recipe, work, workers, review.problems)
    except InputError as error:  # without the genome's contigs, nothing else can be read
        return Review(review.problems or [error])

    with faults.noting():
        check_assembly(inputs.contigs, recipe.genome.assembly, recipe.path)
    try_scoring = _try_published if recipe.score else _try_model
    try_scoring(recipe, inputs, work, workers, review)
    training = recipe.training
    labels = [*training.source_names(), "cytobands"] if training else []
    is_trained = review.estimate and not recipe.score
    if labels and _sound(inputs, labels) and not is_trained and not recipe.model.path:
        with faults.noting():
            select_variants(recipe, inputs, validate=False)
    if review.problems:
        review.estimate = None
    _warn(recipe, inputs, review.coverage)
    return review


def _sound(inputs: Inputs, names: list[str]) -> bool:
    return all(name in inputs for name in [*names, "genes"])


def _try_model(
    recipe: Recipe, inputs: Inputs, work: Work, workers: Workers, review: Review
) -> None:
    faults, regions = Problems(review.problems), None
    if _sound(inputs, recipe.regions.source_names()):
        with faults.noting():
            regions = plan_regions(recipe, inputs, work).regions()
            review.coverage = coverage_of(recipe, inputs, regions)
    features = recipe.features.items()
    usable = {name: each for name, each in features if _sound(inputs, each.source_names())}
    with faults.noting():
        reduced = recipe.model_copy(update={"features": usable})
        annotator = prepare_annotator(reduced, inputs, work, workers)
        if regions is not None and not review.problems:
            trained = train_for_build(recipe, inputs, annotator, work, workers, report=False)
            review.estimate = estimate_build(annotator, trained.model, regions)


def _try_published(
    recipe: Recipe, inputs: Inputs, work: Work, workers: Workers, review: Review
) -> None:
    if not _sound(inputs, recipe.regions.source_names()):
        return
    with Problems(review.problems).noting():
        plan, reading = plan_scored_regions(recipe, inputs, work, workers)
        regions = plan.regions()
        review.coverage = coverage_of(recipe, inputs, regions)
        if inputs.score:
            coverage, review.estimate = try_score(recipe, inputs, regions, reading, workers)
            review.coverage.insert(0, coverage)


def _warn(recipe: Recipe, inputs: Inputs, coverage: list[Coverage]) -> None:
    """Of what a build would accept, but its author may not have meant."""
    for note in inputs.notes:
        log.info("%s", note)
    for name in sorted(recipe.sources.keys() - uses_of(recipe).keys()):
        log.warning("nothing uses the source '%s'", name)
    for row in coverage:
        expected = row.source in (*recipe.regions.exclude, *inputs.absent)
        if row.percent == 0 and not expected:
            log.warning("the source '%s' covers none of the regions", row.source)
