"""Open VCF, BCF or a table of variants, from a file or a pipe, as blocks of VCF text."""

import codecs
import io
import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from regscore.errors import InputError, LimitError
from regscore.io.streams import PathOrStream, name_of, open_bytes, stream_of
from regscore.io.tables import END, Table, convert, refuse_rows, variant_columns
from regscore.io.variants import bcf
from regscore.io.variants.records import FORMAT, Block
from regscore.limits import MAX_LINE_BYTES

FIXED_COLUMNS = b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"
FILE_FORMAT = b"##fileformat=VCFv4.2"
MAX_HEADER_BYTES = 512 << 20  # millions of contigs fit
BLOCK_BYTES = 4 << 20

_COLUMN_LINE = re.compile(FIXED_COLUMNS + rb"\s", re.IGNORECASE)
_LOOSE_COLUMN_LINE = re.compile(
    rb"\W{1,99}".join(FIXED_COLUMNS[1:].split()) + rb"(\W{1,99}FORMAT)?", re.IGNORECASE
)
# Eight columns whose POS, REF, QUAL, FILTER and INFO are as a VCF's.
_RECORD = re.compile(
    rb"[^\t]+\t\d+\t[^\t]+\t[ACGTN]+\t[^\t]+\t(\.|nan|[-+.\de]+)\t[.A-Z][^\t]*\t[.A-Z]",
    re.IGNORECASE,
)
_TABLE_ROWS = 1 << 16
_END_HEADER = b'##INFO=<ID=END,Number=1,Type=Integer,Description="Last base of the variant">\n'


class VariantFile:
    """An open file. `header` holds its lines with their endings; a table is given a header."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.name = name
        self.block_bytes = BLOCK_BYTES
        self._stream = stream
        self._table: Table | None = None
        self.header = self._read_header()
        if not self.header:
            raise InputError("the file is empty; did the step that writes it fail?", name)
        self.is_vcf = bool(_COLUMN_LINE.match(self.header[-1] + b"\n"))
        self._first_line = len(self.header) + 1
        if not self.is_vcf and _RECORD.match(self.header[-1]):
            self._supply_column_line()
        elif not self.is_vcf:
            self._open_as_table()
        titles = self.header[-1].decode(errors="replace").rstrip().split("\t")
        self.columns = len(titles)
        self.samples = titles[FORMAT + 1 :]

    def blocks(self) -> Iterator[Block]:
        """Read the records, once. `block_bytes` may be changed meanwhile."""
        return self._table_blocks(self._table) if self._table else self._text_blocks()

    def _read_header(self) -> list[bytes]:
        """The `##` and blank lines at the top, and the one after them."""
        lines: list[bytes] = []
        size = 0
        while line := self._rest_of_line(0, len(lines) + 1):
            lines.append(line if lines else line.removeprefix(codecs.BOM_UTF8))
            if (size := size + len(line)) > MAX_HEADER_BYTES:
                message = f"the header is over the limit of {MAX_HEADER_BYTES >> 20} MB"
                raise LimitError(message, self.name, len(lines))
            if _COLUMN_LINE.match(lines[-1]) or lines[-1].lstrip()[:1] not in (b"#", b""):
                break
        return lines

    def _supply_column_line(self) -> None:
        """For records that were cut from their header, as by `bcftools view -H`."""
        record = self.header.pop()
        self._stream = stream_of(chain([record], _chunks(self._stream)))
        further = record.rstrip().count(b"\t") + 1 - FORMAT
        titles = [b"FORMAT", *(b"sample%d" % number for number in range(1, further))][:further]
        self.header = [line for line in self.header if line.startswith(b"##")]
        self.header.append(b"\t".join([FIXED_COLUMNS, *titles]) + b"\n")
        self.is_vcf, self._first_line = True, self._first_line - 1

    def _open_as_table(self) -> None:
        claims_vcf = self.header[0].startswith(b"##fileformat=VCF")
        if claims_vcf and all(line.startswith(b"##") for line in self.header):
            message = "the header has no #CHROM line; is the file cut short, or are its lines "
            raise InputError(message + "ended by CR alone?", self.name, len(self.header))
        # Read as a table, a VCF would lose its genotypes and FILTER without a word.
        for number, line in enumerate(self.header, 1):
            titles = None if line.startswith(b"##") else _LOOSE_COLUMN_LINE.search(line, 0, 1000)
            if titles and (claims_vcf or titles[1]):
                message = f"a VCF's column line must start {FIXED_COLUMNS.decode()!r}, with tabs"
                raise InputError(message, self.name, number)
        self._table = Table(stream_of(chain(self.header, _chunks(self._stream))), self.name)
        contigs = [line.rstrip() + b"\n" for line in self.header if line.startswith(b"##contig=")]
        self.header = [FILE_FORMAT + b"\n", *contigs, _END_HEADER, FIXED_COLUMNS + b"\n"]

    def _text_blocks(self) -> Iterator[Block]:
        line = self._first_line
        while text := self._stream.read(self.block_bytes):
            count = _count_lines(text)
            if not text.endswith(b"\n"):
                rest = self._rest_of_line(len(text) - text.rfind(b"\n") - 1, line + count)
                text += rest if rest.endswith(b"\n") else rest + b"\n"
                count += 1
            yield Block(text, line)
            line += count

    def _rest_of_line(self, begun: int, line: int) -> bytes:
        rest = self._stream.readline(max(MAX_LINE_BYTES + 1 - begun, 0))
        if begun + len(rest) > MAX_LINE_BYTES:
            message = f"the line is over the limit of {MAX_LINE_BYTES >> 20} MB"
            raise LimitError(message, self.name, line)
        return rest

    def _table_blocks(self, table: Table) -> Iterator[Block]:
        for rows in table.batches(variant_columns(table), others="text"):
            message = "pos {pos} is negative; positions count from 1"
            refuse_rows(rows, pl.col("pos") < 0, message, self.name)
            step = _TABLE_ROWS if self.block_bytes == BLOCK_BYTES else max(rows.height, 1)
            for part in rows.iter_slices(step):
                yield Block(_as_vcf(part, self.name), part["line"][0], part)


def _as_vcf(rows: pl.DataFrame, name: str) -> bytes:
    """A table's rows as records. A symbolic ALT takes its END from a column `end` or `info`."""
    titles = {title.lower(): title for title in rows.columns}
    info = rows[titles["info"]] if "info" in titles else pl.lit(None, pl.String)
    is_symbolic = pl.col("alt").str.starts_with("<")
    for title in (titles[key] for key in map(str.lower, END.names) if key in titles):
        ends = rows.select("line", end=pl.when(is_symbolic).then(rows[title]))
        info = pl.coalesce("END=" + convert(ends, "end", "integer", name).cast(pl.String), info)
    records = rows.select("chrom", "pos", "id", "ref", "alt", qual=None, filter=None, info=info)
    text = io.BytesIO()
    records.write_csv(
        text, separator="\t", include_header=False, quote_style="never", null_value="."
    )
    return text.getvalue()


@contextmanager
def open_variants(
    source: PathOrStream,
    name: Path | str | None = None,
    max_bytes: int | None = None,
    columns: Mapping[str, str] | None = None,
) -> Iterator[VariantFile]:
    """Open a path or a binary stream. `max_bytes` limits the text once it is unpacked."""
    name = name_of(source, name)
    with open_bytes(source, name) as stream, closing(_text(stream, name, max_bytes)) as text:
        yield VariantFile(stream_of(text), name)


def _text(stream: IO[bytes], name: str, max_bytes: int | None) -> Generator[bytes, None, None]:
    """The stream as text. If it breaks off, the error says how far it could be read."""
    size, line = 0, 1
    try:
        magic = stream.read(len(bcf.MAGIC))
        chunks: Iterator[bytes] = chain([magic], _chunks(stream))
        if magic == bcf.MAGIC:
            chunks = bcf.convert(chunks, to_bcf=False, name=name)
        for chunk in chunks:
            size, line = size + len(chunk), line + _count_lines(chunk)
            if max_bytes is not None and size > max_bytes:
                break
            yield chunk
        else:
            return
    except InputError as error:
        raise InputError(f"at or soon after this line, {error.message}", name, line) from None
    raise LimitError(f"the unpacked text is over the limit of {max_bytes:,} bytes", name)


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, 1 << 17), b"")


def _count_lines(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))  # beats bytes.count
