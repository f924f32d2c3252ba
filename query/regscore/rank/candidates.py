"""Stream a file through the filters, and keep the ALTs that have a score or lie in a gene."""

from collections import Counter
from dataclasses import dataclass, fields, replace

import numpy as np
import polars as pl

from regscore.annotate.stream import Batch, score_file
from regscore.errors import LimitError
from regscore.genome.intervals import Int64s, Intervals
from regscore.genome.texts import Flags
from regscore.io.variants.reader import VariantFile
from regscore.io.variants.records import CHROM, FILTER, FORMAT, ID, Block, Records, as_series
from regscore.lookup.alleles import STATUS_NAMES, Scores, Status, score_alleles
from regscore.lookup.beside import Beside
from regscore.lookup.changes import Kind
from regscore.rank.fields import marks_of
from regscore.rank.filters import Filters
from regscore.rank.frequencies import FrequencyField
from regscore.rank.genotypes import NO_CALLS, Sample
from regscore.rank.inheritance import ROLES, parent_columns
from regscore.rank.pedigree import Family, Pedigree, choose_family
from regscore.store import Store

MAX_CANDIDATE_BYTES = 2 << 30  # 10 million ALTs; a genome has 5 million in all
BESIDE = "beside "  # leads the columns of other databases, whose names could clash with ours

_PASSING = ["PASS", "pass", "Pass", ".", ""]
_SCORE_COLUMNS = [field.name for field in fields(Scores) if field.name != "scale"]


@dataclass(frozen=True)
class Candidates:
    """`frame` has a row for each kept ALT: what the file says of it, and its `Scores`."""

    frame: pl.DataFrame
    counts: Counter[str]
    family: Family | None


def scores_of(store: Store, frame: pl.DataFrame) -> Scores:
    return Scores(**{name: frame[name].to_numpy() for name in _SCORE_COLUMNS}, scale=store.scale)


def read_candidates(
    store: Store,
    file: VariantFile,
    filters: Filters,
    assembly: str | None = None,
    *,
    pedigree: Pedigree | None = None,
    listed: Intervals | None = None,
    genes: Intervals | None = None,
    beside: Beside | None = None,
) -> Candidates:
    """Each ALT is counted once, under the first reason for which it is not kept.

    An ALT without a score is kept if it is in a `listed` place, or is heterozygous in the `genes`.
    """
    family = choose_family(file, filters.sample, pedigree)
    name = filters.frequency_field
    field = FrequencyField(file, name, filters.max_frequency) if name else None
    pedigree = pedigree or {}

    def sample_of(batch: Batch, colons: Int64s, name: str, rows: Int64s) -> Sample:
        sex = pedigree[name].sex if name in pedigree else None
        return Sample(batch, colons, FORMAT + 1 + file.samples.index(name), sex, rows)

    def select(batch: Batch) -> tuple[pl.DataFrame, Counter[str], Counter[str]]:
        batch, every = _placed(batch), np.arange(len(batch.variants.site))
        scores, calls, tally = batch.scores, NO_CALLS.take(every * 0), Counter[str]()
        if family:
            colons = marks_of(batch.records, ":")
            child = sample_of(batch, colons, family.child.name, every)
            calls = child.calls()
        kept, counts = calls.carried, Counter(alleles=len(every))

        def drop(reason: str, unwanted: Flags) -> None:
            counts[reason] = int(np.count_nonzero(kept & unwanted))
            kept[unwanted] = False

        counts["not_carried"] = int(np.count_nonzero(~kept))
        if not filters.keep_failed:
            drop("failed_filter", ~_passed(batch))
        frequency = np.full(len(every), np.nan)
        if field:
            frequency, tally = field.read(batch, kept)
            drop("too_frequent", frequency > filters.max_frequency)
            counts["no_frequency"] = int(np.count_nonzero(kept & np.isnan(frequency)))
        statuses = np.bincount(scores.status[kept], minlength=len(Status))
        counts.update(dict(zip(STATUS_NAMES, statuses.tolist(), strict=True)))

        wanted = scores.status == Status.SCORED
        if listed is not None:
            wanted |= listed.overlaps(scores.starts, scores.ends) & ~_is_no_allele(batch)
        if genes is not None and family:
            wanted |= genes.overlaps(scores.starts, scores.ends) & (calls.copies < calls.ploidy)
        rows = np.flatnonzero(kept & wanted)
        nothing = pl.repeat(None, len(rows), dtype=pl.String, eager=True)
        columns = {
            **_columns(batch, rows),
            **{key: values.astype(np.int32) for key, values in vars(calls.take(rows)).items()},
            **dict.fromkeys(["genotype", "phase_set", *(f"{r}_genotype" for r in ROLES)], nothing),
            "frequency": frequency[rows],
        }
        if family:
            columns |= child.phased(rows, calls)
            for role, parent in family.parents.items():
                columns |= parent_columns(role, sample_of(batch, colons, parent, rows), filters)
        frame = pl.DataFrame(columns, nan_to_null=True)
        if beside:
            others = beside.frame_of([scores.take(rows) for scores in batch.others])
            frame = frame.hstack(others.select(pl.all().name.prefix(BESIDE)))
        return frame, counts, tally

    frames, total, tallies, size = [], Counter[str](), Counter[str](), 0.0
    for frame, counts, tally in score_file(store, file, select, assembly, beside):
        frames.append(frame)
        total.update(counts)
        tallies.update(tally)
        if (size := size + frame.estimated_size()) > MAX_CANDIDATE_BYTES:
            message = f"the scored variants are over the limit of {MAX_CANDIDATE_BYTES >> 30} GB"
            raise LimitError(f"{message}; rank one genome at a time", file.name)
    if field:
        field.check(tallies)
        total["several_frequencies"] = tallies["several_frequencies"]
    frames = frames or [select(_empty_batch(store, file, beside))[0]]
    return Candidates(pl.concat(frames, rechunk=True), total, family)


def _empty_batch(store: Store, file: VariantFile, beside: Beside | None) -> Batch:
    records = Records(Block(b"\n", 1), file.columns, file.name)
    variants = records.variants(store.contigs)
    scores = score_alleles(store, variants)
    return Batch(store, records, variants, scores, [scores] * len(beside or ()))


def _placed(batch: Batch) -> Batch:
    """An ALT that the allele rule cannot read, such as a breakend, is taken to lie at its POS."""
    scores, loci = batch.scores, batch.variants.loci[batch.variants.site]
    unread = scores.kind == Kind.OTHER
    starts, ends = np.where(unread, loci, scores.starts), np.where(unread, loci + 1, scores.ends)
    return replace(batch, scores=replace(scores, starts=starts, ends=ends))


def _passed(batch: Batch) -> Flags:
    """Which ALTs are in a record that passed FILTER, or that was never filtered."""
    passing = batch.records.column(FILTER).str.strip_chars().is_in(_PASSING)
    return passing.to_numpy()[batch.variants.site]


def _is_no_allele(batch: Batch) -> Flags:
    """`*` stands for a deletion that has a record of its own, and the others for no change."""
    alts = as_series(batch.variants.alts)
    return alts.is_in(["*", ".", "<*>", "<NON_REF>"]).to_numpy()


def _columns(batch: Batch, rows: Int64s) -> dict[str, object]:
    records, variants, scores = batch.records, batch.variants, batch.scores.take(rows)
    sites, scored = variants.site[rows], scores.status == Status.SCORED
    percentiles = np.full(len(rows), np.nan)
    percentiles[scored] = batch.store.percentiles(scores.code[scored], scores.offset[scored])
    return {
        "chrom": records.column(CHROM, sites),
        "id": records.column(ID, sites),
        "ref": as_series(variants.refs, sites),
        "alt": as_series(variants.alts, rows),
        "pos": variants.positions[sites],
        "end": variants.ends[rows],
        "line": records.lines[sites].astype(np.int64),
        "sv": scores.kind == Kind.SV,
        "base_percentile": percentiles,
        **{name: getattr(scores, name) for name in _SCORE_COLUMNS},
    }
