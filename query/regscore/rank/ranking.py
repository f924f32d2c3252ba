"""Order a file's scored ALTs, and narrow them to a list of genes and to kinds of inheritance."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from regscore.database import Database
from regscore.errors import InputError
from regscore.genes.names import Panel
from regscore.genome.gene_names import GENE_SEPARATOR
from regscore.genome.intervals import Intervals
from regscore.io.streams import PathOrStream
from regscore.io.variants.reader import open_variants
from regscore.lookup.alleles import STATUS_NAMES, Status
from regscore.lookup.beside import Beside
from regscore.rank.candidates import BESIDE, read_candidates
from regscore.rank.describe import describe
from regscore.rank.filters import Filters
from regscore.rank.partners import PARTNER_COLUMNS, Partners
from regscore.rank.pedigree import Family, Pedigree
from regscore.rank.places import Places, linked_to
from regscore.store import Store

# The key under which the full size of each table is counted.
TABLES = {
    "variants": "ranked",
    "structural": "structural",
    "unassessed": "unassessed",
    "nearby": "nearby",
}
# Those between the first and `ranked` are the reasons for not being ranked, in their order.
_COUNTS = [
    *("alleles", "not_carried", "failed_filter", "too_frequent", "coding"),
    *(name for name in STATUS_NAMES if name not in ("scored", "coding")),
    *("unlinked", "other_inheritance", "ranked", "structural", "nearby"),
]
_ASIDES = [
    "unassessed",
    "unassessed_coding",
    "no_frequency",
    "several_frequencies",
    "unknown_phase",
]
_FAMILY_COLUMNS = [
    *("sample", "zygosity", "inheritance", "inherited_from", "father_genotype", "mother_genotype"),
    *PARTNER_COLUMNS,
]
_RARE_REASONS = {
    "no_score": "no score in the published source",
    "beyond_subset": "reach beyond this subset: score them on the whole database",
    "ref_mismatch": "REF differs from the reference",
    "unknown_contig": "on an unknown contig",
    "no_position": "without a position",
    "ambiguous": "either allele could be REF",
    "unsupported": "unsupported ALT",
}
_RATINGS = pl.Enum(["green", "amber", "red"])


@dataclass(frozen=True)
class Ranking:
    """Four tables. With a panel, the first two hold what is linked to its genes, best first.

    `asides` count ALTs that `counts` also has. `narrowing` says how a reader cut or sorted the tables afterwards.
    """

    db: Database
    name: str
    family: Family | None
    filters: Filters
    panel: Panel | None
    beside: Beside
    assembly_asserted: bool
    counts: dict[str, int]
    asides: dict[str, int]
    variants: pl.DataFrame
    structural: pl.DataFrame
    unassessed: pl.DataFrame
    nearby: pl.DataFrame
    narrowing: str = ""

    @property
    def sample(self) -> str | None:
        return self.family.child.name if self.family else None

    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: getattr(self, name) for name in TABLES}

    def summary(self) -> list[tuple[str, str, int]]:
        """The key, label and value of each count, less unused filters and absent faults."""
        filters = self.filters
        labels = {
            "alleles": "ALT alleles read",
            "not_carried": self.family and "not carried by the sample, or not called",
            "failed_filter": not filters.keep_failed and "failed FILTER",
            "too_frequent": filters.frequency_field
            and f"{filters.frequency_field} above {filters.max_frequency:g}",
            "coding": "coding or splice site: not assessed",
            "outside_regions": "outside the scored regions: not assessed",
            **{key: self.counts[key] and label for key, label in _RARE_REASONS.items()},
            "unlinked": self.panel and "not linked to a listed gene",
            "other_inheritance": filters.inheritance and f"not {' or '.join(filters.inheritance)}",
            "ranked": "Ranked",
            "structural": "Structural variants, ranked apart",
        }
        return [(key, str(label), self.counts[key]) for key, label in labels.items() if label]


def rank_variants(
    db: Database,
    source: PathOrStream,
    panel: Panel | None = None,
    filters: Filters = Filters(),  # noqa: B008 (it is frozen)
    *,
    pedigree: Pedigree | None = None,
    beside: Sequence[Store | str | Path] = (),
    top: int | None = None,
    assembly: str | None = None,
    columns: dict[str, str] | None = None,
    name: str | None = None,
    max_bytes: int | None = None,
) -> Ranking:
    """Rank a VCF, BCF or list. `top` cuts each table of scores, but not the counts."""
    store, others = db.store, Beside(db.store, beside)
    if panel and not (panel.genes or panel.regions):  # no rows would read as a negative result
        reasons = "".join(f"{message}. " for message in panel.messages())
        raise InputError(f"no listed gene is in the database. {reasons}Give its gene symbols")
    if pedigree is None and (kinds := {"de_novo", "inherited"} & set(filters.inheritance)):
        raise InputError(f"only parents can show that a variant is {min(kinds)}; give --ped")
    places = Places.of(store, panel)
    linked = panel and linked_to(store, panel)
    with open_variants(source, name, max_bytes, columns=columns) as file:
        candidates = read_candidates(
            store,
            file,
            filters,
            assembly,
            pedigree=pedigree,
            listed=None if linked is None else Intervals.union([linked, places.spans]),
            genes=None if panel else places.spans.merged(),
            beside=others,
        )
    frame, counts, family = candidates.frame, candidates.counts, candidates.family
    if filters.inheritance and not family:
        raise InputError("the file has no samples; leave out --inheritance", file.name)
    partners = Partners(store, family, panel, places, frame)

    def table(name: str, rows: pl.DataFrame, limit: int | None) -> pl.DataFrame:
        if filters.inheritance:
            rows = partners.added_to(rows)
            wanted = pl.col("inheritance").is_in(filters.inheritance)
            if name in ("variants", "structural"):
                dropped = rows.filter(~wanted)
                counts["other_inheritance"] += dropped.height
                counts["unknown_phase"] += dropped.filter(partner_phase="unknown").height
            rows = rows.filter(wanted)
        counts[TABLES[name]] = rows.height
        rows = rows.with_columns(rank=pl.when(is_scored).then(place)).slice(0, limit)
        rows = rows if filters.inheritance else partners.added_to(rows)
        rows = rows.with_columns(sample=pl.lit(family and family.child.name, pl.String))
        carried = [
            "overall_rank",
            *["near_gene", "distance"] * (name == "nearby"),
            *_FAMILY_COLUMNS,
        ]
        if panel:
            rows, carried = _with_listed(store, panel, places, rows), [*carried, "listed", "rating"]
        described = describe(store, rows, *carried)
        return described.with_columns(rows[BESIDE + name].alias(name) for name in others.columns)

    is_scored, is_coding = (
        pl.col("status") == status.value for status in (Status.SCORED, Status.CODING)
    )
    place = pl.int_range(1, pl.len() + 1).over("sv")
    # Equal scores are in genome order, so that the result does not depend on the file's order.
    order = ["sv", "code", "base_percentile", "starts", "ref", "alt", "id"]
    scored = frame.filter(is_scored).sort(
        order, descending=[key in ("code", "base_percentile") for key in order]
    )
    scored = scored.with_columns(overall_rank=place)
    unscored = frame.filter(~is_scored & (panel is not None)).sort(
        ~is_coding, "starts", "ref", "alt"
    )
    unscored = unscored.with_columns(overall_rank=pl.lit(None, pl.Int64))
    is_linked = pl.repeat(True, scored.height, eager=True)
    if linked is not None:
        is_linked = pl.Series(
            linked.overlaps(scored["starts"].to_numpy(), scored["ends"].to_numpy())
        )
    unlinked = scored.filter(~is_linked)
    counts["unlinked"] = unlinked.height
    high = unlinked.filter(pl.col("base_percentile") >= filters.near_percentile)
    near_gene, distance = places.nearest(high["starts"].to_numpy(), high["ends"].to_numpy())
    near = high.with_columns(near_gene=near_gene, distance=distance)
    tables = [
        table("variants", scored.filter(is_linked & ~pl.col("sv")), top),
        table("structural", scored.filter(is_linked & pl.col("sv")), top),
        table("unassessed", unscored, None),
        table("nearby", near.filter(pl.col("distance") <= filters.near_distance), top),
    ]
    counts["unassessed_coding"] = tables[2].filter(status="coding").height
    return Ranking(
        db,
        Path(file.name).name,
        family,
        filters,
        panel,
        others,
        file.assembly_asserted,
        {key: counts[key] for key in _COUNTS},
        {key: counts[key] for key in _ASIDES},
        *tables,
    )


def _with_listed(store: Store, panel: Panel, places: Places, rows: pl.DataFrame) -> pl.DataFrame:
    """Add the `listed` genes and regions that each row is in or linked to, and their best rating."""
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
