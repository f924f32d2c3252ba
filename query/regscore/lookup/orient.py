"""Score variants whose two alleles come in either order, as association studies give them."""

from dataclasses import dataclass, replace

import numpy as np

from regscore.genome.intervals import Int64s
from regscore.genome.texts import Flags, Texts
from regscore.genome.variants import Variants
from regscore.lookup.alleles import Scores, Status, inverse, score_alleles
from regscore.lookup.reference import check_refs
from regscore.store import NO_SCORE, Store

REFERENCE_ALLELE = "reference_allele"  # the column that says which allele is the reference


@dataclass(frozen=True)
class Oriented:
    """`variants` have the reference first, where that is `known`. The flags are per site."""

    variants: Variants
    scores: Scores
    swapped: Flags
    known: Flags


def score_any_order(store: Store, variants: Variants) -> Oriented:
    """Take as REF the allele that the reference has. A site with several ALTs is left as it is.

    Where both fit, as A and AT do on ...AT..., the variant may be an insertion or a deletion.
    """
    refs, alts = _in_one_buffer(variants.refs, variants.alts)
    firsts = np.cumsum(variants.alt_counts) - variants.alt_counts
    others = alts.take(firsts)
    is_pair = (variants.alt_counts == 1) & (others.data[others.starts] != ord("<"))
    differs, other_differs = _differing(store, variants.loci, refs, others)
    growth = _bases(others) - _bases(refs)
    other_fits = is_pair & (differs | (growth != 0)) & ~other_differs
    ambiguous = other_fits & ~differs
    # Read as a deletion, an ambiguous pair has the wider span, so its status holds for both.
    swapped = other_fits & (differs | (growth > 0))
    oriented = replace(
        variants,
        refs=_either(swapped, others, refs),
        alts=_either(swapped[variants.site], refs.take(variants.site), alts),
    )
    scores = score_alleles(store, oriented)
    is_insertion = differs & other_fits & (_bases(others) == 0)
    known = (scores.ref_checked[firsts] & ~scores.ref_differs[firsts] & ~ambiguous) | is_insertion
    return Oriented(oriented, _withheld(scores, ambiguous[variants.site]), swapped, known)


def _withheld(scores: Scores, ambiguous: Flags) -> Scores:
    """Without the scores of these ALTs, which depend on which allele is the reference."""
    rows = ambiguous & (scores.status == Status.SCORED)
    return replace(
        scores,
        status=np.where(rows, np.uint8(Status.AMBIGUOUS), scores.status),
        code=np.where(rows, np.int32(NO_SCORE), scores.code),
        offset=np.where(rows, -1, scores.offset),
        locus=np.where(rows, -1, scores.locus),
        stop=np.where(rows, scores.first, scores.stop),
    )


def _differing(store: Store, loci: Int64s, first: Texts, second: Texts) -> tuple[Flags, Flags]:
    """Which of each site's two alleles are not the reference. Each chunk is read once for both."""
    order = np.argsort(loci, kind="stable")
    is_second = np.tile([False, True], len(loci))
    sites = order.repeat(2)
    alleles = _either(is_second, second.take(sites), first.take(sites))
    differs = check_refs(store, loci[sites], alleles)[1].reshape(-1, 2)[inverse(order)]
    return differs[:, 0], differs[:, 1]


def _bases(alleles: Texts) -> Int64s:
    lengths: Int64s = alleles.lengths - (alleles.data[alleles.starts] == ord("-"))
    return lengths


def _in_one_buffer(refs: Texts, alts: Texts) -> tuple[Texts, Texts]:
    if refs.data is alts.data:
        return refs, alts
    data, shift = np.concatenate([refs.data, alts.data]), len(refs.data)
    return replace(refs, data=data), Texts(data, alts.starts + shift, alts.ends + shift)


def _either(flags: Flags, if_set: Texts, otherwise: Texts) -> Texts:
    starts = np.where(flags, if_set.starts, otherwise.starts)
    return Texts(otherwise.data, starts, np.where(flags, if_set.ends, otherwise.ends))
