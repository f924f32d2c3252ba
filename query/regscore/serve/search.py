"""The page's answer about one variant, gene or region."""

from typing import Any

import numpy as np

from regscore.errors import InputError
from regscore.explain import can_explain, explain
from regscore.explain.profile import profile_svg
from regscore.genes.regions import gene_regions
from regscore.genome.contigs import contig_of, position_of
from regscore.genome.gene_names import split_genes
from regscore.genome.intervals import Int64s, Intervals, expand
from regscore.lookup.spans import genes_of
from regscore.lookup.targets import Name, Variant, intervals_of, parse_target
from regscore.pages import render
from regscore.rank.wording import about_the_score
from regscore.serve.api import scored_within
from regscore.serve.service import Service
from regscore.serve.track import draw_track
from regscore.store import NO_SCORE, Store

BEST_POSITIONS = 10
_MAX_TRACKS = 5  # a gene has one contig, or a few


def search_html(service: Service, text: str) -> str:
    store, target = service.db.store, parse_target(text)
    found: dict[str, Any] = {"answers": [], "tracks": [], "best": [], "remarks": [], "bases": None}
    if isinstance(target, Variant):
        found["answers"] = [
            _answer(service, target._replace(alt=alt)) for alt in target.alt.split(",")[:10]
        ]
    elif isinstance(target, Name) and store.contigs.index(target.name) < 0:
        panel = service.genes.resolve([target.name])
        if not panel.genes:
            reasons = ". ".join(panel.messages())
            raise InputError(f"{reasons}. Give a gene, a variant (chr1:1001:A:G) or a range")
        found |= _stretch(store, gene_regions(store, panel.genes))
        found |= {"is_gene": True, "remarks": panel.messages()}
    else:
        found |= _stretch(store, intervals_of(store, target)) | {"is_gene": False}
    return render(
        "regscore.serve",
        "search.html",
        text=text,
        about=store.about,
        beside=service.beside,
        score_notes=about_the_score(store),
        **found,
    )


def _answer(service: Service, variant: Variant) -> dict[str, Any]:
    db, row = service.db, service.answer(variant)
    has_profile = row["status"] == "scored" and can_explain(db.store)
    return row | {"profile": profile_svg(explain(db, *variant)) if has_profile else None}


def _stretch(store: Store, intervals: Intervals) -> dict[str, Any]:
    """A track for each contig of the intervals, and their most damaging changes."""
    pieces = scored_within(store, intervals)
    regions = store.regions_near(intervals.starts, intervals.ends)
    offsets = expand(regions.rank(pieces.starts), pieces.lengths)
    codes = store.worst_codes(offsets)
    scored = codes != NO_SCORE
    loci, offsets, codes = pieces.loci()[scored], offsets[scored], codes[scored]
    tracks, contigs = [], contig_of(intervals.starts)
    for contig in np.unique(contigs)[:_MAX_TRACKS]:
        start, end = intervals.starts[contigs == contig][0], intervals.ends[contigs == contig][-1]
        part = slice(*np.searchsorted(loci, [start, end]))
        tracks.append(draw_track(store, int(start), int(end), loci[part], codes[part]).svg())
    best = np.argsort(-codes, kind="stable")[:BEST_POSITIONS]
    return {
        "tracks": tracks,
        "bases": (len(loci), intervals.size),
        "best": _worst_changes(store, loci[best], offsets[best]),
    }


def _worst_changes(store: Store, loci: Int64s, offsets: Int64s) -> list[dict[str, Any]]:
    codes, by_alt = store.worst_codes(offsets), store.alt_codes(offsets)
    refs, genes = store["ref"].take(offsets), genes_of(store, offsets, offsets + 1)
    rows = []
    for at, locus in enumerate(loci.tolist()):
        place = f"{store.contigs.names[contig_of(locus)]}:{position_of(locus) + 1}"
        change = f":{chr(refs[at])}:{'ACGT'[by_alt[at].argmax()]}" * (chr(refs[at]) in "ACGT")
        rows.append(
            {
                "name": place + change,
                "score": store.scale.value(int(codes[at])),
                "percentile": store.percentile(int(codes[at]), int(offsets[at])),
                "genes": split_genes(genes[at]),
            }
        )
    return rows
