"""Text made from templates: the download page, and the settings for annotation tools."""

import shlex
from functools import lru_cache
from pathlib import Path
from typing import Any

from regscore import pages
from regscore.genome.assembly import ucsc_assembly
from regscore.genome.contigs import Contigs, contig_of, position_of
from regscore.io.atomic import replacing
from regscore.io.checksums import checksum_lines, read_checksums, write_checksums
from regscore.io.layout import DOWNLOADS, HUB_FOLDER, PAGE, REPORT_FOLDER
from regscore.pages.card import score_card
from regscore.pages.sources import recipe_of, sources_of
from regscore.store import Store
from regscore_builder.export.exporter import identity
from regscore_builder.export.kinds import KINDS
from regscore_builder.export.naming import hub_kind, own_genome, ucsc_genome
from regscore_builder.export.tracks import allele_scores, first_view, has_gaps

_PACKAGE = "regscore_builder.export"
HUB, REPORT = "hub.txt", f"{REPORT_FOLDER}/report.html"
# The hub's pages, by the word in their file's name.
TITLES = {
    "about": "About the hub",
    "scores": "Scores",
    "percentile": "Percentile",
    "elements": "Elements",
    "links": "Gene links",
}
DESCRIPTIONS = {end: about for kind in KINDS.values() for end, about in kind.files.items()} | {
    "bcftools.sh": "Runs bcftools annotate",
    "vcfanno.toml": "Settings for vcfanno",
    "vep.sh": "Runs Ensembl VEP with the scores as a custom annotation",
    "exomiser.properties": "Settings for Exomiser",
}


def _render(template: str, store: Store, **values: Any) -> str:
    about = store.about
    values |= {"about": about, "name": about.name, "facts": identity(store)}
    return pages.render(_PACKAGE, template, **values)


@lru_cache(1)
def _story(store: Store) -> dict[str, Any]:
    about = store.about
    return {"card": score_card(store), "recipe": recipe_of(about), "sources": sources_of(about)}


def render_page(template: str, store: Store, **values: Any) -> str:
    """A page with the score card and the sources."""
    return _render(template, store, **_story(store), **values)


def settings_of(kind: str, store: Store, contigs: Contigs) -> dict[str, str]:
    """The settings that go with a kind of export. They quote only names, which are plain words."""
    values = {
        "genome": ucsc_assembly(store.about.assembly),
        "chr": any(name.startswith("chr") for name in contigs.names),
        "columns": [name for name, _ in allele_scores(store)],
        "worst": "max" if store.scale.higher == "worse" else "min",
    }
    # A row of several scores may lack one, and vcfanno reads the dot in its place as zero.
    unsafe = "settings/bed.vcfanno.toml" if has_gaps(store) and "score" not in store else None
    return {
        f"{store.about.name}.{Path(template).name}": _render(template, store, **values)
        for template in pages.templates_of(_PACKAGE).list_templates()
        if template.startswith(f"settings/{kind}.") and template != unsafe
    }


def write_download_page(store: Store, release: Path) -> None:
    """Describe the files that the release's checksums list, and add the page to them."""
    name, digests = store.about.name, read_checksums(release)
    listed = {path: digests[path] for path in digests if (release / path).is_file()}
    checksums = f"{name}.sha256"
    # By their bare names, so that they can be checked wherever a browser saves them.
    downloads = {Path(path).name: listed[path] for path in listed if path.startswith(DOWNLOADS)}
    downloads.pop(checksums, None)
    endings = {file: _ending(file.removeprefix(name)) for file in downloads}
    files = [
        {
            "name": file,
            "size": (release / DOWNLOADS / file).stat().st_size,
            "about": about,
            "indexes": [index for index in (f"{file}.tbi", f"{file}.csi") if index in downloads],
        }
        for ending, about in DESCRIPTIONS.items()
        for file in downloads
        if endings[file] == ending
    ]
    links = {"Validation report": REPORT} if (release / REPORT).is_file() else {}
    for word, title in TITLES.items():
        if (page := f"{HUB_FOLDER}/{name}.{word}.html") in listed:
            links[title if word == "about" else f"{title} track"] = page
    genome = ucsc_genome(store)
    query = {"db": genome} if genome else {"genome": own_genome(store)}
    hub = {"kind": hub_kind(store), "query": query}
    start = first_view(store)
    contig, position = store.contigs.names[contig_of(start)], position_of(start)
    end = min(position + 10, store.contigs.lengths[contig_of(start)])
    texts = {
        PAGE: render_page(
            PAGE,
            store,
            scripts=["index.js"],
            files=files,
            checksums=checksums,
            links=links,
            hub=hub if f"{HUB_FOLDER}/{HUB}" in listed else None,
            example=shlex.quote(f"{contig}:{position + 1}-{end}"),
        )
    }
    if downloads:
        texts[f"{DOWNLOADS}/{checksums}"] = checksum_lines(downloads)
    for path, text in texts.items():
        with replacing(release / path, in_database=True) as temporary:
            temporary.write_text(text, encoding="utf-8")
    write_checksums(release, list(texts))


def _ending(name: str) -> str:
    return max((end for end in DESCRIPTIONS if name.endswith(f".{end}")), key=len, default="")
