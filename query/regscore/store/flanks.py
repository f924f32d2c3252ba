"""The unscored bases whose reference is stored, so that indels beside regions can be aligned."""

import numpy as np

from regscore.genome.contigs import Contigs, contig_of, to_loci
from regscore.genome.intervals import Intervals

FLANK = 100  # the longest repeat in which every spelling of an indel gets one answer
FLANK_BASES = "flank_bases/ref"


def flanks_of(contigs: Contigs, regions: Intervals, coding: Intervals | None = None) -> Intervals:
    """The bases outside the regions that are coding, or near a scored or a coding base."""
    inner = Intervals.union([regions, coding]) if coding else regions
    contig = contig_of(inner.starts)
    starts = np.maximum(inner.starts - FLANK, to_loci(contig, 0))
    ends = np.minimum(inner.ends + FLANK, to_loci(contig, contigs.lengths[contig]))
    return Intervals(starts, ends).merged().subtract(regions)
