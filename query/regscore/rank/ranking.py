"""A ranking, and the one call that makes it from a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from regscore.database import Database
from regscore.errors import InputError
from regscore.genes.names import Panel
from regscore.genome.intervals import Intervals
from regscore.io.streams import PathOrStream
from regscore.io.variants.reader import open_variants
from regscore.lookup.alleles import STATUS_NAMES
from regscore.lookup.beside import Beside
from regscore.rank.candidates import read_candidates
from regscore.rank.filters import Filters
from regscore.rank.pedigree import Family, Pedigree
from regscore.rank.places import Places, linked_to
from regscore.rank.shortlist import TABLES, Shortlist
from regscore.store import Store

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
_RARE_REASONS = {
    "no_score": "no score in the published source",
    "beyond_subset": "reach beyond this subset: score them on the whole database",
    "ref_mismatch": "REF differs from the reference",
    "unknown_contig": "on an unknown contig",
    "no_position": "without a position",
    "ambiguous": "either allele could be REF",
    "unsupported": "unsupported ALT",
}


@dataclass(frozen=True)
class Ranking:
    """Four tables. With a panel, the first two hold what is linked to its genes, best first.

    `asides` count ALTs that `counts` also has. `narrowing` says how a reader cut or sorted the
    tables afterwards.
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
    narrowing: str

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
    linked = linked_to(store, panel) if panel else None
    with open_variants(source, name, max_bytes, columns=columns) as file:
        if filters.inheritance and not file.samples:
            raise InputError("the file has no samples; leave out --inheritance", file.name)
        candidates = read_candidates(
            store,
            file,
            filters,
            assembly,
            pedigree=pedigree,
            listed=None if linked is None else Intervals.union([linked, places.spans]),
            genes=None if panel else _partners_lie_in(store, places, filters, pedigree),
            beside=others,
        )
    tables = Shortlist(store, candidates, filters, panel, places, others).tables(linked, top)
    return Ranking(
        db=db,
        name=Path(file.name).name,
        family=candidates.family,
        filters=filters,
        panel=panel,
        beside=others,
        assembly_asserted=file.assembly_asserted,
        counts={key: candidates.counts[key] for key in _COUNTS},
        asides={key: candidates.counts[key] for key in _ASIDES},
        narrowing="",
        **tables,
    )


def _partners_lie_in(
    store: Store, places: Places, filters: Filters, pedigree: Pedigree | None
) -> Intervals:
    """With neither parents nor frequencies, an unscored base of an intron is not worth naming."""
    bodies = places.spans.merged()
    return bodies if pedigree or filters.frequency_field else bodies.intersect(store.coding())
