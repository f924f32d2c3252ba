"""A ranking as one HTML file that needs nothing else, not even its script, to be read."""

from datetime import date
from typing import Any

import polars as pl

from regscore.explain import can_explain, explain_variants
from regscore.explain.profile import profile_svg
from regscore.genome.gene_names import split_genes
from regscore.lookup.targets import Variant
from regscore.pages import render
from regscore.rank import wording
from regscore.rank.ranking import Ranking
from regscore.rank.shortlist import TABLES
from regscore.rank.view import View

REPORT_ROWS = 1000
PROFILES = 50


def report_html(ranking: Ranking, profiles: int | None = PROFILES, view: View = View()) -> str:  # noqa: B008
    """The first `profiles` rows get a drawing. With None, the served page fetches each on demand.

    `view` is the one that the ranking was sorted by, if any.
    """
    db, panel = ranking.db, ranking.panel
    explainable = can_explain(db.store)
    tables = {name: frame.head(REPORT_ROWS) for name, frame in ranking.tables().items()}
    counts = ranking.counts | ranking.asides
    # A view has all of its rows. Any other ranking may have been cut, but its counts never are.
    totals = {
        name: frame.height if ranking.narrowing else counts[TABLES[name]]
        for name, frame in ranking.tables().items()
    }
    drawn = []
    if profiles and explainable:
        lesser = -(-profiles // 5)
        best = [
            frame.filter(status="scored").head(profiles if name == "variants" else lesser)
            for name, frame in tables.items()
        ]
        drawn = list(map(_variant_of, pl.concat(best, how="diagonal").iter_rows(named=True)))
    drawings = map(profile_svg, explain_variants(db, drawn)) if drawn else []
    return render(
        "regscore.rank",
        "report.html",
        ["tables.js"],
        about=db.store.about,
        ranking=ranking,
        counts=counts,
        filters=ranking.filters,
        panel=panel,
        listed=set(panel.genes if panel else ()),
        tables=tables,
        totals=totals,
        view=view,
        today=date.today(),
        profiles=dict(zip(drawn, drawings, strict=True)),
        on_demand=explainable and profiles is None,
        wording=wording,
        variant_of=_variant_of,
        links_of=_links_of,
    )


def _variant_of(row: dict[str, Any]) -> Variant:
    return Variant(*(row[name] for name in Variant._fields))


def _links_of(row: dict[str, Any], listed: set[str]) -> list[tuple[str, str]]:
    """Each gene with its sources, the listed genes first."""
    sources = split_genes((row["links"] or "").replace(",", ", "))
    pairs = zip(split_genes(row["genes"]), sources, strict=True)
    return sorted(pairs, key=lambda pair: pair[0] not in listed)
