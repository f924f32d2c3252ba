"""Refuse a file that belongs to another assembly than the database does."""

import re
from dataclasses import replace

import numpy as np

from regscore.annotate.reader import VariantFile
from regscore.annotate.records import CHROM, Records
from regscore.contigs import is_mitochondrial, same_assembly
from regscore.errors import AssemblyError
from regscore.lookup.assembly import Evidence, is_nuclear, remedy
from regscore.lookup.targets import some_contigs
from regscore.lookup.variants import Variants
from regscore.store import Store

# Enough to stop in mid-file: a share taken from fewer could still recover by the end.
_EARLY_CHECKED = 1000
_CONTIG_ID = re.compile(rb'##contig=<(?:.*?,)??\s*ID="?([^,>"]+)')
_CONTIG_LENGTH = re.compile(rb'[<,]\s*length="?(\d{1,18})\b', re.IGNORECASE)


class Vetting:
    """Checks the header at once, then each batch, and at last the whole file."""

    def __init__(self, store: Store, file: VariantFile, assembly: str | None) -> None:
        self._store, self._name = store, file.name
        if assembly is not None and not same_assembly(assembly, store.about.assembly):
            raise AssemblyError(f"its assembly is given as {assembly}. {remedy(store)}", file.name)
        self._vouched = assembly is not None or store.about.reference_complete
        self._unmatched: list[int] = []
        self._evidence = Evidence()
        self._any_known = False
        self._unknown_name: str | None = None
        for number, line in enumerate(file.header, 1):
            if (name := _CONTIG_ID.match(line)) and (length := _CONTIG_LENGTH.search(line)):
                self._check_length(name[1].decode(errors="replace"), int(length[1]), number)

    def _check_length(self, name: str, length: int, line: int) -> None:
        contigs = self._store.contigs
        index = contigs.index(name)
        if index < 0 or length == 0:  # some tools write 0 for an unknown length
            return
        if is_mitochondrial(name):
            if length != contigs.lengths[index]:
                self._unmatched.append(index)
        elif length == contigs.lengths[index]:
            self._vouched = True
        else:
            message = (
                f"{name} has {length:,} bases here and {contigs.lengths[index]:,} in the database"
            )
            raise AssemblyError(f"{message}. {remedy(self._store)}", self._name, line)

    def variants(self, records: Records) -> Variants:
        """The records' variants, if they fit the contigs. Threads may call this together."""
        store, assembly = self._store, self._store.about.assembly
        variants = records.variants(store.contigs)
        known = variants.contigs >= 0
        if not known.any():
            if len(records):
                self._unknown_name = records.texts(CHROM)[0][:40]
            return variants
        self._any_known = True
        if not self._vouched:
            raise AssemblyError(
                "nothing shows the assembly: the file gives no contig lengths, and the database "
                "lacks the reference bases to check it. "
                f"If the variants are on {assembly}, add --assembly {assembly}",
                self._name,
            )
        lengths = store.contigs.lengths[variants.contigs]
        beyond = np.flatnonzero(known & (variants.positions > lengths + 1))
        for row in beyond[is_nuclear(store, variants.contigs[beyond])][:1]:
            place = f"{records.texts(CHROM)[row]}:{variants.positions[row]}"
            message = f"{place} is past the contig's {lengths[row]:,} bases. {remedy(store)}"
            records.refuse(row, message, AssemblyError)
        if not self._unmatched:
            return variants
        unmatched = np.isin(variants.contigs, self._unmatched)
        return replace(variants, contigs=np.where(unmatched, -1, variants.contigs))

    def add(self, evidence: Evidence) -> None:
        self._evidence += evidence
        if doubt := self._evidence.doubt(self._store, _EARLY_CHECKED):
            raise AssemblyError(doubt, self._name)

    def finish(self) -> None:
        if doubt := self._evidence.doubt(self._store):
            raise AssemblyError(doubt, self._name)
        if self._unknown_name is not None and not self._any_known:
            raise AssemblyError(
                f"no variant is on a contig of the database: the file has {self._unknown_name!r}, "
                f"and {some_contigs(self._store)}. Check the species and the assembly",
                self._name,
            )
