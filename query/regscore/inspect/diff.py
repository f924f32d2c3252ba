"""How scores and ranks moved between two databases, compared a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import contig_of, position_of, to_loci
from regscore.genome.intervals import Int64s, Regions, expand
from regscore.store import SCORE_SCALE, Store
from regscore.store.pairs import match_contigs
from regscore.store.scores import histogram_of

BATCH = 1 << 18
TOP_PERCENTILE = 99
Floats = NDArray[np.float64]


class _Batch(NamedTuple):
    """One allele class of some shared positions. Each pair is the old database's, then the new."""

    first: int  # counts shared positions
    allele: str
    codes: list[NDArray[np.uint16]]
    percentiles: list[Floats]


@dataclass(frozen=True)
class _Shared:
    """The positions that both databases score: `regions` on the old one's contigs."""

    stores: tuple[Store, Store]
    regions: Regions
    offsets: tuple[Int64s, Int64s]  # of each region in each database

    @staticmethod
    def of(old: Store, new: Store) -> "_Shared":
        to_old = match_contigs(old, new)
        regions = new.regions()
        contig = to_old[contig_of(regions.starts)]
        starts = to_loci(contig, position_of(regions.starts))
        order = np.argsort(starts)[np.count_nonzero(contig < 0) :]
        moved = Regions(starts[order], (starts + regions.lengths)[order], regions.offsets[order])
        both = Regions.of(old.regions().intersect(moved))
        return _Shared(
            (old, new), both, (old.regions().locate(both.starts), moved.locate(both.starts))
        )

    def batches(self, with_percentiles: bool) -> Iterator[_Batch]:
        old, new = self.stores
        pairs = dict.fromkeys(zip(old.score_arrays, new.score_arrays, strict=True))
        for first in range(0, self.regions.size, BATCH):
            part = self.regions.slice(first, first + BATCH)
            rows = self.regions.find(part.starts)
            cut = part.starts - self.regions.starts[rows]
            offsets = [expand(at[rows] + cut, part.lengths) for at in self.offsets]
            for pair in pairs:
                sides = list(zip(self.stores, pair, offsets, strict=True))
                codes = [store[name].take(at) for store, name, at in sides]
                percentiles = [
                    store.percentiles(code, at)
                    for (store, _, at), code in zip(sides, codes, strict=True)
                    if with_percentiles
                ]
                allele = "any" if len(pairs) == 1 else max(pair, key=len)  # not "score"
                yield _Batch(first, allele, codes, percentiles)


def compare(old: Store, new: Store, top: int = 10) -> dict[str, Any]:
    """Every figure is exact, and pools both allele classes of the positions that both score."""
    shared = _Shared.of(old, new)
    size = shared.regions.size
    return {
        "old": {"name": old.about.name, "build_id": old.manifest.build_id},
        "new": {"name": new.about.name, "build_id": new.manifest.build_id},
        "simulated": old.about.simulated or new.about.simulated,
        "positions": {
            "shared": size,
            "only_old": old.positions - size,
            "only_new": new.positions - size,
        },
        "recipe": _recipe_changes(old, new),
        **(_movements(shared, top) if size else {"scores": None, "ranks": None, "largest": []}),
    }


def _recipe_changes(old: Store, new: Store) -> dict[str, Any]:
    def changes(facts: list[dict[str, Any]]) -> dict[str, list[str]]:
        before, after = facts
        return {
            "added": [name for name in after if name not in before],
            "removed": [name for name in before if name not in after],
            "changed": [name for name in after if before.get(name, after[name]) != after[name]],
        }

    features, sources, models = [], [], []
    for store in old, new:
        about = store.about
        definitions = about.model.definitions if about.model else {}
        features.append(
            {each.name: (each.op, definitions.get(each.name)) for each in about.features}
        )
        checksums: dict[str, set[str]] = {}
        for file in about.provenance.inputs:
            checksums.setdefault(file.source, set()).add(file.sha256)
        sources.append(checksums)
        models.append(store.load_model().key if about.model else None)
    return {
        "model_changed": models[0] != models[1],
        "features": changes(features),
        "sources": changes(sources),
    }


def _movements(shared: _Shared, top: int) -> dict[str, Any]:
    # A first pass counts the scores, since a rank depends on all the others.
    counts = np.zeros((2, SCORE_SCALE + 1), np.int64)
    for batch in shared.batches(with_percentiles=False):
        counts += [histogram_of(codes) for codes in batch.codes]
    total = int(counts[0].sum())
    ranks = np.cumsum(counts, axis=1) - counts / 2 - total / 2  # ties share their mean rank

    distances = np.zeros(SCORE_SCALE + 1, np.int64)
    rank_products, shift = 0.0, 0.0
    tallies = np.zeros(5, np.int64)
    largest: list[tuple[Any, ...]] = []
    for first, allele, (before, after), (was, now) in shared.batches(with_percentiles=True):
        distance = np.maximum(before, after) - np.minimum(before, after)
        distances += histogram_of(distance)
        rank_products += float(np.einsum("i,i", ranks[0].take(before), ranks[1].take(after)))
        moved, was_top, is_top = np.abs(now - was), was >= TOP_PERCENTILE, now >= TOP_PERCENTILE
        shift += float(moved.sum(dtype=np.float64))
        tallies += [
            np.count_nonzero(each)
            for each in (moved > 1, moved > 10, was_top, is_top, was_top & is_top)
        ]
        if top:
            rows = np.flatnonzero(distance >= (-largest[-1][0] if len(largest) == top else 1))
            rows = rows[np.argsort(~distance[rows], kind="stable")[:top]]
            largest += [
                (-int(distance[at]), first + at, allele, before[at], after[at], was[at], now[at])
                for at in rows
            ]
            largest = sorted(largest)[:top]

    scores = np.arange(SCORE_SCALE + 1) / SCORE_SCALE
    means = counts @ scores / total
    spreads = (counts * (scores - means[:, None]) ** 2).sum(axis=1)
    squared_distance = distances @ scores**2 - total * (means[1] - means[0]) ** 2
    over_1, over_10, top_old, top_new, stayed = tallies.tolist()
    return {
        "scores": {
            "compared": total,
            "changed": total - int(distances[0]),
            "mean_change": float(means[1] - means[0]),
            "mean_absolute_change": float(distances @ scores / total),
            "max_absolute_change": float(scores[distances > 0][-1]),
            "pearson": _correlation((spreads.sum() - squared_distance) / 2, spreads, counts),
        },
        "ranks": {
            "spearman": _correlation(rank_products, (counts * ranks**2).sum(axis=1), counts),
            "mean_percentile_shift": shift / total,
            "moved_over_1_point": over_1,
            "moved_over_10_points": over_10,
            "top_percent": {
                "stayed": stayed,
                "left": top_old - stayed,
                "entered": top_new - stayed,
            },
        },
        "largest": [_mover(shared, *entry[1:]) for entry in largest],
    }


def _correlation(products: float, spreads: Floats, counts: Int64s) -> float | None:
    """None where either database has one score throughout."""
    if (np.count_nonzero(counts, axis=1) < 2).any():
        return None
    return round(float(products / np.sqrt(spreads.prod())), 9)


def _mover(
    shared: _Shared, at: int, allele: str, before: int, after: int, was: float, now: float
) -> dict[str, Any]:
    locus = int(shared.regions.loci_at(np.array([at]))[0])
    return {
        "chrom": shared.stores[0].contigs.names[contig_of(locus)],
        "pos": position_of(locus) + 1,
        "allele": allele,
        "old": int(before) / SCORE_SCALE,
        "new": int(after) / SCORE_SCALE,
        "old_percentile": round(float(was), 4),
        "new_percentile": round(float(now), 4),
    }
