"""Annotated VCF: the input's bytes, with our fields at the end of INFO and in the header."""

import re
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regscore.annotate import strings
from regscore.annotate.reader import FILE_FORMAT, VariantFile
from regscore.annotate.records import INFO
from regscore.annotate.stream import Batch
from regscore.annotate.strings import Strings
from regscore.lookup.alleles import STATUS_NAMES, Status
from regscore.lookup.changes import Kind
from regscore.lookup.rows import percentiles_of, scored_positions, values_of
from regscore.lookup.spans import genes_of
from regscore.lookup.texts import Flags, Texts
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
# Matches one run of our fields with the semicolon after it; RE2 takes the longest name.
_OUR_FIELDS = rf";(?:(?:{_OUR_NAMES})(?:=[^;]*)?;)+"
_UNSAFE_IN_INFO = re.compile(r"[\x00-\x20%,;=]")
_UNSCORED = [
    f"REGSCORE=.;REGSCORE_PCT=.;REGSCORE_STATUS={status};REGSCORE_GENES=."
    for status in STATUS_NAMES
]


def annotated_header(store: Store, file: VariantFile) -> bytes:
    about = store.about
    database = f"{about.name} ({about.assembly}{', simulated data' * about.simulated})"
    added = [
        f'##INFO=<ID={name},Number=A,Type={kind},Description="{text.format(database=database)}">'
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


def annotated_records(batch: Batch) -> memoryview:
    """The batch's lines. Only the joints are made anew: the text between them is copied whole."""
    data, info = batch.records.data, batch.records.texts(INFO)
    if b"REGSCORE" in batch.records.block.text:
        cuts, joints = info.starts, _other_fields(info)
    else:
        is_empty = info.lengths <= (data[info.starts] == ord("."))
        cuts = np.where(is_empty, info.starts, info.ends)
        joints = strings.take(strings.from_list([";", ""]), is_empty.view(np.uint8))
    # The last piece is the end of the last line, and nothing follows it.
    pieces = Texts(data, np.append(0, info.ends), np.append(cuts, len(data)))
    nothing = strings.from_list([""])
    added = (pa.concat_arrays([part, nothing]) for part in (joints, _our_fields(batch)))
    return strings.bytes_of(strings.concatenate(strings.from_texts(pieces), *added))


def _other_fields(info: Texts) -> Strings:
    """INFO without the fields of an earlier annotation, and ready for more: ending in `;`."""
    enclosed = strings.concatenate(";", strings.from_texts(info), ";")
    kept = pc.replace_substring_regex(enclosed, _OUR_FIELDS, ";")
    return pc.replace_substring_regex(kept, r"^;(?:\.?;$)?", "", max_replacements=1)


def _our_fields(batch: Batch) -> Strings:
    # Most records have one ALT without a score, and so one of a few fixed texts.
    counts, status = batch.variants.alt_counts, batch.scores.status
    choice = status[np.cumsum(counts) - counts].astype(np.int64)
    is_detailed = (counts > 1) | (choice == Status.SCORED)
    choice[is_detailed] = len(_UNSCORED) + np.arange(np.count_nonzero(is_detailed))
    texts = [strings.from_list(_UNSCORED), _detailed_fields(batch, is_detailed)]
    return strings.take(pa.concat_arrays(texts), choice)


def _detailed_fields(batch: Batch, chosen: Flags) -> Strings:
    store, counts = batch.store, batch.variants.alt_counts[chosen]
    scores = batch.scores.take(np.flatnonzero(chosen[batch.variants.site]))
    genes = [genes or "." for genes in genes_of(store, scores.first, scores.stop).tolist()]
    if _UNSAFE_IN_INFO.search("".join(genes)):
        genes = [_UNSAFE_IN_INFO.sub(lambda sign: quote(sign[0]), names) for names in genes]
    per_alt = (
        strings.from_numbers(values_of(scores)),
        strings.from_numbers(percentiles_of(store, scores)),
        strings.take(strings.from_list(STATUS_NAMES), scores.status),
        strings.from_list(genes),
        strings.from_numbers(scored_positions(scores)),
    )
    score, percentile, status, targets, position = (
        strings.join_runs(values, counts, ",") for values in per_alt
    )
    is_span = (scores.status == Status.SCORED) & (scores.kind != Kind.SNV)
    has_span = np.logical_or.reduceat(is_span, np.cumsum(counts) - counts)
    positions = [strings.from_list([""]), strings.concatenate(";REGSCORE_POS=", position)]
    return strings.concatenate(
        *("REGSCORE=", score, ";REGSCORE_PCT=", percentile),
        *(";REGSCORE_STATUS=", status, ";REGSCORE_GENES=", targets),
        strings.take(pa.concat_arrays(positions), np.arange(1, len(counts) + 1) * has_span),
    )
