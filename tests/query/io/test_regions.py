import io

import polars as pl
import pytest

from regscore.errors import InputError
from regscore.io.tables.regions import read_regions, regions_in


def read(text, mapped=None):
    return read_regions(io.BytesIO(text.encode()), mapped).select("chrom", "start", "end").rows()


def test_a_column_of_lengths_tells_where_counting_starts():
    assert read("# MACS\nchr start end length\n1 1001 1200 200\n") == [("1", 1000, 1200)]
    assert read("chr start end length\n1 1000 1200 200\n") == [("1", 1000, 1200)]
    assert read("chr start end length\n1 1.001e+03 1,200 200.0\n") == [("1", 1000, 1200)]
    ranges = pl.DataFrame({"seqnames": [1], "start": [1001], "end": [1200.0], "width": [200]})
    assert regions_in(ranges).drop("line", "name").rows() == [("1", 1000, 1200)]
    with pytest.raises(InputError, match="'end' holds 32-bit floats"):
        regions_in(ranges.with_columns(end=pl.lit(45_354_049, pl.Float32)))


def test_an_unknown_header_needs_its_columns_named():
    text = "Chromosome Copy_number Start_bp End_bp\n1 3 100 200\n"
    with pytest.raises(InputError, match=r"'start'.*Copy_number.*--columns"):
        read(text)
    assert read(text, {"start": "Start_bp", "end": "4"}) == [("1", 100, 200)]
    with pytest.raises(InputError, match="no field 'pos'"):
        read(text, {"pos": "Start_bp"})
