"""`regscore query`, with targets as people type them."""

import gzip
import io
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import regscore
from naive_rule import random_world
from regscore.genome.contigs import contig_of, position_of
from regscore.io.tsv import frame_tsv, row_tsv
from regscore.lookup import regions
from regscore.lookup.region_text import region_tsv
from regscore.lookup.targets import Name, Region, Variant, parse_target
from regscore.store import Store
from support import random_store, run


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return random_world(3).write(tmp_path_factory.mktemp("query") / "db")


def rows_of(world, places):
    rows = ["chrom\tpos\tref\ttransition\ttransversion"]
    for place in places:
        scores = (f"{code / 10_000:.4f}" for code in world.codes[place])
        rows.append("\t".join([place[0], str(place[1]), world.stored(*place), *scores]))
    return rows


@pytest.mark.parametrize(
    ("text", "target"),
    [
        *[(t, Variant("1", 1001, "A", "G")) for t in ("1-1001-A-G", "1_1001_A_G", "1 1,001 A G")],
        ("1:1001:AC:-", Variant("1", 1001, "AC", "-")),
        ("1:1001:-:AC", Variant("1", 1001, "-", "AC")),
        *[
            (f"chr1:{rest}", Variant("chr1", 1001, "A", "G"))
            for rest in ("1001:A:G", "1001A>G", "g.1001A>G", "1001 A>G", "1001:A/G", "1,001-A-G ")
        ],
        ("NC_000001.10:5:ac:a", Variant("NC_000001.10", 5, "ac", "a")),
        ("chr1_gl000191_random_5_A_G,*", Variant("chr1_gl000191_random", 5, "A", "G,*")),
        ("chr1:5-900:N:<DUP:TANDEM>", Variant("chr1", 5, "N", "<DUP:TANDEM>", 900)),
        ("HLA-A*01:01:5:A:G", Variant("HLA-A*01:01", 5, "A", "G")),
        *[
            (f"chr1:{rest}", Region("chr1", 1001, 2000))
            for rest in ("1,001-2,000", "1001..2000", " 1001 - 2000", "1001\u20132000")
        ],
        ("chrM:m.3243A>G", Variant("chrM", 3243, "A", "G")),
        ("chr1:1001", Region("chr1", 1001, 1001)),
        *[(name, Name(name)) for name in ("HLA-A", "NKX2-1", "RS1", "chrX", "ENSG00000142192.21")],
    ],
)
def test_targets_as_people_type_them(text, target):
    assert parse_target(text) == target


def test_variants_as_a_table_and_as_json(world):
    chrom, pos = next(
        place for place in world.codes if world.stored(*place) == "A" and world.genes[place]
    )
    targets = (f"{chrom}:{pos}:A:G,AT", "chr9-5-A-G")
    expected = [world.answer(chrom, pos, "A", alt) for alt in ("G", "AT")]
    expected.append(world.answer("chr9", 5, "A", "G"))
    found = json.loads(run("query", world.path, *targets, "--json").stdout)
    assert found == [row | {"genes": list(row["genes"])} for row in expected]
    # The same rows through polars, which one variant does not wait for.
    listed = f"{chrom} {pos} A G,AT\nchr9 5 A G\n"
    annotated = run("annotate", world.path, "-", stdin=listed).stdout.splitlines()
    queried = run("query", world.path, *targets).stdout.splitlines()
    assert queried == [line.rpartition("\t")[0] for line in annotated]
    assert queried[0].startswith(
        "chrom\tpos\tref\talt\tkind\tstatus\tscore\tpercentile\tgenes\tref_checked"
    )


def test_ranges_contigs_genes_and_bed_files(world, tmp_path, monkeypatch):
    monkeypatch.setattr(regions, "_BATCH_VALUES", 1000)
    bed = tmp_path / "my régions.txt"
    bed.write_text("track name=x\n2 10 400\nchr1 0 1\nchr2 300 500\nchr7 1 2\n")
    expected = {
        ("chr1:1,001-2,000",): [("chr1", pos) for pos in range(1001, 2001)],
        ("chr2:1400-9999", "1:1"): [("chr1", 1), *(("chr2", pos) for pos in range(1400, 1501))],
        ("MT",): [("chrM", pos) for pos in range(1, 121)],
        ("chrEmpty",): [],
        ("app",): [place for place, genes in world.genes.items() if "APP" in genes],
        (bed,): [("chr1", 1), *(("chr2", pos) for pos in range(11, 501))],
    }
    for targets, places in expected.items():
        places = [place for place in places if place in world.codes]
        assert run("query", world.path, *targets).stdout.splitlines() == rows_of(world, places)
        found = json.loads(run("query", world.path, *targets, "--json").stdout)
        assert [(row["chrom"], row["pos"]) for row in found] == places
    assert "1 of 4 rows" in run("query", world.path, bed).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chr1:2000-1001"], "not after its end"),
        (["chr1:0-10"], "start at 1"),
        (["chr1:1,00-200"], "write it as"),
        (["chr1:5:A"], "write it as"),
        (["chr9:1-10"], "no contig 'chr9'; its contigs are chr1"),
        (["chr2:1501-1600"], "another assembly"),
        (["AP"], "Unknown to the database (1): AP"),
        (["absent.bed"], "absent.bed: cannot be read"),
        (["chr1:1-2", "chr1:1:A:G"], "query them apart"),
        (["chr1:1-2", "--features"], "holds no features"),
        (["NM_005144.5:c.-218A>G"], "transcript"),
        (["rs12345"], "rsID"),
        (["chr1:9000:A:G"], "another assembly"),
        (["chr1:1:A:G", "--summary"], "is for regions"),
        (["chr1", "--columns", "chrom=c"], "none was given"),
        (["chr1", "-o", "out.xlsx"], "cannot be written as xlsx"),
    ],
)
def test_mistakes_get_a_message_and_no_rows(world, arguments, message):
    result = run("query", world.path, *arguments, fails=True)
    assert message in result.stderr and result.stdout == ""


def test_variants_of_another_assembly_are_refused(world):
    wrong = [f"{c}:{pos}:C:G" for c, pos in world.codes if world.stored(c, pos) == "A"]
    assert "another assembly" in run("query", world.path, *wrong[:5], fails=True).stderr
    assert "\tref_mismatch\t" in run("query", world.path, wrong[0]).stdout


@pytest.mark.parametrize("target", [["chr1:1:N:NA"], ["chr2:1-300"], ["chr2", "--summary"]])
def test_an_output_is_what_its_name_says(world, tmp_path, target):
    expected = json.loads(run("query", world.path, *target, "--json").stdout)
    expected = pl.DataFrame(expected).drop("genes", "name", "mean", strict=False)
    readers = {
        "a.csv": pl.read_csv,
        "a.parquet": pl.read_parquet,
        "a.json": pl.read_json,
        "a.tsv.gz": lambda path: pl.read_csv(gzip.decompress(path.read_bytes()), separator="\t"),
    }
    for name, read in readers.items():
        run("query", world.path, *target, "-o", tmp_path / name)
        assert read(tmp_path / name).select(expected.columns).rows() == expected.rows()


def test_columns_names_those_of_a_file(world, tmp_path):
    table = tmp_path / "calls.tsv"
    table.write_text("copies\tseq\tleft\tright\n3\tchr2\t99\t400\n")
    columns = ["--columns", "chrom=seq,start=left,end=right"]
    assert "--columns" in run("query", world.path, table, fails=True).stderr
    for more in [], ["--summary"]:
        found = run("query", world.path, table, *columns, *more).stdout
        assert found == run("query", world.path, "chr2:100-400", *more).stdout
    run("enrich", world.path, table, *columns, "-o", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").row(0)[:3] == ("chr2", 99, 400)


def test_a_bed_of_another_assembly_is_refused(world, tmp_path):
    (tmp_path / "a.bed").write_text("chr1\t1\t5\nchr2\t1400\t1501\n")
    assert "line 2" in run("query", world.path, tmp_path / "a.bed", fails=True).stderr
    (tmp_path / "a.bed").write_text("")
    assert "no regions" in run("query", world.path, tmp_path / "a.bed", fails=True).stderr


def test_the_features_shown_give_the_scores_shown(built):
    store = regscore.open(built).store
    locus = int(store.regions().starts[0])
    target = f"{store.contigs.names[contig_of(locus)]}:1-{position_of(locus) + 5000}"
    frame = pl.read_csv(
        io.StringIO(run("query", built, target, "--features").stdout), separator="\t"
    )
    model = store.load_model()
    allele = model.info.features[model.info.allele_column]
    assert frame.columns[5:] == [name for name in model.info.features if name != allele]
    for value, column in enumerate(["transition", "transversion"]):
        rows = frame.with_columns(pl.lit(value).alias(allele)).select(model.info.features)
        predicted = model.trees.predict(rows.to_numpy().astype(np.float32))
        assert np.abs(predicted - frame[column].to_numpy()).max() < 6e-5
    dataset = regscore.open(built).region(target, features=True)
    assert list(dataset.data_vars) == frame.columns[2:]


def test_both_table_writers_give_the_same_text():
    numbers = [code / 10_000 for code in range(10_001)]
    texts = ["=1+1", "-0.05", "-", "-x", "@a", '"=1', "1e-5", None]
    for values in (numbers, [99.9999, -0.05, None], [float("inf"), 1e40, 0.5], texts, [True]):
        written = frame_tsv(pl.DataFrame({"value": values}), header=False)
        assert written == b"".join(row_tsv([value]) for value in values)
    assert row_tsv(texts) == b"'=1+1\t-0.05\t-\t'-x\t'@a\t'\"=1\t1e-5\t.\n"


@pytest.mark.parametrize("one_score", [False, True])
def test_the_quick_region_writer_gives_the_same_text(tmp_path, one_score):
    lengths = {"=1": 300, "chr1": 120_000, "2": 30_000, "chrUn_é": 9_000}
    truth = random_store(tmp_path / "db", 0, lengths, 1024, 1 << 16, one_score)
    store = Store(truth.path)
    for targets in list(lengths), ["chr1:9,000-11,000", "2:9,900-10,100"], []:
        intervals = regions.pooled_intervals(store, targets)
        plain = frame_tsv(pl.concat(regions.region_frames(store, intervals)))
        assert b"".join(region_tsv(store, intervals)) == plain


def test_one_variant_loads_no_heavy_library(world):
    program = f"""
import sys
from regscore.cli import cli
cli(["query", {str(world.path)!r}, "chr1:1:A:G", "chr1:1:N:NT"], standalone_mode=False)
print({{"pandas", "polars", "pyarrow", "xarray", "zarr", "httpx", "numba"}} & set(sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert result.stdout.endswith(b"\nset()\n") and b"\tscored\t" in result.stdout
