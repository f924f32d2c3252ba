"""Tables of scores: BED, the sites VCF and the ReMM layout."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regscore.contigs import Contigs, position_of
from regscore.errors import InputError
from regscore.intervals import expand
from regscore.store import Store
from regscore_builder.export.formats import tabix
from regscore_builder.export.formats.text import Column, Rows, format_rows
from regscore_builder.export.layout import Table, contig_column, identity_lines
from regscore_builder.export.signals import Higher, Percentile, Signal, Stored
from regscore_builder.export.spans import Span, runs_of

BATCH = 1 << 15  # rows whose text stays in the processor's cache until it is compressed
BASES = "ACGT"
BASE_NUMBERS = np.array([BASES.find(chr(byte)) for byte in range(256)])
ALTS = [[alt for alt in BASES if alt != ref] for ref in BASES]
IS_TRANSVERSION = np.array(
    [[ref + alt not in "AGA CTC" for alt in alts] for ref, alts in zip(BASES, ALTS, strict=True)]
)


@dataclass(frozen=True)
class Bed(Table):
    """A row for each run of equal values, with a named column for each signal."""

    content: str
    columns: tuple[tuple[str, Signal], ...]
    preset = tabix.BED

    def header(self, store: Store, contigs: Contigs) -> list[str]:
        names = ["#chrom", "start", "end", *(name for name, _ in self.columns)]
        return [*identity_lines(store, self.content), "\t".join(names)]

    def rows(self, span: Span, contigs: Contigs) -> Iterator[Rows]:
        signals = [signal for _, signal in self.columns]
        runs = runs_of(span, signals)
        values = [s.decode(span.store, x) for s, x in zip(signals, runs.values, strict=True)]
        for first in range(0, len(runs.starts), BATCH):
            batch = slice(first, first + BATCH)
            starts, ends = runs.starts[batch], runs.ends[batch]
            columns = [
                contig_column(starts, contigs),
                Column(position_of(starts)),
                Column(position_of(ends)),
                *(Column(column[batch], fixed=True) for column in values),
            ]
            yield format_rows(starts, ends, columns)


@dataclass(frozen=True)
class Remm(Table):
    """What Exomiser reads as ReMM: a row and one score for each position."""

    preset = tabix.POSITIONS

    def header(self, store: Store, contigs: Contigs) -> list[str]:
        content = "the higher of the transition and transversion scores"
        return [*identity_lines(store, content), "#CHROM\tPOS\tSCORE"]

    def rows(self, span: Span, contigs: Contigs) -> Iterator[Rows]:
        for piece in span.pieces(BATCH):
            loci = piece.regions.loci()
            ends = loci + 1
            columns = [Column(position_of(ends)), Column(Higher()(piece), fixed=True)]
            yield format_rows(loci, ends, [contig_column(loci, contigs), *columns])


@dataclass(frozen=True)
class SitesVcf(Table):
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

    def rows(self, span: Span, contigs: Contigs) -> Iterator[Rows]:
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
            columns = [contig_column(loci, contigs), Column(position_of(ends))]
            columns.append(Column(refs, words=alleles, then="\tREGSCORE="))
            transversions = IS_TRANSVERSION.T.take(refs, axis=1)
            for signals in scores, map(Percentile, scores):
                transition, transversion = (s.decode(store, s(piece))[at] for s in signals)
                per_alt = np.where(transversions, transversion, transition)
                for values, then in zip(per_alt, [",", ",", ";REGSCORE_PCT="], strict=True):
                    columns.append(Column(values, fixed=True, then=then))
            yield format_rows(loci, ends, columns)
