"""The one assembly rule: whether names, lengths, positions and REFs fit a genome.

A misfit on a nuclear contig proves another assembly, and is an error. The mitochondrion differs
within one assembly (hg19 and GRCh37), so a misfit there only means that the contig is not ours.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regscore.errors import AssemblyError
from regscore.genome.contigs import HUMAN, Contigs, is_mitochondrial, plain_name
from regscore.genome.intervals import Int64s
from regscore.genome.texts import Flags

MIN_DIFFERING = 3  # one or two may be slips of the pen, and each gets its own status
MAX_MISMATCH_SHARE = 0.1
WRONG_ASSEMBLY = "Is the file from another assembly?"
_ASSEMBLY_SYNONYMS = {
    **dict.fromkeys(["grch37", "b37", "hs37", "hs37d5", "g1k_v37", "assembly19"], "hg19"),
    **dict.fromkeys(["grch38", "b38", "hs38", "assembly38"], "hg38"),
    "grcm38": "mm10",
    "grcm39": "mm39",
    **dict.fromkeys(["ncbi36", "b36"], "hg18"),
    "chm13": "hs1",
}
_ASSEMBLY_WORD = re.compile(
    rf"(?<![a-z0-9])({'|'.join([*_ASSEMBLY_SYNONYMS, 'hg18|hg19|hg38|mm9|mm10|mm39'])})(?![0-9])"
)


def ucsc_assembly(name: str) -> str:
    """UCSC's name for an assembly (`GRCh37.p13` is `hg19`); other names are kept."""
    return _ASSEMBLY_SYNONYMS.get(re.sub(r"\.p\d+$", "", name.lower()), name)


def same_assembly(first: str, second: str) -> bool:
    return ucsc_assembly(first).lower() == ucsc_assembly(second).lower()


def assembly_named_in(text: str) -> str | None:
    """UCSC's name for the one assembly that some text, such as a FASTA's path, mentions."""
    for part in (re.split(r"[/\\]", text)[-1], text):  # a file's name outranks its folders'
        names = {ucsc_assembly(word) for word in _ASSEMBLY_WORD.findall(part.lower())}
        if names:
            return names.pop() if len(names) == 1 else None
    return None


def assembly_of_length(name: str, length: int) -> str | None:
    """The human assembly in which this chromosome has this length."""
    _, *lengths = HUMAN.get(plain_name(name), [0])
    return dict(zip(lengths, ("hg19", "hg38"), strict=False)).get(length)


def assembly_of(contigs: Contigs, name: str) -> str | None:
    """UCSC's name for a well-known genome, from the name that it was given or its lengths."""
    human = (index for index in map(contigs.index, HUMAN) if index >= 0)
    by_length = (assembly_of_length(contigs.names[at], int(contigs.lengths[at])) for at in human)
    return assembly_named_in(name) or next(filter(None, by_length), None)


def check_assembly(contigs: Contigs, assembly: str, path: str | os.PathLike[str]) -> None:
    """Refuse a genome that is called hg19 and has hg38's chromosome lengths, or the reverse."""
    other = {"hg19": 1, "hg38": 0}.get(ucsc_assembly(assembly).lower())
    for name, (_, *lengths) in HUMAN.items():
        index = contigs.index(name)
        if other is not None and index >= 0 and contigs.lengths[index] == lengths[other]:
            raise AssemblyError(
                f"{contigs.names[index]} has its {('hg19', 'hg38')[other]} length, but the "
                f"assembly is given as {assembly}. Correct one of them",
                path,
            )


def is_nuclear(contigs: Contigs, indices: Int64s) -> Flags:
    mitochondrial = [at for at in np.unique(indices) if is_mitochondrial(contigs.names[at])]
    return np.isin(indices, mitochondrial, invert=True)


def match_contig(
    ours: Contigs,
    name: str,
    length: int,
    advice: str,
    path: str | os.PathLike[str] | None = None,
    line: int | None = None,
) -> int:
    """Our index of a contig whose length a file states, or -1."""
    index = ours.index(name)
    if index < 0 or length == ours.lengths[index]:
        return index
    if is_mitochondrial(name):
        return -1
    message = f"{name} has {length:,} bases here, but {ours.lengths[index]:,} in the genome"
    raise AssemblyError(f"{message}. {advice}", path, line)


def match_lengths(
    theirs: Contigs, ours: Contigs, path: str | os.PathLike[str], advice: str
) -> Int64s:
    """`match_contig` for each of their contigs."""
    stated = zip(theirs.names, theirs.lengths.tolist(), strict=True)
    return np.fromiter((match_contig(ours, *each, advice, path) for each in stated), np.int64)


def past_the_end(
    contigs: Contigs,
    indices: Int64s,
    ends: Int64s,
    advice: str,
    describe: Callable[[int], tuple[str, str | os.PathLike[str] | None, int | None]],
) -> Flags:
    """Which rows end past their contig. `describe` gives a row's place, its file and its line."""
    lengths = contigs.lengths[indices]
    beyond: Flags = (indices >= 0) & (ends > lengths)
    rows = np.flatnonzero(beyond)
    for row in rows[is_nuclear(contigs, indices[rows])][:1].tolist():
        place, path, line = describe(row)
        message = f"{place} lies beyond the contig's {lengths[row]:,} bases. {advice}"
        raise AssemblyError(message, path, line)
    return beyond


@dataclass(frozen=True)
class Evidence:
    """Counts of nuclear sites: with a REF that was compared, and with one that differs."""

    checked: int = 0
    differing: int = 0

    @staticmethod
    def of(contigs: Contigs, indices: Int64s, differs: Flags) -> "Evidence":
        """From the contig of each site that was compared, and whether its REF differs."""
        nuclear = is_nuclear(contigs, indices)
        return Evidence(int(nuclear.sum()), int(differs[nuclear].sum()))

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.checked + other.checked, self.differing + other.differing)

    def doubt(self, advice: str, at_least: int = 0) -> str | None:
        """Why the variants cannot be trusted, if so, once `at_least` so many are checked."""
        is_many = self.differing > max(MIN_DIFFERING - 1, MAX_MISMATCH_SHARE * self.checked)
        if self.checked < at_least or not is_many:
            return None
        return (
            f"{self.differing:,} of {self.checked:,} checked REF alleles differ from the "
            f"reference. {advice} Check also that positions count from 1 and that REF and ALT are "
            "not swapped"
        )
