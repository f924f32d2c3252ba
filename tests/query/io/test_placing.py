import polars as pl
import pytest

from regscore.errors import AssemblyError
from regscore.genome.contigs import Contigs
from regscore.io.placing import OTHER_CONTIGS, Placer
from regscore.io.tsv import escape_formulas, row_tsv


def place(contigs, chrom, end):
    placer = Placer(Contigs(list(contigs), list(contigs.values())), "a.bed")
    rows = placer.place(pl.DataFrame({"line": [1], "chrom": [chrom], "start": [5], "end": [end]}))
    assert len(rows) + placer.dropped[OTHER_CONTIGS] == 1
    return len(rows) == 1


@pytest.mark.parametrize(
    ("length", "chrom", "end", "placed"),
    [
        (16_571, "MT", 9, False),
        (16_571, "NC_012920.1", 9, False),
        (16_571, "M", 9, True),
        (16_569, "MT", 9, True),
        (16_569, "NC_001807.4", 9, False),
        (16_569, "chrM", 16_571, False),
    ],
)
def test_a_row_is_placed_only_on_its_own_mitochondrion(length, chrom, end, placed):
    assert place({"chrM": length}, chrom, end) == placed


def test_a_row_past_a_nuclear_contig_is_refused():
    assert place({"chr1": 100}, "1", 100)
    with pytest.raises(AssemblyError, match="line 1: 1:6-101 lies beyond"):
        place({"chr1": 100}, "1", 101)


@pytest.mark.parametrize(("text", "written"), [("-1+2", "'-1+2"), ("-1.5", "-1.5"), ("=A", "'=A")])
def test_rows_and_frames_escape_formulas_alike(text, written):
    assert escape_formulas(pl.DataFrame({"a": [text]})).item() == written
    assert row_tsv([text]) == f"{written}\n".encode()
