"""Two databases that are used together, which must be of one assembly."""

import numpy as np

from regscore.errors import AssemblyError
from regscore.genome.assembly import match_lengths, same_assembly
from regscore.genome.intervals import Int64s
from regscore.store.reader import Store

_RULE = "Only databases of one assembly can be used together"


def match_contigs(ours: Store, theirs: Store) -> Int64s:
    """Our index for each of their contigs, or -1."""
    if not same_assembly(ours.about.assembly, theirs.about.assembly):
        raise AssemblyError(
            f"{ours.about.name} is on {ours.about.assembly} and {theirs.about.name} on "
            f"{theirs.about.assembly}. {_RULE}"
        )
    advice = f"The genome is {ours.about.name}'s. {_RULE}"
    indices = match_lengths(theirs.contigs, ours.contigs, theirs.about.name, advice)
    for at in np.flatnonzero(indices >= 0).tolist():
        # Where two names lead to one of our contigs, its match is the one that it leads back to.
        if theirs.contigs.index(ours.contigs.names[indices[at]]) != at:
            indices[at] = -1
    return indices
