"""Run all of a build but its genome pass, and go on past each fault."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field

from regscore.errors import InputError
from regscore_builder.features import prepare_annotator
from regscore_builder.labels.selection import select_variants
from regscore_builder.pipeline.check.coverage import Coverage, coverage_of
from regscore_builder.pipeline.check.estimate import Estimate, estimate_build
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

    def sound(names: list[str]) -> bool:
        return all(name in inputs for name in [*names, "genes"])

    regions = None
    if sound(recipe.regions.source_names()):
        with faults.noting():
            regions = plan_regions(recipe, inputs, work).regions()
            review.coverage = coverage_of(recipe, inputs, regions)
    usable = {name: each for name, each in recipe.features.items() if sound(each.source_names())}
    with faults.noting():
        reduced = recipe.model_copy(update={"features": usable})
        annotator = prepare_annotator(reduced, inputs, work, workers)
    training = None if recipe.model.path else recipe.training
    with faults.noting():
        if regions is not None and not review.problems:
            trained = train_for_build(recipe, inputs, annotator, work, workers, report=False)
            review.estimate = estimate_build(annotator, trained.model, regions)
        elif training and sound([*training.source_names(), "cytobands"]):
            select_variants(recipe, inputs, validate=False)
    _warn(recipe, inputs, review.coverage)
    return review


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
