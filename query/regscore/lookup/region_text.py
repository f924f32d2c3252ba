"""A model's scores of many positions as TSV, put together from ready-made pieces of text.

There are only 10,001 scores and 10,000 endings of a position, so no number need be formatted twice.
The bytes are those that `frame_tsv` makes of `region_frames`.
"""

from collections.abc import Iterator

import numpy as np

from regscore.genome.contigs import contig_of, position_of
from regscore.genome.intervals import Intervals
from regscore.io.tsv import row_tsv
from regscore.lookup.positions import PLACE_COLUMNS, position_columns
from regscore.lookup.regions import position_batches
from regscore.store import Store
from regscore.store.scores import SCORE_SCALE

_ROWS = 1 << 17
_ENDINGS = 10_000


def has_few_scores(store: Store) -> bool:
    return not store.per_alt and all(store[name].dtype == np.uint16 for name in store.score_arrays)


def region_tsv(store: Store, intervals: Intervals) -> Iterator[bytes]:
    """For a store that `has_few_scores`."""
    decimals, values = store.scale.decimals, store.scale.decode(np.arange(SCORE_SCALE + 1))
    scores = np.array([b"\t%.*f" % (decimals, value) for value in values.tolist()])
    # A position below 10,000 has no digits before its ending, and so no leading zeros.
    endings = np.array([form % at for form in (b"%04d\t", b"%d\t") for at in range(_ENDINGS)], "S5")
    chroms = [row_tsv([name])[:-1] + b"\t" for name in store.contigs.names]
    yield row_tsv([*PLACE_COLUMNS, *position_columns(store, False, False)])
    for loci, positions in position_batches(store, intervals, _ROWS):
        pos = position_of(loci) + 1
        leading = pos // _ENDINGS
        ending = pos - leading * _ENDINGS
        # Runs of rows share their contig and leading digits.
        firsts = np.flatnonzero(np.diff(loci - ending, prepend=-2))
        runs = zip(contig_of(loci[firsts]).tolist(), leading[firsts].tolist(), strict=True)
        heads = [chroms[contig] + (b"%d" % digits if digits else b"") for contig, digits in runs]
        fields = [
            np.repeat(np.array(heads, bytes), np.diff(firsts, append=len(loci))),
            endings.take(ending + _ENDINGS * (leading == 0)),
            positions.take("ref"),
            *(scores.take(positions.take(name)) for name in store.score_arrays),
            np.full(len(loci), ord("\n"), np.uint8),
        ]
        # numpy pads the shorter texts of a field with zero bytes.
        yield np.rec.fromarrays(fields).view(np.uint8, np.ndarray).tobytes().replace(b"\0", b"")
