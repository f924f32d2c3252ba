"""Stream a file through the filters, and keep the ALTs that have a score."""

from collections import Counter
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from regscore.annotate.stream import Batch, score_file
from regscore.errors import LimitError
from regscore.genome.intervals import Int64s
from regscore.io.variants.reader import VariantFile
from regscore.io.variants.records import CHROM, FORMAT, ID, REF, as_series
from regscore.lookup.alleles import STATUS_NAMES, Scores, Status
from regscore.lookup.changes import Kind
from regscore.rank.filters import (
    Filters,
    FrequencyField,
    carried,
    choose_sample,
    genotypes,
    passed,
)
from regscore.store import Store

MAX_CANDIDATE_BYTES = 2 << 30  # 20 million scored ALTs; a genome has 5 million in all


@dataclass(frozen=True)
class Candidates:
    """`frame` has a row for each kept ALT: what the file says of it, and its `Scores`."""

    frame: pl.DataFrame
    counts: Counter[str]
    sample: str | None


def scores_of(store: Store, frame: pl.DataFrame) -> Scores:
    names = [field.name for field in fields(Scores) if field.name != "scale"]
    return Scores(**{name: frame[name].to_numpy() for name in names}, scale=store.scale)


def read_candidates(
    store: Store, file: VariantFile, filters: Filters, assembly: str | None = None
) -> Candidates:
    """Each ALT is counted once, under the first reason for which it is not kept."""
    sample = choose_sample(file, filters.sample)
    column = None if sample is None else FORMAT + 1 + file.samples.index(sample)
    field = FrequencyField(file, filters.frequency_field) if filters.frequency_field else None

    def select(batch: Batch) -> tuple[pl.DataFrame, Counter[str]]:
        calls = genotypes(batch, column)
        kept = carried(batch, calls)
        counts = Counter(alleles=len(kept), not_carried=int(np.count_nonzero(~kept)))
        if not filters.keep_failed:
            failed = kept & ~passed(batch)
            counts["failed_filter"], kept = int(np.count_nonzero(failed)), kept & ~failed
        frequency = np.full(len(kept), np.nan)
        if field:
            frequency[kept] = field.values(batch, np.flatnonzero(kept))
            common = frequency > filters.max_frequency
            counts["too_frequent"], kept = int(np.count_nonzero(common)), kept & ~common
        statuses = np.bincount(batch.scores.status[kept], minlength=len(Status))
        counts.update(dict(zip(STATUS_NAMES, statuses.tolist(), strict=True)))
        rows = np.flatnonzero(kept & (batch.scores.status == Status.SCORED))
        return _frame(batch, rows).with_columns(
            genotype=calls.gather(batch.variants.site[rows]),
            frequency=pl.Series(frequency[rows], nan_to_null=True),
        ), counts

    frames, total, size = [pl.DataFrame(schema=_SCHEMA)], Counter[str](), 0.0
    for frame, counts in score_file(store, file, select, assembly):
        frames.append(frame)
        total.update(counts)
        if (size := size + frame.estimated_size()) > MAX_CANDIDATE_BYTES:
            message = f"the scored variants are over the limit of {MAX_CANDIDATE_BYTES >> 30} GB"
            raise LimitError(f"{message}; rank one genome at a time", file.name)
    if field and total["alleles"]:
        field.check_seen()
    return Candidates(pl.concat(frames, rechunk=True), total, sample)


_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(["chrom", "id", "ref", "alt"], pl.String),
        **dict.fromkeys(["pos", "end"], pl.Int64),
        **dict.fromkeys(["offset", "locus", "starts", "ends", "first", "stop"], pl.Int64),
        **dict.fromkeys(["status", "kind"], pl.UInt8),
        **dict.fromkeys(["transversion", "ref_checked", "ref_differs", "sv"], pl.Boolean),
        "code": pl.Int32,
        "base_percentile": pl.Float64,
        "genotype": pl.String,
        "frequency": pl.Float64,
    }
)


def _frame(batch: Batch, rows: Int64s) -> pl.DataFrame:
    records, variants, scores = batch.records, batch.variants, batch.scores.take(rows)
    sites = variants.site[rows]
    columns = {
        "chrom": records.column(CHROM, sites),
        "id": records.column(ID, sites),
        "ref": records.column(REF, sites),
        "alt": as_series(variants.alts, rows),
        "pos": variants.positions[sites],
        "end": variants.ends[rows],
        "sv": scores.kind == Kind.SV,
        "base_percentile": batch.store.percentiles(scores.code, scores.offset),
        **vars(scores),
    }
    schema = {name: dtype for name, dtype in _SCHEMA.items() if name in columns}
    return pl.DataFrame({name: columns[name] for name in schema}, schema)
