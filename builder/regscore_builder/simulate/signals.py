"""The nine bigWig tracks, with the ranges, precision and step sizes of their real counterparts."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regscore.genome.contigs import Contigs, to_loci
from regscore.genome.intervals import expand
from regscore.io.atomic import replacing
from regscore_builder.formats.bbi.bigwig import encode_sections
from regscore_builder.formats.bbi.writing import (
    ITEMS_PER_BLOCK,
    BigPart,
    BigWriter,
    Schema,
    Summary,
)
from regscore_builder.simulate.genome import (
    CONSERVATION_BETWEEN_ELEMENTS,
    Chromosome,
    Floats,
    Genome,
    Integers,
)

VALUES_AT_ONCE = 1 << 16  # few enough to stay in the CPU's cache
COARSE_STEP = 250
UNALIGNED_SHARE = 0.01


class Runs(NamedTuple):
    """Runs of evenly spaced values, and those values one after another."""

    starts: Integers
    steps: Integers
    counts: Integers
    values: Floats


def _phylop_100(stretch: Floats, base: Floats, noise: Floats) -> Floats:
    return np.clip(0.15 + 0.7 * np.sinh(0.9 * base + 0.45 * noise), -20, 9.873).round(3)


def _phylop_20(stretch: Floats, base: Floats, noise: Floats) -> Floats:
    # Twenty primates can show acceleration, but little conservation.
    value: Floats = 0.15 + 0.6 * base + 0.5 * noise
    value = np.where(value > 0, 1.199 * np.tanh(value), value * (1 - value))
    return value.round(3)


def _probability(evidence: Floats) -> Floats:
    probability: Floats = 0.5 + 0.5 * np.tanh(evidence)
    return probability.round(3)


def _phastcons_100(stretch: Floats, base: Floats, noise: Floats) -> Floats:
    return _probability(1.6 * stretch + 0.4 * base + 0.3 * noise - 1.4)


def _phastcons_20(stretch: Floats, base: Floats, noise: Floats) -> Floats:
    return _probability(stretch + 0.3 * base + 0.5 * noise - 1.1)


def _gerp(stretch: Floats, base: Floats, noise: Floats) -> Floats:
    value = np.clip(1.7 * base + 1.3 * noise, -12.3, 6.17)
    decimals = 2 - np.floor(np.log10(np.maximum(np.abs(value), 1e-4))).astype(np.intp)
    scale = (10 ** np.arange(8, dtype=np.float32)).take(decimals)  # three significant digits
    rounded: Floats = np.rint(value * scale) / scale
    return rounded


CONSERVATION: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "phylop_100": _phylop_100,
    "phylop_20": _phylop_20,
    "phastcons_100": _phastcons_100,
    "phastcons_20": _phastcons_20,
    "gerp": _gerp,
}
# How strongly each mark's fold change follows an element's activity.
HISTONES = {"h3k4me1": 0.45, "h3k4me3": 0.8, "h3k27ac": 0.7}
SIGNALS = (*CONSERVATION, "cdts", *HISTONES)


def write_signal(path: Path, genome: Genome, track: str, dense: bool) -> None:
    contigs = Contigs([each.name for each in genome], [each.length for each in genome])
    with replacing(path) as temporary, temporary.open("w+b") as file:
        writer = BigWriter(file, contigs, [], Schema())  # zoom levels serve only genome browsers
        for index, chromosome in enumerate(genome):
            for batch in runs(chromosome, track, dense):
                writer.add(_encode(index, batch))
        writer.finish()


def _encode(contig: int, batch: Runs) -> BigPart:
    """Fixed-step sections, cut as UCSC's tools cut them: at gaps, and after 1,024 values."""
    starts, steps, counts, values = batch
    steps, loci = steps.repeat(counts), to_loci(contig, starts).repeat(counts)
    loci += steps * expand(np.zeros_like(counts), counts)
    ends = loci + steps
    stretches = np.flatnonzero(np.append(True, (loci[1:] != ends[:-1]) | (steps[1:] != steps[:-1])))
    sections = -(-np.diff(stretches, append=len(loci)) // ITEMS_PER_BLOCK)
    firsts = stretches.repeat(sections) + ITEMS_PER_BLOCK * expand(
        np.zeros_like(sections), sections
    )
    weighted = values * steps.astype(np.float32)
    sums = float(weighted.sum()), float((weighted * values).sum())
    summary = Summary(int(steps.sum()), float(values.min()), float(values.max()), *sums)
    return BigPart(encode_sections(loci, ends, values, firsts, steps[firsts]), [], summary, [])


def runs(chromosome: Chromosome, track: str, dense: bool) -> Iterator[Runs]:
    if track in CONSERVATION:
        return _conservation_runs(chromosome, track, dense)
    return _stepped_runs(chromosome, track)


def _conservation_runs(chromosome: Chromosome, track: str, dense: bool) -> Iterator[Runs]:
    elements, sequenced = chromosome.elements, chromosome.sequenced
    # The pieces alternate: between elements, an element, between elements, and so on.
    inner = np.column_stack([elements.starts, elements.ends]).ravel()
    edges = np.concatenate([[sequenced.start], inner, [sequenced.stop]])
    starts, sizes = edges[:-1], np.diff(edges)
    levels = np.full(len(starts), CONSERVATION_BETWEEN_ELEMENTS, np.float32)
    levels[1::2] = elements.conservation
    counts = sizes.copy()
    if not dense:
        counts[::2] = -(-sizes[::2] // COARSE_STEP)
    aligned = chromosome.rng(f"{track} gaps").random(len(starts)) >= UNALIGNED_SHARE
    kept = aligned & (sizes > 0)
    starts, levels, counts = starts[kept], levels[kept], counts[kept]
    steps = sizes[kept] // counts

    batches = np.flatnonzero(np.diff(np.cumsum(counts) // VALUES_AT_ONCE, prepend=-1))
    for first, stop in pairwise([*batches, len(starts)]):
        start, step, count = starts[first:stop], steps[first:stop], counts[first:stop]
        positions = expand(np.zeros_like(count), count) * step.repeat(count) + start.repeat(count)
        constraint = chromosome.constraint(positions, levels[first:stop].repeat(count))
        values = CONSERVATION[track](*constraint, chromosome.noise(track, positions))
        values += 0  # rounding leaves negative zeros, which tracks made from text do not have
        yield Runs(start, step, count, values)


def _stepped_runs(chromosome: Chromosome, track: str) -> Iterator[Runs]:
    elements, sequenced = chromosome.elements, chromosome.sequenced
    step = 25 if track in HISTONES else 10
    level = elements.activity if track in HISTONES else elements.conservation
    knots, heights = _landscape(chromosome, track, level)
    for start in sequenced[: -step : step * VALUES_AT_ONCE]:
        positions = np.arange(
            start, min(start + step * VALUES_AT_ONCE, sequenced.stop - step), step
        )
        smooth = np.interp(positions, knots, heights).astype(np.float32)
        noise = chromosome.noise(track, positions)
        if track in HISTONES:
            values = np.exp(HISTONES[track] * smooth + 0.12 * noise)
        else:
            values = -3 * smooth + 0.6 * noise
        yield Runs(positions[:1], np.array([step]), np.array([len(values)]), values.round(4))


def _landscape(chromosome: Chromosome, track: str, level: Floats) -> tuple[Floats, Floats]:
    """Knots of a curve that follows `level` at the elements and sinks in long gaps between them."""
    elements = chromosome.elements
    middles: Integers = (elements.starts + elements.ends) // 2
    knots = np.interp(np.arange(2 * len(middles) - 1) / 2, np.arange(len(middles)), middles)
    heights = np.interp(knots, middles, level)
    nearness = np.exp(-np.diff(middles) / 1500)
    heights[1::2] = nearness * heights[1::2] + (nearness - 1)
    return knots, heights + 0.6 * chromosome.rng(track).standard_normal(len(knots))
