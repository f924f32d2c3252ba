"""What contigs and assemblies are called in exported files."""

from collections import Counter
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

from regscore.genome.assembly import ucsc_assembly
from regscore.genome.contigs import MITOCHONDRION, Contigs, plain_name, ucsc_name
from regscore.store import Store

Naming = Literal["database", "ucsc", "plain"]


@cache
def _hosted() -> dict[str, str]:
    _, names = files(__package__).joinpath("ucsc_genomes.txt").read_text().split("\n", 1)
    return {name.lower(): name for name in names.split()}


def ucsc_genome(store: Store) -> str | None:
    """UCSC's name for the assembly, if UCSC hosts it: by `[hub]`, or else by UCSC's list."""
    name, stated = ucsc_assembly(store.about.assembly), store.about.labels.ucsc_hosted
    if stated is False:
        return None
    return _hosted().get(name.lower(), name if stated else None)


def own_genome(store: Store) -> str:
    """The name of an assembly hub's genome, which must not be taken for one of UCSC's."""
    assembly = store.about.assembly
    return f"{assembly}_{store.about.name}" if assembly.lower() in _hosted() else assembly


def hub_kind(store: Store) -> str:
    if genome := ucsc_genome(store):
        return f"It adds tracks to UCSC's own {genome}."
    return (
        f"It is an assembly hub, which brings its own {store.about.assembly}, with N outside the "
        "scored regions."
    )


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
    if naming == "plain" and "MT" in names and contigs.index("MT") < 0:
        names[names.index("MT")] = "M"  # hg19's older sequence must not pass for GRCh37's
    uses = Counter(names)
    names = [new if uses[new] == 1 else own for new, own in zip(names, contigs.names, strict=True)]
    return Contigs(names, contigs.lengths)


def simplest(store: Store, naming: Naming) -> Naming:
    """`database` where the naming changes nothing, so that equal files are seen to be equal."""
    return "database" if renamed(store, naming).names == store.contigs.names else naming
