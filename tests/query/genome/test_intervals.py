import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from regscore.genome.intervals import Intervals, Regions

spans = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 9)), max_size=12)
EVERYWHERE = np.arange(-2, 75)


def both(pairs):
    """Merged intervals, and their twin: a plain set of bases."""
    starts, lengths = np.array(pairs, np.int64).reshape(-1, 2).T
    bases = {base for start, length in pairs for base in range(start, start + length)}
    return Intervals(starts, starts + lengths).merged(), bases


@given(spans, spans)
def test_set_arithmetic_matches_sets_of_bases(first, second):
    (a, a_bases), (b, b_bases) = both(first), both(second)
    assert (a.starts[1:] > a.ends[:-1]).all()
    assert Intervals.union([a, b]).loci().tolist() == sorted(a_bases | b_bases)
    assert a.intersect(b).loci().tolist() == sorted(a_bases & b_bases)
    assert a.subtract(b).loci().tolist() == sorted(a_bases - b_bases)
    touched = [bool(a_bases & {at, at + 1, at + 2}) for at in EVERYWHERE]
    assert a.overlaps(EVERYWHERE, EVERYWHERE + 3).tolist() == touched


@given(spans, st.integers(0, 40), st.integers(0, 40))
def test_the_position_axis_is_the_sorted_bases(pairs, first, count):
    intervals, bases = both(pairs)
    regions, axis = Regions.of(intervals), sorted(bases)
    assert regions.locate(EVERYWHERE).tolist() == [
        axis.index(at) if at in bases else -1 for at in EVERYWHERE
    ]
    assert regions.rank(EVERYWHERE).tolist() == [sum(b < at for b in axis) for at in EVERYWHERE]
    assert regions.loci_at(np.arange(len(axis))).tolist() == axis
    part = regions.slice(first, first + count)
    assert part.loci().tolist() == axis[first : first + count]
    assert (part.locate(part.loci()) == regions.locate(part.loci())).all()
