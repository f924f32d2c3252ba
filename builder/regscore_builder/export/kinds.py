"""The one table of export kinds: what each is for, and the files that it makes."""

from collections.abc import Callable
from dataclasses import dataclass

from regscore.errors import InputError, LimitError
from regscore.genome.bases import BASES
from regscore.genome.intervals import Intervals, Regions
from regscore.store import Store
from regscore_builder.export.elements import ElementTable, ElementTrack, LinkTrack
from regscore_builder.export.exomiser import Remm
from regscore_builder.export.explanations import Contributions, Features
from regscore_builder.export.exporter import BigWig, Exporter
from regscore_builder.export.naming import Naming, ucsc_genome
from regscore_builder.export.parquet import Parquet
from regscore_builder.export.scores import Bed, SitesVcf
from regscore_builder.export.sequence import TwoBit
from regscore_builder.export.tracks import (
    Percentile,
    Track,
    WorstScore,
    allele_scores,
    has_gaps,
    rank_bins,
)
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
    that write chosen positions, and not the whole database, and `by_contig` those that always
    write a file for each contig.
    """

    purpose: str
    exporters: Callable[[Store, Request, Workers], Exporters]
    files: dict[str, str]
    naming: Naming = "database"
    needs_choice: bool = False
    by_contig: bool = False


def _bed(store: Store, *_: object) -> Exporters:
    content = "scores on their own scale" if has_gaps(store) else "scores from 0 to 1"
    return {"bed.gz": Bed(content + ", for each ALT" * store.per_alt, allele_scores(store))}


def _bigwigs(store: Store, *_: object) -> Exporters:
    return {f"{name}.bw": BigWig.of(store, track) for name, track in allele_scores(store)}


def _percentiles(store: Store, name: str, track: Track, content: str, published: str) -> Exporters:
    bed = Bed(published if "percentile" in store else content, (("percentile", track),))
    return {f"{name}.bed.gz": bed, f"{name}.bw": BigWig.of(store, track)}


def _base_percentiles(store: Store, *_: object) -> Exporters:
    content, published = "percentile of the most damaging score", "percentiles as published"
    return _percentiles(store, "percentile", Percentile(WorstScore()), content, published)


def _bin_percentiles(store: Store, _: Request, workers: Workers) -> Exporters:
    content = "10 bp means of the most damaging score, ranked"
    published = "percentiles as published, averaged"
    return _percentiles(store, "percentile10", rank_bins(store, workers), content, published)


def _elements(store: Store, *_: object) -> Exporters:
    _require(store, "element" in store, "elements")
    return {"elements.bed.gz": ElementTable()}


def _hub(store: Store, *_: object) -> Exporters:
    exporters = _bigwigs(store) | {"percentile.bw": BigWig.of(store, Percentile(WorstScore()))}
    if "element" in store:
        exporters["elements.bb"] = ElementTrack()
        if "genes/name" in store:
            exporters["links.bb"] = LinkTrack()
    return exporters if ucsc_genome(store) else exporters | {"2bit": TwoBit()}


# The download page keeps this order.
KINDS = {
    "bed": ExportKind(
        "the scores, with settings for bcftools and vcfanno",
        _bed,
        {"bed.gz": "Scores, a column for each kind of allele; equal neighbours share a row"},
    ),
    "vcf": ExportKind(
        "a score for each ALT, with settings for bcftools, vcfanno and VEP",
        lambda *_: {"vcf.gz": SitesVcf()},
        {"vcf.gz": "Score and percentile of every SNV, a row for each position"},
    ),
    "bigwig": ExportKind(
        "a track for each allele class or ALT, with settings for VEP",
        _bigwigs,
        {
            "transition.bw": "Scores of transitions (A/G, C/T), as bigWig",
            "transversion.bw": "Scores of transversions, which indels use too, as bigWig",
            **{f"{alt}.bw": f"Scores of changes to {alt}, as bigWig" for alt in BASES},
        },
    ),
    "percentile": ExportKind(
        "percentiles of each base, as BED and bigWig",
        _base_percentiles,
        {
            "percentile.bed.gz": "Percentile of each base's most damaging score",
            "percentile.bw": "Percentile of each base's most damaging score, as bigWig",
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
        "the layout and scale of Exomiser's ReMM file",
        lambda store, *_: {"remm.tsv.gz": Remm.of(store)},
        {"remm.tsv.gz": "Each base's most damaging score, on the scale of Exomiser's ReMM file"},
        naming="plain",
    ),
    "parquet": ExportKind(
        "a row for each position and a file for each contig, for DuckDB, polars, Spark and Hail",
        lambda *_: {"parquet": Parquet()},
        {"parquet": "Scores and percentiles of one contig's positions"},
        by_contig=True,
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
        raise InputError(f"{store.about.name} holds no {what}")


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
