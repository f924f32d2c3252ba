"""Order a file's ALTs, and share them out among a ranking's tables."""

import polars as pl

from regscore.genes.names import Panel
from regscore.genome.gene_names import GENE_SEPARATOR
from regscore.genome.intervals import Int64s, Intervals
from regscore.lookup.alleles import Status
from regscore.lookup.beside import Beside
from regscore.rank.candidates import BESIDE, Candidates
from regscore.rank.describe import describe
from regscore.rank.filters import Filters
from regscore.rank.partners import PARTNER_COLUMNS, Partners
from regscore.rank.places import Places
from regscore.store import Store

# The key under which the full size of each table is counted.
TABLES = {
    "variants": "ranked",
    "structural": "structural",
    "unassessed": "unassessed",
    "nearby": "nearby",
}
_FAMILY_COLUMNS = [
    *("sample", "zygosity", "inheritance", "inherited_from", "father_genotype", "mother_genotype"),
    *PARTNER_COLUMNS,
]
_RATINGS = pl.Enum(["green", "amber", "red"])
_IS_SCORED = pl.col("status") == Status.SCORED.value
_PLACE = pl.when(_IS_SCORED).then(pl.int_range(1, pl.len() + 1).over("sv"))


class Shortlist:
    """Makes the tables, and adds what it drops and keeps to the candidates' counts."""

    def __init__(
        self,
        store: Store,
        candidates: Candidates,
        filters: Filters,
        panel: Panel | None,
        places: Places,
        beside: Beside,
    ) -> None:
        self._store, self._filters, self._panel = store, filters, panel
        self._places, self._beside = places, beside
        self._frame, self._counts = candidates.frame, candidates.counts
        self._sample = candidates.family.child.name if candidates.family else None
        self._partners = Partners(store, candidates.family, panel, places, candidates.frame)

    def tables(self, linked: Intervals | None, top: int | None) -> dict[str, pl.DataFrame]:
        # Equal scores are in genome order, so that the result does not depend on the file's order.
        order = ["sv", "code", "base_percentile", "starts", "ref", "alt", "id"]
        descending = [key in ("code", "base_percentile") for key in order]
        scored = self._frame.filter(_IS_SCORED).sort(order, descending=descending)
        scored = scored.with_columns(
            overall_rank=_PLACE, linked=True if linked is None else linked.overlaps(*_spans(scored))
        )
        # Without a panel, the ALTs without a score were kept only as partners.
        unscored = self._frame.filter(~_IS_SCORED & (linked is not None))
        unscored = unscored.sort(pl.col("status") != Status.CODING.value, "starts", "ref", "alt")
        unlinked = scored.filter(linked=False)
        tables = {
            "variants": self._table("variants", scored.filter(linked=True, sv=False), top),
            "structural": self._table("structural", scored.filter(linked=True, sv=True), top),
            "unassessed": self._table("unassessed", unscored.with_columns(overall_rank=_PLACE)),
            "nearby": self._table("nearby", self._near(unlinked), top),
        }
        self._counts["unlinked"] = unlinked.height
        self._counts["unassessed_coding"] = tables["unassessed"].filter(status="coding").height
        return tables

    def _near(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.filter(pl.col("base_percentile") >= self._filters.near_percentile)
        near_gene, distance = self._places.nearest(*_spans(rows))
        rows = rows.with_columns(near_gene=near_gene, distance=distance)
        return rows.filter(pl.col("distance") <= self._filters.near_distance)

    def _table(self, name: str, rows: pl.DataFrame, top: int | None = None) -> pl.DataFrame:
        if kinds := self._filters.inheritance:
            rows, wanted = self._partners.added_to(rows), pl.col("inheritance").is_in(kinds)
            if name in ("variants", "structural"):
                dropped = rows.filter(~wanted)
                self._counts["other_inheritance"] += dropped.height
                self._counts["unknown_phase"] += dropped.filter(partner_phase="unknown").height
            rows = rows.filter(wanted)
        self._counts[TABLES[name]] = rows.height
        rows = rows.slice(0, top).with_columns(rank=_PLACE, sample=pl.lit(self._sample, pl.String))
        if not kinds:  # then only the rows that are shown need their partners
            rows = self._partners.added_to(rows)
        carried = [
            "overall_rank",
            *["near_gene", "distance"] * (name == "nearby"),
            *_FAMILY_COLUMNS,
        ]
        if self._panel:
            rows = _with_listed(self._store, self._panel, self._places, rows)
            carried += ["listed", "rating"]
        others = (rows[BESIDE + column].alias(column) for column in self._beside.columns)
        return describe(self._store, rows, *carried).with_columns(others)


def _spans(rows: pl.DataFrame) -> tuple[Int64s, Int64s]:
    return rows["starts"].to_numpy(), rows["ends"].to_numpy()


def _with_listed(store: Store, panel: Panel, places: Places, rows: pl.DataFrame) -> pl.DataFrame:
    """Add the `listed` genes and regions that each row is in or linked to, and the best rating."""
    ratings = panel.ratings | {region.name: region.rating for region in panel.regions}
    genes = places.genes_of(store, rows).filter(pl.col("gene").is_in([*panel.genes, *places.names]))
    if "near_gene" in rows.columns:
        genes = rows.select(row=pl.int_range(pl.len()), gene="near_gene")
    rating = pl.col("gene").replace_strict(ratings, default=None, return_dtype=pl.String)
    by_row = genes.group_by("row").agg(
        listed=pl.col("gene").sort().str.join(GENE_SEPARATOR),
        rating=rating.cast(_RATINGS).min().cast(pl.String),
    )
    rows = rows.with_columns(row=pl.int_range(pl.len()))
    return rows.join(by_row, "row", "left", maintain_order="left")
