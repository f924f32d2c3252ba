"""Annotated VCF: the input's bytes, with our fields at the end of INFO and in the header."""

import re
from itertools import product
from urllib.parse import quote

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.annotate.stream import Batch
from regscore.genome.intervals import Int64s
from regscore.genome.texts import Bytes, Flags, Texts
from regscore.io.variants.reader import FILE_FORMAT, VariantFile
from regscore.io.variants.records import INFO
from regscore.lookup.alleles import STATUS_NAMES, Status
from regscore.lookup.changes import Kind
from regscore.lookup.rows import percentiles_of, scored_positions, values_of
from regscore.lookup.spans import genes_of
from regscore.store import Store
from regscore.version import VERSION

_FIELDS = {
    "REGSCORE": ("Float", "Score from {database}; missing unless the status is scored"),
    "REGSCORE_PCT": ("Float", "Percentile of the score in {database}; missing for SVs"),
    "REGSCORE_STATUS": ("String", f"One of {', '.join(STATUS_NAMES)}"),
    "REGSCORE_GENES": ("String", "Target genes of the scored bases, joined by |"),
    "REGSCORE_POS": ("Integer", "The base that gave the score, in rows with a scored non-SNV"),
}
_OUR_NAMES = "|".join(_FIELDS)
_OUR_HEADER = re.compile(rf"##INFO=<ID=({_OUR_NAMES}),|##regscoreDatabase=".encode())
# Matches one run of our fields with the semicolon after it.
_OUR_FIELDS = rf";(?:(?:{_OUR_NAMES})(?:=[^;]*)?;)+"
_UNSAFE_IN_INFO = re.compile(r"[\x00-\x20%,;=]")
_AFTER_INFO = ["", "\t", "\n", "\r"]
_AFTER_INFO_NUMBERS = np.array([" \t\n\r".find(chr(byte)) for byte in range(256)])
_NO_SCORE = "{}REGSCORE=.;REGSCORE_PCT=.;REGSCORE_STATUS={};REGSCORE_GENES=.{}"
_UNSCORED = np.array(
    [_NO_SCORE.format(*words).encode() for words in product([";", ""], STATUS_NAMES, _AFTER_INFO)],
    object,
).reshape(2, len(STATUS_NAMES), -1)


def annotated_header(store: Store, file: VariantFile) -> bytes:
    about = store.about
    added = [
        f'##INFO=<ID={name},Number=A,Type={kind},Description="{text.format(database=about.title)}">'
        for name, (kind, text) in _FIELDS.items()
    ]
    added.append(
        f"##regscoreDatabase={about.name}; assembly={about.assembly}; "
        f"build={store.manifest.build_id}; regscore={VERSION}"
    )
    *above, titles = (line for line in file.header if not _OUR_HEADER.match(line))
    ending = b"\r\n" if titles.endswith(b"\r\n") else b"\n"
    if not any(line.startswith(b"##fileformat=") for line in above):
        above.insert(0, FILE_FORMAT + ending)
    lines = [*above, *(line.encode() + ending for line in added), titles.removesuffix(b"\n"), b"\n"]
    return b"".join(lines)


def annotated_records(batch: Batch) -> bytes:
    """The batch's lines. Only our fields are made anew: the text between them is copied whole."""
    data, info = batch.records.data, batch.records.texts(INFO)
    if b"REGSCORE" in batch.records.block.text:
        return _annotated_again(batch, info)
    # The text is split at one byte of each record: INFO's dot, or else the byte after INFO.
    is_empty = info.lengths <= (data[info.starts] == ord("."))
    cuts = np.where(is_empty, info.starts, info.ends)
    after = np.where(cuts == info.ends, _AFTER_INFO_NUMBERS[data[cuts]], 0)
    parts = [b""] * (2 * len(cuts) + 1)
    parts[::2], parts[1::2] = _split(data, cuts), _insertions(batch, is_empty, after)
    return b"".join(parts)


def _annotated_again(batch: Batch, info: Texts) -> bytes:
    """`annotated_records` of lines that may hold an earlier annotation, which is taken out."""
    if not len(info):
        return batch.records.block.text
    pieces = _split(info.data, np.append(info.starts - 1, info.ends))
    # Every INFO in one string, each between semicolons. Latin-1 keeps any bytes as they are.
    enclosed = (b";" + b";\n;".join(pieces[1::2]) + b";").decode("latin-1")
    kept = pl.Series([enclosed]).str.replace_all(_OUR_FIELDS, ";")
    kept = kept.str.replace_all(r"(?m)^;(?:\.?;$)?", "\t")  # the tab that the split took
    others = kept.item().encode("latin-1").split(b"\n")
    after = _AFTER_INFO_NUMBERS[info.data[info.ends]]
    parts = [b""] * (3 * len(info) + 1)
    parts[::3], parts[1::3] = pieces[::2], others
    parts[2::3] = _insertions(batch, np.ones(len(info), bool), after)
    return b"".join(parts)


def _split(data: Bytes, cuts: Int64s) -> list[bytes]:
    """The text between the bytes at `cuts`."""
    marked = data.copy()
    marked[cuts] = 0  # the reader refuses a record that holds this byte
    return marked.tobytes().split(b"\0")


def _insertions(batch: Batch, is_empty: Flags, after: Int64s) -> list[bytes]:
    """For each record: a semicolon unless INFO is empty, our fields, and `_AFTER_INFO[after]`."""
    # Most records have one ALT without a score, and so one of a few fixed texts.
    counts = batch.variants.alt_counts
    status = batch.scores.status[np.cumsum(counts) - counts]
    insertions = _UNSCORED[is_empty.view(np.uint8), status, after]
    detailed = (counts > 1) | (status == Status.SCORED)
    if detailed.any():
        before = pl.Series([";", ""]).gather(is_empty[detailed].view(np.uint8))
        texts = before + _fields(batch, detailed) + pl.Series(_AFTER_INFO).gather(after[detailed])
        insertions[detailed] = texts.cast(pl.Binary).to_numpy()
    return list(insertions.tolist())


def _fields(batch: Batch, chosen: Flags) -> pl.Series:
    """Our fields of the chosen records, each with a value for every ALT."""
    store, counts = batch.store, batch.variants.alt_counts[chosen]
    scores = batch.scores.take(np.flatnonzero(chosen[batch.variants.site]))
    genes = [genes or "." for genes in genes_of(store, scores.first, scores.stop).tolist()]
    if _UNSAFE_IN_INFO.search("".join(genes)):
        genes = [_UNSAFE_IN_INFO.sub(lambda sign: quote(sign[0]), names) for names in genes]
    per_alt = (
        _shortest(values_of(scores)),
        _shortest(percentiles_of(store, scores)),
        pl.Series(STATUS_NAMES).gather(scores.status),
        pl.Series(genes, dtype=pl.String),
        _shortest(scored_positions(scores)),
    )
    *always, position = (
        f"{name}=" + _joined(values, counts) for name, values in zip(_FIELDS, per_alt, strict=True)
    )
    is_span = (scores.status == Status.SCORED) & (scores.kind != Kind.SNV)
    has_span = np.logical_or.reduceat(is_span, np.cumsum(counts) - counts)
    fields = [*always, position.set(pl.Series(~has_span), None)]
    return pl.select(pl.concat_str(fields, separator=";", ignore_nulls=True)).to_series()


def _shortest(numbers: NDArray[np.float64]) -> pl.Series:
    """The shortest text of each number, and a dot for NaN."""
    texts = pl.Series(numbers, nan_to_null=True).cast(pl.String)
    return texts.str.strip_suffix(".0").fill_null(".")


def _joined(values: pl.Series, counts: Int64s) -> pl.Series:
    """The values of each record's ALTs, with commas between."""
    if len(values) == len(counts):
        return values
    records = pl.DataFrame({"record": np.repeat(np.arange(len(counts)), counts), "value": values})
    grouped = records.set_sorted("record").group_by("record", maintain_order=True).agg("value")
    return grouped["value"].list.join(",")
