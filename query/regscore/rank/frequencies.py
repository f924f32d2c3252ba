"""Each ALT's frequency in a population, from INFO, an annotation's entries or a table's column."""

import re
from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.annotate.stream import Batch
from regscore.errors import InputError
from regscore.genome.intervals import Int64s
from regscore.genome.texts import Flags
from regscore.io.tables import convert, refuse_rows
from regscore.io.variants.reader import VariantFile
from regscore.io.variants.records import FORMAT, Records, as_series
from regscore.rank.annotations import annotated_values, declared_fields
from regscore.rank.fields import info_values, marks_of

_LIKE_A_FREQUENCY = re.compile(r"(?i)(?:^|[^a-z])(?:g?m?af|faf\d*)(?:[^a-z]|$)|freq|[a-z]AF$")
_CALLERS_NAMES = ("AF", "MLEAF")
_NO_VALUE = ["", ".", "NA"]
_CLAIMS = pl.Schema({"row": pl.Int64, "text": pl.String, "doubtful": pl.Boolean})
_RARE = 0.01
# How many ALTs it takes to tell a field that is empty or never rare from a short list's luck.
_ENOUGH = 100
_COMPARED_IN_A_BLOCK, _COMPARED = 50, 1000


def frequency_fields(file: VariantFile) -> list[str]:
    """The names of the declared fields, or of a table's columns, that look like frequencies."""
    declared = declared_fields(file)
    names = [name for name in file.titles if _LIKE_A_FREQUENCY.search(name)]
    for key, (definition, parts) in declared.items():
        numeric = re.search("Type=(Float|String)", definition) and not parts
        described = "Type=Float" in definition and "frequency" in definition.lower()
        names += [key] * bool(numeric and (described or _LIKE_A_FREQUENCY.search(key)))
        for part in filter(_LIKE_A_FREQUENCY.search, parts):
            if not part.endswith("_POPS"):  # VEP's MAX_AF_POPS names populations
                names.append(f"{key}/{part}" if part in declared or part in names else part)
    return names


class FrequencyField:
    """A field by its name. `CSQ/AF` is the one within CSQ, where INFO has an AF too."""

    def __init__(self, file: VariantFile, name: str, max_frequency: float) -> None:
        if file.unordered and "maf" not in name.lower():
            raise InputError(
                f"its alleles come in either order, so {name} may be the reference's frequency. "
                "Give a column of MAF, or name REF and ALT, as in --columns ref=A2,alt=A1",
                file.name,
            )
        self._name, self._file, self._max = name, file, max_frequency
        self._compared = 0
        declared = declared_fields(file)
        self._is_declared = name in declared or name in file.titles
        self._skipped = int(name in declared and "Number=R" in declared[name].definition)
        within = [
            (key, parts, part)
            for key, (_, parts) in declared.items()
            for part in parts
            if name in (part, f"{key}/{part}")
        ]
        self._within = within[0] if within and name not in declared else None

    def read(self, batch: Batch, kept: Flags) -> tuple[NDArray[np.float64], Counter[str]]:
        """The frequency of each ALT that is `kept`, or else NaN; and a tally for `check`."""
        records, name = batch.records, self._name
        if self._within:
            claims = annotated_values(batch, *self._within, kept)
        else:
            claims = self._listed_values(batch, kept)
        texts = claims["text"]
        filled = ~texts.is_in(_NO_VALUE)
        tally = Counter(read=len(kept), written=int((texts != "").sum()), filled=int(filled.sum()))
        claims = claims.filter(filled & pl.Series(kept[claims["row"].to_numpy()]))
        if claims["text"].str.contains("&", literal=True).any():  # VEP found several known variants
            several = pl.col("text").str.contains("&", literal=True)
            claims = claims.with_columns(
                pl.col("text").str.split("&"), doubtful=several | pl.col("doubtful")
            )
            claims = claims.explode("text")
        rows = claims["row"].to_numpy()
        lines = records.lines[batch.variants.site[rows]]
        claims = claims.with_columns(line=lines, field=pl.lit(name), frequency="text")
        values = convert(claims, "frequency", "number", records.name).to_numpy()
        if (values > 1).any():
            message = "{field}={text} is over 1; choose a field that holds a frequency"
            refuse_rows(claims, pl.Series(values > 1), message, records.name)
        values = np.where(values < 0, np.nan, values)  # some annotators write -1 for none

        # In doubt the lowest is taken, so that a rare variant is never dropped.
        lowest = np.full(len(kept), np.nan)
        np.fmin.at(lowest, rows, values)
        if (differs := values > lowest[rows]).any():
            doubtful = np.isin(rows, rows[claims["doubtful"].to_numpy()])
            message = "{field} occurs more than once for one ALT, with values that differ"
            refuse_rows(claims, pl.Series(differs & ~doubtful), message, records.name)
            tally["several_frequencies"] = len(np.unique(rows[differs]))
        tally["values"] = int(np.count_nonzero(lowest >= 0))
        tally["rare"] = int(np.count_nonzero(lowest <= max(self._max, _RARE)))
        tally.update(self._compare_with_samples(batch, lowest))
        return lowest, tally

    def _listed_values(self, batch: Batch, kept: Flags) -> pl.DataFrame:
        """As `annotated_values`, for a field that lists a value for each ALT."""
        records, variants = batch.records, batch.variants
        sites, texts, own = self._occurrences(records, variants.alt_counts)
        counts = variants.alt_counts[sites]
        frame = pl.DataFrame(
            {
                "line": records.lines[sites],
                "text": texts,
                "first": (np.cumsum(variants.alt_counts) - variants.alt_counts)[sites]
                + own.clip(0),
                "alts": np.where(own < 0, counts, 1),
                "parts": texts.str.split(","),
                "wanted": np.isin(sites, variants.site[kept]),
            }
        ).with_columns(field=pl.lit(self._name), expected=pl.col("alts") + self._skipped)
        parts, alts = pl.col("parts"), pl.col("alts")
        fits = parts.list.len() == pl.col("expected")
        if not frame.select(fits.all()).item():
            # bcftools +split-vep repeats a value for each transcript.
            known = parts.list.set_difference(_NO_VALUE)
            repeated = (parts.list.len() > alts) & ((parts.list.n_unique() == 1) | (alts == 1))
            accepted = fits | (known.list.len() <= repeated.cast(pl.UInt32))
            message = "{field}={text} should hold {expected} value(s); choose a field with one for "
            refuse_rows(frame, ~accepted & pl.col("wanted"), message + "each ALT", records.name)
            each = known.list.first().fill_null(".").repeat_by("expected")
            frame = frame.with_columns(pl.when(fits).then(parts).otherwise(each).alias("parts"))
        claims = frame.select(
            row=pl.int_ranges("first", pl.col("first") + alts),
            text=parts.list.slice(self._skipped),
            doubtful=False,
        )
        return claims.explode("row", "text") if claims.height else pl.DataFrame(schema=_CLAIMS)

    def _occurrences(self, records: Records, alts: Int64s) -> tuple[Int64s, pl.Series, Int64s]:
        """The record and text of each occurrence, and the one ALT that it is for, or else -1."""
        if (cells := records.cells(self._name)) is not None:
            return np.arange(len(cells)), cells.fill_null(""), np.full(len(cells), -1)
        semicolons = marks_of(records, ";")
        sites, values = info_values(records, semicolons, self._name)
        # ANNOVAR adds a run of keys for each ALT, each led by its date, after the caller's keys.
        dated, dates = info_values(records, semicolons, "ANNOVAR_DATE")
        runs = np.searchsorted(dates.starts, values.starts) - np.searchsorted(dated, sites)
        uneven = (runs > 0) & (np.bincount(dated, minlength=len(alts)) % alts != 0)[sites]
        for site in sites[uneven][:1]:
            records.refuse(
                site, "ANNOVAR's keys do not repeat once for each ALT; annotate it again"
            )
        used = np.flatnonzero((runs > 0) | ~np.isin(sites, sites[runs > 0]))
        own = np.where(runs > 0, (runs - 1) % alts[sites], -1)
        return sites[used], as_series(values, used), own[used]

    def _compare_with_samples(self, batch: Batch, values: NDArray[np.float64]) -> Counter[str]:
        """How many of a few values equal the ALT's share of the samples' own alleles."""
        tally, samples = Counter[str](), len(self._file.samples)
        # A large cohort's own frequencies can tell rare from common.
        if self._compared >= _COMPARED or 2 * samples * min(max(self._max, 1e-3), _RARE) >= 1:
            return tally
        records, variants = batch.records, batch.variants
        rows = np.flatnonzero(values >= 0)
        rows = rows[:: len(rows) // _COMPARED_IN_A_BLOCK + 1]
        self._compared += len(rows)
        columns = [records.texts(FORMAT + 1 + number) for number in range(samples)]
        for row in rows.tolist():
            genotypes = (column[variants.site[row]].partition(":")[0] for column in columns)
            alleles = re.findall(r"\d+", " ".join(genotypes))
            if copies := alleles.count(str(variants.alt_number[row])):
                is_own = abs(values[row] * len(alleles) / copies - 1) < 0.03  # 1/6 may be 0.17
                tally.update(compared=1, own=int(is_own))
        return tally

    def is_samples_own(self, tally: Counter[str]) -> bool:
        """A sample that was cut from a family keeps the family's AF, so that is never rare."""
        may_be_callers = self._name in _CALLERS_NAMES and not self._within
        never_rare = may_be_callers and tally["values"] >= _ENOUGH and not tally["rare"]
        return never_rare or tally["own"] > 0.9 * tally["compared"]

    def check(self, tally: Counter[str]) -> None:
        """Refuse a field that cannot tell rare from common, given the sum of its tallies."""
        name, unwanted = self._name, [self._name]
        if self.is_samples_own(tally):
            fault = (
                f"{name} is the samples' own share of alleles, as a variant caller writes it, and "
                "not a population's frequency"
            )
            unwanted += _CALLERS_NAMES
        elif not tally["read"] or tally["written" if tally["read"] < _ENOUGH else "filled"]:
            return
        elif self._is_declared or self._within:
            fault = f"no record has a value for {name}, so it would filter nothing"
        else:
            fault = f"there is no field {name!r} in the header or in any record"
        advice = "Annotate the file with gnomAD, or leave out --frequency-field"
        if others := [other for other in frequency_fields(self._file) if other not in unwanted]:
            advice = f"These look like frequencies: {', '.join(others[:50])}"
        raise InputError(f"{fault}. {advice}", self._file.name)
