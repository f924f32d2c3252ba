"""What one sample's column says of each ALT."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.annotate.stream import Batch
from regscore.genome.intervals import Int64s
from regscore.genome.texts import Flags
from regscore.io.variants.records import FORMAT, as_series
from regscore.limits import MAX_ALTS
from regscore.rank.chromosomes import linkage_of, usual_copies
from regscore.rank.fields import Fields
from regscore.rank.pedigree import Sex

# VCF 4.4 may lead with the first allele's phasing.
_GENOTYPE = re.compile(r"[/|]?(\d{1,5}|\.)([/|](\d{1,5}|\.))*", re.ASCII)


@dataclass(frozen=True)
class Calls:
    """For each ALT: its `copies` among the genotype's `ploidy` alleles, of which some are `called`.

    The ploidy is 0 where the record has no genotype. `slot` is the ALT's place in the genotype.
    """

    copies: Int64s
    called: Int64s
    ploidy: Int64s
    slot: Int64s

    @property
    def carried(self) -> Flags:
        """A record without a genotype says nothing, so its ALTs may be carried."""
        carried: Flags = (self.copies > 0) | (self.ploidy == 0)
        return carried

    def take(self, rows: Int64s) -> "Calls":
        return Calls(*(values[rows] for values in vars(self).values()))


NO_CALLS = Calls(*np.zeros((4, 1), np.int64))


class Sample:
    """A sample's column, at the ALTs in `rows`."""

    def __init__(
        self, batch: Batch, colons: Int64s, column: int, sex: Sex | None, rows: Int64s
    ) -> None:
        self._batch, self._sex, self._rows = batch, sex, rows
        self._sites = batch.variants.site[rows]
        self._fields = Fields(batch.records.texts(column).take(self._sites), colons)
        formats, self._format = _numbered(batch.records.column(FORMAT, self._sites))
        self._keys = [text.upper().split(":") for text in formats]
        for row in np.flatnonzero(self._index("GT") > 0)[:1]:
            text = formats[self._format[row]][:40]
            message = f"FORMAT must begin with GT if it holds it, not {text!r}"
            batch.records.refuse(self._sites[row], message)
        self.genotypes = self.text("GT").str.strip_chars()

    def _index(self, key: str) -> Int64s:
        places = [keys.index(key) if key in keys else -1 for keys in self._keys]
        return np.array(places, np.int64)[self._format]

    def has(self, key: str) -> bool:
        return any(key in keys for keys in self._keys)

    def text(self, key: str) -> pl.Series:
        """A field of FORMAT: null where the record lacks it, empty where the sample does."""
        if not self.has(key):
            return pl.repeat(None, len(self._rows), dtype=pl.String, eager=True)
        index = self._index(key)
        firsts = np.diff(self._sites, prepend=-1) > 0  # a record's ALTs share its text
        values = as_series(self._fields.at(index).take(np.flatnonzero(firsts)))
        values = values if firsts.all() else values.gather(np.cumsum(firsts) - 1)
        return values.set(pl.Series(index < 0), None) if index.min() < 0 else values

    def number(self, key: str) -> NDArray[np.float64]:
        """NaN where there is none."""
        return self.text(key).cast(pl.Float64, strict=False).to_numpy()

    def reaches(self, key: str, least: float) -> Flags:
        """A field that the caller does not write cannot be low; one that it left blank may be."""
        return (self._index(key) < 0) | (self.number(key) >= least) | (least == 0)

    def calls(self) -> Calls:
        variants = self._batch.variants
        genotypes, which = _numbered(self.genotypes.fill_null("\n"))
        alleles = [_alleles(text) for text in genotypes]
        highest = np.array([max(counts, default=0) for counts, _ in alleles], np.int64)
        for row in np.flatnonzero(highest[which] > variants.alt_counts[self._sites])[:1].tolist():
            text = self.genotypes[row][:40]
            message = f"{text!r} is not a genotype of this row's alleles, such as 0/1"
            self._batch.records.refuse(self._sites[row], message)

        def facts(genotype: int, alt: int) -> tuple[int, int, int, int]:
            counts, first = alleles[genotype]
            return counts[alt], counts.total() - counts[-1], counts.total(), int(alt != first)

        keys = which * (MAX_ALTS + 1) + variants.alt_number[self._rows]
        distinct = np.unique(keys)
        table = np.array([facts(*divmod(key, MAX_ALTS + 1)) for key in distinct.tolist()], np.int64)
        calls = Calls(*table.reshape(-1, 4).T[:, np.searchsorted(distinct, keys)])
        if self.has("CN"):
            self._fill_from_copy_numbers(calls)
        return calls

    def _fill_from_copy_numbers(self, calls: Calls) -> None:
        """Callers that work from read depth give CN, and leave GT uncalled."""
        variants, numbers = self._batch.variants, self.number("CN").round()
        at = np.flatnonzero((calls.called == 0) & (numbers >= 0))
        numbers, loci = numbers[at], variants.loci[self._sites[at]]
        usual = usual_copies(linkage_of(self._batch.store, loci), self._sex)
        alts = as_series(variants.alts, self._rows[at]).str.to_uppercase()
        lost = np.maximum(usual - numbers, 0) * ~alts.str.starts_with("<DUP").to_numpy()
        gained = (numbers > usual) & ~alts.str.starts_with("<DEL").to_numpy()
        # A gain does not say how the copies are shared out, so it reads as ./1 does.
        unsure = gained | (usual < 0)
        calls.copies[at] = np.where(unsure, 1, lost)
        calls.called[at] = np.where(unsure, 1, usual)
        calls.ploidy[at] = np.where(unsure, 2, np.maximum(usual, 1))

    def phased(self, rows: Int64s, calls: Calls) -> dict[str, pl.Series]:
        """For some of the ALTs: the `genotype`, and the `slot` within the records of a `phase_set`.

        The set is null for an unphased record. GATK keeps its phased genotype apart, in PGT.
        """
        genotypes = self.genotypes.gather(rows)
        if not self.has("PGT") and not genotypes.str.contains("|", literal=True).any():
            return {"genotype": genotypes}
        given = pl.DataFrame({key: self.text(key).gather(rows) for key in ("PS", "PID", "PGT")})
        ps, pid = (pl.col(key).replace([".", ""], None) for key in ("PS", "PID"))
        is_apart = (genotypes == "0/1") & given["PGT"].is_in(["0|1", "1|0"]).fill_null(False)
        phase_set = pl.when(genotypes.str.contains(r"^[/|]?\d+\|\d+$")).then(
            pl.coalesce(ps, pid, pl.lit(""))  # without a name, all phased records are one set
        )
        slot = pl.when(is_apart & (given["PGT"] == "1|0")).then(0).otherwise(calls.slot[rows])
        return given.select(
            genotype=genotypes,
            phase_set=phase_set.when(is_apart).then(pid),
            slot=slot.cast(pl.Int32),
        ).to_dict()


def _numbered(texts: pl.Series) -> tuple[list[str], Int64s]:
    """The distinct texts, and which of them each one is."""
    distinct = texts.unique()
    which = texts.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
    return distinct.to_list(), which


def _alleles(genotype: str) -> tuple[Counter[int], int]:
    """How often a genotype has each allele, and its first. -1 is an allele that was not called."""
    if genotype == "\n":  # the record has no GT
        return Counter(), -1
    if not _GENOTYPE.fullmatch(genotype):
        return Counter([MAX_ALTS + 1]), -1
    numbers = [-1 if text == "." else int(text) for text in re.findall(r"\d+|\.", genotype)]
    return Counter(numbers), numbers[0]
