"""bigBed blocks, and the autoSql that describes their fields."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from regscore.genome.contigs import Contigs, contig_of, position_of
from regscore.genome.intervals import Int64s
from regscore_builder.formats.bbi.writing import (
    BigPart,
    Blocks,
    Schema,
    bigbed_ids,
    compress_blocks,
)
from regscore_builder.formats.bbi.zooms import summarise
from regscore_builder.formats.text import frame_rows

BATCH = 1 << 16
ITEMS_PER_BLOCK = 512
PLACE_BYTES = 12
LONGEST_STRING = 255


def schema(name: str, about: str, bed_fields: int, fields: Sequence[tuple[str, str]]) -> Schema:
    """`fields` are the declarations and descriptions of those after the contig, start and end."""
    fields = [
        ("string chrom", "Contig"),
        ("uint chromStart", "Start, counted from 0"),
        ("uint chromEnd", "End"),
        *fields,
    ]
    lines = "".join(f'{declaration}; "{description}"\n' for declaration, description in fields)
    return Schema(f'table {name}\n"{about}"\n(\n{lines})\n', len(fields), bed_fields)


def encode_items(
    starts: Int64s,
    ends: Int64s,
    fields: Callable[[slice], pl.DataFrame],
    bin_sizes: tuple[int, ...],
    contigs: Contigs,
) -> BigPart | None:
    """Items sorted by start as a part of a bigBed. Those of other parts must not overlap them.

    `fields` gives the other columns of some items, so that few are text at any one time.
    """
    if not len(starts):
        return None
    ids = bigbed_ids(contigs)
    batches = (slice(first, first + BATCH) for first in range(0, len(starts), BATCH))
    encoded, probes = zip(
        *(_blocks(starts[at], ends[at], fields(at), ids) for at in batches), strict=True
    )
    blocks = Blocks(
        b"".join(each.data for each in encoded),
        np.concatenate([each.table for each in encoded]),
        len(starts),
        max(each.largest for each in encoded),
    )
    # A bigBed's zoom levels summarise how many items cover each base.
    ends = np.sort(ends)
    edges = np.sort(np.concatenate([starts, ends]), kind="stable")
    depth = np.searchsorted(starts, edges, "right") - np.searchsorted(ends, edges, "right")
    covered = np.flatnonzero((depth[:-1] > 0) & (edges[1:] > edges[:-1]))
    runs = edges[covered], edges[covered + 1], depth[covered].astype(np.float32)
    return BigPart(blocks, *summarise(*runs, bin_sizes, ids), probes[-1:])


def _blocks(
    starts: Int64s, ends: Int64s, fields: pl.DataFrame, ids: Int64s
) -> tuple[Blocks, tuple[int, str]]:
    """The items' blocks, and the last item as a probe."""
    # A record is three binary numbers, then text that ends in a zero byte. A blank first column
    # keeps room for the numbers.
    room = pl.lit(" " * (PLACE_BYTES - 1)).alias("room")
    rows = frame_rows(starts, ends, fields.select(room, pl.all()))
    raw = rows.text.copy()
    raw[rows.offsets[1:] - 1] = 0
    contigs = ids[contig_of(starts)]
    places = np.column_stack([contigs, position_of(starts), position_of(ends)]).astype("<u4")
    raw[rows.offsets[:-1, None] + np.arange(PLACE_BYTES)] = places.view(np.uint8)
    new_contigs = np.flatnonzero(np.diff(contigs)) + 1
    firsts = np.union1d(np.arange(0, len(starts), ITEMS_PER_BLOCK), new_contigs)
    cuts = np.append(rows.offsets[firsts], len(raw))
    extent = starts[firsts], np.maximum.reduceat(ends, firsts)
    probe = int(ends[-1]) - 1, rows.line(len(starts) - 1)[PLACE_BYTES:].decode()
    return compress_blocks(raw, cuts, *extent, len(starts)), probe
