"""The one table of export kinds: what each is for, and the files that it makes."""

from collections.abc import Callable
from dataclasses import dataclass

from regscore.errors import InputError, LimitError
from regscore.genome.intervals import Intervals, Regions
from regscore.store import Store
from regscore_builder.export.elements import ElementTable, ElementTrack, LinkTrack
from regscore_builder.export.explanations import CLASSES, Contributions, Features
from regscore_builder.export.exporter import BigWig, Exporter
from regscore_builder.export.naming import Naming, ucsc_genome
from regscore_builder.export.scores import Bed, Remm, SitesVcf
from regscore_builder.export.sequence import TwoBit
from regscore_builder.export.tracks import HigherScore, Percentile, Stored, Track, rank_bins
from regscore_builder.runtime.workers import Workers

MAX_EXPLAINED_POSITIONS = 20_000_000


@dataclass(frozen=True)
class Request:
    """What to export. `chosen` are the intervals for features and contributions."""

    kinds: tuple[str, ...]
    naming: Naming | None = None
    per_contig: bool = False
    chosen: Intervals | None = None
    email: str | None = None


Exporters = dict[str, Exporter]  # by the end of each file's name


@dataclass(frozen=True)
class ExportKind:
    """`files` tells the download page what each file holds, by the end of its name.

    Settings for other tools are the templates `settings/KIND.*`. `needs_choice` marks the kinds
    that write chosen positions, and not the whole database.
    """

    purpose: str
    exporters: Callable[[Store, Request, Workers], Exporters]
    files: dict[str, str]
    naming: Naming = "database"
    needs_choice: bool = False


def _scores(store: Store) -> tuple[tuple[str, Track], ...]:
    return tuple(zip(CLASSES, map(Stored, store.score_arrays), strict=True))


def _bigwigs(store: Store, *_: object) -> Exporters:
    return {f"{name}.bw": BigWig.of(store, track) for name, track in _scores(store)}


def _percentiles(store: Store, name: str, track: Track, content: str, published: str) -> Exporters:
    bed = Bed(published if "percentile" in store else content, (("percentile", track),))
    return {f"{name}.bed.gz": bed, f"{name}.bw": BigWig.of(store, track)}


def _base_percentiles(store: Store, *_: object) -> Exporters:
    content, published = "percentile of the higher score", "percentiles as published"
    return _percentiles(store, "percentile", Percentile(HigherScore()), content, published)


def _bin_percentiles(store: Store, _: Request, workers: Workers) -> Exporters:
    content = "10 bp means of the higher score, ranked"
    published = "percentiles as published, averaged"
    return _percentiles(store, "percentile10", rank_bins(store, workers), content, published)


def _elements(store: Store, *_: object) -> Exporters:
    _require(store, "element" in store, "elements")
    return {"elements.bed.gz": ElementTable()}


def _hub(store: Store, *_: object) -> Exporters:
    exporters = _bigwigs(store) | {"percentile.bw": BigWig.of(store, Percentile(HigherScore()))}
    if "element" in store:
        exporters["elements.bb"] = ElementTrack()
        if "genes/name" in store:
            exporters["links.bb"] = LinkTrack()
    return exporters if ucsc_genome(store) else exporters | {"2bit": TwoBit()}


# The download page keeps this order.
KINDS = {
    "bed": ExportKind(
        "both scores, with settings for bcftools and vcfanno",
        lambda store, *_: {"bed.gz": Bed("scores from 0 to 1", _scores(store))},
        {"bed.gz": "Transition and transversion scores; equal neighbours share a row"},
    ),
    "vcf": ExportKind(
        "a score for each ALT, with settings for bcftools, vcfanno and VEP",
        lambda *_: {"vcf.gz": SitesVcf()},
        {"vcf.gz": "Score and percentile of every SNV, a row for each position"},
    ),
    "bigwig": ExportKind(
        "a track for each allele class, with settings for VEP",
        _bigwigs,
        {
            "transition.bw": "Scores of transitions (A/G, C/T), as bigWig",
            "transversion.bw": "Scores of transversions, which indels use too, as bigWig",
        },
    ),
    "percentile": ExportKind(
        "percentiles of each base, as BED and bigWig",
        _base_percentiles,
        {
            "percentile.bed.gz": "Percentile of each base's higher score",
            "percentile.bw": "Percentile of each base's higher score, as bigWig",
        },
    ),
    "percentile10": ExportKind(
        "10 bp means ranked again, as BED and bigWig",
        _bin_percentiles,
        {
            "percentile10.bed.gz": "Percentile of each 10 bp bin",
            "percentile10.bw": "Percentile of each 10 bp bin, as bigWig",
        },
    ),
    "elements": ExportKind(
        "regulatory elements with their target genes",
        _elements,
        {"elements.bed.gz": "Regulatory elements with their target genes"},
    ),
    "remm": ExportKind(
        "the layout of Exomiser's ReMM file",
        lambda *_: {"remm.tsv.gz": Remm()},
        {"remm.tsv.gz": "Each base's higher score, in the layout of Exomiser's ReMM file"},
        naming="plain",
    ),
    "features": ExportKind(
        "the features of chosen positions",
        lambda store, request, _: {"features.tsv.gz": Features(_chosen(store, request))},
        {"features.tsv.gz": "Features of chosen regions"},
        needs_choice=True,
    ),
    "contributions": ExportKind(
        "each feature's share of the scores of chosen positions",
        lambda store, request, _: {"contributions.tsv.gz": Contributions(_chosen(store, request))},
        {"contributions.tsv.gz": "Each feature's contribution to the scores of chosen regions"},
        needs_choice=True,
    ),
    "hub": ExportKind("a UCSC track hub, which IGV opens too", _hub, {}),
}


def naming_of(kind: str, store: Store, request: Request) -> Naming:
    if kind == "hub":
        return "ucsc" if ucsc_genome(store) else "database"
    return request.naming or KINDS[kind].naming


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
