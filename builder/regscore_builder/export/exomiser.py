"""Scores in the layout, and on the scale, of the ReMM file that Exomiser reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.genome.contigs import HUMAN, Contigs, contig_of, position_of
from regscore.store import NO_SCORE, Store
from regscore_builder.export.exporter import IndexedTable, contig_column, identity_lines
from regscore_builder.export.spans import Span
from regscore_builder.export.tracks import WorstScore, has_gaps
from regscore_builder.formats import tabix
from regscore_builder.formats.text import BATCH, TextColumn, TextRows, format_rows

# Exomiser's PathogenicityFilter keeps a non-coding variant only above this ReMM score.
CUT_OFF = 0.914
# Enough to keep all of a model's scores apart in the narrow range above the cut-off.
DECIMALS = 6
# Without a threshold: near the 3% that pass the same filter's other test, a CADD PHRED of 15.
PERCENTILE = 95


@dataclass(frozen=True)
class Remm(IndexedTable):
    """A row for each position of the `main` contigs. Codes from `passing` up clear the cut-off.

    A real ReMM has no `passing`, and stays as it is.
    """

    main: tuple[int, ...]
    passing: int | None
    content: str
    preset = tabix.POSITIONS

    @staticmethod
    def of(store: Store) -> "Remm":
        # TabixReaderAdaptor gives every other contig one name, and fails on the second.
        main = tuple(at for name in (*HUMAN, "MT") if (at := store.contigs.index(name)) >= 0)
        if not np.isin(store["regions/contig"].read(), main).any():
            raise InputError("Exomiser reads only 1 to 22, X, Y and MT, and none of them is scored")
        if _is_remm(store):
            return Remm(main, None, "ReMM scores as published")
        scale = store.scale
        if threshold := store.about.threshold:
            passing, origin = round(threshold.score * scale.factor), "the database's threshold"
        else:
            passing = _first_code_at(store, PERCENTILE)
            origin = f"its {PERCENTILE}th percentile"
        content = (
            "each base's most damaging score, rescaled in order so that "
            f"{scale.value(passing):.{scale.decimals}f} ({origin}) is the first to pass "
            f"Exomiser's {CUT_OFF}"
        )
        return Remm(main, passing, content)

    def header(self, store: Store, contigs: Contigs) -> list[str]:
        return [*identity_lines(store, self.content), "#CHROM\tPOS\tSCORE"]

    def rows(self, span: Span, contigs: Contigs) -> Iterator[TextRows]:
        store, is_main = span.store, np.isin(np.arange(len(contigs)), self.main)
        for piece in span.pieces(BATCH):
            loci, codes = piece.regions.loci(), WorstScore()(piece)
            if has_gaps(store) or not is_main[contig_of(piece.regions.starts)].all():
                kept = is_main[contig_of(loci)] & (codes != NO_SCORE)
                loci, codes = loci[kept], codes[kept]
            if len(loci):
                ends = loci + 1
                place = contig_column(loci, contigs), TextColumn(position_of(ends))
                yield format_rows(loci, ends, [*place, self._scores(store, codes)])

    def _scores(self, store: Store, codes: NDArray[Any]) -> TextColumn:
        if self.passing is None:
            return TextColumn(codes, store.scale.decimals)
        lowest, highest = 0, store.scale.factor
        if has_gaps(store):
            lowest, highest = store.distribution.lowest, store.distribution.highest
        one, cut_off = 10**DECIMALS, round(CUT_OFF * 10**DECIMALS)
        # Two straight lines, which meet with the least step at the cut-off.
        beyond = codes.astype(np.int64) - self.passing
        under = cut_off + beyond * (cut_off / max(self.passing - lowest, 1))
        over = cut_off + 1 + beyond * ((one - cut_off - 1) / max(highest - self.passing, 1))
        rescaled = np.rint(np.where(beyond < 0, under, over)).clip(0, one)
        return TextColumn(rescaled.astype(np.int64), DECIMALS)


def _is_remm(store: Store) -> bool:
    about = store.about
    # Format 1 keeps an import's layout only as the source of its input files.
    sources = [] if about.model else [file.source for file in about.provenance.inputs]
    if about.published:
        sources = [about.published.source]
    return "remm" in map(str.lower, sources)


def _first_code_at(store: Store, percentile: int) -> int:
    """The lowest code that a look-up gives at least this percentile."""
    if "percentile" in store:  # published percentiles are the scores, from 0 to 1 or to 100
        is_share = store.distribution.highest <= store.scale.factor
        return -(-percentile * store.scale.factor // (100 if is_share else 1))
    counted = store.distribution
    reached = counted.codes[counted.percentiles(counted.codes) >= percentile]
    return int(reached.min(initial=counted.highest))
