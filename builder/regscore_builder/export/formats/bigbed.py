"""bigBed blocks, and the autoSql that describes their fields."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from regscore.contigs import contig_of, position_of
from regscore.intervals import Int64s
from regscore_builder.export.formats.bbi import ITEMS_PER_BLOCK, BigPart, Schema, compress_blocks
from regscore_builder.export.formats.text import frame_rows
from regscore_builder.export.formats.zooms import summarise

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
    starts: Int64s, ends: Int64s, fields: pl.DataFrame, bin_sizes: tuple[int, ...]
) -> BigPart | None:
    """Items sorted by start as a part of a bigBed. Those of other parts must not overlap them."""
    if not len(starts):
        return None
    # A record is three binary numbers, then text that ends in a zero byte. A blank first column
    # keeps room for the numbers.
    room = pl.lit(" " * (PLACE_BYTES - 1)).alias("room")
    rows = frame_rows(starts, ends, fields.select(room, pl.all()))
    raw = rows.text.copy()
    raw[rows.offsets[1:] - 1] = 0
    contigs = contig_of(starts)
    places = np.column_stack([contigs, position_of(starts), position_of(ends)]).astype("<u4")
    for byte, column in enumerate(places.view(np.uint8).T):
        raw[rows.offsets[:-1] + byte] = column
    new_contigs = np.flatnonzero(np.diff(contigs)) + 1
    firsts = np.union1d(np.arange(0, len(starts), ITEMS_PER_BLOCK // 4), new_contigs)
    cuts = np.append(rows.offsets[firsts], len(raw))
    extent = starts[firsts], np.maximum.reduceat(ends, firsts)
    probes = [
        (int(starts[row]), rows.line(row)[PLACE_BYTES:].decode()) for row in (0, len(starts) - 1)
    ]
    # A bigBed's zoom levels summarise how many items cover each base.
    edges = np.concatenate([starts, ends])
    order = np.argsort(edges, kind="stable")
    edges, depth = edges[order], np.cumsum(np.where(order < len(starts), 1, -1))
    covered = np.flatnonzero((depth[:-1] > 0) & (edges[1:] > edges[:-1]))
    zooms = summarise(
        edges[covered], edges[covered + 1], depth[covered].astype(np.float32), bin_sizes
    )
    return BigPart(compress_blocks(raw, cuts, *extent, len(starts)), *zooms, probes)
