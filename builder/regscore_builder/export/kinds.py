"""The kinds of export, and the files that each one makes."""

from collections.abc import Callable
from dataclasses import dataclass

from regscore.errors import InputError, LimitError
from regscore.intervals import Intervals, Regions
from regscore.store import Store
from regscore_builder.export.elements import ElementTable, ElementTrack, LinkTrack
from regscore_builder.export.explanations import CLASSES, Contributions, Features
from regscore_builder.export.layout import BigWig, Layout
from regscore_builder.export.naming import Naming, ucsc_genome
from regscore_builder.export.scores import Bed, Remm, SitesVcf
from regscore_builder.export.sequence import TwoBit
from regscore_builder.export.signals import Higher, Percentile, Signal, Stored, rank_bins
from regscore_builder.workers import Workers

MAX_EXPLAINED_POSITIONS = 20_000_000

# What each file holds, by the end of its name. The download page keeps this order.
DESCRIPTIONS = {
    "bed.gz": "Transition and transversion scores; equal neighbours share a row",
    "vcf.gz": "Score and percentile of every SNV, a row for each position",
    "transition.bw": "Scores of transitions (A/G, C/T), as bigWig",
    "transversion.bw": "Scores of transversions, which indels use too, as bigWig",
    "percentile.bed.gz": "Percentile of each base's higher score",
    "percentile.bw": "Percentile of each base's higher score, as bigWig",
    "percentile10.bed.gz": "Percentile of each 10 bp bin",
    "percentile10.bw": "Percentile of each 10 bp bin, as bigWig",
    "elements.bed.gz": "Regulatory elements with their target genes",
    "remm.tsv.gz": "Each base's higher score, in the layout of Exomiser's ReMM file",
    "features.tsv.gz": "Features of chosen regions",
    "contributions.tsv.gz": "Each feature's contribution to the scores of chosen regions",
    "bcftools.sh": "Runs bcftools annotate",
    "vcfanno.toml": "Settings for vcfanno",
    "vep.sh": "Runs Ensembl VEP with the scores as a custom annotation",
    "exomiser.properties": "Settings for Exomiser",
}


@dataclass(frozen=True)
class Request:
    """What to export. `chosen` are the intervals for features and contributions."""

    kinds: tuple[str, ...]
    naming: Naming | None = None
    per_contig: bool = False
    chosen: Intervals | None = None
    email: str | None = None


def layouts_of(kind: str, store: Store, request: Request, workers: Workers) -> dict[str, Layout]:
    """A kind's layouts, by the end of each file's name."""
    scores = list(zip(CLASSES, map(Stored, store.score_arrays), strict=True))
    percentile = Percentile(Higher())

    def bigwigs() -> dict[str, Layout]:
        return {f"{name}.bw": BigWig.of(store, signal) for name, signal in scores}

    def percentiles(name: str, signal: Signal, content: str) -> dict[str, Layout]:
        if "percentile" in store:
            content = "percentiles as published" + ("" if signal is percentile else ", averaged")
        bed = Bed(content, (("percentile", signal),))
        return {f"{name}.bed.gz": bed, f"{name}.bw": BigWig.of(store, signal)}

    def elements() -> dict[str, Layout]:
        _require(store, "element" in store, "elements")
        return {"elements.bed.gz": ElementTable()}

    def hub() -> dict[str, Layout]:
        layouts = bigwigs() | {"percentile.bw": BigWig.of(store, percentile)}
        if "element" in store:
            layouts["elements.bb"] = ElementTrack()
            if "genes/name" in store:
                layouts["links.bb"] = LinkTrack()
        return layouts if ucsc_genome(store) else layouts | {"2bit": TwoBit()}

    makers: dict[str, Callable[[], dict[str, Layout]]] = {
        "bed": lambda: {"bed.gz": Bed("scores from 0 to 1", tuple(scores))},
        "bigwig": bigwigs,
        "vcf": lambda: {"vcf.gz": SitesVcf()},
        "remm": lambda: {"remm.tsv.gz": Remm()},
        "percentile": lambda: percentiles(kind, percentile, "percentile of the higher score"),
        "percentile10": lambda: percentiles(
            kind, rank_bins(store, workers), "10 bp means of the higher score, ranked"
        ),
        "elements": elements,
        "features": lambda: {"features.tsv.gz": Features(_chosen(store, request))},
        "contributions": lambda: {"contributions.tsv.gz": Contributions(_chosen(store, request))},
        "hub": hub,
    }
    return makers[kind]()


def naming_of(kind: str, store: Store, request: Request) -> Naming:
    if kind == "hub":
        return "ucsc" if ucsc_genome(store) else "database"
    return request.naming or ("plain" if kind == "remm" else "database")


def _require(store: Store, present: bool, what: str) -> None:
    if not present:
        raise InputError(f"{store.about.name} was imported, so it holds no {what}")


def _chosen(store: Store, request: Request) -> Regions:
    _require(store, store.about.model is not None, "features")
    if request.chosen is None:
        raise InputError("choose the positions with --target, --regions or --genes")
    chosen = Regions.of(request.chosen.intersect(store.regions()))
    if not chosen.size:
        raise InputError(f"{store.about.name} has no scored position in the chosen regions")
    if "contributions" in request.kinds and chosen.size > MAX_EXPLAINED_POSITIONS:
        raise LimitError(
            f"{chosen.size:,} positions are past the limit of {MAX_EXPLAINED_POSITIONS:,} "
            "for contributions. Choose fewer regions or genes"
        )
    return chosen
