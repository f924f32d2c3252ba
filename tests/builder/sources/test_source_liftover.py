import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pyliftover import LiftOver
from source_support import (
    load,
    load_source,
    located,
    records,
    signal,
    variants,
    write,
    write_bigwig,
)

from regscore.errors import AssemblyError, InputError
from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Intervals

# old1:0-100 is chr1:1000-1100; after 2 bases deleted and 10 inserted, 102-200 is 1110-1208.
# old1:300-400 is the reverse strand of chr2:49800-49900, and old1:500-600 is on another contig.
CHAIN = """\
chain 9 old1 1000 + 0 200 chr1 100000 + 1000 1208 1
100 2 10
98

chain 8 old1 1000 + 300 400 chr2 50000 - 100 200 2
100

chain 7 old1 1000 + 500 600 chrUn 900 + 0 100 3
100
"""


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "over.chain.gz", CHAIN)
    return tmp_path


def lifted(path, **options):
    return {"path": path, "liftover": "over.chain.gz", **options}


def test_intervals_need_most_of_their_bases(folder):
    spans = [(10, 20), (50, 150), (95, 105), (190, 310), (310, 320), (510, 520), (700, 710), (0, 1)]
    write(folder / "a.bed", "".join(f"old1|{start}|{end}|x|0|+\n" for start, end in spans))
    inputs = load_source(folder, lifted("a.bed"), texts=["strand"])
    assert located(inputs, inputs.records("s"), "strand") == [
        ("chr1", 1010, 1020, "+"),
        ("chr1", 1050, 1158, "+"),
        ("chr2", 49880, 49890, "-"),
        ("chr1", 1000, 1001, "+"),
    ]
    credits = {file.name: file.lost for file in inputs.provenance if file.source == "s"}
    assert credits == {"a.bed": 3 / 8, "over.chain.gz": None}


def test_alleles_turn_round_on_the_reverse_strand(folder):
    rows = ["1|A|G", "301|A|G", "311|AC|GT", "321|A|AGG", "331|ATC|A", "100|ACGT|A"]
    write(folder / "a.tsv", "".join(f"old1|{row}\n" for row in rows))
    assert variants(folder, lifted("a.tsv")) == [
        ("chr1", 1001, "A", "G"),
        ("chr2", 49868, "GA", ""),
        ("chr2", 49880, "", "CC"),
        ("chr2", 49889, "GT", "AC"),
        ("chr2", 49900, "T", "C"),
    ]


@pytest.mark.parametrize("name", ["a.bw", "a.bedGraph"])
def test_values_move_base_by_base(folder, name):
    runs = [("old1", at, at + 1, at) for at in range(450)]
    write_bigwig(folder / "a.bw", runs, {"old1": 1000})
    write(folder / "a.bedGraph", "".join("|".join(map(str, run)) + "\n" for run in runs))
    inputs = load(folder, {"s": lifted(name)}, {"f": {"op": "value", "source": "s"}})
    truth = np.full((2, 50_000), np.nan, np.float32)
    truth[0, 1000:1100], truth[0, 1110:1208] = range(100), range(102, 200)
    truth[1, 49800:49900] = range(399, 299, -1)
    wanted = Intervals(
        to_loci([0, 0, 1], [990, 1050, 49810]), to_loci([0, 0, 1], [1010, 1300, 49950])
    )
    expected = np.concatenate([truth[0, 990:1010], truth[0, 1050:1300], truth[1, 49810:49950]])
    assert_array_equal(inputs.signals("s")[0].values(wanted), expected)
    assert [file.lost for file in inputs.provenance if file.name == name] == [152 / 450]


@pytest.mark.parametrize(
    ("chain", "error", "words"),
    [
        (CHAIN.replace("100000", "90000"), AssemblyError, "must lead from the source's assembly"),
        (CHAIN.replace("98\n", ""), InputError, "line 4"),
        (CHAIN.replace("98", "99"), InputError, "line 3"),
        (CHAIN[:-4], InputError, "cut short"),
        (CHAIN[CHAIN.index("chain 8") :], AssemblyError, "loses 100%"),
    ],
)
def test_faulty_chains(folder, chain, error, words):
    write(folder / "over.chain.gz", chain)
    write(folder / "a.bed", "old1|1|2\n")
    with pytest.raises(error, match=words):
        records(folder, lifted("a.bed"))


@pytest.mark.parametrize("name", ["hg19ToHg38.over.chain.gz", "hg38ToHg19.over.chain.gz"])
def test_public_chains_agree_with_pyliftover(tmp_path, shared_data, name):
    path = shared_data / "formats" / "chain" / name
    text = gzip.decompress(path.read_bytes()).decode()
    headers = [line.split() for line in text.splitlines() if line.startswith("chain")]
    sizes = {words[7]: int(words[8]) for words in headers}
    random = np.random.default_rng(0)
    sampled = headers[:25] * 60 + [headers[at] for at in random.integers(0, len(headers), 2000)]
    places = sorted({(w[2], int(random.integers(int(w[5]), int(w[6])))) for w in sampled})
    oracle = LiftOver(str(path), use_web=False, write_cache=False)
    hits = [(number, oracle.convert_coordinate(*place)) for number, place in enumerate(places)]
    expected = [(found[0][0], found[0][1], found[0][2], number) for number, found in hits if found]
    assert sum(strand == "-" for _, _, strand, _ in expected) > 100

    write(
        tmp_path / "a.bed",
        "".join(f"{c}|{p}|{p + 1}|x|{n}|+|A|G\n" for n, (c, p) in enumerate(places)),
    )
    source = {"path": "a.bed", "liftover": str(path), "columns": {"ref": 7, "alt": 8}}
    found = records(tmp_path, source, ["score"], ["strand"], sizes=sizes)
    assert [(chrom, start, strand, n) for chrom, start, _, n, strand in found] == expected
    alleles = {(c, p + 1, *("AG" if strand == "+" else "TC")) for c, p, strand, _ in expected}
    assert set(variants(tmp_path, source, sizes=sizes)) == alleles
    indices = {name: index for index, name in enumerate(sizes)}
    highest = dict(sorted((int(to_loci(indices[c], p)), n) for c, p, _, n in expected))
    values = signal(tmp_path, source, sizes=sizes).values(Intervals.at(list(highest)))
    assert values.tolist() == list(highest.values())
