import polars as pl

from regscore.io.tsv import frame_csv


def test_formulas_are_escaped_in_their_own_cells_and_the_frame_is_left_alone():
    given = {"a": ["=1", "x"], "n": [1, 2], "b": [None, "@y"], "c": ["-1", "+-?"]}
    frame = pl.DataFrame(given)
    assert frame_csv(frame) == b"a,n,b,c\n'=1,1,,-1\nx,2,'@y,+-?\n"
    assert frame_csv(frame.select("a")) == b"a\n'=1\nx\n"
    assert frame_csv(frame.clear()) == b"a,n,b,c\n"
    assert frame.to_dict(as_series=False) == given
