"""Tables of scores: BED, the sites VCF and the ReMM layout."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regscore.errors import InputError
from regscore.genome.bases import BASES, IS_TRANSVERSION
from regscore.genome.contigs import Contigs, position_of
from regscore.genome.intervals import expand
from regscore.store import Store
from regscore_builder.export.exporter import IndexedTable, contig_column, identity_lines
from regscore_builder.export.spans import Span, runs_of
from regscore_builder.export.tracks import HigherScore, Percentile, Stored, Track
from regscore_builder.formats import tabix
from regscore_builder.formats.text import TextColumn, TextRows, format_rows

BATCH = 1 << 15  # rows whose text stays in the processor's cache until it is compressed
BASE_NUMBERS = np.array([BASES.find(chr(byte)) for byte in range(256)])
ALTS = [[alt for alt in BASES if alt != ref] for ref in BASES]
ALT_IS_TRANSVERSION = np.array(
    [IS_TRANSVERSION[ord(ref), list(map(ord, alts))] for ref, alts in zip(BASES, ALTS, strict=True)]
)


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
        runs = runs_of(span, tracks)
        values = [s.decode(span.store, x) for s, x in zip(tracks, runs.values, strict=True)]
        for first in range(0, len(runs.starts), BATCH):
            batch = slice(first, first + BATCH)
            starts, ends = runs.starts[batch], runs.ends[batch]
            columns = [
                contig_column(starts, contigs),
                TextColumn(position_of(starts)),
                TextColumn(position_of(ends)),
                *(TextColumn(column[batch], fixed=True) for column in values),
            ]
            yield format_rows(starts, ends, columns)


@dataclass(frozen=True)
class Remm(IndexedTable):
    """What Exomiser reads as ReMM: a row and one score for each position."""

    preset = tabix.POSITIONS

    def header(self, store: Store, contigs: Contigs) -> list[str]:
        content = "the higher of the transition and transversion scores"
        return [*identity_lines(store, content), "#CHROM\tPOS\tSCORE"]

    def rows(self, span: Span, contigs: Contigs) -> Iterator[TextRows]:
        for piece in span.pieces(BATCH):
            loci = piece.regions.loci()
            ends = loci + 1
            columns = [TextColumn(position_of(ends)), TextColumn(HigherScore()(piece), fixed=True)]
            yield format_rows(loci, ends, [contig_column(loci, contigs), *columns])


@dataclass(frozen=True)
class SitesVcf(IndexedTable):
    """A row with three ALTs for each position.

    Where the reference base is unknown there is a row for each of the four, so that a tool that
    matches on REF scores the same SNVs as a look-up does.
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
        scores = [Stored(name) for name in store.score_arrays]
        alleles = [
            f".\t{ref}\t{','.join(alts)}\t.\t." for ref, alts in zip(BASES, ALTS, strict=True)
        ]
        for piece in span.pieces(BATCH):
            known = BASE_NUMBERS.take(piece["ref"])
            counts = np.where(known < 0, len(BASES), 1)
            at, refs = np.repeat(np.arange(len(known)), counts), expand(known.clip(0), counts)
            loci = piece.regions.loci()[at]
            ends = loci + 1
            columns = [contig_column(loci, contigs), TextColumn(position_of(ends))]
            columns.append(TextColumn(refs, words=alleles, then="\tREGSCORE="))
            transversions = ALT_IS_TRANSVERSION.T.take(refs, axis=1)
            for tracks in scores, map(Percentile, scores):
                transition, transversion = (s.decode(store, s(piece))[at] for s in tracks)
                per_alt = np.where(transversions, transversion, transition)
                for values, then in zip(per_alt, [",", ",", ";REGSCORE_PCT="], strict=True):
                    columns.append(TextColumn(values, fixed=True, then=then))
            yield format_rows(loci, ends, columns)
