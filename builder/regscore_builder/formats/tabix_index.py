"""Read a .tbi or .csi index: which bytes of a bgzipped table hold which positions.

pysam would give the rows one Python string at a time, which is too slow for billions of them.
"""

import struct
from dataclasses import dataclass

import numpy as np

from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Int64s, Intervals
from regscore.io.streams import open_bytes
from regscore_builder.formats.file import NamedFile, damaged
from regscore_builder.formats.tabix import TBI_DEPTH, WINDOW_BITS

INDEX_SUFFIXES = (".tbi", ".csi")
_GENERIC = 0  # the other formats, SAM and VCF, work a row's end out from its alleles
_DEEPEST = 40  # bits of a position


@dataclass(frozen=True)
class TabixIndex:
    """A chunk is a run of whole rows, from one virtual offset to another.

    All rows of a chunk lie within its `bins`, which are loci on the contigs `names`.
    """

    names: list[str]
    columns: tuple[int, int, int | None]  # 0-based: the contig, the start and any end
    chunks: Intervals
    bins: Intervals


class _Fields:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def take(self, layout: str) -> tuple[int, ...]:
        values = struct.unpack_from(f"<{layout}", self._data, self._at)
        self._at += struct.calcsize(f"<{layout}")
        return values

    def raw(self, size: int) -> bytes:
        if self._at + size > len(self._data):
            raise ValueError
        self._at += size
        return self._data[self._at - size : self._at]


def read_index(file: NamedFile) -> TabixIndex:
    with open_bytes(file.path, file.name) as stream:
        data = stream.read()
    try:
        return _parse(_Fields(data))
    except (struct.error, ValueError):
        raise damaged(file.name, "it is no whole .tbi or .csi index") from None


def _parse(fields: _Fields) -> TabixIndex:
    is_csi = bool([b"TBI\1", b"CSI\1"].index(fields.raw(4)))
    if is_csi:
        shift, depth, size = fields.take("3I")
        about = _Fields(fields.raw(size))
    else:
        shift, depth, about = WINDOW_BITS, TBI_DEPTH, fields
    (count,) = fields.take("I")
    preset, chrom, start, end, _, _, size = about.take("7I")
    names = about.raw(size).decode().split("\0")[:-1]
    if len(names) != count or shift + 3 * depth > _DEEPEST:
        raise ValueError
    level_firsts = ((1 << 3 * np.arange(depth + 2)) - 1) // 7
    bins, offsets = [], []
    for contig in range(count):
        for _ in range(*fields.take("I")):
            number, *_, chunks = fields.take("IQI" if is_csi else "II")
            pairs = fields.raw(16 * chunks)
            if number < level_firsts[-1]:  # the one bin past these holds counts
                bins.append((contig, number, chunks))
                offsets.append(pairs)
        if not is_csi:
            fields.raw(8 * fields.take("I")[0])  # the linear index
    contigs, numbers, counts = np.array(bins, np.int64).reshape(-1, 3).T
    level = np.searchsorted(level_firsts, numbers, "right") - 1
    widths: Int64s = 1 << shift + 3 * (depth - level)
    firsts = to_loci(contigs, (numbers - level_firsts[level]) * widths)
    begins, ends = np.frombuffer(b"".join(offsets), "<i8").reshape(-1, 2).T
    if (begins < 0).any() or (ends < begins).any():
        raise ValueError
    has_end = preset & 0xFFFF == _GENERIC and end not in (0, start)
    return TabixIndex(
        names,
        (chrom - 1, start - 1, end - 1 if has_end else None),
        Intervals(begins, ends),
        Intervals(firsts.repeat(counts), (firsts + widths).repeat(counts)),
    )
