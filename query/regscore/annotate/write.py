"""Annotate an open file into one of the output formats."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, TypeVar

import numpy as np
import polars as pl

from regscore.annotate.stream import Batch, score_file
from regscore.annotate.table import AnnotatedTable
from regscore.annotate.vcf import AnnotatedVcf
from regscore.errors import InputError
from regscore.io import bgzf
from regscore.io.formats import TABLE_FORMATS, format_of, is_packed
from regscore.io.results import table_parts
from regscore.io.tsv import row_tsv
from regscore.io.variants import bcf
from regscore.io.variants.reader import VariantFile
from regscore.lookup.alleles import STATUS_NAMES
from regscore.lookup.beside import Beside
from regscore.store import Store

Part = TypeVar("Part")
Bytes = bytes | memoryview

_RECORD_FORMATS = ("vcf", "bcf")


def format_for(
    output: Path | None, file: VariantFile, chosen: str | None = None, any_order: bool = False
) -> str:
    """What the output's name says, or was `chosen`, or else the input's own kind; and any .gz."""
    offered = (*TABLE_FORMATS, *_RECORD_FORMATS)
    if file.is_vcf and not any_order:
        offered = (*_RECORD_FORMATS, *TABLE_FORMATS)
    kind = format_of(output, offered, chosen and chosen.removesuffix(".gz"))
    if chosen and chosen != kind and output and output.suffix.lower() == f".{kind}":
        raise InputError(f"the name says {kind}, but {chosen} was asked for; change one", output)
    return f"{kind}.gz" if is_packed(output) else chosen or kind


def annotate(
    store: Store,
    file: VariantFile,
    output: IO[bytes],
    format: str,
    assembly: str | None = None,
    beside: Beside | None = None,
    any_order: bool = False,
) -> Counter[str]:
    """Write VCF, BCF or a table, as `format_for` names them, and count the ALTs of each status."""
    counts = Counter(dict.fromkeys(STATUS_NAMES, 0))
    kind, others = format.removesuffix(".gz"), beside or Beside(store)
    any_order, is_vcf = any_order or file.unordered, kind in _RECORD_FORMATS
    if any_order and is_vcf:
        raise InputError("a VCF cannot hold alleles in either order; write a table", file.name)

    def pack(text: Bytes) -> Bytes:
        return text if kind == format else bgzf.compress(text)

    def rendered(render: Callable[[Batch], Part]) -> Iterator[Part]:
        def process(batch: Batch) -> tuple[Part, list[int]]:
            statuses = np.bincount(batch.scores.status, minlength=len(STATUS_NAMES))
            return render(batch), statuses.tolist()

        options = {"any_order": any_order, "anchored": is_vcf}
        with closing(score_file(store, file, process, assembly, others, **options)) as batches:
            for part, statuses in batches:
                counts.update(dict(zip(STATUS_NAMES, statuses, strict=True)))
                yield part

    def text(header: bytes, render: Callable[[Batch], bytes]) -> Iterator[Bytes]:
        # The header waits for the first batch, so that a small file that is refused prints nothing.
        parts = rendered(lambda batch: pack(render(batch)))
        first = next(parts, b"")
        yield from (pack(header), first)
        yield from parts

    def frames(table: AnnotatedTable) -> Iterator[pl.DataFrame]:
        parts = rendered(table.frame)
        yield next(parts, pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String)))
        yield from parts

    if is_vcf:
        vcf = AnnotatedVcf(store, others)
        parts = text(vcf.header(file), vcf.records)
    else:
        table = AnnotatedTable(store, others, file, any_order)
        if kind == "tsv":
            parts = text(row_tsv(table.columns), table.tsv)
        else:
            parts = map(pack, table_parts(frames(table), kind, others.decimals))
    for part in bcf.convert(parts, True, file.name) if kind == "bcf" else parts:
        output.write(part)
    if kind != format:
        output.write(bgzf.EOF)
    return counts
