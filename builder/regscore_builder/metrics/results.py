"""What an evaluation found: the content of metrics.json and of the report. It holds no variant."""

from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from regscore.store.manifest import verdict_of_lead

Interval = tuple[float, float]
Higher = Literal["worse", "better"]


class Band(BaseModel):
    """A curve on `curves.GRID`, with its 95% interval."""

    value: list[float]
    low: list[float]
    high: list[float]


class Plots(BaseModel):
    roc: Band
    precision: Band
    edges: list[float]
    positives: list[float]
    controls: list[float]


class Confusion(BaseModel):
    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int


class Part(BaseModel):
    """Some of the variants. Without both classes they have no accuracy."""

    positives: int
    controls: int
    roc_auc: float | None
    average_precision: float | None


class FoldResult(Part):
    fold: str


class SameGene(BaseModel):
    """ROC AUC over the pairs of a positive and a control that share their nearest gene."""

    genes: int
    positives: int
    controls: int
    roc_auc: float
    roc_auc_interval: Interval
    baselines: dict[str, float]


class Evidence(BaseModel):
    """A band of scores, with both ends included, and the held-out variants in it."""

    name: str
    likelihood_ratio: float
    lowest: float | None
    highest: float | None
    positives: int
    controls: int


class Rival(BaseModel):
    """A score beside the model; `model_lead` is the model's ROC AUC less this one's."""

    name: str
    roc_auc: float
    average_precision: float
    average_precision_at_prevalence: float
    model_lead: float
    model_lead_interval: Interval
    roc: list[float] = Field(exclude=True)
    precision: list[float] = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        """Of the model, against this score."""
        return verdict_of_lead(*self.model_lead_interval)


class Comparison(BaseModel):
    """Scores on exactly the same variants."""

    positives: int
    controls: int
    model: Rival
    rivals: dict[str, Rival]


class Accuracy(BaseModel):
    roc_auc: float
    average_precision_at_prevalence: float


class SchemeTable(BaseModel):
    """`cells[a][b]`: trained on the controls of scheme a, tested on those of scheme b."""

    trees: int
    cells: dict[str, dict[str, Accuracy]]
    tss_distance: dict[str, Accuracy]
    sizes: dict[str, tuple[int, int]]
    unavailable: dict[str, str]


class Ablation(BaseModel):
    trees: int
    every_feature: Accuracy
    without: dict[str, Accuracy]
    alone: dict[str, Accuracy]


class Importance(BaseModel):
    feature: str
    group: str
    importance: float


class Cluster(BaseModel):
    positives: int
    above_threshold: float | None
    contributions: dict[str, float]
    effect_sizes: dict[str, float | None]


class Clustering(BaseModel):
    silhouettes: dict[int, float]
    effect_measures: dict[str, str]
    clusters: list[Cluster]


class Search(BaseModel):
    candidates: int
    final: dict[str, Any]
    by_fold: list[dict[str, Any]]


class Enrichment(BaseModel):
    percentile: float
    positives: int
    controls: int
    fold_enrichment: float | None
    odds_ratio: float | None
    p_value: float


class Results(BaseModel):
    verdict: str = ""
    beats_baselines: bool = False
    held_out: bool = True
    positives: int
    controls: int
    roc_auc: float
    roc_auc_interval: Interval
    roc_auc_fold_mean: float | None
    average_precision: float
    average_precision_interval: Interval
    average_precision_fold_mean: float | None
    prevalence: float
    average_precision_at_prevalence: float
    average_precision_at_prevalence_interval: Interval
    interval_unit: str
    threshold: float
    threshold_origin: str
    false_positive_rate: float
    false_negative_rate: float
    precision_at_prevalence: float
    f1_at_prevalence: float
    confusion: Confusion
    folds: list[FoldResult]
    evidence: list[Evidence]
    higher: Higher
    plots: Plots = Field(exclude=True)

    name: str = ""
    subject: str = Field(default="model", exclude=True)
    simulated: bool = False
    method: dict[str, str] = {}
    notes: list[str] = []
    model_key: str | None = None
    trained_on: tuple[int, int] | None = None
    filters: dict[str, dict[str, int]] | None = None
    biotypes: dict[str, dict[str, int]] | None = None
    baselines: Comparison | None = None
    best_single_feature: str | None = None
    by_biotype: dict[str, Part] | None = None
    same_gene: SameGene | None = None
    other_scores: Comparison | None = None
    sampling_schemes: SchemeTable | None = None
    ablation: Ablation | None = None
    search: Search | None = None
    importances: list[Importance] | None = None
    clustering: Clustering | None = None
    enrichment: list[Enrichment] | None = None
