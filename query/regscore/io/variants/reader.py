"""Open VCF, BCF or a table of variants, from a file or a pipe, as blocks of VCF text."""

import codecs
import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from regscore.errors import InputError, LimitError
from regscore.io.streams import NotTextError, PathOrStream, name_of, open_bytes, stream_of
from regscore.io.tables import Table
from regscore.io.variants import bcf
from regscore.io.variants.layouts import NOT_VARIANTS
from regscore.io.variants.records import FORMAT, Block
from regscore.io.variants.tables import VariantTable
from regscore.limits import MAX_HEADER_LINES, MAX_LINE_BYTES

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
    rb"[^\t]+\t\d+\t[^\t]+\t[A-Z.]+\t(?!-\t)[^\t]+\t(\.|nan|[-+.\de]+)\t[^\t]+\t(\.|\d*[A-Z])",
    re.IGNORECASE,
)
_GT_HEADER = b'##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
_DESCRIBES_RECORDS = re.compile(
    rb"##(contig|INFO|FILTER|FORMAT|source|reference|assembly)=(?!<ID=(END|GT),)"
)
_SPREADSHEET = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"PK", b"\xd0\xcf")
_END_HEADER = b'##INFO=<ID=END,Number=1,Type=Integer,Description="Last base of the variant">\n'


class VariantFile:
    """An open file. `header` holds its lines with their endings; a table is given a header.

    `assembly_asserted` is set once it has been scored, if only the user's word gave its assembly.
    """

    def __init__(
        self, stream: IO[bytes], name: str, columns: Mapping[str, str] | None = None
    ) -> None:
        self.name = name
        self.block_bytes = BLOCK_BYTES
        self._stream = stream
        self.table: VariantTable | None = None
        self.assembly_asserted = False
        self.header = self._read_header()
        if not self.header:
            raise InputError("the file is empty; did the step that writes it fail?", name)
        self.is_vcf = bool(_COLUMN_LINE.match(self.header[-1] + b"\n"))
        self._first_line = len(self.header) + 1
        if self.is_vcf and columns:
            raise InputError("this is a VCF, whose columns are fixed; leave out --columns", name)
        if not self.is_vcf and not columns and self._is_headerless_vcf():
            self._supply_column_line()
        elif not self.is_vcf:
            self._open_as_table(columns)
        self.unordered = bool(self.table and self.table.found.unordered)  # as A1 and A2 are
        self.titles: list[str] = self.table.titles if self.table else []
        titles = self.header[-1].decode(errors="replace").rstrip().split("\t")
        self.columns = len(titles)
        self.samples = titles[FORMAT + 1 :]

    def blocks(self, anchored: bool = False) -> Iterator[Block]:
        """Read the records, once. `block_bytes` may be changed meanwhile.

        A table's empty alleles stay `-`, unless the records must be `anchored` as in a VCF file.
        """
        return self.table.blocks(anchored) if self.table else self._text_blocks()

    def _read_header(self) -> list[bytes]:
        """The `##` and blank lines at the top, and the one after them."""
        lines: list[bytes] = []
        size = others = 0
        while line := self._rest_of_line(0, len(lines) + 1):
            lines.append(line if lines else line.removeprefix(codecs.BOM_UTF8))
            if (size := size + len(line)) > MAX_HEADER_BYTES:
                message = f"the header is over the limit of {MAX_HEADER_BYTES >> 20} MB"
                raise LimitError(message, self.name, len(lines))
            if (others := others + (not line.startswith(b"##contig=<ID="))) > MAX_HEADER_LINES:
                message = (
                    f"the header is over the limit of {MAX_HEADER_LINES:,} lines, contigs aside"
                )
                raise LimitError(message, self.name, len(lines))
            if _COLUMN_LINE.match(lines[-1]) or lines[-1].lstrip()[:1] not in (b"#", b""):
                break
        return lines

    def _is_headerless_vcf(self) -> bool:
        """Whether the first row is a VCF's, with no line of titles above it to say otherwise."""
        has_titles = any(re.match(rb"#(?!#).*\t", line) for line in self.header[-10:-1])
        row = self.header[-1].split(b"\t", 3)
        # ANNOVAR and BED have an end where VCF has the ID.
        has_end = (
            len(row) > 3 and row[1].isdigit() and row[2].isdigit() and len(row[1] + row[2]) < 40
        )
        has_end = has_end and 0 <= int(row[2]) - int(row[1]) <= row[3].find(b"\t")
        return bool(_RECORD.match(self.header[-1])) and not has_titles and not has_end

    def _supply_column_line(self) -> None:
        """For records that were cut from their header, as by `bcftools view -H`."""
        record = self.header.pop()
        self._stream = stream_of(chain([record], _chunks(self._stream)))
        further = record.rstrip().count(b"\t") + 1 - FORMAT
        titles = [b"FORMAT", *(b"sample%d" % number for number in range(1, further))][:further]
        self.header = [line for line in self.header if line.startswith(b"##")]
        self.header.append(b"\t".join([FIXED_COLUMNS, *titles]) + b"\n")
        self.is_vcf, self._first_line = True, self._first_line - 1

    def _open_as_table(self, columns: Mapping[str, str] | None) -> None:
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
        stream = stream_of(chain(self.header, _chunks(self._stream)))
        try:
            self.table = VariantTable(Table(stream, self.name, lambda: self.block_bytes), columns)
        except NotTextError:
            if self.header[0].startswith(_SPREADSHEET):
                raise
            raise InputError(NOT_VARIANTS, self.name) from None
        kept = [line.rstrip() + b"\n" for line in self.header if _DESCRIBES_RECORDS.match(line)]
        samples = [name.encode() for name, _ in self.table.samples]
        last = b"\t".join([FIXED_COLUMNS, *[b"FORMAT"] * bool(samples), *samples]) + b"\n"
        self.header = [
            FILE_FORMAT + b"\n",
            *kept,
            _END_HEADER,
            *[_GT_HEADER] * bool(samples),
            last,
        ]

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


@contextmanager
def open_variants(
    source: PathOrStream,
    name: Path | str | None = None,
    max_bytes: int | None = None,
    columns: Mapping[str, str] | None = None,
) -> Iterator[VariantFile]:
    """Open a path or a binary stream. `max_bytes` limits the text once it is unpacked.

    `columns` says where a table has its fields, as `--columns` does.
    """
    name = name_of(source, name)
    with open_bytes(source, name) as stream, closing(_text(stream, name, max_bytes)) as text:
        yield VariantFile(stream_of(text), name, columns)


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
