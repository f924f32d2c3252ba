"""What contigs and assemblies are called in exported files."""

import re
from collections import Counter
from functools import lru_cache
from typing import Literal

from regscore.genome.assembly import ucsc_assembly
from regscore.genome.contigs import MITOCHONDRION, Contigs, plain_name, ucsc_name
from regscore.store import Store

Naming = Literal["database", "ucsc", "plain"]

_UCSC_GENOME = re.compile(
    r"(hg|hs|mm|rn|dm|ce|ci|fr)\d+|[a-z]{3}[A-Z][a-z]{2}\d+|GC[AF]_\d{9}\.\d+"
)


def ucsc_genome(store: Store) -> str | None:
    """The assembly's name, if it has the form of one that UCSC hosts."""
    name = ucsc_assembly(store.about.assembly)
    name = name.lower() if re.fullmatch(r"(?i)(hg|mm)\d+", name) else name
    return name if _UCSC_GENOME.fullmatch(name) else None


@lru_cache(3)
def renamed(store: Store, naming: Naming) -> Contigs:
    """The store's contigs under other names. Those that would share a name keep their own."""
    contigs = store.contigs
    if naming == "database":
        return contigs
    names = list(map(ucsc_name if naming == "ucsc" else plain_name, contigs.names))
    if naming == "ucsc" and ucsc_genome(store) == "hg19" and "chrM" in names:
        # hg19's chrM is an older sequence. UCSC holds GRCh37's as chrMT.
        index = names.index("chrM")
        if contigs.lengths[index] == MITOCHONDRION:
            names[index] = "chrMT"
    uses = Counter(names)
    names = [new if uses[new] == 1 else own for new, own in zip(names, contigs.names, strict=True)]
    return Contigs(names, contigs.lengths)


def simplest(store: Store, naming: Naming) -> Naming:
    """`database` where the naming changes nothing, so that equal files are seen to be equal."""
    return "database" if renamed(store, naming).names == store.contigs.names else naming
