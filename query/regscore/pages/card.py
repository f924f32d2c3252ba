"""The score card: what to know about a score before using it. Every page and `info` show it."""

from collections.abc import Iterator

import numpy as np

from regscore.genome.bases import IS_BASE
from regscore.pages.sources import Recipe, recipe_of, sources_of
from regscore.pages.validation import validation_of
from regscore.store import Store
from regscore.store.manifest import EvidenceBand, Validation

# Plain sentences under their headings.
Card = dict[str, list[str]]

_NAMES_SHOWN = 30
_CONTIGS_PROBED, _PROBES = 500, 4
_OUTCOMES = {"better": "the score is better", "worse": "the score is worse"}


def score_card(store: Store) -> Card:
    about = store.about
    recipe, validation = recipe_of(about), validation_of(store)
    card = {
        "Predicts": _meaning(store, recipe),
        "Verdict": [validation.verdict if validation else _unmeasured(store)],
        "Accuracy": _accuracy(store, recipe, validation) if validation else [],
        "Evidence": _evidence(store, validation) if validation else [],
        "Trained on": _training(store, recipe, validation),
        "Threshold": _threshold(store),
        "Scored bases": _bases(store, recipe),
        "Built without": _absent(store, recipe),
        "Lifted": lift_notes(store),
        "Percentiles": [_percentiles(store)],
        "REF": [_reference(store)],
        "Use": ["For research, not for diagnosis."],
    }
    return {heading: texts for heading, lines in card.items() if (texts := list(lines))}


def listing(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)


def lift_notes(store: Store) -> list[str]:
    """That the score came from another assembly, and what that lost; nothing if it did not."""
    published, parent = store.about.published, _parent(store)
    if not published or not published.lifted:
        return []
    scope = [f"These figures are for the whole of {parent}."] if parent else []
    return [published.lifted.sentence, *scope]


def _percentiles(store: Store) -> str:
    if "percentile" in store:
        return "As published, and never ranked again. 100 is the most damaging."
    parent = _parent(store)
    among = f"the scores of {parent}, not of this subset," if parent else "the database's scores"
    return (
        f"The share of {among} that are less damaging, times 100. They rank among the scored "
        "bases, not the genome."
    )


def _parent(store: Store) -> str:
    """What a subset was cut from; empty for any other database."""
    about = store.about
    if about.subset:
        return about.subset.parent_name
    return f"build {about.provenance.parent}" if about.provenance.parent else ""


def _score(store: Store, score: float) -> str:
    return f"{score:.{store.scale.decimals}f}"


def _meaning(store: Store, recipe: Recipe) -> Iterator[str]:
    about, scale = store.about, store.scale
    direction = f"{'Higher' if scale.higher == 'worse' else 'Lower'} is more damaging."
    if about.model:
        yield (
            "How much a non-coding variant resembles the harmful variants that the model was "
            f"trained on, from 0 to 1. {direction} It ranks variants, and is not a probability "
            "of disease."
        )
    else:
        origin = f", from {recipe.cited(about.published.source)}" if about.published else ""
        yield f"A published score{origin}. Its authors say what it predicts. {direction}"
    if scale.rounded:
        yield f"The published values are rounded to {scale.decimals} decimals."
    if store.per_alt:
        yield "Each ALT has its own score. An indel takes the most damaging one in its span."
    elif "score" in store:
        yield "A base has one score, whatever the ALT."
    else:
        yield "A base has one score for its transition, and one for transversions and indels."


def _unmeasured(store: Store) -> str:
    if store.about.model:
        return "This database does not record the model's accuracy, so nothing shows that it works."
    return "This database records no test of the score on labelled variants."


def _labels(recipe: Recipe, positives: int, controls: int) -> str:
    def side(role: str, count: int) -> str:
        sources = recipe.training.sources_of(role) if recipe.training else []
        cited = ", ".join(map(recipe.cited, sources))
        return f"{count:,} {role}" + f" from {cited}" * (cited not in ("", role))

    return f"{side('positives', positives)} and {side('controls', controls)}"


def _training(store: Store, recipe: Recipe, validation: Validation | None) -> Iterator[str]:
    about = store.about
    if not about.model:
        yield "Not trained by regscore. Its authors say what it was made from."
        return
    model = f"A {about.model.kind.replace('_', ' ')} model of {len(about.features)} features."
    if validation and validation.trained_on:
        yield f"{_labels(recipe, *validation.trained_on)}. {model}"
    else:
        yield f"Labelled variants, whose number this database does not record. {model}"


def _accuracy(store: Store, recipe: Recipe, validation: Validation) -> Iterator[str]:
    counts = validation.positives, validation.controls
    labels = _labels(Recipe() if store.about.model else recipe, *counts)
    low, high = validation.roc_auc_interval
    yield (
        f"ROC AUC {validation.roc_auc:.3f} (95% interval {low:.3f} to {high:.3f}; chance is 0.5) "
        f"and average precision {validation.average_precision:.3f}, on {labels}"
        f"{', each scored by a model that had not seen it' * bool(store.about.model)}. "
        f"{counts[0] / max(sum(counts), 1):.1%} of these variants were positive."
    )
    for baseline in validation.baselines:
        outcome = _OUTCOMES.get(baseline.verdict, "no clear difference")
        yield f"Baseline, {baseline.name}: ROC AUC {baseline.roc_auc:.3f} ({outcome})."
    if parent := _parent(store):
        yield f"These figures are for the whole of {parent}, not for this subset's regions."
    yield from validation.notes


def _evidence(store: Store, validation: Validation) -> Iterator[str]:
    def inside(band: EvidenceBand, end: float, inward: int) -> str:
        """An end may lie between two scores, and must not be rounded into the next band."""
        unit = 10**store.scale.decimals
        nearest = round(end * unit, 0)
        return _score(store, (nearest + inward * (not band.holds(nearest / unit))) / unit)

    def scores(band: EvidenceBand) -> str:
        last = None if band.highest is None else inside(band, band.highest, -1)
        if band.lowest is None:
            return f"up to {last}" if last else "every score"
        return f"from {inside(band, band.lowest, 1)} {f'to {last}' if last else 'up'}"

    for band in validation.evidence:
        name = band.name.replace("_", ", ").capitalize()
        yield f"{name}: {scores(band)} (likelihood ratio {band.likelihood_ratio:.3g})."
    if validation.evidence:
        yield "The bands hold only for variants like the labelled ones."
    else:
        yield "No range of scores has been shown to be evidence for or against pathogenicity."


def _threshold(store: Store) -> Iterator[str]:
    if threshold := store.about.threshold:
        yield (
            f"{_score(store, threshold.score)} has the best F1 at an assumed prevalence of "
            f"{threshold.prevalence:.1%}, and {threshold.false_positive_rate:.1%} of the controls "
            "reach it. Harmful variants are far rarer in a genome, so most that reach it are "
            "harmless."
        )


def _bases(store: Store, recipe: Recipe) -> Iterator[str]:
    about, rules = store.about, recipe.regions
    regions = len(store["regions/start"])
    text = f"{store.positions:,} bases of {about.assembly} in {regions:,} regions"
    if rules.include:
        text += f", drawn from {listing(rules.include)}"
    if rules.exclude:
        text += f", without {listing(rules.exclude)}"
    yield f"{text}. No other base has a score."
    if about.published:
        yield "Within them, a base or an ALT that the source lacks has no score, which is not zero."
    if parent := _parent(store):
        genes = about.subset.genes if about.subset else []
        yield f"This is a subset of {parent}{f', cut for {listing(genes)}' * bool(genes)}."


def _absent(store: Store, recipe: Recipe) -> Iterator[str]:
    unread = [source.name for source in sources_of(store.about) if not source.files]
    if names := [name for name in unread if name in recipe.sources]:
        yield f"These optional sources were absent, and count as empty: {listing(names)}."


def _reference(store: Store) -> str:
    checked = "Checked at every scored base whose reference is not an N."
    unchecked = "any REF is scored, so a wrong one goes unnoticed"
    if store.about.reference_complete or store.per_alt:
        return checked
    # The reference is stored a contig at a time, so a few bases of each tell.
    contigs, rows = np.unique(store["regions/contig"].read(), return_index=True)
    if len(contigs) > _CONTIGS_PROBED:
        return f"The reference is not stored for every contig. Where it is missing, {unchecked}."
    edges = np.append(store["regions/offset"].take(rows), store.positions)
    probes = edges[:-1, None] + np.diff(edges)[:, None] * np.arange(1, _PROBES + 1) // (_PROBES + 1)
    known = IS_BASE[store["ref"].take(probes.ravel())].reshape(probes.shape).any(1)
    if known.all():
        return checked
    if not known.any():
        return f"Cannot be checked, since the reference is not stored: {unchecked}."
    names = listing([store.contigs.names[contig] for contig in contigs[known]])
    return f"Checked on {names} only. On other contigs {unchecked}."
