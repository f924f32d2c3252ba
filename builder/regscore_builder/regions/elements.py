"""Cut the regions into elements: tiles within which the sources and the gene links are the same."""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regscore.genome.intervals import Intervals, Regions, expand
from regscore_builder.steps.function import Steps, run_starts
from regscore_builder.steps.segments import SegmentRanges, cut, numbered, record_intervals

_ROWS_AT_ONCE = 1 << 20  # spelling a row out takes memory for each of its marks


def merged_links(records: pl.DataFrame) -> pl.DataFrame:
    """Join the overlapping records of each gene, which tables repeat for every cell type."""
    breaks, spans = cut(records["start"].to_numpy(), records["end"].to_numpy())
    genes, spans = spans.merged_within(numbered(records["gene"]))
    names = records["gene"].unique().sort()[genes]
    return pl.DataFrame({"start": breaks[spans.first], "end": breaks[spans.stop], "gene": names})


def tile_elements(
    regions: Regions, sources: dict[str, Intervals], links: dict[str, pl.DataFrame]
) -> tuple[Steps, pl.DataFrame]:
    """The row of the element table at each locus of the regions, and that table.

    `links` holds start, end and gene. Each source, and each link of a source to a gene, is a mark.
    """
    marks, mark_of, covers = _marks(sources, links)
    # On the position axis, whatever lies outside the regions has no length and drops out.
    first, stop = regions.rank(covers.starts), regions.rank(covers.ends)
    inside = stop > first
    offsets, spans = cut(first[inside], stop[inside])
    mark_of, spans = spans.merged_within(mark_of[inside])

    # The sources cover every position, so the last segment lies past them all and is dropped.
    hashes = _hash_sets(mark_of, spans, len(marks))[:-1]
    tiles = run_starts(hashes)
    tile_starts, tile_stops = offsets[tiles], np.append(offsets[tiles[1:]], regions.size)
    _, first_tile, kind = np.unique(hashes[tiles], return_index=True, return_inverse=True)
    # Rows in order of appearance keep neighbouring ids close, which compresses well.
    order = np.argsort(first_tile)
    row_of_tile = np.argsort(order).astype(np.int32)[kind]
    last_stop = np.zeros(len(order), np.int64)
    np.maximum.at(last_stop, row_of_tile, tile_stops)

    examples = np.array_split(tiles[first_tile[order]], -(-len(order) // _ROWS_AT_ONCE))
    table = pl.concat(_describe(marks, mark_of, spans, some) for some in examples).with_columns(
        start=regions.loci_at(tile_starts[first_tile[order]]),
        end=regions.loci_at(last_stop - 1) + 1,
    )
    return Steps(np.append(0, regions.loci_at(tile_starts[1:])), row_of_tile), table


def _marks(
    sources: dict[str, Intervals], links: dict[str, pl.DataFrame]
) -> tuple[pl.DataFrame, NDArray[np.int64], Intervals]:
    """The marks sorted by gene (null for a plain source), and the mark and span of each record."""
    no_gene = pl.lit(None, pl.String)
    frames = [
        pl.DataFrame({"start": covered.starts, "end": covered.ends}).with_columns(gene=no_gene)
        for covered in sources.values()
    ] + [records.select("start", "end", "gene") for records in links.values()]
    names = [*sources, *links]
    records = pl.concat(frames)
    source_of = np.repeat(np.arange(len(names)), [len(frame) for frame in frames])
    pairs = pl.Series(numbered(records["gene"].fill_null("")) * len(names) + source_of)
    mark_of = numbered(pairs)
    example = np.empty(mark_of.max() + 1, np.int64)
    example[mark_of] = np.arange(len(mark_of))
    marks = pl.DataFrame(
        {"gene": records["gene"][example], "source": pl.Series(names)[source_of[example]]}
    )
    return marks, mark_of, record_intervals(records)


def _hash_sets(mark_of: NDArray[np.int64], spans: SegmentRanges, marks: int) -> NDArray[np.uint64]:
    """A random 64-bit number for each mark, summed over the marks on each segment.

    Among a million different sets, two share a sum about once in 40 million builds.
    """
    tokens = np.random.default_rng(0).integers(0, 1 << 64, marks, np.uint64)[mark_of]
    changes = np.zeros(spans.segments, np.uint64)
    np.add.at(changes, spans.first, tokens)
    np.subtract.at(changes, spans.stop, tokens)
    return np.cumsum(changes)


def _describe(
    marks: pl.DataFrame,
    mark_of: NDArray[np.int64],
    spans: SegmentRanges,
    examples: NDArray[np.intp],
) -> pl.DataFrame:
    """Spell out the marks on each example segment."""
    first = np.searchsorted(examples, spans.first)
    counts = np.searchsorted(examples, spans.stop) - first
    # Sorting these keeps each row's marks in order: plain sources, then by gene and source.
    pairs = expand(first, counts) * len(marks) + np.repeat(mark_of, counts)
    rows, found = np.divmod(np.sort(pairs), len(marks))
    gene_of = numbered(marks["gene"].fill_null(""))[found]
    groups = run_starts(np.stack([rows, gene_of]))
    sources = _joined(marks["source"][found], groups, ",")
    linked = gene_of[groups] > 0
    each_row = np.searchsorted(rows[groups[linked]], np.arange(len(examples)))
    return pl.DataFrame(
        {
            "sources": sources.filter(~linked),
            "genes": _joined(marks["gene"][found[groups[linked]]], each_row, "|"),
            "links": _joined(sources.filter(linked), each_row, "|"),
        }
    )


def _joined(texts: pl.Series, firsts: NDArray[np.intp], separator: str) -> pl.Series:
    """One text for each run of `texts`, several times faster than by grouping."""
    runs = pa.LargeListArray.from_arrays(np.append(firsts, len(texts)), texts.to_arrow())
    return pl.Series(pc.binary_join(runs, pa.scalar(separator, pa.large_string())))
