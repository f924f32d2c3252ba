import io
import tarfile
import zipfile

import pybigtools
import pytest
from source_support import SIZES, load, load_source, located, records, write, write_bigwig

from regscore.errors import AssemblyError, InputError

PEAK = "chr1|10|20|p|7|+|2.5|3|4|5\n"
GTF = 'chr1|x|exon|11|20|.|+|.|gene_id "G1"; gene_name "A"; level 2;\nchr1|x|gene|1|99|.|+|.|gene_id "G1";\n'  # noqa: E501
FANTOM = r"(?P<chrom>[^:]+):(?P<start>\d+)-(?P<end>\d+);(?P<gene>[^;]*);R:(?P<score>[^;]+)"


@pytest.mark.parametrize(
    ("name", "text", "options", "numbers", "texts", "values"),
    [
        ("a.bed", "chr1|10|20\n", {}, [], [], ()),
        ("é b.BED.gz", "1|10|20|p|7\nchrUn|1|2|q|1\n", {}, ["score"], ["name"], (7, "p")),
        ("a.bed", "chr1|10|20|p|0|+|10|20|0|2|2,2|0,8\n", {}, [], ["strand"], ("+",)),
        ("a.narrowPeak.gz", PEAK, {}, ["signalValue", "peak"], [], (2.5, 5)),
        ("a.broadPeak", PEAK, {"columns": {"score": 8}}, ["score", "qValue"], [], (3, 4)),
        ("a.txt", PEAK, {"format": "NARROWPEAK"}, ["7", "-1"], [], (2.5, 5)),
        ("a.bg", "track type=bedGraph\nchr1 10 20 -1.5\n", {}, ["score"], [], (-1.5,)),
        ("a.bed", "chr1|10|20|a\nchr1|1|2|b\n", {"where": {"name": "a"}}, [], [], ()),
        ("a.bed", "chr1|10|20|1\nchr1|1|2|2\n", {"where": {"4": [1]}}, ["4"], [], (1,)),
        ("a.bed", "chr1|10|20\nchr1|30|30\nchrM|150|202\n", {}, [], [], ()),
        ("ucsc.txt.gz", "585|chr1|10|20|x|9\n", {"columns": {"score": 6}}, ["score"], [], (9,)),
        ("a.csv", "Gene,Chr,Start,End,z\nA,1,10,20,1\n", {}, ["z"], ["gene"], (1, "A")),
        (
            "a.tsv",
            "c|x|y\n1|10|20\n",
            {"columns": {"chrom": "c", "start": "x", "end": "y"}},
            [],
            [],
            (),
        ),
        ("a.tsv", "chr1|11|20\n", {"columns": {"pos": 2, "end": 3}}, [], [], ()),
        ("a.gtf", GTF, {"where": {"type": "exon"}}, ["level"], ["gene"], (2, "A")),
        ("a.gff3", "chr1|x|y|11|20|3|+|.|ID=a;Name=B\n", {}, ["score"], ["Name"], (3, "B")),
        ("a.vcf", "1|11|.|A|<DEL>|.|.|END=20\n", {}, [], [], ()),
        ("a.wig", "variableStep chrom=chr1 span=10\n11 0.5\n", {}, ["score"], [], (0.5,)),
        (
            "a.vcf",
            "##fileformat=VCFv4.2\n1|11|.|AAAAAAAAAA|A|.|.|XAF=1;AF=0.5;DB\n",
            {},
            ["AF", "DB"],
            [],
            (0.5, 1),
        ),
        (
            "a.bed",
            "#chrom|start|end|name\nchr1|1|900|chr1:10-20;A,B;R:0.7\nchr1|1|9|chr1:1-5\n",
            {"extract": {"name": FANTOM}},
            ["score"],
            ["gene"],
            (0.7, "A,B"),
        ),
        (
            "a.tsv",
            "chr|start|end|gene\n1|10|20|A.1\n",
            {"extract": {"gene": r"(?P<gene>\w+)"}},
            [],
            ["gene"],
            ("A",),
        ),
    ],
)
def test_layouts(tmp_path, name, text, options, numbers, texts, values):
    write(tmp_path / name, text)
    assert records(tmp_path, {"path": name, **options}, numbers, texts) == [
        ("chr1", 10, 20, *values)
    ]


def test_bedpe_gives_both_anchors(tmp_path):
    write(tmp_path / "a.txt", "chr1|x1|x2|chr2|y1|y2\n1|10|20|2|30|40\n1|1|2|.|-1|-1\n")
    found = records(tmp_path, {"path": "a.txt", "format": "bedpe"})
    assert sorted(found) == [("chr1", 1, 2), ("chr1", 10, 20), ("chr2", 30, 40)]


def test_a_list_in_info_is_not_a_decimal(tmp_path):
    write(tmp_path / "a.vcf", "1|11|.|A|C,G|.|.|AC=1,2\n")
    with pytest.raises(InputError, match="line 1: AC is a list"):
        records(tmp_path, {"path": "a.vcf"}, ["AC"])


def test_a_misspelt_column_is_noted(tmp_path):
    write(tmp_path / "a.bed", "chr1|1|2|9\n")
    inputs = load_source(tmp_path, {"path": "a.bed", "columns": {"stop": 4}})
    assert inputs.notes == ["s: nothing uses the column 'stop'"]


def test_bins_are_clipped_on_request(tmp_path):
    write(tmp_path / "a.bed", "chr2|49000|51000\n")
    assert records(tmp_path, {"path": "a.bed", "clip": True}) == [("chr2", 49000, 50000)]


@pytest.mark.parametrize("name", ["chr22.bb", "interactExample3.inter.bb"])
def test_bigbed_equals_pybigtools(tmp_path, shared_data, name):
    path = shared_data / "formats" / "bigwig" / name
    with pybigtools.open(str(path)) as file:
        sizes = file.chroms()
        expected = [(c, r[0], r[1], float(r[3]), r[4]) for c in sizes for r in file.records(c)]
    assert records(tmp_path, {"path": str(path)}, ["score"], ["6"], sizes=sizes) == expected


def test_bigbed_fields_go_by_their_own_names(tmp_path):
    schema = 'table t "t" (string chrom; "c" uint s; "a; b" uint e; "e" float z; "z")'
    rows = [("chr1", 10, 20, "1.5"), ("chr2", 0, 5, "2")]
    pybigtools.open(str(tmp_path / "a.bb"), "w").write(SIZES, iter(rows), autosql=schema)
    assert records(tmp_path, {"path": "a.bb"}, ["z"]) == [("chr1", 10, 20, 1.5), ("chr2", 0, 5, 2)]
    with pytest.raises(InputError, match="no field 'y', only: chrom, s, e, z"):
        records(tmp_path, {"path": "a.bb"}, ["y"])


@pytest.mark.parametrize(
    ("text", "source", "feature", "expected"),
    [
        ("A\nB\n", {}, {}, [("A",), ("B",)]),
        ("Symbol|chr|pLI\nA|1|0.5\nB|X|NA\n", {}, {"field": "pLI"}, [("A", 0.5), ("B", None)]),
        ("# a note\n#Who|n\nA|3\n", {"columns": {"gene": 1}}, {"field": "2"}, [("A", 3)]),
        (
            "#1.2\n1|2\nName|Description|Liver|Lung\nENSG1.2|A|1|2\n",
            {"columns": {"gene": 2}},
            {"field": "3-4", "summary": "sd"},
            [("A", 1, 2)],
        ),
    ],
)
def test_gene_tables_need_no_coordinates(tmp_path, text, source, feature, expected):
    write(tmp_path / "t.tsv", text)
    write(tmp_path / "g.gtf", GTF)
    features = {"f": {"op": "nearest_gene", "source": "s", **feature}}
    inputs = load(tmp_path, {"s": {"path": "t.tsv", **source}}, features, genome={"genes": "g.gtf"})
    table = inputs.records("s")
    assert table.select("gene", *sorted(set(table.columns) - {"gene"})).rows() == expected


def test_patterns_match_each_file_once(tmp_path):
    for number, name in enumerate(["a1.bed", "a2.bed", "b[1].bed"]):
        write(tmp_path / name, f"chr1|{number}|9\n")
    write(tmp_path / "a1.bed.tbi", b"\0")
    found = records(tmp_path, {"path": ["a*", "a{1,2}.bed", "./a1.bed", "b[1].bed"]})
    assert [start for _, start, _ in found] == [0, 1, 2]


def archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as zipped:
            for name, data in members.items():
                zipped.writestr(name, data)
        return
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz"])
def test_archive_members(tmp_path, name):
    members = {"d/x_chr2_elems.txt": b"5\t9\n", "../x_chr1_elems.txt": b"1\t2\n", "README": b"?"}
    archive(tmp_path / name, members)
    source = {
        "path": name,
        "member": "x_*_elems.txt",
        "extract": {"file": r"x_(?P<chrom>\w+)_elems"},
        "columns": {"start": 1, "end": 2},
    }
    assert records(tmp_path, source) == [("chr1", 1, 2), ("chr2", 5, 9)]
    assert not list(tmp_path.rglob("*elems*"))
    with pytest.raises(InputError, match=r"no member matches '\*.bed'.*README"):
        records(tmp_path, source | {"member": "*.bed"})
    with pytest.raises(InputError, match="'member'"):
        records(tmp_path, {"path": name})
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[:1024] if name == "a.tar" else whole[:-6])
    with pytest.raises(InputError, match="not a whole"):
        records(tmp_path, source)


@pytest.mark.parametrize(
    ("text", "options", "error", "words"),
    [
        ("chr1|1|2|a|1\nchr1|x|5|a|1\n", {}, InputError, "a.bed, line 2: start .* 'x'"),
        ("chr1|1|2|a|1\nchr1|9|5|a|1\n", {}, InputError, "line 2: the start, 9, lies after"),
        ("chr1|-1|2|a|1\n", {}, InputError, "line 1: .* before the contig"),
        (
            "chr1|1|2|a|1\n\n2|49999|50001|a|1\n",
            {},
            AssemblyError,
            "line 3: 2:50000-50001 lies beyond",
        ),
        ("chr2|50000|50001|a|1\n", {"clip": True}, AssemblyError, "beyond"),
        ("2L|1|2|a|1\n", {}, InputError, "it has 2L, and the genome chr1"),
        ("chr1|1|2|a|1\n", {"where": {"name": "b"}}, InputError, "1 filtered out"),
        ("chr1|1|2|a|.\n", {}, InputError, "has a value for 'score'"),
        ("chr1|1|2|0.5\n", {}, InputError, "score should be column 5.*'columns'"),
        ("", {}, InputError, "no rows"),
    ],
)
def test_faults(tmp_path, text, options, error, words):
    write(tmp_path / "a.bed", text)
    with pytest.raises(error, match=words):
        records(tmp_path, {"path": "a.bed", **options}, ["score"])


def test_one_misnamed_file_among_several_is_refused(tmp_path):
    write(tmp_path / "a.bed", "chr1|1|2\n")
    write(tmp_path / "b.bed", "chrY|1|2\n")
    inputs = load_source(tmp_path, {"path": "*.bed"})
    assert inputs.notes == ["s: kept 1 rows; dropped 1 on other contigs (chrY)"]
    write(tmp_path / "b.bed", "I|1|2\nII|1|2\n")
    with pytest.raises(InputError, match=r"b\.bed: no row lies on a contig"):
        load_source(tmp_path, {"path": "*.bed"})


def test_all_problems_are_found_at_once(tmp_path):
    write(tmp_path / "good.bed", "chr1|1|2\n")
    write(tmp_path / "bad.bed", "chr1|1|2\nchr1|1\n")
    write_bigwig(tmp_path / "wiggle.bw", [("chr1", 0, 5, 1)])
    paths = {
        "good": "good.bed",
        "bad": "bad.bed",
        "gone": "gone.bed",
        "none": "x*",
        "bw": "wiggle.bw",
    }
    sources = {name: {"path": path} for name, path in paths.items()}
    features = {name: {"op": "overlap", "source": name} for name in paths}
    with pytest.raises(InputError, match=r"gone\.bed: no such file.*\n.*no file matches"):
        load(tmp_path, sources, features)
    problems = []
    inputs = load(tmp_path, sources, features, problems)
    assert len(problems) == 4
    assert [name for name in paths if name in inputs] == ["good"]


def test_an_absent_optional_source_is_empty(tmp_path):
    source = {"path": "supplied/*.bed", "optional": True}
    inputs = load_source(tmp_path, source, ["score"])
    assert inputs.absent == ["s"]
    assert inputs.records("s").columns == ["start", "end", "score"]
    write(tmp_path / "supplied" / "a.bed", "chr1|1|2|a|3\n")
    supplied = load_source(tmp_path, source, ["score"])
    assert located(supplied, supplied.records("s"), "score") == [("chr1", 1, 2, 3)]
    assert supplied.key("s") != inputs.key("s")


def test_keys_follow_content_and_options_alone(tmp_path):
    def key(name, numbers=(), **options):
        return load_source(tmp_path, {"path": name, **options}, numbers).key("s")

    write(tmp_path / "a.bed", "chr1|1|2|a|3\n")
    write(tmp_path / "b.bed", "chr1|1|2|a|3\n")
    first = key("a.bed")
    assert first == key("b.bed") == key("a.bed", ["score"])
    assert first != key("a.bed", where={"name": "a"})
    write(tmp_path / "a.bed", "chr1|1|2|a|4\n")
    assert first != key("a.bed")
