"""How scores and ranks moved between two databases, compared a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regscore.genome.bases import BASES
from regscore.genome.contigs import contig_of, position_of, to_loci
from regscore.genome.intervals import Int64s, Regions, expand
from regscore.store import NO_SCORE, Histogram, Store
from regscore.store.pairs import match_contigs
from regscore.store.scores import SUBSTITUTION, Codes

BATCH = 1 << 18
TOP_PERCENTILE = 99


class _Batch(NamedTuple):
    """One allele class of some shared positions. Each pair is the old database's, then the new."""

    places: Int64s  # count shared positions
    substitution: int
    codes: list[Codes]
    offsets: list[Int64s]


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

    @cached_property
    def classes(self) -> list[int]:
        """The substitutions that either database scores apart from those before them."""
        arrays = list(zip(*(store.substitution_arrays for store in self.stores), strict=True))
        return [at for at, pair in enumerate(arrays) if pair not in arrays[:at]]

    def batches(self) -> Iterator[_Batch]:
        for first in range(0, self.regions.size, BATCH):
            part = self.regions.slice(first, first + BATCH)
            rows = self.regions.find(part.starts)
            cut = part.starts - self.regions.starts[rows]
            offsets = [expand(at[rows] + cut, part.lengths) for at in self.offsets]
            places = np.arange(first, first + part.size)
            for substitution in self.classes:
                codes = [
                    store[store.substitution_arrays[substitution]].take(at).astype(np.int32)
                    for store, at in zip(self.stores, offsets, strict=True)
                ]
                yield _Batch(places, substitution, codes, offsets)


def _scored_by_both(batch: _Batch) -> _Batch:
    both = np.minimum(*batch.codes) != NO_SCORE
    if both.all():
        return batch
    codes, offsets = [side[both] for side in batch.codes], [side[both] for side in batch.offsets]
    return _Batch(batch.places[both], batch.substitution, codes, offsets)


def compare(old: Store, new: Store, top: int = 10) -> dict[str, Any]:
    """The figures pool the allele classes, or the ALTs, of the positions that both score."""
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
        **_movements(shared, top),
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
    histograms = [Histogram.total([])] * 2
    scored = np.zeros(2, np.int64)
    for batch in shared.batches():
        scored += [np.count_nonzero(codes != NO_SCORE) for codes in batch.codes]
        counted = map(Histogram.of, _scored_by_both(batch).codes)
        histograms = list(map(add, histograms, counted))
    total = int(histograms[0].counts.sum())
    unshared = {"only_old": int(scored[0]) - total, "only_new": int(scored[1]) - total}
    if not total:
        return {"alleles": unshared, "scores": None, "ranks": None, "largest": []}
    # Ties share their mean rank.
    ranks = [np.cumsum(each.counts) - each.counts / 2 - total / 2 for each in histograms]

    # Changes are whole numbers in the last decimal of the finer scale, so they are exact.
    decimals = max(store.scale.decimals for store in shared.stores)
    old_unit, new_unit = (10**decimals // store.scale.factor for store in shared.stores)
    moments, rank_moments = _Moments(), _Moments()
    change, distance, shift, furthest = 0.0, 0.0, 0.0, 0
    tallies = np.zeros(6, np.int64)
    largest: list[tuple[Any, ...]] = []
    for places, substitution, codes, offsets in map(_scored_by_both, shared.batches()):
        if not len(places):
            continue
        was, now = map(Store.percentiles, shared.stores, codes, offsets)
        before, after = codes
        changes = after * np.int64(new_unit) - before * np.int64(old_unit)
        distances = np.abs(changes)
        change += float(changes.sum(dtype=np.float64))
        distance += float(distances.sum(dtype=np.float64))
        furthest = max(furthest, int(distances.max()))
        moments.add(codes)
        rank_moments.add(list(map(np.take, ranks, map(Histogram.rows, histograms, codes))))
        moved, was_top, is_top = np.abs(now - was), was >= TOP_PERCENTILE, now >= TOP_PERCENTILE
        shift += float(moved.sum(dtype=np.float64))
        tallies += [
            np.count_nonzero(each)
            for each in (changes, moved > 1, moved > 10, was_top, is_top, was_top & is_top)
        ]
        if top:
            rows = np.flatnonzero(distances >= (-largest[-1][0] if len(largest) == top else 1))
            rows = rows[np.argsort(-distances[rows], kind="stable")[:top]]
            largest += [
                (-distances[at], places[at], substitution, before[at], after[at], was[at], now[at])
                for at in rows
            ]
            largest = sorted(largest)[:top]

    changed, over_1, over_10, top_old, top_new, stayed = tallies.tolist()
    return {
        "alleles": unshared,
        "scores": {
            "compared": total,
            "changed": changed,
            "mean_change": change / total / 10**decimals,
            "mean_absolute_change": distance / total / 10**decimals,
            "max_absolute_change": furthest / 10**decimals,
            "pearson": moments.correlation(),
        },
        "ranks": {
            "spearman": rank_moments.correlation(),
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


class _Moments:
    """The sums that give the correlation of two series, which come a batch at a time."""

    def __init__(self) -> None:
        self.count, self.origin = 0, np.zeros((2, 1))
        self.sums, self.products = np.zeros(2), np.zeros((2, 2))

    def add(self, pair: list[NDArray[Any]]) -> None:
        values = np.array(pair, np.float64)
        if not self.count:  # measured from one of its values, a constant series is exactly zero
            self.origin = values[:, :1].copy()
        values -= self.origin
        self.count += values.shape[1]
        self.sums += values.sum(axis=1)
        self.products += np.einsum("ik,jk", values, values)

    def correlation(self) -> float | None:
        """None where either series has one value throughout."""
        spreads = self.products - np.outer(self.sums, self.sums) / self.count
        scale = spreads[0, 0] * spreads[1, 1]
        return round(float(spreads[0, 1] / np.sqrt(scale)), 9) if scale > 0 else None


def _mover(
    shared: _Shared, at: int, substitution: int, before: int, after: int, was: float, now: float
) -> dict[str, Any]:
    old, new = shared.stores
    loci = shared.regions.loci_at(np.array([at]))
    allele = "any" if len(shared.classes) == 1 else ("transition", "transversion")[substitution > 0]
    if old.per_alt or new.per_alt:
        side = int(new.per_alt)
        row = shared.regions.find(loci)
        ref = (
            shared.stores[side]["ref"]
            .take(shared.offsets[side][row] + loci - shared.regions.starts[row])
            .item()
        )
        alts = (
            alt
            for alt in BASES.replace(chr(ref), "")
            if SUBSTITUTION[ref, ord(alt)] == substitution
        )
        allele = f"{chr(ref)}>{next(alts, 'N')}"
    return {
        "chrom": old.contigs.names[contig_of(loci.item())],
        "pos": position_of(loci.item()) + 1,
        "allele": allele,
        "old": old.scale.value(int(before)),
        "new": new.scale.value(int(after)),
        "old_percentile": round(float(was), 4),
        "new_percentile": round(float(now), 4),
    }
