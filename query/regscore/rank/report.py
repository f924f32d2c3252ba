"""A ranking as one HTML file that needs nothing else, not even its script, to be read."""

import base64
import hashlib
from functools import cache
from typing import Any

import jinja2
import polars as pl

from regscore.explain import can_explain, explain_variants
from regscore.explain.profile import profile_svg
from regscore.lookup.spans import split_genes
from regscore.lookup.targets import Variant
from regscore.rank.ranking import Ranking

REPORT_ROWS = 1000
PROFILES = 50


@cache
def _templates() -> jinja2.Environment:
    folders = [jinja2.PackageLoader(package) for package in ("regscore.rank", "regscore.serve")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number="{:,}".format, shortened=_shortened, percent=_percent)
    return environment


def render_page(template: str, scripts: list[str], **values: Any) -> str:
    script = "\n".join(_templates().get_template(name).render() for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _templates().get_template(template).render(script=script, script_hash=digest, **values)


def report_html(ranking: Ranking, profiles: int | None = PROFILES) -> str:
    """The best `profiles` rows get a drawing. With None, the served page fetches each on demand."""
    db, panel = ranking.db, ranking.panel
    explainable = can_explain(db.store)
    tables = {name: frame.head(REPORT_ROWS) for name, frame in ranking.tables().items()}
    drawn = []
    if profiles and explainable:
        lesser = -(-profiles // 5)
        best = [
            frame.head(profiles if name == "variants" else lesser) for name, frame in tables.items()
        ]
        drawn = list(map(_variant_of, pl.concat(best, how="diagonal").iter_rows(named=True)))
    drawings = map(profile_svg, explain_variants(db, drawn)) if drawn else []
    return render_page(
        "report.html",
        ["tables.js"],
        about=db.store.about,
        ranking=ranking,
        counts=ranking.counts,
        filters=ranking.filters,
        panel=panel,
        listed=set(panel.genes if panel else ()),
        profiles=dict(zip(drawn, drawings, strict=True)),
        on_demand=explainable and profiles is None,
        variant_of=_variant_of,
        links_of=_links_of,
        **tables,
    )


def _variant_of(row: dict[str, Any]) -> Variant:
    return Variant(*(row[name] for name in Variant._fields))


def _links_of(row: dict[str, Any], listed: set[str]) -> list[tuple[str, str]]:
    """Each gene with its sources, the listed genes first."""
    sources = split_genes((row["links"] or "").replace(",", ", "))
    pairs = zip(split_genes(row["genes"]), sources, strict=True)
    return sorted(pairs, key=lambda pair: pair[0] not in listed)


def _shortened(text: str, length: int = 12) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _percent(percentile: float | None) -> str:
    """Rounded down, since nothing is at the 100th percentile."""
    return "" if percentile is None else f"{percentile:.4f}"[:-2]
