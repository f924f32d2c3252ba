"""Refuse a file that belongs to another assembly than the database does."""

import re
from dataclasses import replace

import numpy as np

from regscore.errors import AssemblyError, InputError
from regscore.genome.assembly import (
    Evidence,
    assembly_named_in,
    assembly_of,
    assembly_of_length,
    is_nuclear,
    match_contig,
    same_assembly,
)
from regscore.genome.variants import Variants
from regscore.io.variants.reader import VariantFile
from regscore.io.variants.records import CHROM, Records
from regscore.lookup.assembly import Place, check_evidence, check_positions, remedy
from regscore.lookup.targets import some_contigs
from regscore.store import Store

# Enough to stop in mid-file: a share taken from fewer could still recover by the end.
_EARLY_CHECKED = 1000
_CONTIG_ID = re.compile(rb'##contig=<(?:.*?,)??\s*ID="?([^,>"]+)')
_CONTIG_LENGTH = re.compile(rb'[<,]\s*length="?(\d{1,18})\b', re.IGNORECASE)
_STATEMENT = re.compile(
    rb"##(?:reference|assembly)=(.{1,2000})|##contig=.*?[<,]assembly=([^,>]{1,200})"
)


class Vetting:
    """Checks the header at once, then each batch, and at last the whole file."""

    def __init__(self, store: Store, file: VariantFile, assembly: str | None) -> None:
        self._store, self._file, self._name = store, file, file.name
        if assembly is not None and not same_assembly(assembly, store.about.assembly):
            raise AssemblyError(f"its assembly is given as {assembly}. {remedy(store)}", file.name)
        self._is_asserted = assembly is not None
        self._unmatched: list[int] = []
        self._evidence = Evidence()
        self._any_known = self._any_scored = self._any_row = False
        self._unknown_name: str | None = None
        # Lengths outrank a name, since a liftover often leaves the old name in the header.
        self._is_shown = self._check_lengths() or self._check_names()

    def _check_lengths(self) -> bool:
        """Whether the header has the length of a nuclear contig."""
        contigs, header = self._store.contigs, self._file.header
        matched: list[int] = []
        # PLINK does not know the lengths, and writes each contig's last position + 1.
        is_plink = any(line.startswith(b"##source=PLINK") for line in header)
        for number, line in enumerate(header, 1):
            if not ((found := _CONTIG_ID.match(line)) and (stated := _CONTIG_LENGTH.search(line))):
                continue
            name, length = found[1].decode(errors="replace"), int(stated[1])
            index = contigs.index(name)
            if index < 0 or length == 0:  # some tools write 0 for an unknown length
                continue
            is_other = length != contigs.lengths[index]
            if is_plink and is_other and not assembly_of_length(contigs.names[index], length):
                continue
            fits = match_contig(contigs, name, length, remedy(self._store), self._name, number) >= 0
            (matched if fits else self._unmatched).append(index)
        return bool(is_nuclear(contigs, np.array(matched, np.int64)).any())

    def _check_names(self) -> bool:
        """Whether the header, or a column such as a MAF's NCBI_Build, names our assembly."""
        file, about = self._file, self._store.about
        texts = {found[1] or found[2] for line in file.header if (found := _STATEMENT.match(line))}
        names = {assembly_named_in(text.decode(errors="replace")) for text in texts}
        named = {name for name in names if name} | (file.table.assemblies if file.table else set())
        if not named or not (ours := assembly_of(self._store.contigs, about.assembly)):
            return False
        for other in sorted(named - {ours}):
            raise AssemblyError(f"it says that it is on {other}. {remedy(self._store)}", file.name)
        return True

    def variants(self, records: Records) -> Variants:
        """The records' variants, if they fit the contigs. Threads may call this together."""
        variants = records.variants(self._store.contigs)
        if not (variants.contigs >= 0).any():
            self._any_row |= bool(len(records))
            for row in np.flatnonzero(~variants.unplaced)[:1].tolist():
                self._unknown_name = records.texts(CHROM)[row][:40]
            return variants
        self._any_known = True
        if not self._store.about.reference_complete:
            self._require_proof("the database lacks the reference bases to check it")

        def describe(row: int) -> Place:
            place = f"{records.texts(CHROM)[row]}:{variants.positions[row]}"
            return place, self._name, int(records.lines[row])

        check_positions(self._store, variants, describe)
        if not self._unmatched:
            return variants
        unmatched = np.isin(variants.contigs, self._unmatched)
        return replace(variants, contigs=np.where(unmatched, -1, variants.contigs))

    def add(self, evidence: Evidence, any_scored: bool) -> None:
        """`any_scored` says whether the batch has results that depend on the assembly."""
        self._evidence += evidence
        self._any_scored |= any_scored
        check_evidence(self._store, self._evidence, self._name, _EARLY_CHECKED)

    def finish(self) -> None:
        check_evidence(self._store, self._evidence, self._name)
        if self._unknown_name is not None and not self._any_known:
            raise AssemblyError(
                f"no variant is on a contig of the database: the file has {self._unknown_name!r}, "
                f"and {some_contigs(self._store)}. Check the species and the assembly",
                self._name,
            )
        if self._any_row and not self._any_known:
            raise InputError("no row has both a chromosome and a position", self._name)
        if self._any_scored and not self._evidence.checked:
            self._require_proof("no REF could be compared with the reference")
        is_checked = self._evidence.checked > self._evidence.differing
        self._file.assembly_asserted = self._is_asserted and not (self._is_shown or is_checked)

    def _require_proof(self, reason: str) -> None:
        if not (self._is_shown or self._is_asserted):
            assembly = self._store.about.assembly
            raise AssemblyError(
                f"nothing shows the assembly: the file gives no contig lengths, and {reason}. "
                f"If the variants are on {assembly}, add --assembly {assembly}",
                self._name,
            )
