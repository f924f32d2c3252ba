"""Variants given as columns or as a frame, from lists, numpy, pandas or polars."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from regscore.errors import InputError
from regscore.genome.assembly import Evidence
from regscore.genome.intervals import Int64s
from regscore.genome.texts import Texts
from regscore.genome.variants import Variants
from regscore.io.placing import contig_indices
from regscore.io.variants.columns import variants_in
from regscore.lookup.alleles import THREADS, Scores, Status, inverse, score_alleles
from regscore.lookup.assembly import check_evidence, check_positions, evidence_of
from regscore.lookup.beside import Beside
from regscore.lookup.frames import as_series
from regscore.lookup.orient import REFERENCE_ALLELE, score_any_order
from regscore.lookup.positions import feature_columns, read_columns
from regscore.lookup.rows import answer_frame, variant_columns
from regscore.store import Store

Values = Collection[Any]

_PART = 1 << 16


def score_frame(
    store: Store,
    frame: pl.DataFrame,
    mapped: Mapping[str, str] | None = None,
    features: bool = False,
    any_order: bool = False,
) -> pl.DataFrame:
    """`score_columns` for the columns that `annotate` would take from such a table."""
    found, unordered = variants_in(frame, mapped)
    columns = (found[name] for name in ("chrom", "pos", "ref", "alt", "end"))
    return score_columns(store, *columns, features=features, any_order=any_order or unordered)


def score_columns(
    store: Store,
    chroms: Values,
    positions: Values,
    refs: Values,
    alts: Values,
    ends: Values | None,
    *,
    features: bool = False,
    any_order: bool = False,
    beside: Beside | None = None,
) -> pl.DataFrame:
    """The variant columns, in input order."""
    given, variants = _variants_of(
        store, {"chroms": chroms, "positions": positions, "refs": refs, "alts": alts, "ends": ends}
    )
    check_positions(store, variants)

    def score_part(rows: Int64s) -> tuple[Evidence, pl.DataFrame]:
        part, _ = variants.take(rows)
        order = {}
        if any_order:
            oriented = score_any_order(store, part)
            part, scores = oriented.variants, oriented.scores
            order = {"_swapped": oriented.swapped, "_known": oriented.known}
        else:
            scores = score_alleles(store, part)
        answers = answer_frame(store, scores).with_columns(**order)
        others = []
        if beside:
            others = beside.scores(part, lambda sites: given["chrom"][rows[sites]])
            answers = answers.hstack(beside.frame_of(others))
        if features:
            answers = answers.hstack(_features(store, scores))
        return evidence_of(store, part, scores, *others), answers

    # Each part is one stretch of the genome, so the threads read different chunks.
    order = np.argsort(variants.loci)
    with ThreadPoolExecutor(THREADS) as pool:
        parts = pool.map(score_part, np.array_split(order, len(order) // _PART + 1))
        evidence, frames = zip(*parts, strict=True)
    check_evidence(store, sum(evidence, Evidence()))
    answers = given.hstack(pl.concat(frames, rechunk=True)[inverse(order)])
    return _reference_first(answers) if any_order else answers


def _reference_first(answers: pl.DataFrame) -> pl.DataFrame:
    ref = pl.when("_swapped").then("alt").otherwise("ref")
    alt = pl.when("_swapped").then("ref").otherwise("alt")
    answers = answers.with_columns(ref=ref, alt=alt, _known=pl.when("_known").then(ref))
    return answers.drop("_swapped").rename({"_known": REFERENCE_ALLELE})


def _features(store: Store, scores: Scores) -> pl.DataFrame:
    """Those of the base that gave each score; null without one."""
    columns = feature_columns(store, [*variant_columns(store), REFERENCE_ALLELE])
    offsets = np.where(scores.status == Status.SCORED, scores.offset, -1)
    return pl.DataFrame(read_columns(store, columns, offsets), nan_to_null=True)


def _variants_of(store: Store, inputs: dict[str, Values | None]) -> tuple[pl.DataFrame, Variants]:
    """The columns chrom, pos, ref and alt of the answer, and the variants in them."""
    columns = {name: _series(name, values) for name, values in inputs.items() if values is not None}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{len(column)} {name}" for name, column in columns.items())
        raise InputError(f"the columns differ in length: {lengths}")
    chroms, positions = _text(columns["chroms"]), _whole_numbers(columns["positions"])
    unplaced = ((chroms == ".") | positions.is_null()).to_numpy()
    given = pl.DataFrame(
        {
            "chrom": chroms,
            "pos": positions.fill_null(0),
            "ref": _text(columns["refs"]),
            "alt": _text(columns["alts"]),
        }
    )
    return given, Variants.of(
        np.where(unplaced, -1, contig_indices(store.contigs, chroms)),
        np.where(unplaced, 0, given["pos"].to_numpy()),
        _as_texts(given["ref"]),
        _as_texts(given["alt"]),
        _whole_numbers(columns["ends"]).fill_null(0).to_numpy() if "ends" in columns else None,
    )


def _series(name: str, values: Values) -> pl.Series:
    if isinstance(values, str) or not isinstance(values, Collection):
        raise InputError(f"{name} must hold one value for each variant; `score` takes one variant")
    return as_series(name, values)


def _text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():  # one missing value makes pandas turn chromosome 8 into 8.0
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).fill_null(".")


def _as_texts(column: pl.Series) -> Texts:
    lengths = column.str.len_bytes().cast(pl.Int64).to_numpy()
    ends, joined = np.cumsum(lengths + 1) - 1, column.str.join("\n").item() + "\n"
    return Texts(np.frombuffer(joined.encode(), np.uint8), ends - lengths, ends)


def _whole_numbers(column: pl.Series) -> pl.Series:
    """Null where the value is missing."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    elif not column.dtype.is_numeric():
        column = column.cast(pl.String).replace(["", "."], None)
    numbers = column.cast(pl.Float64, strict=False)
    whole = numbers.cast(pl.Int64, strict=False)
    if len(wrong := ((whole != numbers).fill_null(True) & column.is_not_null()).arg_true()):
        raise InputError(f"{column.name}[{wrong[0]}] is {column[wrong[0]]!r}, not a whole number")
    if column.dtype == pl.Float32 and (whole > 1 << 24).any():
        raise InputError(f"{column.name} are 32-bit floats, which round positions past 16,777,216")
    return whole
