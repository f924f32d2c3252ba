"""A picture of the scores along a stretch of one contig, over its genes and coding bases."""

import numpy as np

from regscore.explain.drawing import Box, Drawing, Label
from regscore.genes.regions import gene_bodies
from regscore.genome.contigs import contig_of, position_of
from regscore.genome.intervals import Int64s, Intervals
from regscore.store import Store
from regscore.store.scores import Codes

_LEFT, _WIDTH, _RIGHT = 76, 900, 24
_TOP, _HEIGHT = 34, 130
_BARS = 450
_STRIP_Y, _GENES_Y, _LANE = _TOP + _HEIGHT + 26, _TOP + _HEIGHT + 46, 26
_LANES = 4
_LETTER = 7.5
_SCORE, _CODING, _GREY = "#1b62a8", "#c77700", "#777777"


def draw_track(store: Store, start: int, end: int, loci: Int64s, codes: Codes) -> Drawing:
    """A bar is as high as the most damaging score of its bases. Without a bar, none is scored."""
    chrom, origin = store.contigs.names[contig_of(start)], position_of(start) - start
    title = f"{chrom}:{start + origin + 1:,}-{end + origin:,}"
    drawing = Drawing(_LEFT + _WIDTH + _RIGHT, _GENES_Y, f"Score track: {title}")
    step = -(-(end - start) // _BARS)

    def x_of(locus: int) -> float:
        return round(_LEFT + _WIDTH * (min(max(locus, start), end) - start) / (end - start), 1)

    def box(first: int, stop: int, y: float, height: float, fill: str, tooltip: str) -> None:
        width = max(round(x_of(stop) - x_of(first), 1), 1)
        drawing.boxes.append(Box(x_of(first), y, width, height, fill, tooltip=tooltip))

    def text(code: int) -> str:
        return f"{store.scale.value(code):.{store.scale.decimals}f}"

    lowest, highest = store.distribution.lowest, store.distribution.highest
    bases = f"each {step:,} bases" if step > 1 else "each base"
    drawing.labels += [
        Label(_LEFT, 18, f"{title}: the most damaging score of {bases}", size=13),
        Label(_LEFT - 6, _TOP + 4, text(highest), "end"),
        Label(_LEFT - 6, _TOP + _HEIGHT + 4, text(lowest), "end"),
        Label(_LEFT, _TOP + _HEIGHT + 16, f"{start + origin + 1:,}", colour=_GREY),
        Label(_LEFT + _WIDTH, _TOP + _HEIGHT + 16, f"{end + origin:,}", "end", colour=_GREY),
        Label(_LEFT - 6, _STRIP_Y + 9, "coding", "end", colour=_CODING),
    ]
    drawing.boxes += [Box(_LEFT, y, _WIDTH, 0.8, "#cccccc") for y in (_TOP, _TOP + _HEIGHT)]
    bars, firsts = np.unique((loci - start) // step, return_index=True)
    for bar, code in zip(bars.tolist(), np.maximum.reduceat(codes, firsts).tolist(), strict=True):
        share = min((code - lowest) / max(highest - lowest, 1), 1)
        height, first = max(round(_HEIGHT * share, 1), 1), start + bar * step
        tooltip = f"{chrom}:{first + origin + 1:,}: {text(code)}"
        box(first, first + step, _TOP + _HEIGHT - height, height, _SCORE, tooltip)

    whole = Intervals(np.array([start]), np.array([end]))
    coding = whole.intersect(store.coding_near(whole.starts, whole.ends))
    runs = Intervals((coding.starts - start) // step, -((start - coding.ends) // step)).merged()
    for first, stop in zip(runs.starts.tolist(), runs.ends.tolist(), strict=True):
        box(start + first * step, start + stop * step, _STRIP_Y, 10, _CODING, "Not assessed")

    names, bodies = gene_bodies(store, store.genes().get("name", []))
    inside, lanes = np.flatnonzero(whole.overlaps(bodies.starts, bodies.ends)), [0.0] * _LANES
    left_out = 0
    for gene in inside[np.argsort(bodies.starts[inside])].tolist():
        first, stop, name = int(bodies.starts[gene]), int(bodies.ends[gene]), names[gene]
        lane = next((lane for lane, edge in enumerate(lanes) if edge < x_of(first)), None)
        if lane is None:
            left_out += 1
            continue
        y, x = _GENES_Y + lane * _LANE, min(x_of(first), drawing.width - _LETTER * len(name))
        lanes[lane] = max(x_of(stop), x + _LETTER * len(name)) + 4
        box(first, stop, y, 4, _GREY, name)
        drawing.labels.append(Label(x, y + 16, name))
        drawing.height = max(drawing.height, y + _LANE)
    if left_out:
        drawing.labels.append(
            Label(_LEFT - 6, _GENES_Y + 6, f"+{left_out:,} genes", "end", colour=_GREY)
        )
    return drawing
