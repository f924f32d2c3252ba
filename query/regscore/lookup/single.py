"""Score one variant. A plain SNV uses scalars, since numpy's overhead would exceed its reads."""

import math
from typing import Any

import numpy as np

from regscore.errors import InputError
from regscore.genome.bases import IS_BASE, IS_SNV, UPPER
from regscore.genome.contigs import POSITION_BITS
from regscore.genome.gene_names import split_genes
from regscore.genome.texts import Texts
from regscore.genome.variants import FAR, Variants
from regscore.io.tsv import DECIMALS
from regscore.lookup.alleles import STATUS_NAMES, Status, score_alleles
from regscore.lookup.assembly import check_positions
from regscore.lookup.changes import KIND_NAMES, Kind
from regscore.lookup.rows import VariantScore, percentiles_of, scored_positions, values_of
from regscore.lookup.spans import genes_of
from regscore.store import NO_SCORE, Store
from regscore.store.scores import SUBSTITUTION

_SNV = KIND_NAMES[Kind.SNV]
_SCORED = STATUS_NAMES[Status.SCORED]
_ROUNDING = 10**DECIMALS


def score_variant(
    store: Store, chrom: str | int, pos: int, ref: str, alt: str, end: int | None = None
) -> VariantScore:
    chrom, pos, end = str(chrom), _whole_number(pos), None if end is None else _whole_number(end)
    contig = store.contigs.index(chrom)
    is_snv = len(ref) == len(alt) == 1 and (ref + alt).isascii() and IS_SNV.item(ord(ref), ord(alt))
    if is_snv and contig >= 0 and 0 < pos <= store.contigs.lengths.item(contig):
        return _score_snv(store, contig, chrom, pos, ref, alt)
    return score_by_rule(store, chrom, pos, ref, alt, end)


def score_by_rule(
    store: Store, chrom: str, pos: int, ref: str, alt: str, end: int | None
) -> VariantScore:
    positions = [max(-FAR, min(number, FAR)) for number in (pos, end or 0)]
    alleles = Texts.of([ref]), Texts.of([alt])
    variants = Variants.of(store.contigs.indices([chrom]), positions[:1], *alleles, positions[1:])
    check_positions(store, variants, lambda _: (f"{chrom}:{pos}", None, None))
    scores = score_alleles(store, variants)
    answer = VariantScore(
        chrom,
        pos,
        ref,
        alt,
        KIND_NAMES[scores.kind[0]],
        STATUS_NAMES[scores.status[0]],
        ref_checked=scores.ref_checked.item(),
        transversion=scores.transversion.item(),
    )
    if scores.status[0] != Status.SCORED:
        return answer
    score, percentile = values_of(scores).item(), percentiles_of(store, scores).item()
    return answer._replace(
        score=score,
        percentile=None if math.isnan(percentile) else percentile,
        genes=split_genes(genes_of(store, scores.first, scores.stop).item()),
        scored_pos=int(scored_positions(scores).item()),
        offset=scores.offset.item(),
        evidence=_band(store, score) if answer.kind == _SNV else None,
    )


def _score_snv(store: Store, contig: int, chrom: str, pos: int, ref: str, alt: str) -> VariantScore:
    """What `score_by_rule` gives for an SNV on a known contig; a property test holds it to that."""
    locus = (contig << POSITION_BITS) + pos - 1
    given = (chrom, pos, ref, alt, _SNV)
    substitution = SUBSTITUTION.item(ord(ref), ord(alt))
    transversion = substitution > 0
    regions = store.regions_at(locus)
    row = int(regions.starts.searchsorted(locus, "right")) - 1
    if row < 0 or locus >= regions.ends.item(row):
        is_coding = store.coding_at(locus).find(np.array([locus])).item() >= 0
        status = Status.CODING if is_coding else Status.OUTSIDE_REGIONS
        return VariantScore(*given, STATUS_NAMES[status], transversion=transversion)

    offset = regions.offsets.item(row) + locus - regions.starts.item(row)
    base = store["ref"].item(offset)
    checked = IS_BASE.item(base)
    if checked and base != UPPER.item(ord(ref)):
        mismatch = STATUS_NAMES[Status.REF_MISMATCH]
        return VariantScore(*given, mismatch, ref_checked=True, transversion=transversion)

    code = store[store.substitution_arrays[substitution]].item(offset)
    if code == NO_SCORE:
        no_score = STATUS_NAMES[Status.NO_SCORE]
        return VariantScore(*given, no_score, ref_checked=checked, transversion=transversion)

    score, percentile = store.scale.value(code), store.percentile(code, offset)
    genes = ""
    if "element" in store:
        genes = store["elements/genes"].item(store["element"].item(offset))
    return VariantScore(
        *given,
        _SCORED,
        score,
        round(percentile * _ROUNDING) / _ROUNDING,  # as numpy rounds
        split_genes(genes),
        checked,
        pos,
        offset,
        transversion,
        _band(store, score),
    )


def _band(store: Store, score: float) -> str | None:
    for band in store.about.bands:
        if band.holds(score):
            return band.name
    return None


def _whole_number(value: Any) -> int:
    try:
        if float(value).is_integer():
            return int(float(value))
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"position {value!r} is not a whole number")
