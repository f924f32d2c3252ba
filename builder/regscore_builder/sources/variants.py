"""Labelled variants: split by ALT, trimmed, checked, and pooled in bounded memory."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from regscore.errors import AssemblyError
from regscore.genome.assembly import WRONG_ASSEMBLY, Evidence
from regscore.genome.contigs import Contigs, contig_of
from regscore.genome.intervals import Intervals
from regscore.genome.texts import Texts
from regscore.genome.variants import shared_ends
from regscore.io.tables import refuse_rows
from regscore_builder.runtime.saving import save_array, save_parquet
from regscore_builder.sources.genome import Reference
from regscore_builder.sources.rows import NOT_PLAIN

PART_ROWS = 1 << 20

_ROW_GROUP = 1 << 13  # a range of loci is read from a part in groups of this many rows
_BASES = "^[ACGTN]*$"
_OTHER_ALLELES = r"^[ACGTNRYKMSWBDHV]+$|^[<*.]|[\[\]]|\.$"  # ambiguous, symbolic or a breakend
_COLUMNS = {"locus": pl.Int64, "ref": pl.String, "alt": pl.String}


def split_alleles(rows: pl.DataFrame, name: str, dropped: Counter[str]) -> pl.DataFrame:
    """A row for each ALT, in upper case and without the bases that it shares with REF.

    A position without alleles has two empty ones, and a longer interval counts as a deletion.
    """
    ref, alt, bases = pl.col("ref"), pl.col("alt"), list("ACGT")
    ready = rows.select(ref.is_in(bases) & alt.is_in(bases) & (ref != alt))["ref"].fill_null(False)
    snvs, rows = rows.filter(ready).select("line", "start", "ref", "alt"), rows.filter(~ready)
    unnamed = ref.is_null() & alt.is_null()
    rows = rows.with_columns(
        ref=pl.when(unnamed & (pl.col("end") - pl.col("start") > 1))
        .then(pl.lit("N"))
        .otherwise(ref),
        alt=pl.when(unnamed).then(pl.lit("")).otherwise(alt.fill_null(".")),
    ).with_columns(ref.fill_null("").str.to_uppercase(), alt.str.to_uppercase())
    rows = rows.with_columns(alt.str.split(",")).explode("alt")
    rows = rows.with_columns(pl.col("ref", "alt").str.strip_chars("- "))
    plain = ref.str.contains(_BASES) & alt.str.contains(_BASES) & ((ref != alt) | (ref == ""))
    odd = rows.filter(~plain)
    for allele in ("ref", "alt"):
        bad = ~pl.col(allele).str.contains(f"{_BASES}|{_OTHER_ALLELES}")
        refuse_rows(odd, bad, f"{allele} {{{allele}!r}} is not an allele. Check the columns", name)
    dropped[NOT_PLAIN] += len(odd)
    rows = pl.concat([snvs, _trimmed(rows.filter(plain).select(snvs.columns))])
    return rows.with_columns(end=pl.col("start") + ref.str.len_bytes().clip(1))


def _trimmed(rows: pl.DataFrame) -> pl.DataFrame:
    prefix, suffix = map(
        pl.Series, shared_ends(*(Texts.of(rows[key].to_list()) for key in ("ref", "alt")))
    )
    return rows.with_columns(
        (
            pl.col(key).str.slice(prefix, pl.col(key).str.len_bytes() - prefix - suffix)
            for key in ("ref", "alt")
        ),
        start=pl.col("start") + prefix,
    )


def to_forward_strand(lifted: pl.DataFrame) -> pl.DataFrame:
    """Turn round the alleles that a chain put on the reverse strand."""
    alleles, reverse = pl.col("ref", "alt"), pl.col("reverse")
    turned = alleles.str.reverse().str.replace_many(list("ACGT"), list("TGCA"))
    inserted = (pl.col("ref") == "") & (
        pl.col("alt") != ""
    )  # it preceded its base, and now follows it
    return lifted.with_columns(
        pl.when(reverse).then(turned).otherwise(alleles),
        start=pl.col("start") + (reverse & inserted),
    )


class ReferenceCheck:
    """Drops the SNVs whose REF is not the reference base, and refuses a file with many."""

    def __init__(self, contigs: Contigs, reference: Reference, name: str) -> None:
        self.contigs = contigs
        self.reference = reference
        self.name = name
        self.evidence, self.dropped = Evidence(), 0
        self.first_line: int | None = None

    def keep_matching(self, rows: pl.DataFrame) -> pl.DataFrame:
        single = (pl.col("ref").str.len_bytes() == 1) & (pl.col("alt").str.len_bytes() == 1)
        stated = rows.select(pl.when(single).then("ref").otherwise(pl.lit("N")).str.join()).item()
        theirs = np.frombuffer(stated.encode(), np.uint8)
        ours = self.reference.bases(Intervals.at(rows["start"].to_numpy()))
        checked = (ours != ord("N")) & (theirs != ord("N"))
        differs = checked & (ours != theirs)
        contig = contig_of(rows["start"].to_numpy())
        self.dropped += int(differs.sum())
        self.evidence += Evidence.of(self.contigs, contig[checked], differs[checked])
        if differs.any() and self.first_line is None:
            self.first_line = int(rows["line"].to_numpy()[differs].min())
        return rows.filter(~differs)

    def finish(self) -> None:
        if doubt := self.evidence.doubt(WRONG_ASSEMBLY):
            raise AssemblyError(doubt, self.name, self.first_line)


def write_parts(batches: Iterable[pl.DataFrame], folder: Path) -> None:
    """Save sorted parts, and a sample of their loci by which to cut the pool into ranges."""
    samples = [np.empty(0, np.int64)]
    for number, part in enumerate(_regrouped(batches)):
        part = part.sort("locus")
        save_parquet(folder / f"{number}.parquet", part, row_group_size=_ROW_GROUP)
        samples.append(part["locus"].to_numpy()[:: _sample_step()].copy())
    save_array(folder / "sample.npy", np.concatenate(samples))


def _sample_step() -> int:
    return max(1, PART_ROWS // 1024)


def _regrouped(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held = pl.DataFrame(schema=_COLUMNS)
    for batch in batches:
        held = pl.concat([held, batch.select(locus="start", ref="ref", alt="alt")])
        if len(held) >= PART_ROWS:
            yield held
            held = held.clear()
    yield held


def pooled_variants(folders: Sequence[Path]) -> Iterator[pl.DataFrame]:
    """Batches of distinct `locus`, `ref` and `alt`, in that order."""
    if not folders:
        return
    locus = pl.col("locus")
    parts = pl.scan_parquet([path for f in folders for path in f.glob("*.parquet")], glob=False)
    sample = np.sort(np.concatenate([np.load(folder / "sample.npy") for folder in folders]))
    cuts = np.unique(sample[:: PART_ROWS // _sample_step()]).tolist()
    for first, stop in zip(cuts, [*cuts[1:], np.iinfo(np.int64).max], strict=False):
        rows = parts.filter(locus >= first, locus < stop).collect().sort("locus")
        shared = (locus == locus.shift(1, fill_value=-1)) | (
            locus == locus.shift(-1, fill_value=-1)
        )
        several = rows.filter(shared).unique().sort(*_COLUMNS)  # few, and slow to sort by allele
        yield rows.filter(~shared).merge_sorted(several, "locus")
