"""A published score at the bases of the recipe's genome, lifted there if need be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.genome.assembly import Evidence
from regscore.genome.bases import IS_BASE
from regscore.genome.contigs import Contigs, contig_of, position_of
from regscore.genome.intervals import Int64s, Intervals, Regions
from regscore.store.scores import MAX_DECIMALS, PER_ALT_ARRAYS
from regscore_builder.recipe.score import Score
from regscore_builder.sources.genome import Reference
from regscore_builder.sources.liftover import Chain
from regscore_builder.sources.score.spans import SpanBlocks, Spans
from regscore_builder.sources.signals import Signal

Bytes = NDArray[np.uint8]

_COMPLEMENT = np.frombuffer(bytes.maketrans(b"ACGT", b"TGCA"), np.uint8)
_SCAN_BASES = 1 << 22


class BaseScores(NamedTuple):
    """`values` has a row for each array, on the source's scale, with NaN for no score.

    `refs` are the bases that they are relative to. `evidence` counts the bases that had a score
    for each ALT, and `dropped` those that lost it because the genome has another base.
    """

    values: NDArray[Any]
    refs: Bytes
    evidence: Evidence = Evidence()
    dropped: int = 0


@dataclass(frozen=True)
class ScoreValues:
    """Small enough to send to every task. `extents` bound the loci of each of `blocks`."""

    key: str
    score: Score
    per_alt: bool
    reduce: int  # of two values at a base, 1 takes the higher, -1 the lower and 0 refuses
    blocks: Sequence[SpanBlocks]
    extents: Intervals
    signals: Sequence[Signal]
    contigs: Contigs
    reference: Reference
    chain: Chain | None

    @property
    def arrays(self) -> list[str]:
        return list(PER_ALT_ARRAYS if self.per_alt else self.score.fields)

    def at(self, intervals: Intervals) -> BaseScores:
        """For sorted, disjoint intervals of the recipe's genome."""
        bases = self.reference.bases(intervals)
        values, refs = self._lifted(intervals, bases) if self.chain else self._own(intervals)
        if not self.per_alt:
            return BaseScores(values, bases)
        stated = refs > 0
        compared = stated & IS_BASE[bases]
        # Where the genome's base is unknown, the source's REF stands in, unless it was lifted.
        differs = (stated if self.chain else compared) & (refs != bases)
        values[:, differs] = np.nan
        contig = contig_of(intervals.starts).repeat(intervals.lengths)
        evidence = Evidence.of(self.contigs, contig[compared], differs[compared])
        refs = np.where(stated & ~differs, refs, bases)
        return BaseScores(values, refs, evidence, int(differs.sum()))

    def scaled(self, values: NDArray[Any]) -> NDArray[Any]:
        """The source's values as the recipe wants them."""
        score = self.score
        if score.divide_by == 1 and score.decimals is None:
            return values
        decimals = MAX_DECIMALS if score.decimals is None else score.decimals
        return np.round(values.astype(np.float64) / score.divide_by, decimals)

    def covered(self) -> Intervals:
        """The bases of the source's own assembly that have a score."""
        return Intervals.union(
            [*(each.covered() for each in self.blocks), *self._covered_by_signals()]
        )

    def _covered_by_signals(self) -> Iterator[Intervals]:
        for signal in self.signals:
            regions = Regions.of(signal.extent())
            for first in range(0, regions.size, _SCAN_BASES):
                part = regions.slice(first, first + _SCAN_BASES)
                filled = ~np.isnan(signal.values(part))
                edges = first + np.flatnonzero(np.diff(filled, prepend=False, append=False))
                # A run of offsets may pass over the gap between two intervals.
                runs = Intervals(regions.loci_at(edges[::2]), regions.loci_at(edges[1::2] - 1) + 1)
                yield runs.intersect(part)

    def _lifted(self, intervals: Intervals, bases: Bytes) -> tuple[NDArray[Any], Bytes]:
        assert self.chain
        pieces = self.chain.pieces(intervals, "new")
        old = Regions.of(pieces.others())
        old_values, old_refs = self._own(old)
        values = np.full((len(old_values), intervals.size), np.nan, old_values.dtype)
        refs = np.zeros(intervals.size, np.uint8)
        origins, targets = old.rank(pieces.there), Regions.of(intervals).rank(pieces.here)
        moves = (origins, targets, pieces.length, pieces.reverse)
        order = np.argsort(pieces.chain, kind="stable")
        _lift(old_values, old_refs, moves, order, bases, values, refs)
        return values, refs

    def _own(self, intervals: Intervals) -> tuple[NDArray[Any], Bytes]:
        """The values and the REFs (0 where none is stated) on the source's own assembly."""
        regions = Regions.of(intervals)
        # A bigWig's 0.1 stays a float32, since as a float64 it would be 0.10000000149.
        kind = np.float32 if self.signals else np.float64
        values = np.full((len(self.arrays), regions.size), np.nan, kind)
        refs = np.zeros(regions.size, np.uint8)
        where = (regions.starts, regions.ends, regions.offsets)
        for _, spans in self._spans_near(regions):
            if (clash := _paint(*spans, where, self.reduce, values, refs)) >= 0:
                raise self._two_rows(clash)
        for signal in self.signals:
            self._add_signal(signal, regions, values[0])
        return values, refs

    def _spans_near(self, intervals: Intervals) -> Iterator[tuple[str, Spans]]:
        is_near = intervals.overlaps(self.extents.starts, self.extents.ends)
        for blocks in compress(self.blocks, is_near):
            for spans in blocks.near(intervals):
                yield blocks.name, spans

    def _add_signal(self, signal: Signal, regions: Regions, values: NDArray[Any]) -> None:
        more = signal.values(regions)
        low, high = np.array(self.score.allowed or (-np.inf, np.inf), np.float32)
        for at in np.flatnonzero((more < low) | (more > high))[:1]:
            place = self._place(int(regions.loci_at(at)))
            message = f"the score at {place}, {more[at]!s}, is outside {low:g} to {high:g}"
            raise InputError(message, signal.file.name)
        for at in np.flatnonzero(~np.isnan(more + values))[: not self.reduce]:
            place = self._place(int(regions.loci_at(at)))
            raise InputError(f"this file and another both score {place}. {_ONE}", signal.file.name)
        (np.fmin if self.reduce < 0 else np.fmax)(values, more, out=values)

    def _two_rows(self, locus: int) -> InputError:
        rows = [
            (name, int(line))
            for name, spans in self._spans_near(Intervals.at([locus]))
            for line in np.sort(spans.lines[(spans.starts <= locus) & (locus < spans.ends)])
        ]
        (earlier, earlier_line), (name, line) = rows[0], rows[-1]
        # Where a table is read in parts, its lines are not counted.
        other = f"line {earlier_line}" if earlier_line > 0 else "another"
        other += "" if earlier == name else f" of {earlier}"
        what = f"{'an ALT at ' * self.per_alt}{self._place(locus)}"
        message = f"{'this' if line > 0 else 'one'} row and {other} both score {what}. {_ONE}"
        return InputError(message, name, line if line > 0 else None)

    def _place(self, locus: int) -> str:
        contigs = self.chain.old_contigs() if self.chain else self.contigs
        return f"{contigs.names[contig_of(locus)]}:{position_of(locus) + 1}"


_ONE = "Remove the overlap, or choose with 'reduce' in the recipe's source"


@numba.njit(cache=True, nogil=True)
def _paint(
    starts: Int64s,
    ends: Int64s,
    lines: Int64s,
    span_refs: Bytes,
    span_values: NDArray[np.float64],
    where: tuple[Int64s, Int64s, Int64s],
    reduce: int,
    values: NDArray[np.float64],
    refs: Bytes,
) -> int:
    """Write spans over the regions `where`. Returns the locus at which two clash, or -1."""
    region_starts, region_ends, offsets = where
    first = np.searchsorted(region_ends, starts[0], side="right")
    for span in range(len(starts)):
        while first < len(region_ends) and region_ends[first] <= starts[span]:
            first += 1
        region, ref = first, span_refs[span]
        while region < len(region_ends) and region_starts[region] < ends[span]:
            low = max(starts[span], region_starts[region])
            for locus in range(low, min(ends[span], region_ends[region])):
                at = offsets[region] + locus - region_starts[region]
                if refs[at] and refs[at] != ref:
                    return locus
                refs[at] = ref
                for array in range(len(values)):
                    held, value = values[array, at], span_values[array, span]
                    if np.isnan(held) or reduce * value > reduce * held:
                        values[array, at] = value
                    # Annotated tables repeat a variant, with its score, for each of its genes.
                    elif not (reduce or np.isnan(value) or (ref and value == held)):
                        return locus
            region += 1
    return -1


@numba.njit(cache=True, nogil=True)
def _lift(
    old_values: NDArray[Any],
    old_refs: Bytes,
    moves: tuple[Int64s, Int64s, Int64s, NDArray[np.bool_]],
    order: Int64s,
    bases: Bytes,
    values: NDArray[Any],
    refs: Bytes,
) -> None:
    """Where several old bases lead to one new base, the first in `order` with a score counts.

    Each array is a kind of substitution, which the other strand shares, so only REF is turned.
    """
    origins, targets, lengths, reverse = moves
    for piece in order:
        for step in range(lengths[piece]):
            at = targets[piece] + step
            old = origins[piece] + (lengths[piece] - 1 - step if reverse[piece] else step)
            ref = _COMPLEMENT[old_refs[old]] if reverse[piece] else old_refs[old]
            is_taken = False
            for array in range(len(values)):
                is_taken |= not np.isnan(values[array, at])
            if ref and not is_taken:
                refs[at] = ref
            if not is_taken and (not ref or ref == bases[at]):
                for array in range(len(values)):
                    values[array, at] = old_values[array, old]
