"""Annotated VCF: the input's bytes, with our fields at the end of INFO and in the header."""

import re
from urllib.parse import quote

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.annotate.header import annotated_header, info_keys
from regscore.annotate.stream import Batch
from regscore.genome.intervals import Int64s
from regscore.genome.texts import Bytes, Flags, Texts
from regscore.io.variants.reader import VariantFile
from regscore.io.variants.records import ALT, INFO
from regscore.lookup.alleles import STATUS_NAMES, Scores, Status
from regscore.lookup.beside import Beside
from regscore.lookup.changes import Kind
from regscore.lookup.rows import bands_of, percentiles_of, scored_positions, values_of
from regscore.lookup.spans import genes_of
from regscore.store import Store

_UNSAFE_IN_INFO = re.compile(r"[\x00-\x20%,;=]")
_AFTER_INFO = ["", "\t", "\n", "\r"]
_AFTER_INFO_NUMBERS = np.array([" \t\n\r".find(chr(byte)) for byte in range(256)])


class AnnotatedVcf:
    def __init__(self, store: Store, beside: Beside) -> None:
        self._store, self._beside = store, beside
        # Matches one run of our fields with the semicolon after it.
        self._earlier = rf";(?:(?:{'|'.join(info_keys(beside))})(?:=[^;]*)?;)+"

    def header(self, file: VariantFile) -> bytes:
        return annotated_header(self._store, self._beside, file)

    def records(self, batch: Batch) -> bytes:
        """The batch's lines. Only our fields are made anew: the text between is copied whole."""
        data, info = batch.records.data, batch.records.texts(INFO)
        if not len(info):
            return batch.records.block.text
        if b"REGSCORE" in batch.records.block.text:
            return self._annotated_again(batch, info)
        # The text is split at one byte of each record: INFO's dot, or else the byte after INFO.
        is_empty = info.lengths <= (data[info.starts] == ord("."))
        cuts = np.where(is_empty, info.starts, info.ends)
        after = np.where(cuts == info.ends, _AFTER_INFO_NUMBERS[data[cuts]], 0)
        parts = [b""] * (2 * len(cuts) + 1)
        parts[::2], parts[1::2] = _split(data, cuts), self._insertions(batch, is_empty, after)
        return b"".join(parts)

    def _annotated_again(self, batch: Batch, info: Texts) -> bytes:
        """`records` of lines that may hold an earlier annotation, which is taken out."""
        pieces = _split(info.data, np.append(info.starts - 1, info.ends))
        # Every INFO in one string, each between semicolons. Latin-1 keeps any bytes as they are.
        enclosed = (b";" + b";\n;".join(pieces[1::2]) + b";").decode("latin-1")
        kept = pl.Series([enclosed]).str.replace_all(self._earlier, ";")
        kept = kept.str.replace_all(r"(?m)^;(?:\.?;$)?", "\t")  # the tab that the split took
        others = kept.item().encode("latin-1").split(b"\n")
        is_empty = np.ones(len(info), bool)  # each of `others` ends with its semicolon
        for row in np.flatnonzero(_has_no_alt(batch)).tolist():
            is_empty[row], others[row] = others[row] == b"\t", others[row].removesuffix(b";")
        parts = [b""] * (3 * len(info) + 1)
        parts[::3], parts[1::3] = pieces[::2], others
        parts[2::3] = self._insertions(batch, is_empty, _AFTER_INFO_NUMBERS[info.data[info.ends]])
        return b"".join(parts)

    def _insertions(self, batch: Batch, is_empty: Flags, after: Int64s) -> list[bytes]:
        """Per record: a semicolon unless INFO is empty, our fields, and `_AFTER_INFO[after]`."""
        counts = batch.variants.alt_counts
        statuses = [
            each.status[np.cumsum(counts) - counts] for each in (batch.scores, *batch.others)
        ]
        # Most records have one ALT without a score, and so share a few texts, each made once.
        kinds = is_empty * len(_AFTER_INFO) + after
        for status in statuses:
            kinds = _renumbered(kinds * len(Status) + status)
        detailed = np.flatnonzero((counts > 1) | (np.min(statuses, axis=0) == Status.SCORED))
        kinds[detailed] = kinds.max() + 1 + np.arange(len(detailed))
        examples = np.full(kinds.max() + 1, -1)
        examples[kinds] = np.arange(len(kinds))
        chosen = np.zeros(len(kinds), bool)
        chosen[examples[examples >= 0]] = True

        before = pl.Series([";", ""]).gather(is_empty[chosen].view(np.uint8))
        ends = pl.Series(_AFTER_INFO).gather(after[chosen])
        texts = (before + self._fields(batch, chosen) + ends).cast(pl.Binary).to_numpy()
        insertions = texts[(np.cumsum(chosen) - 1)[examples[kinds]]]
        # A field with a value for each ALT cannot have any where there is no ALT.
        bare = np.array(
            [[(dot + end).encode() for end in _AFTER_INFO] for dot in ("", ".")], object
        )
        rows = np.flatnonzero(_has_no_alt(batch))
        insertions[rows] = bare[is_empty[rows].view(np.uint8), after[rows]]
        return list(insertions.tolist())

    def _fields(self, batch: Batch, chosen: Flags) -> pl.Series:
        """Our fields of the chosen records, each with a value for every ALT."""
        store, counts = self._store, batch.variants.alt_counts[chosen]
        rows = np.flatnonzero(chosen[batch.variants.site])
        scores = batch.scores.take(rows)
        values = _score_fields("REGSCORE", store, scores)
        values["REGSCORE_GENES"] = _genes(store, scores)
        values["REGSCORE_POS"] = _shortest(scored_positions(scores))
        # These fields are only in the records with an ALT that needs them.
        needed = {"REGSCORE_POS": (scores.status == Status.SCORED) & (scores.kind != Kind.SNV)}
        if store.about.bands:
            values["REGSCORE_EVIDENCE"] = bands = bands_of(store, scores)
            needed["REGSCORE_EVIDENCE"] = bands.is_not_null().to_numpy()
        others = zip(self._beside.info_keys, self._beside.stores, batch.others, strict=True)
        for key, other, theirs in others:
            values |= _score_fields(key, other, theirs.take(rows))

        pieces: list[pl.Expr] = []
        for key in values:
            field = [pl.lit(";" * bool(pieces) + f"{key}="), pl.col(key)]
            if key in needed:
                is_needed = np.logical_or.reduceat(needed[key], np.cumsum(counts) - counts)
                field = [pl.when(pl.Series(is_needed)).then(piece) for piece in field]
            pieces += field
        records = _joined(pl.DataFrame(values).fill_null("."), counts)
        return records.select(pl.concat_str(pieces, ignore_nulls=True)).to_series()


def _score_fields(key: str, store: Store, scores: Scores) -> dict[str, pl.Series]:
    return {
        key: _shortest(values_of(scores)),
        f"{key}_PCT": _shortest(percentiles_of(store, scores)),
        f"{key}_STATUS": pl.Series(STATUS_NAMES).gather(scores.status),
    }


def _renumbered(numbers: Int64s) -> Int64s:
    """Small numbers without the gaps between them, so that they can be combined again."""
    ranks: Int64s = np.cumsum(np.bincount(numbers) > 0) - 1
    return ranks[numbers]


def _has_no_alt(batch: Batch) -> Flags:
    alts = batch.records.texts(ALT)
    missing: Flags = (alts.lengths == 1) & (alts.data[alts.starts] == ord("."))
    return missing


def _split(data: Bytes, cuts: Int64s) -> list[bytes]:
    """The text between the bytes at `cuts`."""
    marked = data.copy()
    marked[cuts] = 0  # the reader refuses a record that holds this byte
    return marked.tobytes().split(b"\0")


def _genes(store: Store, scores: Scores) -> pl.Series:
    genes = [genes or "." for genes in genes_of(store, scores.first, scores.stop).tolist()]
    if _UNSAFE_IN_INFO.search("".join(genes)):
        genes = [_UNSAFE_IN_INFO.sub(lambda sign: quote(sign[0]), names) for names in genes]
    return pl.Series(genes, dtype=pl.String)


def _shortest(numbers: NDArray[np.float64]) -> pl.Series:
    """The shortest text of each number, and null for NaN."""
    return pl.Series(numbers, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")


def _joined(values: pl.DataFrame, counts: Int64s) -> pl.DataFrame:
    """The values of each record's ALTs, with commas between."""
    if values.height == len(counts):
        return values
    several, records = counts > 1, np.repeat(np.arange(len(counts)), counts)
    rows = values.with_columns(record=records).filter(several[records]).set_sorted("record")
    joined = rows.group_by("record", maintain_order=True).agg(pl.all().str.join(","))
    # The joined rows follow the ALTs' own, and each record picks one or the other.
    picks = np.cumsum(counts) - counts
    picks[several] = values.height + np.arange(joined.height)
    return pl.concat([values, joined.drop("record")], rechunk=True)[picks]
