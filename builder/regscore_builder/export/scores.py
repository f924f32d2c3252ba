"""Tables of scores: BED and the sites VCF."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regscore.errors import InputError
from regscore.genome.bases import BASES
from regscore.genome.contigs import Contigs, position_of
from regscore.genome.intervals import expand
from regscore.store import NO_SCORE, Store
from regscore.store.scores import SUBSTITUTION
from regscore_builder.export.exporter import IndexedTable, contig_column, identity_lines
from regscore_builder.export.spans import Span
from regscore_builder.export.tracks import (
    PERCENTILE_DECIMALS,
    Percentile,
    StoredScore,
    Track,
    WorstScore,
    has_gaps,
    scored_runs,
)
from regscore_builder.formats import tabix
from regscore_builder.formats.text import BATCH, TextColumn, TextRows, format_rows

BASE_NUMBERS = np.array([BASES.find(chr(byte)) for byte in range(256)])
ALTS = [[alt for alt in BASES if alt != ref] for ref in BASES]
# For each of the three ALTs, and each REF, the kind of substitution.
ALT_SUBSTITUTIONS = np.array(
    [SUBSTITUTION[ord(ref), list(map(ord, alts))] for ref, alts in zip(BASES, ALTS, strict=True)],
    np.int64,
).T


@dataclass(frozen=True)
class Bed(IndexedTable):
    """A row for each run of equal values, with a named column for each track."""

    content: str
    columns: tuple[tuple[str, Track], ...]
    preset = tabix.BED

    def header(self, store: Store, contigs: Contigs) -> list[str]:
        names = ["#chrom", "start", "end", *(name for name, _ in self.columns)]
        return [*identity_lines(store, self.content), "\t".join(names)]

    def rows(self, span: Span, contigs: Contigs) -> Iterator[TextRows]:
        tracks = [track for _, track in self.columns]
        runs = scored_runs(span, tracks)
        values = [(x, t.decimals(span.store)) for t, x in zip(tracks, runs.values, strict=True)]
        for first in range(0, len(runs.starts), BATCH):
            batch = slice(first, first + BATCH)
            starts, ends = runs.starts[batch], runs.ends[batch]
            columns = [
                contig_column(starts, contigs),
                TextColumn(position_of(starts)),
                TextColumn(position_of(ends)),
                *(TextColumn(column[batch], decimals) for column, decimals in values),
            ]
            yield format_rows(starts, ends, columns)


@dataclass(frozen=True)
class SitesVcf(IndexedTable):
    """A row with three ALTs for each position.

    Where the reference base is unknown there is a row for each of the four, so that a tool that
    matches on REF scores the same SNVs as a look-up does. An ALT without a score is left out, since
    vcfanno would read a missing value as zero.
    """

    preset = tabix.VCF

    def header(self, store: Store, contigs: Contigs) -> list[str]:
        if odd := [name for name in contigs.names if re.search(r"""[\s\\,"'`<>]""", name)]:
            raise InputError(f"VCF does not allow the contig name {odd[0]!r}. Export a BED instead")
        of = f"of {store.about.name} ({store.about.assembly})"
        lengths = zip(contigs.names, contigs.lengths.tolist(), strict=True)
        return [
            "##fileformat=VCFv4.2",
            *identity_lines(store, "a score for every SNV in the scored regions"),
            *(f"##contig=<ID={name},length={length}>" for name, length in lengths),
            f'##INFO=<ID=REGSCORE,Number=A,Type=Float,Description="Score {of}">',
            f'##INFO=<ID=REGSCORE_PCT,Number=A,Type=Float,Description="Percentile {of}">',
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO",
        ]

    def rows(self, span: Span, contigs: Contigs) -> Iterator[TextRows]:
        store = span.store
        scores = [StoredScore(name) for name in store.score_arrays]
        array_of = np.array(list(map(store.score_arrays.index, store.substitution_arrays)))
        # For each REF, the fields of a row with each choice among its ALTs, which is three bits.
        alleles = [
            f".\t{ref}\t{','.join(alt for at, alt in enumerate(alts) if bits >> at & 1)}\t.\t."
            for ref, alts in zip(BASES, ALTS, strict=True)
            for bits in range(8)
        ]
        for piece in span.pieces(BATCH):
            known = BASE_NUMBERS.take(piece["ref"])
            # Scores by ALT mean nothing without the base that they are relative to.
            counts = np.where(known < 0, 0 if store.per_alt else len(BASES), 1)
            if has_gaps(store):
                counts[WorstScore()(piece) == NO_SCORE] = 0
            if not counts.any():
                continue
            at, refs = np.repeat(np.arange(len(known)), counts), expand(known.clip(0), counts)
            loci = piece.regions.loci()[at]
            ends = loci + 1
            columns = [contig_column(loci, contigs), TextColumn(position_of(ends))]
            cells = (array_of[ALT_SUBSTITUTIONS] * len(known)).take(refs, axis=1) + at
            codes = np.stack([track(piece) for track in scores])
            choices = 8 * refs + 7
            if has_gaps(store):
                lacking = codes.take(cells) == NO_SCORE
                choices -= [1, 2, 4] @ lacking
                cells = np.take_along_axis(cells, lacking.argsort(0, kind="stable"), 0)
            columns.append(TextColumn(choices, words=alleles, then="\tREGSCORE="))
            ranks = np.stack([t.decode(store, t(piece)) for t in map(Percentile, scores)])
            for values, decimals in (
                (scores[0].decode(store, codes), store.scale.decimals),
                (ranks, PERCENTILE_DECIMALS),
            ):
                first, second, third = values.take(cells)
                columns += [
                    TextColumn(first, decimals, then=""),
                    TextColumn(second, decimals, then="", extends=True),
                    TextColumn(third, decimals, then=";REGSCORE_PCT=", extends=True),
                ]
            yield format_rows(loci, ends, columns)
