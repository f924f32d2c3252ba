"""Refuse a file that belongs to another assembly than the database does."""

import re
from dataclasses import replace

import numpy as np

from regscore.errors import AssemblyError
from regscore.genome.assembly import Evidence, is_nuclear, match_contig, past_the_end, same_assembly
from regscore.genome.variants import Variants
from regscore.io.variants.reader import VariantFile
from regscore.io.variants.records import CHROM, Records
from regscore.lookup.assembly import remedy
from regscore.lookup.targets import some_contigs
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
        if match_contig(contigs, name, length, remedy(self._store), self._name, line) < 0:
            self._unmatched.append(index)
        elif not self._vouched and is_nuclear(contigs, np.array([index])).item():
            self._vouched = True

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

        def describe(row: int) -> tuple[str, str, int]:
            place = f"{records.texts(CHROM)[row]}:{variants.positions[row]}"
            return place, self._name, int(records.lines[row])

        # VCF allows the position just past the end, for a telomere.
        past_the_end(
            store.contigs, variants.contigs, variants.positions - 1, remedy(store), describe
        )
        if not self._unmatched:
            return variants
        unmatched = np.isin(variants.contigs, self._unmatched)
        return replace(variants, contigs=np.where(unmatched, -1, variants.contigs))

    def add(self, evidence: Evidence) -> None:
        self._evidence += evidence
        if doubt := self._evidence.doubt(remedy(self._store), _EARLY_CHECKED):
            raise AssemblyError(doubt, self._name)

    def finish(self) -> None:
        if doubt := self._evidence.doubt(remedy(self._store)):
            raise AssemblyError(doubt, self._name)
        if self._unknown_name is not None and not self._any_known:
            raise AssemblyError(
                f"no variant is on a contig of the database: the file has {self._unknown_name!r}, "
                f"and {some_contigs(self._store)}. Check the species and the assembly",
                self._name,
            )
