"""A finished database against labelled variants that its model has not seen."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.stats import fisher_exact

from regscore.annotate.stream import Batch, score_file
from regscore.errors import AssemblyError, InputError
from regscore.genome.assembly import same_assembly
from regscore.genome.contigs import Contigs, contig_of, position_of, to_loci
from regscore.genome.intervals import Intervals
from regscore.io.variants.reader import open_variants
from regscore.lookup.alleles import Status
from regscore.lookup.columns import score_columns
from regscore.store import Store
from regscore_builder.labels.folds import (
    NEVER_TESTED,
    CannotValidateError,
    Split,
    contig_of_bands,
    deal_groups,
)
from regscore_builder.labels.landmarks import Landmarks
from regscore_builder.labels.record import TrainingRecord
from regscore_builder.labels.sampling import Sampling
from regscore_builder.labels.screening import Screen, Stream, named, within
from regscore_builder.labels.selection import IN_SAME_GENE, Selection
from regscore_builder.metrics.results import Enrichment, Results
from regscore_builder.runtime.saving import save_parquet
from regscore_builder.training.assessment import MAY_HAVE_SEEN, Trial

TOP_PERCENTILES = (80, 90, 95, 99, 99.9)
TRAINING_DISTANCE = 1000


def evaluate_database(
    store: Store,
    positives: Path,
    controls: Path,
    record: TrainingRecord | None,
    others: Sequence[Store],
    prevalence: float,
    threshold: float | None,
    assembly: str | None,
    drop_conflicts: bool,
) -> Results:
    """Without a `record`, nothing is left out for being near training and nothing is matched."""
    for other in others:
        if not same_assembly(other.about.assembly, store.about.assembly):
            raise AssemblyError(
                f"{other.about.name} is on {other.about.assembly} and {store.about.name} on "
                f"{store.about.assembly}; compare databases of one assembly"
            )
    record = record or TrainingRecord(store.contigs, Landmarks.of(None), None, None)
    contigs, landmarks = record.contigs, record.landmarks
    sampling = record.sampling or Sampling("all", (), 1, 0)
    exclusions = {}
    if record.variants is not None:
        trained = _loci(record.variants, contigs)
        exclusions["within 1 kb of the training set"] = within(
            TRAINING_DISTANCE, Intervals.at(trained)
        )
    screen = Screen(
        contigs, landmarks, exclusions, True, drop_conflicts, sampling.seed, sampling.splice_margin
    )
    with TemporaryDirectory() as scratch:
        wanted, pool = (
            _scored(store, path, assembly, contigs, screen.counts[name], Path(scratch, name))
            for name, path in (("positives", positives), ("controls", controls))
        )
        kept = screen.positives(wanted, pool)
        samplers = [sampling.sampler(len(kept))]
        samplers += [IN_SAME_GENE] if len(landmarks.gene_starts) else []
        no_folds = np.full(len(contig_of_bands(landmarks, contigs)), NEVER_TESTED, np.int16)
        kept, shortlists = screen.shortlist(kept, pool, samplers, no_folds)
    draw, *in_genes = (
        sampler.draw(kept, shortlist)
        for sampler, shortlist in zip(samplers, shortlists, strict=True)
    )
    screen.accept(draw, sampling.scheme)

    variants = pl.concat([draw.variants(), *(each.controls for each in in_genes)], how="diagonal")
    variants = variants.unique("priority", keep="first", maintain_order=True)
    split = _split(variants, len(draw.priorities()), sampling, landmarks)
    trial = Trial.of(
        Selection(variants, split, landmarks, sampling, screen.filters(), {}),
        {"evaluation": "a database against labelled SNVs"},
        name=store.about.name,
        simulated=store.about.simulated,
        subject="score",
        folds=[],
        roc_auc_fold_mean=None,
        average_precision_fold_mean=None,
    )
    alleles = named(variants, contigs)
    found = _look_up(store, alleles)
    stored = store.about.threshold if threshold is None else None
    results = trial.assess(
        found["score"].to_numpy(),
        prevalence,
        higher=store.scale.higher,
        threshold=stored.score if stored else threshold,
        others=_other_scores(others, alleles),
        caveats=(MAY_HAVE_SEEN,) if record.variants is None else (),
    )
    if stored:
        results.threshold_origin = "the database's"
    tested = split.tested()
    results.enrichment = enrichment(split.labels[tested], found["percentile"].to_numpy()[tested])
    if results.controls < results.positives:
        results.notes.append(
            f"Only {results.controls:,} controls could be drawn, so these figures are weak. Give a "
            "larger pool; training may have used up the scarcest class of its own."
        )
    if record.variants is None:
        results.notes.append("The training set is unknown, so variants near it were not left out.")
    return results


def _split(variants: pl.DataFrame, drawn: int, sampling: Sampling, landmarks: Landmarks) -> Split:
    """The first `drawn` rows are tested. Only the model of position uses the folds."""
    labels, bands = variants["label"].to_numpy(), variants["band"].to_numpy()
    unit = "cytoband" if len(landmarks.band_starts) else "chromosome"
    whole = (np.arange(len(labels)) < drawn).astype(np.float32)
    with suppress(CannotValidateError):
        dealt = deal_groups(bands[labels], bands.max() + 1, None, sampling.seed, unit)
        folds, count = dealt[bands], dealt.max() + 1
        draws = np.array([*(whole * (folds != fold) for fold in range(count)), whole])
        split = Split(
            labels, bands, unit, folds, [*map(str, range(count))], {sampling.scheme: draws}
        )
        if not split.fault(sampling.scheme):
            return split
    one_fold = np.zeros(len(labels), np.int16)
    return Split(labels, bands, unit, one_fold, [], {sampling.scheme: whole[None]})


def enrichment(labels: NDArray[np.bool_], percentiles: NDArray[Any]) -> list[Enrichment]:
    rows = []
    positives, controls = int(labels.sum()), int((~labels).sum())
    for percentile in TOP_PERCENTILES:
        top = percentiles >= percentile
        right, wrong = int(top[labels].sum()), int(top[~labels].sum())
        test = fisher_exact([[right, positives - right], [wrong, controls - wrong]], "greater")
        rows.append(
            Enrichment(
                percentile=percentile,
                positives=right,
                controls=wrong,
                fold_enrichment=right * controls / (wrong * positives) if wrong else None,
                odds_ratio=test.statistic if np.isfinite(test.statistic) else None,
                p_value=test.pvalue,
            )
        )
    return rows


def _scored(
    store: Store,
    path: Path,
    assembly: str | None,
    contigs: Contigs,
    counts: Counter[str],
    folder: Path,
) -> Stream:
    """The file's alleles that have a score, set aside on disk since a pool is read twice."""
    renumbered = contigs.indices(store.contigs.names)

    def process(batch: Batch) -> tuple[int, pl.DataFrame]:
        rows = np.flatnonzero(batch.scores.status == Status.SCORED)
        loci = batch.scores.locus[rows]
        contig = renumbered[contig_of(loci)]
        # The base that gave an SNV's score is the one that differs, whatever pads it.
        base = pl.col("ref", "alt").str.slice((pl.col("scored_pos") - pl.col("pos")).clip(0), 1)
        alleles = batch.frame(rows).select(
            pl.Series("locus", to_loci(contig, position_of(loci))),
            pl.when(pl.col("kind") == "snv").then(base.str.to_uppercase()),
        )
        return len(batch.scores.status), alleles.filter(contig >= 0)

    folder.mkdir()
    with open_variants(path) as file:
        for number, (total, alleles) in enumerate(score_file(store, file, process, assembly)):
            # The screen counts the others as it reads them.
            counts.update(dict.fromkeys(("read", "without a score"), total - len(alleles)))
            save_parquet(folder / str(number), alleles)
    if not any(len(batch) for batch in map(pl.read_parquet, folder.iterdir())):
        message = f"there is one class only: none of its {counts['read']:,} alleles has a score"
        raise InputError(f"{message}; check that they lie in the database's regions", path)
    return lambda: map(pl.read_parquet, folder.iterdir())


def _look_up(store: Store, alleles: pl.DataFrame) -> pl.DataFrame:
    chroms, positions, refs, alts = alleles.get_columns()
    return score_columns(store, chroms, positions, refs, alts, None)


def _loci(variants: pl.DataFrame, contigs: Contigs) -> NDArray[np.int64]:
    index = {name: contigs.index(name) for name in variants["chrom"].unique()}
    return to_loci(variants["chrom"].replace_strict(index), variants["pos"] - 1)


def _other_scores(others: Sequence[Store], alleles: pl.DataFrame) -> Mapping[str, NDArray[Any]]:
    scores: dict[str, NDArray[Any]] = {}
    for number, other in enumerate(others, 1):
        name = other.about.name
        found = _look_up(other, alleles)
        # Published percentiles can be finer than the four decimals of a stored score.
        scores[f"{name} ({number})" if name in scores else name] = found["percentile"].to_numpy()
    return scores
