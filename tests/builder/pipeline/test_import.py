import gzip
import json

import numpy as np
import pytest

import regscore
from regscore.genome.contigs import contig_of, position_of
from regscore.io import streams
from regscore.store import Store
from regscore_builder.sources.score import spans
from support import run

GENOME = {"chr1": "ACGTTGCA" * 250, "chr2": "ggatccaa" * 125, "chrM": "A" * 16_571}


@pytest.fixture
def imported(tmp_path):
    """Import the given texts, and return the store, or the message if that `fails`."""
    fasta = tmp_path / "genome.fa"
    fasta.write_text("".join(f">{name}\n{bases}\n" for name, bases in GENOME.items()))

    def run_import(layout, *texts, genome=fasta, assembly="toy", columns=None, fails=False):
        paths = [tmp_path / f"part{number}.gz" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(gzip.compress(text.encode()))
        options = ["--format", layout, "--genome", genome, "--assembly", assembly]
        options += ["--columns", columns] if columns else []
        run_import.stderr = run(
            "import", *paths, *options, "-o", tmp_path / "db", fails=fails
        ).stderr
        assert not (tmp_path / "db.work").exists()
        assert (tmp_path / "db").exists() != fails
        return run_import.stderr if fails else Store(tmp_path / "db")

    return run_import


def contents(store):
    """The two codes at each (contig, 0-based position)."""
    loci = store.regions().loci()
    names = np.array(store.contigs.names)[contig_of(loci)]
    places = zip(names.tolist(), position_of(loci).tolist(), strict=True)
    codes = zip(*(store[name].read().tolist() for name in store.score_arrays), strict=True)
    return dict(zip(places, codes, strict=True))


@pytest.mark.parametrize("order", ["genome", "contigs reversed", "shuffled"])
@pytest.mark.parametrize("parts", [1, 3])
def test_rows_in_any_order_and_any_files_give_one_database(imported, monkeypatch, order, parts):
    monkeypatch.setattr(spans, "WINDOW", 64)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1000)
    random = np.random.default_rng(parts)
    lines, expected = [], {}
    for name in ("chr2", "chr1") if order == "contigs reversed" else ("chr1", "chr2"):
        start = 0
        while (end := start + int(random.choice([1, 1, 1, 2, 7, 150]))) <= len(GENOME[name]):
            codes = tuple(random.integers(0, 10_001, 2).tolist())
            lines.append(f"{name}\t{start}\t{end}\t{codes[0] / 1e4}\t{codes[1] / 1e4}\n")
            expected |= {(name, position): codes for position in range(start, end)}
            start = end + int(random.choice([0, 0, 0, 1, 20]))
    if order == "shuffled":
        random.shuffle(lines)
    store = imported("bed", *("".join(lines[first::parts]) for first in range(parts)))
    found = contents(store)
    assert found == expected
    assert store["ref"].read().tobytes().decode() == "".join(GENOME[c][p] for c, p in found).upper()
    regions = store.regions()
    assert (regions.starts[1:] > regions.ends[:-1]).all()
    assert store.about.reference_complete and len(store.about.provenance.inputs) == parts + 1


@pytest.mark.parametrize(
    ("layout", "text", "codes"),
    [
        ("bed", "chr1\t9\t10\t0.12346\n", (1235, 1235)),
        ("bed", "chr1\t9\t10\t0\t1\n", (0, 10_000)),
        ("bed", "chrom,start,end,Transversion,Transition\r\n1,9,10,0.2,0.1\r\n", (1000, 2000)),
        ("bed", "#chrom\tstart\tend\tname\tscore\tstrand\nchr1\t9\t10\tx\t0.5\t+\n", (5000, 5000)),
        ("finsurf", "chr1\t9\t10\tC\tx\t0.1\t0.2\n", (1000, 2000)),
        ("finsurf", "chr1\t9\t10\t0.9\t0.9\t0.1\t0.9\t0.2\n", (1000, 2000)),
        ("remm", "# ReMM score version 0.4\n# CHR\tPOS\tPROBABILITY\n1\t10\t0.097\n", (970, 970)),
        ("remm", "1\t10\t0.097\t\n", (970, 970)),
        ("ncer", "chr1\t9\t10\t98.6123\n", (9861, 9861)),
    ],
)
def test_each_layout_scores_the_tenth_base(imported, layout, text, codes):
    assert contents(imported(layout, text)) == {("chr1", 9): codes}


@pytest.mark.parametrize(
    "text",
    [
        "chrom\tstart\tend\tmean\tsd\nchr1\t9\t10\t0.5\t0.1\n",
        "#chrom start end sd mean\nchr1 9 10 0.1 0.5\n",
    ],
)
def test_columns_under_a_header_are_never_taken_by_position(imported, text):
    message = imported("bed", text, fails=True)
    assert "mean" in message and "--columns" in message
    assert contents(imported("bed", text, columns="score=mean")) == {("chr1", 9): (5000, 5000)}


def test_ncer_percentiles_are_kept_as_published(imported, tmp_path):
    imported("ncer", "chr1\t0\t10\t98.6123\nchr1\t10\t20\t99.9\n")
    answer = regscore.open(tmp_path / "db").score("chr1", 1, "A", "G")
    assert answer.percentile == pytest.approx(98.6123, abs=1e-5)  # ranked again, it would be 0


def test_rows_without_a_score_or_a_contig_are_counted(imported):
    store = imported("bed", "chr1\t0\t1\t0\nchr1\t1\t2\tNA\nchr9\t0\t1\t0.5\n")
    assert contents(store) == {("chr1", 0): (0, 0)}
    assert "1 with no score" in imported.stderr and "chr9" in imported.stderr


def test_grch37s_mitochondrion_is_not_placed_on_hg19s(imported):
    assert list(contents(imported("remm", "1\t1\t0.5\nMT\t1\t0.5\n"))) == [("chr1", 0)]
    assert "MT" in imported.stderr


def test_sizes_alone_leave_the_reference_unknown(imported, tmp_path):
    (tmp_path / "sizes").write_text("chr1\t9000000\n")
    store = imported("bed", "chr1\t5\t5000005\t0.5\n", genome=tmp_path / "sizes")
    assert store.positions == 5_000_000 and not store.about.reference_complete
    assert (store["ref"].read() == ord("N")).all() and (store["score"].read() == 5000).all()


@pytest.mark.parametrize(
    ("layout", "texts", "message"),
    [
        (
            "bed",
            ["chr1\t0\t5\t0.1\nchr1\t4\t6\t0.2\n"],
            "part0.gz, line 2: this row and line 1 both score chr1:5",
        ),
        (
            "bed",
            ["chr1\t0\t5\t0.1\n", "chr2\t0\t1\t0\n1\t2\t3\t0\n"],
            "part1.gz, line 2: this row and line 1 of",
        ),
        (
            "bed",
            ["chr1\t0\t900\t0.1\nchr2\t0\t1\t0\n", "chr1\t800\t801\t0\n"],
            "both score chr1:801",
        ),
        (
            "bed",
            ["chr1\t0\t5\t0.1\nchr1\t5\t6\t1.0001\n"],
            "line 2: score 1.0001 is outside 0 to 1",
        ),
        ("bed", ["chr1\t0\t5\t0.1\t-0.1\n"], "line 1: transversion -0.1 is outside 0 to 1"),
        ("bed", ["chr1\t0\t5\t.\t0.1\n"], "line 1: only one of the two scores"),
        ("bed", ["chr1\t5\t5\t0.1\n"], "line 1: start 5 is not below end 5"),
        ("bed", ["chr1\t-1\t5\t0.1\n"], "line 1"),
        ("bed", ["chr1\t0\t5\t0.1\nchr2\t999\t1001\t0.1\n"], "part0.gz, line 2"),
        ("bed", ["##assembly=hg38\nchr1\t0\t5\t0.1\n"], "the assembly hg38, not toy"),
        (
            "bed",
            ["chr1\t0\t5\t0.1\n", "chr2\t0\t5\t0.1\t0.2\n"],
            "part1.gz: one score a row, or two",
        ),
        ("bed", ["chr1\t9\t10\t0.9\t0.9\t0.1\t0.2\n"], "the rows have 7 columns"),
        ("bed", ["chr7\t0\t5\t0.1\n"], "no row lies on a contig of the genome"),
        ("bed", ["chr1\t0\t5\t0.1\n", ""], "part1.gz: there are no rows"),
        ("ncer", ["chr1\t0\t5\t50\n", "chrom\tstart\tend\tpercentile\n"], "there are no rows"),
        ("finsurf", ["chr1\t0\t5\t0.1\t0.2\t0.3\n"], "the rows have 6 columns"),
        ("ncer", ["chr1\t0\t5\t100.5\n"], "percentile 100.5 is outside 0 to 100"),
        ("remm", ["chr1\t0\t1\t0.5\n"], "the rows have 4 columns"),
        ("remm", ["chr1\t0\t0.5\n"], "position 0 is not 1-based"),
    ],
)
def test_faults_are_refused_with_their_place(imported, monkeypatch, layout, texts, message):
    monkeypatch.setattr(spans, "WINDOW", 64)
    assert message in imported(layout, *texts, fails=True)


def test_a_genome_of_another_assembly_is_refused(imported, tmp_path):
    (tmp_path / "hg38.sizes").write_text("chr1\t248956422\n")
    arguments = {"genome": tmp_path / "hg38.sizes", "fails": True}
    assert "hg38" in imported("bed", "chr1\t0\t5\t0.1\n", assembly="GRCh37", **arguments)
    assert "only letters" in imported("bed", "chr1\t0\t5\t0.1\n", assembly="h g", **arguments)


def test_an_exported_bed_comes_back_as_it_was(simulated, built, tmp_path):
    (bed,) = built.glob("downloads/simulated.bed.gz")
    options = ["--format", "bed", "--genome", simulated / "genome.fa", "--assembly", "simGenome"]
    run("import", bed, *options, "-o", tmp_path / "db")
    original, copy = Store(built), Store(tmp_path / "db")
    for name in "transition", "transversion", "ref", "regions/start", "histogram/count":
        np.testing.assert_array_equal(copy[name].read(), original[name].read())
    assert json.loads(run("info", tmp_path / "db", "--json").stdout)["simulated"]
    assert "would be replaced" in run("import", bed, *options, "-o", built, fails=True).stderr
