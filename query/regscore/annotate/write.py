"""Annotate an open file into one of the output formats."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

import numpy as np

from regscore.annotate.stream import Batch, score_file
from regscore.annotate.table import EMPTY_TABLE_COLUMNS, annotated_table
from regscore.annotate.vcf import annotated_header, annotated_records
from regscore.io import bgzf
from regscore.io.tsv import frame_tsv, row_tsv
from regscore.io.variants import bcf
from regscore.io.variants.reader import VariantFile
from regscore.lookup.alleles import STATUS_NAMES
from regscore.store import Store

_BY_SUFFIX = {".vcf": "vcf", ".gvcf": "vcf", ".bcf": "bcf", ".tsv": "tsv", ".txt": "tsv"}

Bytes = bytes | memoryview


def format_for(output: Path | None, file: VariantFile) -> str:
    """The format that the output's name asks for, or else the input's own kind."""
    name = Path(output.name.lower() if output else "")
    packed = name.suffix in (".gz", ".bgz")
    suffix = Path(name.stem).suffix if packed else name.suffix
    kind = _BY_SUFFIX.get(suffix, "vcf" if file.is_vcf else "tsv")
    return f"{kind}.gz" if packed and kind != "bcf" else kind


def annotate(
    store: Store, file: VariantFile, output: IO[bytes], format: str, assembly: str | None = None
) -> Counter[str]:
    """Write `vcf`, `vcf.gz`, `bcf`, `tsv` or `tsv.gz`, and count the ALTs of each status."""
    counts = Counter(dict.fromkeys(STATUS_NAMES, 0))
    is_table, is_packed = format.startswith("tsv"), format.endswith(".gz")

    def pack(text: Bytes) -> Bytes:
        return bgzf.compress(text) if is_packed else text

    def render(batch: Batch) -> tuple[list[str], Bytes, list[int]]:
        statuses = np.bincount(batch.scores.status, minlength=len(STATUS_NAMES)).tolist()
        if not is_table:
            return [], pack(annotated_records(batch)), statuses
        table = annotated_table(batch)
        return table.columns, pack(frame_tsv(table, header=False)), statuses

    def header(columns: list[str]) -> Bytes:
        return pack(row_tsv(columns) if is_table else annotated_header(store, file))

    def parts() -> Iterator[Bytes]:
        # The header waits for the first batch, so that a small file that is refused prints nothing.
        begun = False
        with closing(score_file(store, file, render, assembly)) as batches:
            for columns, text, statuses in batches:
                if not begun:
                    begun = True
                    yield header(columns)
                counts.update(dict(zip(STATUS_NAMES, statuses, strict=True)))
                yield text
        if not begun:
            yield header(list(EMPTY_TABLE_COLUMNS))
        if is_packed:
            yield bgzf.EOF

    for part in bcf.convert(parts(), True, file.name) if format == "bcf" else parts():
        output.write(part)
    return counts
