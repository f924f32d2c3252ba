"""What a VCF says of each ALT: whether the sample carries it, its FILTER and its frequency."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.annotate.stream import Batch
from regscore.errors import InputError
from regscore.genome.intervals import Int64s
from regscore.genome.texts import Flags
from regscore.io.tables import convert, refuse_rows
from regscore.io.variants.reader import VariantFile
from regscore.io.variants.records import FILTER, FORMAT
from regscore.limits import MAX_ALTS

# VCF 4.4 may lead with the first allele's phasing.
_GENOTYPE = re.compile(r"[/|]?(\d{1,5}|\.)([/|](\d{1,5}|\.))*", re.ASCII)
_PASSING = ["PASS", "pass", "Pass", ".", ""]


@dataclass(frozen=True)
class Filters:
    """Which ALTs are ranked. The last two say which are shown as near a listed gene."""

    sample: str | None = None
    keep_failed: bool = False
    frequency_field: str | None = None
    max_frequency: float = 0.01
    near_distance: int = 1_000_000
    near_percentile: float = 95.0


def choose_sample(file: VariantFile, sample: str | None) -> str | None:
    """The sample to rank; None for a file of sites."""
    samples = file.samples
    if sample is None and len(samples) <= 1:
        return next(iter(samples), None)
    if sample is not None and samples.count(sample) == 1:
        return sample
    if not samples:
        raise InputError("the file has no samples; leave out --sample", file.name)
    listed = ", ".join(name[:40] for name in samples[:10]) + ", ..." * (len(samples) > 10)
    fault = "there are several samples" if sample is None else f"no one sample is named {sample!r}"
    raise InputError(f"{fault}; choose one of {listed} with --sample", file.name)


def genotypes(batch: Batch, column: int | None) -> pl.Series:
    """Each record's GT in a sample's column; null where the file gives none."""
    records = batch.records
    if column is None:
        return pl.repeat(None, len(records), dtype=pl.String, eager=True)
    calls = records.column(column).str.split_exact(":", 0).struct[0].str.strip_chars()
    formats = records.column(FORMAT)
    first = formats.str.starts_with("GT:") | (formats == "GT")
    if first.all():
        return calls
    for row in (~first & formats.str.contains("(?i)(^|:)GT(:|$)")).arg_true()[:1]:
        records.refuse(row, f"FORMAT must begin with GT if it holds it, not {formats[row][:40]!r}")
    return calls.set(~first, None)


def carried(batch: Batch, calls: pl.Series) -> Flags:
    """Which ALTs the genotypes name. A record without a genotype says nothing, so it is kept."""
    distinct = calls.drop_nulls().unique()
    if distinct.is_empty():
        return np.ones(len(batch.variants.site), bool)
    index = calls.replace_strict(distinct, range(len(distinct)), default=-1).to_numpy()
    alleles = [
        list(map(int, re.findall(r"\d+", call))) if _GENOTYPE.fullmatch(call) else [MAX_ALTS + 1]
        for call in distinct
    ]
    highest = np.array([*(max(numbers, default=0) for numbers in alleles), 0])
    for row in np.flatnonzero(highest[index] > batch.variants.alt_counts)[:1].tolist():
        message = f"{calls[row][:40]!r} is not a genotype of this row's alleles, such as 0/1"
        batch.records.refuse(row, message)
    pairs = [at * (MAX_ALTS + 1) + n for at, numbers in enumerate(alleles) for n in numbers]
    index = index[batch.variants.site].astype(np.int64)
    return np.isin(index * (MAX_ALTS + 1) + batch.variants.alt_number, pairs) | (index < 0)


def passed(batch: Batch) -> Flags:
    """Which ALTs are in a record that passed FILTER, or that was never filtered."""
    passing = batch.records.column(FILTER).str.strip_chars().is_in(_PASSING)
    return passing.to_numpy()[batch.variants.site]


class FrequencyField:
    """A per-ALT frequency in INFO, or in a table's column of that name."""

    def __init__(self, file: VariantFile, name: str) -> None:
        self._name, self._file = name, file.name
        start = re.compile(rb"##INFO=<\s*ID=" + re.escape(name.encode(errors="replace")) + rb"\s*,")
        declared = [line for line in file.header if start.match(line)]
        self._seen = bool(declared)
        self._skipped = int(any(b"Number=R" in line for line in declared))  # REF's comes first

    def values(self, batch: Batch, rows: Int64s) -> NDArray[np.float64]:
        """The frequencies of the ALTs at `rows`; NaN where there is none."""
        records, variants, name = batch.records, batch.variants, self._name
        table, sites = records.block.table, variants.site[rows]
        if table is not None and name in table.columns:
            texts = table[name].cast(pl.String)
        else:
            texts = records.info(name)
        self._seen |= texts.null_count() < len(texts)
        frame = pl.DataFrame(
            {
                "line": records.lines[sites],
                "text": texts.gather(sites),
                "expected": variants.alt_counts[sites] + self._skipped,
                "index": variants.alt_number[rows] - 1 + self._skipped,
            }
        ).with_columns(field=pl.lit(name), parts=pl.col("text").str.split(","))
        wrong = (pl.col("parts").list.len() != pl.col("expected")) & (pl.col("text") != ".")
        message = (
            "{field}={text} should hold {expected} value(s); choose a field with one for each ALT"
        )
        refuse_rows(frame, wrong, message, self._file)
        frame = frame.with_columns(frequency=pl.col("parts").list.get("index", null_on_oob=True))
        values = convert(frame, "frequency", "number", self._file)
        message = "{field}={text} is over 1; choose a field that holds a frequency"
        refuse_rows(frame, values > 1, message, self._file)
        return values.set(values < 0, None).to_numpy()  # some annotators write -1 for none

    def check_seen(self) -> None:
        """A mistyped name would otherwise keep every common variant without a word."""
        if not self._seen:
            message = (
                f"there is no field {self._name!r} in the header or in any record; check its name"
            )
            raise InputError(message, self._file)
