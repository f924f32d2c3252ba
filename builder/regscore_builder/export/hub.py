"""A single-file UCSC track hub, and the description pages of its tracks."""

import logging
import re
from pathlib import Path

from regscore.genome.contigs import contig_of, position_of
from regscore.store import Store
from regscore_builder.export.naming import hub_kind, own_genome, ucsc_genome
from regscore_builder.export.pages import HUB, TITLES, render_page
from regscore_builder.export.tracks import first_view, view_limits

log = logging.getLogger(__name__)

NO_ADDRESS = "nobody@example.invalid"  # UCSC refuses a hub without one
BLUE, ORANGE, GREEN, PURPLE = "0,114,178", "213,94,0", "0,130,95", "170,68,153"
ALT_COLORS = {"A": GREEN, "C": BLUE, "G": ORANGE, "T": PURPLE}
LABEL_LENGTHS = {
    "hub": {"shortLabel": 17, "longLabel": 69},
    "track": {"shortLabel": 17, "longLabel": 76},
}
FIRST_VIEW = 20_000

Stanza = dict[str, str]


def hub_files(
    store: Store, folder: Path, email: str | None, links: dict[str, str]
) -> dict[str, str]:
    """The hub's text files, for the data files in `folder`. `links` lead to the release's pages."""
    about, labels = store.about, store.about.labels
    if not (email := email or labels.email):
        log.info("The hub has no contact address. Set `email` under [hub], or export with --email")
    log.info(
        "The hub is for %s. %s `ucsc_hosted` under [hub] chooses the other kind",
        about.assembly,
        hub_kind(store),
    )
    hub = {
        "hub": re.sub(r"[^\w-]", "_", about.name),
        "shortLabel": _one_line(labels.short_label or "") or about.name,
        "longLabel": _one_line(labels.long_label or "")
        or f"{about.name}: non-coding variant scores",
        "useOneFile": "on",
        "email": _one_line(email or "") or NO_ADDRESS,
        "descriptionUrl": f"{about.name}.about.html",
    }
    stanzas = [hub, _genome(store), *_tracks(store, folder, hub["shortLabel"])]
    for stanza in stanzas:
        if about.simulated and "longLabel" in stanza:
            stanza["longLabel"] = f"[simulated] {stanza['longLabel']}"
        for setting, length in LABEL_LENGTHS.get(next(iter(stanza)), {}).items():
            stanza[setting] = stanza[setting][:length].rstrip()
    pages = {hub["descriptionUrl"], *(stanza["html"] for stanza in stanzas if "html" in stanza)}
    files = {word: page for word in TITLES if (page := f"{about.name}.{word}.html") in pages}
    shared = {
        "titles": {word: TITLES[word] for word in files},
        "links": links | {TITLES[word]: page for word, page in files.items()},
        "hub_kind": hub_kind(store),
        "limits": _limits(store),
        "shades": _limits(store)[:: store.scale.sign],
        "email": email,
    }
    keys = {"scores": _score_colors(store), "percentile": {"Percentile, from 0 to 100": GREEN}}
    texts = {
        page: render_page("track.html", store, track=word, colors=keys.get(word), **shared)
        for word, page in files.items()
    }
    blocks = ("".join(f"{key} {value}\n" for key, value in each.items()) for each in stanzas)
    return texts | {HUB: "\n".join(blocks)}


def is_hub_of(store: Store, path: Path) -> bool:
    """Whether a hub.txt is an export of a database of this name, with no track of anyone else's."""
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    tracks = [line.split()[-1] for line in lines if line.split()[:1] == ["track"]]
    is_named = f"descriptionUrl {store.about.name}.about.html" in lines
    return is_named and bool(tracks) and all(track.startswith("regscore_") for track in tracks)


def _one_line(text: str) -> str:
    """Text that cannot end a setting, continue onto the next, or be markup in a browser."""
    return " ".join(
        "".join(c if c.isprintable() and c not in '\\<>"' else " " for c in text).split()
    )


def _limits(store: Store) -> list[str]:
    scores = sorted(map(store.scale.value, view_limits(store)))
    return [f"{score:.9f}".rstrip("0").rstrip(".") for score in scores]


def _score_colors(store: Store) -> dict[str, str]:
    if store.per_alt:
        return {f"Changes to {alt}": color for alt, color in ALT_COLORS.items()}
    if "score" in store:
        return {"The score of any allele": BLUE}
    return {"Transitions (A/G, C/T)": BLUE, "Transversions and indels": ORANGE}


def _genome(store: Store) -> Stanza:
    if genome := ucsc_genome(store):
        return {"genome": genome}
    about, contigs = store.about, store.contigs
    locus = first_view(store)
    start = max(position_of(locus) - FIRST_VIEW // 2, 0)
    end = min(start + FIRST_VIEW, contigs.lengths[contig_of(locus)])
    return {
        "genome": own_genome(store),
        "twoBitPath": f"{about.name}.2bit",
        "organism": about.assembly,
        "scientificName": about.assembly,
        "description": f"{about.assembly}, with N outside the scored regions",
        "htmlPath": f"{about.name}.about.html",
        "defaultPos": f"{contigs.names[contig_of(locus)]}:{start + 1}-{end}",
    }


def _tracks(store: Store, folder: Path, label: str) -> list[Stanza]:
    name, threshold = store.about.name, store.about.threshold

    def track(key: str, kind: str, short: str, long: str, page: str, **more: str) -> Stanza:
        labels = {"shortLabel": short, "longLabel": f"{label}: {long}"}
        return {
            "track": f"regscore_{key}",
            "type": kind,
            **labels,
            "html": f"{name}.{page}.html",
        } | more

    # A mean would hide a single high base as soon as the view is zoomed out.
    graph = {"visibility": "full", "autoScale": "off", "windowingFunction": "maximum"}
    graph["maxHeightPixels"] = "128:60:16"
    low, high = _limits(store)
    kind, scale = f"bigWig {low} {high}", graph | {"viewLimits": f"{low}:{high}"}
    if store.scale.higher == "better":
        scale["windowingFunction"] = "minimum"
    if threshold:
        scale |= {"yLineOnOff": "on", "yLineMark": f"{threshold.score:.{store.scale.decimals}f}"}
    if store.per_alt:  # four graphs would hide one another in an overlay
        scale["maxHeightPixels"] = "128:32:16"
        tracks = [
            track(alt, kind, f"Changes to {alt}", f"scores of changes to {alt}", "scores", **scale)
            | {"bigDataUrl": f"{name}.{alt}.bw", "color": color}
            for alt, color in ALT_COLORS.items()
        ]
    elif "score" in store:
        scale |= {"bigDataUrl": f"{name}.transition.bw", "color": BLUE}
        tracks = [track("scores", kind, "Scores", "scores", "scores", **scale)]
    else:
        overlay = {"container": "multiWig", "aggregate": "transparentOverlay"}
        overlay["showSubtrackColorOnUi"] = "on"
        long = "transition and transversion scores"
        tracks = [track("scores", kind, "Scores", long, "scores", **overlay, **scale)]
        for key, color in ("transition", BLUE), ("transversion", ORANGE):
            child = {"parent": "regscore_scores", "bigDataUrl": f"{name}.{key}.bw", "color": color}
            tracks.append(track(key, kind, f"{key.title()}s", f"{key} scores", "scores", **child))
    tracks += [
        track(
            *("percentile", "bigWig 0 100", "Percentile", "percentile of the score", "percentile"),
            bigDataUrl=f"{name}.percentile.bw",
            viewLimits="0:100",
            color=GREEN,
            **graph,
        ),
        track(
            *("elements", "bigBed 5 +", "Elements", "regulatory elements", "elements"),
            bigDataUrl=f"{name}.elements.bb",
            visibility="dense",
            spectrum="on",
            mouseOver="Most damaging score $highestScore; from $sources; target genes $genes",
        ),
        track(
            *("links", "bigInteract", "Gene links", "links from elements to genes", "links"),
            bigDataUrl=f"{name}.links.bb",
            visibility="full",
            spectrum="on",
            interactDirectional="true",
            maxHeightPixels="200:80:20",
        ),
    ]
    for priority, stanza in enumerate(tracks, 1):
        stanza["priority"] = str(priority)
    # A database may have no elements, and a recipe need not link any to genes.
    return [each for each in tracks if (folder / each.get("bigDataUrl", "")).exists()]
