"""`regscore annotate` on VCF and BCF: right values, unchanged text, and clean refusals."""

import gzip
import io
import random
import re
import subprocess
import sys

import pysam
import pytest

from naive_rule import World, random_site, random_world
from regscore import LimitError
from regscore.annotate import stream
from regscore.io import bgzf
from regscore.io.variants import reader, records
from regscore.store import Store
from support import needs, run

TITLES = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"
OURS = re.compile(rb"(?m)^##(INFO=<ID=REGSCORE|regscore).*\n|;?REGSCORE=[^\t\r\n]*")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return random_world(11).write(tmp_path_factory.mktemp("annotate") / "db", chunk_length=128)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 9000)
    monkeypatch.setattr(stream, "BLOCK_BYTES", 9000)
    monkeypatch.setattr(stream, "_SCATTERED_RECORDS", 300)


def vcf_text(world, sites, lengths=True):
    header = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={c},length={len(bases)}>" for c, bases in world.genome.items() if lengths),
        '##INFO=<ID=END,Number=1,Type=Integer,Description="End">',
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        f"{TITLES}\tFORMAT\tS1\tS2",
    ]
    rows = [
        f"{chrom}\t{pos}\tid{n}\t{ref}\t{','.join(alts)}\t50.123456789\tPASS\t"
        f"{f'END={end}' if end else '.'}\tGT\t0/1\t./."
        for n, (chrom, pos, ref, alts, end) in enumerate(sites)
    ]
    return "\n".join([*header, *rows, ""]).encode()


def random_sites(world, count, **options):
    chance = random.Random(count)
    return [random_site(world, chance, **options) for _ in range(count)]


def snvs(world, count, wrong=0):
    """SNVs at known bases; the first `wrong` have another REF."""
    places = [place for place in world.codes if world.stored(*place) == "A"][:count]
    return [(*at, "C" if n < wrong else "A", ["G"], None) for n, at in enumerate(places)]


def infos(text):
    rows = [line.split("\t") for line in text.decode().splitlines() if not line.startswith("#")]
    return [dict(item.partition("=")[::2] for item in row[7].split(";")) for row in rows]


def annotated(world, text, *options):
    return run("annotate", world.path, "-", *options, stdin=text).stdout_bytes


def refusal(world, tmp_path, text, *options):
    """The message; no output, whole or partial, may be left."""
    (tmp_path / "in.vcf").write_bytes(text)
    before = set(tmp_path.iterdir())
    arguments = (world.path, tmp_path / "in.vcf", "-o", tmp_path / "out.vcf.gz", *options)
    message = run("annotate", *arguments, fails=True).stderr
    assert set(tmp_path.iterdir()) == before
    return message


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_each_alt_gets_the_naive_rules_values(world, small_blocks, order):
    sites = random_sites(world, 1500)
    if order == "sorted":
        sites.sort(key=lambda site: site[:2])
    result = run("annotate", world.path, "-", stdin=vcf_text(world, sites))
    statuses = []
    for (chrom, pos, ref, alts, end), info in zip(sites, infos(result.stdout_bytes), strict=True):
        rows = [world.answer(chrom, pos, ref, alt, end) for alt in alts]
        statuses += [row["status"] for row in rows]
        numbers = {"REGSCORE": "score", "REGSCORE_PCT": "percentile"}
        if any(row["status"] == "scored" and row["kind"] != "snv" for row in rows):
            numbers["REGSCORE_POS"] = "scored_pos"
        for name, column in numbers.items():
            found = [None if value == "." else float(value) for value in info[name].split(",")]
            assert found == [row[column] for row in rows]
        assert info["REGSCORE_STATUS"] == ",".join(row["status"] for row in rows)
        assert info["REGSCORE_GENES"] == ",".join("|".join(row["genes"]) or "." for row in rows)
    counts = re.findall(r"(?m)^  (\w+) +([\d,]+)$", result.stderr)
    assert dict(counts) == {status: f"{statuses.count(status):,}" for status in set(statuses)}


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("columns", [8, 11])
def test_only_info_changes_and_annotating_again_replaces(world, small_blocks, ending, columns):
    text = vcf_text(world, random_sites(world, 300)).replace(b"id7\t", b"caf\xe9 =1\t")
    lines = [b"\t".join(line.split(b"\t")[:columns]) for line in text.splitlines()]
    lines[40:41] = [b"", lines[40] + b"\t"]
    text = ending.join([*lines, b""])
    once = annotated(world, text)
    assert re.sub(rb"PASS\t(?=[\t\r\n])", b"PASS\t.", OURS.sub(b"", once)) == text
    assert b"##regscoreDatabase=world; assembly=sim1;" in once
    assert annotated(world, once) == once


def test_old_fields_are_removed_wherever_they_are(world):
    site = "chrEmpty\t5\t.\tA\tG\t.\t.\t"
    kept = {
        "REGSCORE=0.5;DP=3;REGSCORE_PCT=1;REGSCORE_POS=2;DB": "DP=3;DB;",
        "MY_REGSCORE=1;REGSCORE_2=1;X=REGSCORE=1": "MY_REGSCORE=1;REGSCORE_2=1;X=REGSCORE=1;",
        "REGSCORE_GENES=A|B": "",
        ".": "",
        "": "",
    }
    output = annotated(world, "\n".join([TITLES, *(site + info for info in kept)]).encode())
    ours = "REGSCORE=.;REGSCORE_PCT=.;REGSCORE_STATUS=outside_regions;REGSCORE_GENES=."
    assert output.decode().splitlines()[-5:] == [site + rest + ours for rest in kept.values()]


@pytest.mark.parametrize(
    ("alts", "info", "ends"),
    [
        ("<DEL>", "CIEND=9000;END=40;SVLEN=-5", [40]),
        ("<DEL>", "SVLEN=-30", [40]),
        ("<DUP>", "END=10;SVLEN=30", [40]),
        ("<DEL>,G,<CN3>", "END=310;SVLEN=30,.,300", [40, None, 310]),
        ("<CN0>,<CN2>", "END=40", [40, 40]),
        ("<DEL>", "CIEND=40;END=.", [None]),
    ],
)
def test_a_symbolic_allele_ends_at_end_or_svlen(world, alts, info, ends):
    text = f"{TITLES}\nchr1\t10\t.\tN\t{alts}\t.\t.\t{info}\n".encode()
    with reader.open_variants(io.BytesIO(text)) as file:
        found = records.Records(next(file.blocks()), 8, "").variants(Store(world.path).contigs).ends
    assert found.tolist() == [end or 0 for end in ends]


def test_gene_names_cannot_break_info(tmp_path):
    world = World({"chr1": "A"}, {("chr1", 1): (0, 0)}, {("chr1", 1): ["a;b=c, é%"]})
    output = annotated(world.write(tmp_path / "db"), vcf_text(world, snvs(world, 1)))
    assert infos(output)[0]["REGSCORE_GENES"] == "a%3Bb%3Dc%2C%20é%25"
    assert infos(output)[0]["REGSCORE"] == "0"


@needs("bcftools")
def test_every_container_gives_the_same_records(world, tmp_path):
    sites = [site for site in random_sites(world, 300) if site[0] in world.genome]
    sites.sort(key=lambda site: site[:2])
    text = vcf_text(world, sites)

    def view(data, *options):
        command = ["bcftools", "view", "--no-version", *options]
        return subprocess.run(command, input=data, check=True, capture_output=True).stdout

    expected = view(annotated(world, text), "-H")
    packed = bgzf.compress(text) + bgzf.EOF
    for data in (gzip.compress(text), packed, b"\xef\xbb\xbf" + text, view(text, "-Ob")):
        assert view(annotated(world, data), "-H") == expected
    (tmp_path / "in.bcf").write_bytes(view(text, "-Ou"))
    for name, magic in (("out.vcf.gz", b"##"), ("out.bcf", b"BCF")):
        run("annotate", world.path, tmp_path / "in.bcf", "-o", tmp_path / name)
        data = (tmp_path / name).read_bytes()
        assert gzip.decompress(data).startswith(magic) and data.endswith(bgzf.EOF)
        assert view(data, "-H") == expected
    pysam.tabix_index(str(tmp_path / "out.vcf.gz"), preset="vcf")
    for cut in (view(text, "-Ob")[:-100], view(text, "-Ou")[:-10]):
        assert "truncated or damaged" in refusal(world, tmp_path, cut)


def test_a_real_pipe_and_a_reader_that_stops_early(world):
    command = f"{sys.executable} -m regscore annotate {world.path} - | head -c 12"
    text = vcf_text(world, random_sites(world, 2000))
    result = subprocess.run(command, shell=True, input=text, capture_output=True, timeout=120)
    assert (result.stdout, result.stderr) == (b"##fileformat", b"")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("chr1\t5\t.\tA\tG\t.\t.\t.\tGT\t0/1", "10 tab-separated columns where the header has 11"),
        ("chr1\t5\t.\tA\tG\t.\t.\t.\tGT\t0/1\t0/1chr1\t6", "12 tab-separated columns"),
        ("chr1 5 . A G . . . GT 0/1 0/1", "1 tab-separated columns"),
        *(
            (f"chr1\t{pos}\t.\tA\tG\t.\t.\t.\tGT\t0/1\t0/1", f"in digits, not '{pos}'")
            for pos in ("", "-5", "0x10", "1e+03", "9" * 30)
        ),
        ("chr1\t5\t.\t\tG\t.\t.\t.\tGT\t0/1\t0/1", "REF holds an empty allele"),
        ("chr1\t5\t.\tA\tG,\t.\t.\t.\tGT\t0/1\t0/1", "ALT holds an empty allele"),
        ("\t5\t.\tA\tG\t.\t.\t.\tGT\t0/1\t0/1", "CHROM is empty"),
        ("chr1\t5\t.\tA\tG\t.\t.\t\0\0\tGT\t0/1\t0/1", "binary data"),
        ("##fileformat=VCFv4.2", "a header line among the records"),
        ("chr2\t1502\t.\tA\tG\t.\t.\t.\tGT\t0/1\t0/1", "chr2:1502 lies beyond the contig's 1,500"),
        (f"chr1\t5\t.\tA\t{'G,' * 10_000}T\t.\t.\t.\tGT\t0/1\t0/1", "10,001 ALT alleles"),
        (f"chr1\t5\t.\tA\t{'G' * 10_000_001}\t.\t.\t.\tGT\t0/1\t0/1", "10,000,001 bases"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_bad_row_is_refused_with_its_line(world, tmp_path, small_blocks, row, reason):
    lines = vcf_text(world, snvs(world, 400)).splitlines()
    lines[349] = row.encode()
    message = refusal(world, tmp_path, b"\n".join(lines))
    assert "in.vcf, line 350: " in message and reason in message


def test_cut_and_damaged_files_are_refused(world, tmp_path, small_blocks):
    text = vcf_text(world, random_sites(world, 3000))
    packed, last = bgzf.compress(text), text.count(b"\n")
    flipped = packed[:-50] + bytes([packed[-50] ^ 1]) + packed[-49:] + bgzf.EOF
    for data in (packed, packed[:-50], flipped, gzip.compress(text)[:-50]):
        assert re.search(r"line \d+: .*truncated or damaged", refusal(world, tmp_path, data))
    assert f"line {last}: " in refusal(world, tmp_path, text[:-20])
    assert "no #CHROM line" in refusal(world, tmp_path, text[:60])
    assert "empty" in refusal(world, tmp_path, b"")
    assert "with tabs" in refusal(world, tmp_path, text.replace(b"\t", b" "))
    assert "with tabs" in refusal(world, tmp_path, text.split(b"#")[-1].replace(b"\t", b","))


def test_limits_on_lines_and_on_unpacked_size(world, tmp_path, small_blocks, monkeypatch):
    monkeypatch.setattr(reader, "MAX_LINE_BYTES", 20_000)
    text = vcf_text(world, snvs(world, 5))
    assert "line 14: the line is over" in refusal(world, tmp_path, text + b"A" * 30_000)
    assert "line 1: the line is over" in refusal(world, tmp_path, b"#" * 30_000)
    with pytest.raises(LimitError), reader.open_variants(io.BytesIO(text), max_bytes=500) as file:
        list(file.blocks())


def test_wrong_assemblies_are_refused(world, tmp_path):
    text = vcf_text(world, snvs(world, 5))
    longer = text.replace(b"ID=chr2,length=1500", b"ID=2,assembly=x,length=1501")
    assert "line 3: 2 has 1,501 bases here, but 1,500" in refusal(world, tmp_path, longer)
    assert "given as hg38" in refusal(world, tmp_path, text, "--assembly", "hg38")
    unknown = vcf_text(world, [("NC_1", 5, "A", ["G"], None)])
    assert "no variant is on a contig" in refusal(world, tmp_path, unknown)
    assert "3 of 20 checked" in refusal(world, tmp_path, vcf_text(world, snvs(world, 20, wrong=3)))
    wrong = vcf_text(world, snvs(world, 20, wrong=20))
    assert run("annotate", world.path, "-", stdin=wrong, fails=True).stdout == ""
    assert "16 of 19 checked" in refusal(world, tmp_path, vcf_text(world, snvs(world, 19, 16)))
    for count, differing in ((20, 2), (1, 1)):
        output = annotated(world, vcf_text(world, snvs(world, count, differing)))
        assert output.count(b"=ref_mismatch") == differing
    at_the_telomere = vcf_text(world, [("chr2", 1501, "N", ["<INS>"], None)])
    assert len(infos(annotated(world, at_the_telomere))) == 1


def test_early_mismatches_are_judged_against_the_whole_file(world, small_blocks):
    output = annotated(world, vcf_text(world, snvs(world, 400, wrong=35)))
    assert output.count(b"=ref_mismatch") == 35


def test_another_mitochondrial_length_unmatches_only_that_contig(world):
    sites = [("MT", 1, "N", ["NA"], None), ("MT", 130, "A", ["G"], None), *snvs(world, 1)]
    text = vcf_text(world, sites)
    for length, first in ((b"120", "scored"), (b"131", "unknown_contig")):
        output = annotated(world, text.replace(b"chrM,length=120", b"MT,length=" + length))
        assert [info["REGSCORE_STATUS"] for info in infos(output)][::2] == [first, "scored"]


def test_the_assembly_is_required_where_nothing_vouches_for_it(tmp_path):
    world = random_world().write(tmp_path / "db", reference_complete=False, assembly="hg19")
    bare = vcf_text(world, snvs(world, 3), lengths=False)
    assert "add --assembly hg19" in refusal(world, tmp_path, bare)
    assert annotated(world, bare, "--assembly", "GRCh37").count(b"=scored") == 3
    assert annotated(world, vcf_text(world, snvs(world, 3))).count(b"=scored") == 3


def test_a_file_without_variants_and_an_input_as_output(world, tmp_path):
    path = tmp_path / "in.vcf"
    path.write_bytes(text := vcf_text(world, []))
    assert OURS.sub(b"", annotated(world, text)) == text
    assert OURS.sub(b"", annotated(world, text + b"\n\n")) == text + b"\n\n"
    assert "overwritten" in run("annotate", world.path, path, "-o", path, fails=True).stderr
    assert path.read_bytes() == text
