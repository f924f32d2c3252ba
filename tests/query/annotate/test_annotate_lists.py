"""`regscore annotate` on lists and tables, as people save them."""

import gzip

import pytest

from naive_rule import World
from support import run

HEADER = "chrom pos ref alt kind status score percentile genes ref_checked scored_pos id"
ROWS = [
    "chr1 2 C T snv scored 0.2000 10.0000 APP true 2 .",
    "chr1 2 C A snv scored 0.7000 60.0000 APP true 2 .",
    "chr1 7 G A snv outside_regions . . . false . .",
]


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    world = World({"chr1": "ACGTACGT"})
    for pos in range(1, 6):
        world.codes["chr1", pos], world.genes["chr1", pos] = (
            (pos * 1000, 5000 + pos * 1000),
            ["APP"],
        )
    return world.write(tmp_path_factory.mktemp("lists") / "db").path


def table(database, text, *options):
    return (
        run("annotate", database, "-", *options, stdin=text).stdout.replace("\t", " ").splitlines()
    )


@pytest.mark.parametrize(
    "text",
    [
        "chr1\t2\t.\tC\tT,A\nchr1\t7\t.\tG\tA\n",
        "#chrom\tpos\tid\tref\talt\nchr1\t2\t.\tC\tT,A\nchr1\t7\t.\tG\tA",
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\nchr1\t2\t.\tC\tT,A\nchr1\t7\t.\tG\tA\n",
        "chr1  2 C T,A\n\nchr1 7 G A\n",
        '\ufeffTitle\r\n\r\nALT,Ref,Position,Chr\r\n"T,A",C,2,chr1\r\n,,,\r\nA,G,7e+00,chr1\r\n',
        "chrom;pos;ref;alt\nchr1;2;C;T\nchr1;2;C;A\nchr1;7;G;A\n",
    ],
)
def test_ordinary_lists_give_one_table(database, text):
    assert table(database, text) == [HEADER, *ROWS]
    assert table(database, gzip.compress(text.encode())) == [HEADER, *ROWS]


def test_a_table_keeps_its_columns_as_text(database):
    text = "chrom,pos,id,ref,alt,score,End,note\n1,1,=A1,N,<DEL>,-0.5,3,@x\n"
    once = run("annotate", database, "-", "--assembly", "sim1", stdin=text).stdout
    assert once.replace("\t", " ").splitlines() == [
        f"{HEADER} input_score End note",
        "1 1 N <DEL> sv scored 0.9000 . APP false 4 '=A1 -0.5 3 '@x",
    ]


def test_the_outputs_name_chooses_between_vcf_and_table(database, tmp_path):
    (tmp_path / "list.txt").write_text("chr1\t2\t.\tC\tT,A\nchr1\t7\t.\tG\tA\n")
    run("annotate", database, tmp_path / "list.txt", "-o", tmp_path / "out.vcf")
    assert "\tREGSCORE=0.2,0.7;REGSCORE_PCT=10,60;" in (tmp_path / "out.vcf").read_text()
    run("annotate", database, tmp_path / "out.vcf", "-o", tmp_path / "out.tsv.gz")
    written = gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()).decode()
    assert written.replace("\t", " ").splitlines() == [HEADER, *ROWS]


@pytest.mark.parametrize("pos", ["-3", "abc", "99"])
def test_a_bad_row_names_its_own_line(database, pos):
    text = f"title\n\nchrom,pos,ref,alt\nchr1,2,C,T\n\nchr1,{pos},C,T\nchr1,2,C,T\n"
    message = run("annotate", database, "-", stdin=text, fails=True).stderr
    assert "stdin, line 6: " in message and pos in message
