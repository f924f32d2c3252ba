"""`[training]`: the labelled variants, how controls are drawn and how the model is tested."""

from typing import Literal

from pydantic import Field

from regscore.store.manifest import Name
from regscore_builder.recipe.features import Feature
from regscore_builder.recipe.genome import Genome
from regscore_builder.recipe.section import Section

MAX_FOLDS = 100
SPLICE_MARGIN = 20
CONTROLS_PER_POSITIVE = 10
Scheme = Literal["balanced", "adjusted", "stratified", "random", "local", "matched", "all"]


class Training(Section):
    """Only non-coding SNVs train the model."""

    positives: str
    """The source of the variants that should score high."""
    controls: str
    """The source of the pool that controls are drawn from."""
    holdout: str | None = None
    """A source whose variants, and every variant within 1 kb of one, stay out of training."""
    sampling: Scheme = "balanced"
    """How controls are drawn."""
    controls_per_positive: int = Field(default=CONTROLS_PER_POSITIVE, ge=1, le=10_000)
    """How many controls `balanced` sampling draws for each positive, where the pool has them."""
    splice_margin: int = Field(default=SPLICE_MARGIN, ge=0, le=100_000)
    """Variants within this many bases of a splice site are left out of both classes."""
    crowding_distance: int = Field(default=1000, ge=0, le=10_000_000)
    """Positives within this many bases of one another are weighted down. 0 weights none."""
    match: list[Literal["biotype", "allele"]] = Field(
        default=["biotype"], min_length=1, max_length=2
    )
    """The classes whose proportions `stratified` sampling takes from the positives."""
    max_controls: int = Field(default=1_000_000, ge=1)
    """The most controls that `balanced`, `adjusted`, `stratified` and `random` sampling draw."""
    conflicts: Literal["refuse", "drop"] = "refuse"
    """Whether a variant in both classes is an error, or is taken out of the controls."""
    validation: Literal["cytoband", "chromosome", "arms"] | None = None
    """What folds keep together. The default is the cytoband, or without those the chromosome."""
    folds: int | None = Field(default=None, ge=2, le=MAX_FOLDS)
    """The default is ten, or one for each group that holds positives if those are fewer."""
    test_arms: list[str] = Field(default=["1p", "6q", "10", "19p", "Xq"], min_length=1)
    """The arms and chromosomes that `validation = "arms"` holds out. The default is ncER's."""
    compare: dict[Name, Feature] = {}
    """Other scores to report beside the model, written like features. Higher is more damaging."""

    def source_names(self) -> list[str]:
        compared = [name for score in self.compare.values() for name in score.source_names()]
        return [self.positives, self.controls, *([self.holdout] if self.holdout else []), *compared]

    def lacking(self, scheme: Scheme, genome: Genome) -> list[str]:
        """The keys of `[genome]` that a sampling scheme needs and does not find."""
        by_biotype = scheme in ("balanced", "adjusted", "matched") or (
            scheme == "stratified" and "biotype" in self.match
        )
        needs = {"genes": by_biotype, "cytobands": scheme == "adjusted"}
        return [key for key, needed in needs.items() if needed and not getattr(genome, key)]

    def problems(self, genome: Genome) -> list[str]:
        problems = []
        if keys := self.lacking(self.sampling, genome):
            problems.append(
                f"training.sampling: '{self.sampling}' needs {' and '.join(keys)} in [genome]. "
                "Add that, or set sampling to 'all', 'random' or 'local'"
            )
        if self.validation == "cytoband" and not genome.cytobands:
            problems.append("training.validation: 'cytoband' needs cytobands in [genome]")
        if "test_arms" in self.model_fields_set and self.validation != "arms":
            problems.append("training.test_arms: these apply only with validation = 'arms'")
        if "controls_per_positive" in self.model_fields_set and self.sampling != "balanced":
            problems.append(
                "training.controls_per_positive: this applies only with sampling = 'balanced'"
            )
        if self.positives == self.controls:
            problems.append("training.controls: every variant would be in both classes")
        return problems
