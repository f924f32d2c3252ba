"""The one rule for an output's format: it is what the file's name says, or it is refused."""

from collections.abc import Sequence
from pathlib import Path

from regscore.errors import InputError

TABLE_FORMATS = ("tsv", "csv", "json", "parquet")

_PACKED = (".gz", ".bgz")
_SYNONYMS = {"tab": "tsv", "htm": "html", "gvcf": "vcf", "pq": "parquet", "ndjson": "jsonl"}
_BINARY = ("bcf", "parquet")  # compressed already, and unreadable inside gzip
# Suffixes that promise a format. Any other, such as .out or .2024, promises nothing.
_PROMISES = {
    *TABLE_FORMATS,
    *("vcf", "bcf", "bed", "bedgraph", "bw", "bigwig", "bb", "bigbed", "html", "jsonl", "xml"),
    *("xls", "xlsx", "ods", "feather", "arrow", "h5", "hdf5", "sqlite", "rds", "pkl", "npy"),
    *("svg", "png", "pdf", "zip", "tar", "tgz", "bz2", "xz", "zst"),
}


def is_packed(output: Path | None) -> bool:
    return output is not None and output.suffix.lower() in _PACKED


def format_of(
    output: Path | None, offered: Sequence[str] = TABLE_FORMATS, chosen: str | None = None
) -> str:
    """The format that the name asks for, else the `chosen` one, else the first that is `offered`.

    A final .gz is no part of the answer, since `result_stream` sees to it.
    """
    name = Path(output.stem if is_packed(output) else output.name) if output else Path()
    suffix = name.suffix.lower().removeprefix(".")
    named = _SYNONYMS.get(suffix, suffix)
    if named not in _PROMISES:
        named = chosen or ("tsv" if suffix == "txt" and "tsv" in offered else offered[0])
    if chosen and chosen != named:
        raise InputError(f"the name says {named}, but {chosen} was asked for; change one", output)
    if named not in offered:
        suffixes = ", ".join(f".{format}" for format in offered)
        raise InputError(f"this cannot be written as {named}; end the name with {suffixes}", output)
    if named in _BINARY and is_packed(output):
        raise InputError(f"{named} is compressed already; leave out the last suffix", output)
    return named
