"""Text made from templates: the download page, and the settings for annotation tools."""

from pathlib import Path
from typing import Any

from regscore import pages
from regscore.genome.assembly import ucsc_assembly
from regscore.genome.contigs import Contigs
from regscore.io.atomic import replacing
from regscore.io.layout import DOWNLOADS, HUB_FOLDER, PAGE
from regscore.store import Store
from regscore_builder.export.exporter import identity
from regscore_builder.export.kinds import KINDS

_PACKAGE = "regscore_builder.export"

DESCRIPTIONS = {end: about for kind in KINDS.values() for end, about in kind.files.items()} | {
    "bcftools.sh": "Runs bcftools annotate",
    "vcfanno.toml": "Settings for vcfanno",
    "vep.sh": "Runs Ensembl VEP with the scores as a custom annotation",
    "exomiser.properties": "Settings for Exomiser",
}


def render(template: str, store: Store, **values: Any) -> str:
    about = store.about
    return pages.render(
        _PACKAGE,
        template,
        about=about,
        name=about.name,
        facts=identity(store),
        positions=store.positions,
        **values,
    )


def settings_of(kind: str, store: Store, contigs: Contigs) -> dict[str, str]:
    """The settings that go with a kind of export. They quote only names, which are plain words."""
    values = {
        "genome": ucsc_assembly(store.about.assembly),
        "chr": any(name.startswith("chr") for name in contigs.names),
    }
    return {
        f"{store.about.name}.{Path(template).name}": render(template, store, **values)
        for template in pages.templates_of(_PACKAGE).list_templates()
        if template.startswith(f"settings/{kind}.")
    }


def write_download_page(store: Store, release: Path) -> str:
    """List what the release holds now, and return the page's name."""
    sizes = {path.name: path.stat().st_size for path in sorted(release.glob(f"{DOWNLOADS}/*"))}
    endings = {name: _ending(name.removeprefix(store.about.name)) for name in sizes}
    files = [
        {
            "name": name,
            "size": sizes[name],
            "about": about,
            "indexes": [index for index in (f"{name}.tbi", f"{name}.csi") if index in sizes],
        }
        for ending, about in DESCRIPTIONS.items()
        for name in sizes
        if endings[name] == ending
    ]
    text = render(
        PAGE,
        store,
        files=files,
        hub=(release / HUB_FOLDER).is_dir(),
        report=any(release.glob("report/report.html")),
    )
    with replacing(release / PAGE, in_database=True) as temporary:
        temporary.write_text(text, encoding="utf-8")
    return PAGE


def _ending(name: str) -> str:
    return max((end for end in DESCRIPTIONS if name.endswith(f".{end}")), key=len, default="")
