"""Any score against labels and baselines: a model's, a published one or a finished database's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from regscore_builder.labels.folds import Split
from regscore_builder.labels.screening import biotype_counts
from regscore_builder.labels.selection import Selection
from regscore_builder.learners.learner import filled, training_medians
from regscore_builder.metrics.accuracy import Predictions
from regscore_builder.metrics.curves import SortedScores
from regscore_builder.metrics.results import Higher, Results
from regscore_builder.metrics.same_gene import within_genes
from regscore_builder.metrics.verdict import conclude
from regscore_builder.metrics.wording import BEST_FEATURE, OF_POSITION
from regscore_builder.training.places import Places

MAY_HAVE_SEEN = "it may have been trained on these labels"
_BALANCED_AT_MOST = 0.6  # the ROC AUC that position alone should stay below


@dataclass(frozen=True)
class Trial:
    """The labelled variants that a score is tested on. `about` holds fields of `Results`."""

    split: Split
    places: Places
    about: dict[str, Any]
    caveats: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, selection: Selection, method: Mapping[str, str], **about: Any) -> Self:
        variants, split, sampling = selection.variants, selection.split, selection.sampling
        places = Places.of(variants, selection.landmarks)
        has_genes = places.biotypes is not None
        no_genes = "No genes are known: coding variants were kept, and position was not tested."
        about |= {
            "method": {"controls": sampling.describe(), **method},
            "notes": sampling.notes() + [no_genes] * (not has_genes),
            "filters": selection.filters,
            "biotypes": biotype_counts(variants[split.training()]) if has_genes else None,
        }
        return cls(
            split, places, about, ["its controls were not matched"] * (not sampling.is_matched)
        )

    def predictions(self, scores: NDArray[Any], higher: Higher = "worse") -> Predictions:
        split, rows = self.split, self.split.tested()
        folds = self.fold_of_rows()[rows] if split.fold_names else None
        return Predictions(
            split.labels[rows], scores[rows], folds, split.groups[rows], split.group_name, higher
        )

    def fold_of_rows(self) -> NDArray[np.str_]:
        return np.asarray(np.array([*self.split.fold_names, ""])[self.split.folds])

    def assess(
        self,
        scores: NDArray[Any],
        prevalence: float,
        *,
        higher: Higher = "worse",
        threshold: float | None = None,
        features: Mapping[str, NDArray[np.float32]] | None = None,
        others: Mapping[str, NDArray[Any]] | None = None,
        caveats: tuple[str, ...] = (),
    ) -> Results:
        """Every array has a value for each row; `scores` is NaN for those that are never tested."""
        split, places, tested = self.split, self.places, self.split.tested()
        predictions = self.predictions(scores, higher)
        results = predictions.summarise(prevalence, threshold).model_copy(update=self.about)
        results.notes = list(results.notes)
        baselines = places.baselines(split)
        if features:
            results.best_single_feature, baselines[BEST_FEATURE] = self._best_feature(features)
        results.baselines, results.other_scores = (
            predictions.compare({name: each[tested] for name, each in rivals.items()}, prevalence)
            for rivals in (baselines, others or {})
        )
        if others and not results.other_scores:
            results.notes.append("No positives, or no controls, have all of the other scores.")
        if places.biotypes is not None:
            results.by_biotype = predictions.by_part(places.biotypes[tested])
        if places.genes is not None:
            # Any held-out control will do, so a gene has more than the draw happened to give it.
            usable = ~split.labels & ~np.isnan(scores)
            usable[tested] = True
            rows = np.flatnonzero(usable & places.in_genes())
            results.same_gene = within_genes(
                split.labels[rows],
                places.genes[rows],
                predictions.sign * scores[rows],
                {name: each[rows] for name, each in baselines.items()},
            )
        self._note_imbalance(results)
        conclude(results, [*self.caveats, *caveats])
        return results

    def _best_feature(
        self, features: Mapping[str, NDArray[np.float32]]
    ) -> tuple[str, NDArray[Any]]:
        """It and its sign are chosen on the tested variants, which favours this baseline."""
        rows = self.split.tested()

        def whole(values: NDArray[np.float32]) -> NDArray[np.float32]:
            return filled(values, training_medians(values[rows, None], np.ones(1, bool)))

        leads = {
            name: SortedScores(self.split.labels[rows], whole(values)[rows]).curve().roc_auc() - 0.5
            for name, values in features.items()
        }
        best = max(leads, key=lambda name: abs(leads[name]))
        return best, np.copysign(1, leads[best]) * whole(features[best])

    def _note_imbalance(self, results: Results) -> None:
        rivals = results.baselines.rivals if results.baselines else {}
        reached = max((rivals[name].roc_auc for name in OF_POSITION if name in rivals), default=0)
        if self.split.scheme == "balanced" and reached > _BALANCED_AT_MOST:
            results.notes.append(
                f"Position alone reaches ROC AUC {reached:.3f}, so the controls are not well "
                "matched. Give a pool with more of them where the positives lie."
            )
