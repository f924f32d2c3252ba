"""From streams of labelled variants to positives and shortlists of controls, counting losses."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.errors import InputError, LimitError
from regscore.genome.bases import BASES, IS_TRANSVERSION
from regscore.genome.contigs import Contigs, contig_of, position_of
from regscore.genome.intervals import Intervals
from regscore.genome.nearest import distance_to_nearest
from regscore_builder.labels.landmarks import BIOTYPES, FIRST_NON_CODING, Landmarks
from regscore_builder.labels.sampling import Draw, Sampler, priorities

log = logging.getLogger(__name__)

MAX_CONTROLS_HELD = 5_000_000
SHORTLIST_EVERY = 500_000
BASE = pl.Enum([*BASES, ""])  # "" where a source gives positions alone
_LETTERS = np.frombuffer(f"{BASES}N".encode(), np.uint8)
NO_VARIANTS = pl.DataFrame(schema={"locus": pl.Int64, "ref": pl.String, "alt": pl.String})

Stream = Callable[[], Iterable[pl.DataFrame]]
Exclusion = Callable[[NDArray[np.int64]], NDArray[np.bool_]]
Unscored = Callable[[pl.DataFrame], NDArray[np.bool_]]


def within(distance: int, spans: Intervals) -> Exclusion:
    widened = Intervals(spans.starts - distance, spans.ends + distance).merged()
    return lambda loci: widened.find(loci) >= 0


@dataclass
class Screen:
    """Keeps the non-coding SNVs that no exclusion names, and adds the columns that samplers use.

    `alleles_known` says, once the positives are read, that no variant is a bare position.
    """

    contigs: Contigs
    landmarks: Landmarks
    exclusions: Mapping[str, Exclusion]
    needs_alleles: bool
    drop_conflicts: bool
    seed: int
    splice_margin: int = 0
    unscored: Unscored | None = None
    alleles_known: bool = True
    counts: dict[str, Counter[str]] = field(
        default_factory=lambda: {"positives": Counter(), "controls": Counter()}
    )

    def positives(self, positives: Stream, controls: Stream) -> pl.DataFrame:
        covered = np.zeros(len(self.contigs.names), bool)
        for batch in controls():
            covered[contig_of(batch["locus"].to_numpy())] = True
            self._note_bare_positions(batch)
        if not covered.any():
            raise InputError("there is one class only: the controls hold no variants")
        kept = pl.concat(
            self._screened(batch, "positives") for batch in [NO_VARIANTS, *positives()]
        )
        self._note_bare_positions(kept)
        if kept["priority"].is_duplicated().any():
            kept = self._drop(kept, ~pl.col("priority").is_first_distinct(), "positives", "repeats")
        alone = ~covered[contig_of(kept["locus"].to_numpy())]
        kept = self._drop(kept, alone, "positives", "on contigs without controls")
        if kept.is_empty():
            raise InputError(f"there is one class only: no positive is left ({self.describe()})")
        return kept.sort("locus", "alt")

    def shortlist(
        self,
        positives: pl.DataFrame,
        controls: Stream,
        samplers: Sequence[Sampler],
        band_folds: NDArray[np.int16],
    ) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
        """The positives and each sampler's shortlist, with folds, in memory that stays bounded."""

        def with_folds(variants: pl.DataFrame) -> pl.DataFrame:
            return variants.with_columns(fold=band_folds[variants["band"].to_numpy()])

        def cut_down() -> list[pl.DataFrame]:
            kept = [
                sampler.shortlist(positives, pl.concat([held, *waiting]).unique("priority"))
                for sampler, held in zip(samplers, shortlists, strict=True)
            ]
            if len(kept[0]) > MAX_CONTROLS_HELD:
                raise LimitError(
                    f'sampling = "{samplers[0].scheme}" would hold over {MAX_CONTROLS_HELD:,} '
                    'controls in memory; use "random" or "balanced", or lower max_controls'
                )
            return kept

        positives = with_folds(positives)
        shortlists = [positives.clear() for _ in samplers]
        waiting: list[pl.DataFrame] = []
        for batch in controls():
            screened = self._screened(batch, "controls")
            waiting.append(with_folds(self._without_conflicts(screened, positives)))
            if sum(map(len, waiting)) > max(SHORTLIST_EVERY, len(shortlists[0])):
                shortlists, waiting = cut_down(), []
        return positives, cut_down()

    def accept(self, draw: Draw, scheme: str) -> None:
        """Count what the sampling left out, and refuse a draw that cannot be used."""
        for name, kept in (("positives", draw.positives), ("controls", draw.controls)):
            counts = self.counts[name]
            dropped = counts.total() - counts["read"]
            counts[f"left out by {scheme} sampling"] = counts["read"] - dropped - len(kept)
            counts["kept"] = len(kept)
            log.info("%s: %s", name, _listed(counts))
        if draw.controls.is_empty():
            raise InputError(
                f'there is one class only: "{scheme}" sampling leaves no control '
                f"({self.describe()}); add controls or choose another sampling"
            )

    def filters(self) -> dict[str, dict[str, int]]:
        return {name: dict(counts) for name, counts in self.counts.items()}

    def describe(self) -> str:
        return "; ".join(f"{name}: {_listed(each)}" for name, each in self.counts.items() if each)

    def _note_bare_positions(self, variants: pl.DataFrame) -> None:
        bare = variants.select(((pl.col("ref") == "") & (pl.col("alt") == "")).any()).item()
        self.alleles_known &= self.needs_alleles or not bare

    def _screened(self, batch: pl.DataFrame, name: str) -> pl.DataFrame:
        self.counts[name]["read"] += len(batch)
        ref, alt = pl.col("ref"), pl.col("alt")
        batch = batch.select("locus", ref.cast(BASE, strict=False), alt.cast(BASE, strict=False))
        unnamed = (ref == "") & (alt == "")
        snv = (ref != alt) & (ref != "") & (alt != "")
        batch = self._drop(batch, ~(snv | unnamed).fill_null(False), name, "not SNVs")
        if self.needs_alleles and batch.select(unnamed.any()).item():
            batch = self._drop(batch, unnamed, name, "without the alleles that the recipe needs")
        batch = batch.with_columns(biotype=self.landmarks.biotype_at(batch["locus"].to_numpy()))
        batch = self._drop(batch, pl.col("biotype") < FIRST_NON_CODING, name, "coding or splicing")
        distances = distance_to_nearest(batch["locus"].to_numpy(), self.landmarks.splice_sites)
        batch = batch.with_columns(splice_distance=distances)
        if margin := self.splice_margin:
            reason = f"within {margin:,} bp of a splice site"
            batch = self._drop(batch, distances <= margin, name, reason)
        for reason, excluded in self.exclusions.items():
            batch = self._drop(batch, excluded(batch["locus"].to_numpy()), name, reason)
        if self.unscored and len(batch):
            batch = self._drop(batch, self.unscored(batch), name, "without a score")
        loci = batch["locus"].to_numpy()
        refs, alts = (_LETTERS[batch[key].to_physical().to_numpy()] for key in ("ref", "alt"))
        return batch.with_columns(
            label=name == "positives",
            allele=IS_TRANSVERSION[refs, alts],
            band=self.landmarks.band_at(loci),
            gene=self.landmarks.gene_at(loci),
            tss_distance=distance_to_nearest(loci, self.landmarks.tss),
            priority=priorities(loci, batch["alt"].to_physical().to_numpy(), self.seed),
        )

    def _without_conflicts(self, controls: pl.DataFrame, positives: pl.DataFrame) -> pl.DataFrame:
        # A position without alleles stands for every variant there.
        unnamed = positives.filter(pl.col("alt") == "")
        conflict = (
            pl.col("priority").is_in(positives["priority"].implode())
            | pl.col("locus").is_in(unnamed["locus"].implode())
            | ((pl.col("alt") == "") & pl.col("locus").is_in(positives["locus"].implode()))
        )
        if self.drop_conflicts:
            return self._drop(controls, conflict, "controls", "also positives")
        for chrom, pos, ref, alt in named(controls.filter(conflict).head(1), self.contigs).rows():
            raise InputError(
                f"{f'{chrom}:{pos}:{ref}:{alt}'.rstrip(':')} is in both classes, a positive and a "
                "control; remove it from one, or take such variants out of the controls with "
                'conflicts = "drop" under [training] (evaluate: --drop-conflicts)'
            )
        return controls

    def _drop(
        self, variants: pl.DataFrame, where: pl.Expr | NDArray[np.bool_], name: str, reason: str
    ) -> pl.DataFrame:
        kept = variants.filter(~where)
        self.counts[name][reason] += len(variants) - len(kept)
        return kept


def named(variants: pl.DataFrame, contigs: Contigs) -> pl.DataFrame:
    """chrom, 1-based pos, ref and alt."""
    loci = variants["locus"].to_numpy()
    return variants.select(
        chrom=pl.Series(contigs.names).gather(contig_of(loci)),
        pos=position_of(loci) + 1,
        ref=pl.col("ref").cast(pl.String),
        alt=pl.col("alt").cast(pl.String),
    )


def biotype_counts(variants: pl.DataFrame) -> dict[str, dict[str, int]]:
    label = pl.col("label")
    counts = variants.group_by("biotype").agg(positives=label.sum(), controls=(~label).sum())
    return {BIOTYPES[row.pop("biotype")]: row for row in counts.sort("biotype").to_dicts()}


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
