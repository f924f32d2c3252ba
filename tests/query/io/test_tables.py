import gzip
import io
import random

import polars as pl
import pytest

from regscore.errors import InputError
from regscore.io import bgzf, streams
from regscore.io.tables import CHROM, END, START, Column, open_table, read_names, read_table
from support import read_variants

BED = {
    "chrom": CHROM,
    "start": START,
    "end": END,
    "name": Column("text", 4, ("name",), nullable=True),
    "score": Column("number", 5, ("score",), nullable=True),
}
CLEAN = "chr1\t100000\t200000\ta\t0.5\nchr2\t5\t9\tb\t.\nchrX\t0\t12000000\t.\t-3\n"
ROWS = [
    ("chr1", 100000, 200000, "a", 0.5),
    ("chr2", 5, 9, "b", None),
    ("chrX", 0, 12000000, None, -3),
]
HEADER = "chrom\tstart\tend\tname\tscore\n"


def read(data, columns=BED, **options):
    data = data.encode() if isinstance(data, str) else data
    return read_table(io.BytesIO(data), columns, name="t.bed", **options)


def quoted(text):
    return "".join('"' + line.replace("\t", '"\t"') + '"\n' for line in text.splitlines())


SAVED = {
    "clean": CLEAN,
    "no final newline": CLEAN[:-1],
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and header": "\ufeff" + HEADER + CLEAN,
    "spaces": CLEAN.replace("\t", " "),
    "aligned": "  " + CLEAN.replace("\t", "    ").replace("\n", " \n  "),
    "commas": (HEADER + CLEAN).replace("\t", ","),
    "commas and spaces": (HEADER + CLEAN).replace("\t", ", "),
    "semicolons": CLEAN.replace("\t", ";").replace("0.5", "0,5"),
    "semicolons and points": CLEAN.replace("\t", ";").replace("0.5", "0.500"),
    "padded": CLEAN.replace("\t", " \t "),
    "browser lines": 'browser position chr1:1-9\ntrack name="a b" useScore=1\n' + CLEAN,
    "later track line": CLEAN.replace("chr2", "track name=two\nchr2"),
    "comments": "# chrom start end are 0-based\n" + CLEAN.replace("chr2", "#x\nchr2"),
    "title": "Supplementary Table 1, peaks of 2019\n\n" + HEADER + CLEAN,
    "title without header": "My peaks\n" + CLEAN,
    "spreadsheet": "Peaks,,,,\n,,,,\n" + (HEADER + CLEAN).replace("\t", ",") + ",,,,\n",
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n \n\t\t\n"),
    "header case": HEADER.upper() + CLEAN,
    "commented header": "#" + HEADER + CLEAN,
    "repeated header": HEADER + CLEAN.replace("chr2", HEADER + "chr2"),
    "NA": CLEAN.replace("\t.", "\tNA"),
    "empty": CLEAN.replace("\t.", "\t"),
    "R exponents": CLEAN.replace("100000", "1e+05").replace("12000000", "1.2e+07"),
    "float coordinates": CLEAN.replace("100000", "100000.0"),
    "thousands": CLEAN.replace("100000", "100,000").replace("12000000", "12,000,000"),
    "quoted": quoted(HEADER + CLEAN),
    "quoted commas": quoted(HEADER + CLEAN).replace("\t", ","),
    "R row names": quoted(HEADER).replace("\t", " ")
    + "".join(f'"{n}" {row}\n' for n, row in enumerate(CLEAN.replace("\t", " ").splitlines())),
    "pandas index": f"\t{HEADER}"
    + "".join(f"{n}\t{r}\n" for n, r in enumerate(CLEAN.splitlines())),
    "trailing separator": CLEAN.replace("\t", ",").replace("\n", ",\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "joined gzip": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "bgzip": bgzf.compress(CLEAN.encode(), 1) + bgzf.EOF,
}


@pytest.mark.parametrize("block_bytes", [7, 1 << 20])
@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(way, block_bytes, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block_bytes)
    assert read(SAVED[way]).drop("line").rows() == ROWS


@pytest.mark.parametrize(
    ("data", "line", "words"),
    [
        (CLEAN.replace("\t5\t", "\tfive\t"), 2, "'five'"),
        (CLEAN.replace("100000", "1OOOOO"), 1, "1OOOOO"),
        (CLEAN.replace("100000\t200000", "NA\tNA"), 1, "NA"),
        ("chr1\t100\n" + CLEAN, 1, "not like the rows below"),
        ("chr1 1 2 a 3\n" + CLEAN, 1, "separated by tabs"),
        (CLEAN + "chr1 1 2 a 3\n", 4, "separated by tabs"),
        (CLEAN + "\n#\nchr1\t1\t2\n", 6, "3 of 5 columns"),
        (CLEAN.replace("\t5\t", "\t5.5\t"), 2, "whole number"),
        (CLEAN.replace("\t5\t", "\tNA\t"), 2, "start is missing"),
        (CLEAN.replace("12000000", "1.23E+08"), 3, "rounded by a spreadsheet"),
        (CLEAN.replace("0.5", "1,234"), 1, "ambiguous"),
        (CLEAN.replace("\t", ";").replace("0.5", "1.500"), 1, "'1.500' is ambiguous"),
        (HEADER + CLEAN.replace("\tb\t", '\t"b\nc"\t'), 3, "line break"),
        (CLEAN.replace("\tb\t", '\t"b\t7"\t'), 2, "holds a tab"),
        (CLEAN.replace("0.5", "inf"), 1, "finite"),
        (CLEAN.replace("\t", ",").replace(",b,", ",b,1,"), 2, "more than"),
        (CLEAN.replace("\t", ",").replace(",b,", ',"b,'), 2, "quote"),
        (HEADER + CLEAN.replace("\tb\t", "\tb\t1\t"), 3, "more than"),
        (CLEAN.replace("\t5\t", "\t5.000\t"), 2, "whole number"),
        (CLEAN.replace("-3", "1,2"), 3, "finite number, not '1,2'"),
        ("where\tfrom\tto\twhat\tmuch\n" + CLEAN, 1, "no column is named 'chrom'"),
        ("chrom\tstart\tend\tmean\tsd\n" + CLEAN, 1, "no column is named 'name'"),
        ("chrom\tsize\tstart\tend\tname\tscore\tx\n--\n" + CLEAN, 2, "this row has"),
        ("chr1\t1\t2\n", 1, "column 4"),
        (CLEAN.encode("utf-16"), None, "UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], None, "truncated"),
        (gzip.compress(CLEAN.encode())[:-8] + bytes(8), None, "damaged"),
        (bgzf.compress(CLEAN.encode(), 1), None, "truncated"),
    ],
    # A gzip holds the time, and parallel test processes must agree on every test's name.
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_a_fault_is_named_with_its_line(data, line, words):
    with pytest.raises(InputError, match=words) as raised:
        read(data)
    assert raised.value.line == line
    assert "t.bed" in str(raised.value)


def test_an_overlong_line_is_refused(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 100)
    monkeypatch.setattr(streams, "MAX_LINE_BYTES", 500)
    with pytest.raises(InputError, match="limit") as raised:
        read(CLEAN + "x" * 900 + "\n")
    assert raised.value.line == 4


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "é missing.bed", BED)


def test_names_win_over_numbers_and_absent_names_are_listed():
    text = "Gene\tEnd\tChr\tStart\nA\t9\tchr1\t5\n"
    columns = {"chrom": CHROM, "start": START, "end": END}
    assert read(text, columns).rows() == [(2, "chr1", 5, 9)]
    assert read(text, columns, others="text")["Gene"].to_list() == ["A"]
    assert read(text, {"last": Column("integer", -1)})["last"].to_list() == [5]
    with pytest.raises(InputError, match=r"no column is named .pLI.; .*Gene, End"):
        read(text, {**columns, "pli": Column("number", names=("pLI",))})


@pytest.mark.parametrize("text", ["", "# nothing\n", ";;\n", HEADER])
def test_a_table_without_rows_keeps_its_types(text):
    assert read(text).schema == read(CLEAN).schema
    assert read(text).is_empty()


def test_batches_equal_a_line_by_line_reading(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 500)
    rng = random.Random(0)
    rows = [f"c{rng.randrange(9)}\t{n}\t{n + 9}\tx^{n}\t{rng.random()}" for n in range(600)]
    lines = [rng.choice([row, row, "", "# note"]) for row in rows]
    expected = [
        (number, fields[0], int(fields[1]), int(fields[2]), fields[3], float(fields[4]))
        for number, fields in enumerate((line.split("\t") for line in lines), 1)
        if len(fields) == 5
    ]
    with open_table(io.BytesIO("\r\n".join(lines).encode())) as table:
        batches = list(table.batches(BED))
    assert len(batches) > 10
    assert pl.concat(batches).rows() == expected


@pytest.mark.parametrize(
    "text",
    [
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\n1\t5\t.\tA\tG,T\t.\n",
        "1\t5\t.\tA\tG,T\n",
        "1 5 A G,T\n",
        "1\t5\tA\tG,T\tBRCA1\n",
        'Gene,Alt,Ref,Chr,Position\nX,"G,T",A,1,5\n',
    ],
)
def test_variant_lists(text):
    variants = read_variants(io.BytesIO(text.encode()))
    assert variants.rows() == [("1", 5, ".", "A", "G,T")]


@pytest.mark.parametrize(
    "text",
    [
        "AIP\nAPP\n\nHLA-A\nAPP\n",
        "# panel\nAIP, APP; HLA-A",
        "AIP\tAPP\tHLA-A\n",
        "AIP\tpituitary adenoma\nAPP\tdementia\nHLA-A\t\n",
        "My panel\n\nGene\nAIP\nAPP\nHLA-A\n",
        "Disease,Gene symbol\nadenoma,AIP\nx,APP\ny,HLA-A\n",
    ],
)
def test_gene_lists(text):
    assert read_names(io.BytesIO(text.encode())) == ["AIP", "APP", "HLA-A"]
