"""Order a file's scored ALTs, and narrow them to a list of genes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from regscore.database import Database
from regscore.errors import InputError
from regscore.genes.names import Panel
from regscore.genes.regions import gene_bodies, linked_elements
from regscore.genome.intervals import Int64s
from regscore.genome.nearest import NOWHERE, nearest
from regscore.io.streams import PathOrStream
from regscore.io.variants.reader import open_variants
from regscore.rank.candidates import read_candidates
from regscore.rank.describe import describe
from regscore.rank.filters import Filters
from regscore.store import Store

# The rows between the first and `ranked` are the reasons for not being ranked, in their order.
_COUNT_LABELS = {
    "alleles": "ALT alleles read",
    "not_carried": "not carried by the sample",
    "failed_filter": "failed FILTER",
    "too_frequent": "{frequency_field} above {max_frequency:g}",
    "coding": "coding or splice site: not assessed",
    "outside_regions": "outside the scored regions",
    "ref_mismatch": "REF differs from the reference",
    "unknown_contig": "on an unknown contig",
    "unsupported": "unsupported ALT",
    "unlinked": "not linked to a listed gene",
    "ranked": "Ranked",
    "structural": "Structural variants, ranked apart",
}


@dataclass(frozen=True)
class Ranking:
    """Three tables, best first. With a panel, the first two hold what is linked to its genes."""

    db: Database
    name: str
    sample: str | None
    filters: Filters
    panel: Panel | None
    counts: dict[str, int]
    variants: pl.DataFrame
    structural: pl.DataFrame
    nearby: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"variants": self.variants, "structural": self.structural, "nearby": self.nearby}

    def summary(self) -> list[tuple[str, str, int]]:
        """The key, label and value of each count, less unused filters and absent faults."""
        used = {
            "not_carried": self.sample is not None,
            "failed_filter": not self.filters.keep_failed,
            "too_frequent": bool(self.filters.frequency_field),
            "unlinked": self.panel is not None,
            **{key: self.counts[key] for key in ("ref_mismatch", "unknown_contig", "unsupported")},
        }
        return [
            (key, label.format_map(vars(self.filters)), self.counts[key])
            for key, label in _COUNT_LABELS.items()
            if used.get(key, True)
        ]


def rank_variants(
    db: Database,
    source: PathOrStream,
    panel: Panel | None = None,
    filters: Filters = Filters(),  # noqa: B008 (it is frozen)
    *,
    top: int | None = None,
    assembly: str | None = None,
    name: str | None = None,
    max_bytes: int | None = None,
) -> Ranking:
    """Rank a VCF, BCF or list. `top` cuts each table, but not the counts."""
    store = db.store
    if panel and not panel.genes:  # an empty shortlist would read as a negative result
        reasons = "".join(f"{message}. " for message in panel.messages())
        raise InputError(f"no listed gene is in the database. {reasons}Give symbols or Ensembl ids")
    with open_variants(source, name, max_bytes) as file:
        candidates = read_candidates(store, file, filters, assembly)
    frame, counts = candidates.frame, candidates.counts
    starts, ends = frame["starts"].to_numpy(), frame["ends"].to_numpy()
    genes = panel.genes if panel else []
    linked = linked_elements(store, genes).overlaps(starts, ends) if panel else True
    near_gene, distance = _nearest_gene(store, genes, starts, ends)
    frame = frame.with_columns(linked=linked, near_gene=near_gene, distance=distance)

    # Equal scores are in genome order, so that the result does not depend on the file's order.
    order = ["sv", "code", "base_percentile", "starts", "ref", "alt", "id"]
    frame = frame.sort(order, descending=[key in ("code", "base_percentile") for key in order])
    place = pl.int_range(1, pl.len() + 1).over("sv")
    frame = frame.with_columns(overall_rank=place)
    near = (pl.col("distance") <= filters.near_distance) & (
        pl.col("base_percentile") >= filters.near_percentile
    )

    def table(key: str, wanted: pl.Expr, *carried: str) -> pl.DataFrame:
        rows = frame.filter(wanted).with_columns(rank=place)
        counts[key] = rows.height
        return describe(store, rows.slice(0, top), "overall_rank", *carried)

    variants = table("ranked", pl.col("linked") & ~pl.col("sv"))
    structural = table("structural", pl.col("linked") & pl.col("sv"))
    nearby = table("nearby", ~pl.col("linked") & near, "near_gene", "distance")
    counts["unlinked"] = frame.height - counts["ranked"] - counts["structural"]
    return Ranking(
        db,
        Path(file.name).name,
        candidates.sample,
        filters,
        panel,
        {key: counts[key] for key in (*_COUNT_LABELS, "nearby")},
        variants,
        structural,
        nearby,
    )


def _nearest_gene(
    store: Store, genes: list[str], starts: Int64s, ends: Int64s
) -> tuple[pl.Series, pl.Series]:
    """For each span, the nearest of these genes on its contig and the bases between; or nulls."""
    names, bodies = gene_bodies(store, genes)
    if not bodies:
        none = pl.repeat(None, len(starts), eager=True)
        return none.cast(pl.String), none.cast(pl.Int64)
    best, distance = nearest(bodies, starts, ends)
    elsewhere, between = pl.Series(distance == NOWHERE), pl.Series(np.maximum(distance - 1, 0))
    return pl.Series(names).gather(best).set(elsewhere, None), between.set(elsewhere, None)
