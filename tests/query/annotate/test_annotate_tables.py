"""Tables as other programs write them: each gives the right score, or is refused."""

import gzip
import io
import json
import random
import time

import polars as pl
import pytest

import regscore
from naive_rule import World
from regscore.errors import InputError
from regscore.io.variants.columns import variants_in
from regscore.io.variants.reader import open_variants
from regscore.io.variants.records import Records
from support import run

GENOME = "".join(random.Random(1).choices("ACGT", k=90)) + "GCATTTTCAG"  # the T's are 94 to 97


def world_of(shift=0):
    world = World({"chr1": GENOME, "chrX": GENOME})
    for chrom in ("chr1", "chrX"):
        for pos in range(1, 100):
            world.codes[chrom, pos] = (pos * 10 + shift, 5000 + pos * 10 + shift)
    return world


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return world_of().write(tmp_path_factory.mktemp("tables") / "db").path


@pytest.fixture(scope="module")
def score(database):
    db = regscore.open(database)
    return lambda *variant: f"{db.score(*variant).score:.4f}"


def annotated(database, text, *options, fails=False):
    result = run("annotate", database, "-", *options, stdin=text.replace("|", "\t"), fails=fails)
    if fails:
        return result.stderr
    header, *rows = (line.split("\t") for line in result.stdout.splitlines())
    assert {len(row) for row in rows} <= {len(header)} == {len(set(header))}
    return {name: [row[at] for row in rows] for at, name in enumerate(header)}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Gene|Entrez_Gene_Id|Chromosome|Start_Position|Ref|Alt\nA|7|1|92|C|T\n", ()),
        ("chrom start end ref alt\n1 91 92 C T\n", ()),
        ("Chr|Start|End|Ref|Alt\n1|92|92|C|T\n", ()),
        ("chr|start|end|position|ref|alt\n1|3|99|92|C|T\n", ()),
        ("1|91|92|C|T\n", ()),
        ("1.0|91.0|92.0|C|T\n", ()),
        ("1|92|92|C|T|het|3|x\n", ()),
        ("1|92|5|C|T\n", ()),
        (" CHR  N BP A1 A2 \n   1 50 92  T  C \n", ()),
        ("CHR N BP A1 A2\n1 50 92 C T\n", ()),
        ("SNP CHR BP GENPOS ALLELE1 ALLELE0\nrs1 1 92 0.01 C T\n", ()),
        ("CHROM GENPOS ALLELE0 ALLELE1\n1 92 T C\n", ()),
        ("chromosome|base_pair_location|effect_allele|other_allele\n1|92|C|T\n", ()),
        ("1|rs1|0.5|92|C|T\n", ()),
        ("##source=PLINKv2.00\n#CHROM|POS|ID|REF|ALT|CM\n1|92|a|C|T|0\n", ()),
        ("# [1]CHROM|[2]POS|[3]REF|[4]ALT\n1|92|C|T\n", ()),
        ("1:92:C:T\n", ()),
        ("variant\nchr1:92C>T\n", ()),
        ("beta,variant_id\n0.5,chr1_92_C_T_b38\n", ()),
        ("MarkerName|Allele1|Allele2\n1:92|t|c\n", ()),
        ("1-92-C-T|0.3\n", ()),
        ("c|n|at|x|y\n1|50|92|T|C\n", ("--columns", "chrom=c,pos=at,ref=y,alt=x")),
        ("chr|pos_hg38|pos_hg19|A1|A2\n1|50|92|T|C\n", ("--columns", "pos=pos_hg19")),
        ("chr|start|ref|alt\n1|91|C|T\n", ("--columns", "start=start")),
        ("chr|pos|new|ref|alt\n1|50|92|C|T\n", ("--columns", "pos=new")),
        ("x|1|50|92|T|C\n", ("--columns", "chrom=2,pos=4,ref=6,alt=5")),
        ("a|b\n1:50:C:T|1:92:C:T\n", ("--columns", "variant=b")),
        ("chrom|pos|ref|alt\n1|92|T|C\n", ("--any-order",)),
    ],
)
def test_layouts(database, text, options):
    rows = annotated(database, text, *options)
    assert (rows["pos"], rows["score"]) == (["92"], ["0.0920"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("chr|pos_hg38|pos_hg19|A1|A2\n1|50|92|T|C\n", "'pos'; the header has: chr, pos_hg38"),
        ("where|at|was|is\n1|92|C|T\n", "no column is named 'chrom'"),
        ("#chr|at|ref|alt\n1|92|C|T\n", "no column is named 'pos'"),
        ("#chr|at|n|ref|alt|q|a|b\n1|92|.|C|T|3|a|b\n", "no column is named 'pos'"),
        ("chr|n|at|ref|alt|note\n1|50|92|C|T\n", "no column is named 'pos'"),
        ("# chr n bp ref alt\n1|50|92|C|T\n", "does not line up"),
        ("chr|pos|effect|baseline\n1|92|T|C\n", "no column is named 'ref'"),
        ("chr|start|ref|alt\n1|92|C|T\n", "counts from 0 or 1"),
        ("chr|bp|position|ref|alt\n1|50|92|C|T\n", "could both be pos"),
        ("chr|pos|pos|ref|alt\n1|50|92|C|T\n", "could both be pos"),
        ("chr|start|end|ref|alt\n1|91|92|C|T\n1|91|92|C|A\n1|93|93|A|T\n", "line 4: start 93"),
        ("chr|start|end|ref|alt\n1|50|92|C|T\n", "do not span"),
        ("a|b\n1:50:C:T|1:92:C:T\n", "both hold variants"),
        ("rs123\nrs456\n", "is an rsID"),
        ("SNP|beta\nrs123|0.5\n", "is an rsID"),
        ("NM_005144.5:c.-218A>G\n", "HGVS on a transcript"),
        ("APP\nFGFR2\n", "not a VCF or a list of variants"),
        ("@read1\nACGT\n+\nIIII\n", "not a VCF or a list of variants"),
        ("%PDF-1.7\n\0\0\n", "not a VCF or a list of variants"),
        ("chr|pos|ref|alt\nNA|NA|C|T\n", "no row has both"),
        ("chr|pos|ref|alt\n1|0|C|T\n", "count from 1"),
    ],
)
def test_refusals(database, text, words):
    assert words in annotated(database, text, fails=True)


@pytest.mark.parametrize(
    "text",
    [
        "Chr|Start|End|Ref|Alt\n1|92|92|C|T\n1|95|96|TT|-\n1|97|97|-|T\n",
        "1|92|92|C|T\n1|95|96|TT|-\n1|97|97|-|T\n",
        "1|91|92|C|T\n1|94|96|TT|-\n1|97|97|-|T\n",
        "Chromosome|Start_Position|End_Position|Reference_Allele|Tumor_Seq_Allele1|Tumor_Seq_Allele2\n"
        "1|92|92|C|T|C\n1|95|96|TT|TT|-\n1|97|98|-|-|T\n",
    ],
)
def test_empty_alleles_score_as_anchored_ones(database, score, text):
    expected = [score("1", 92, "C", "T"), score("1", 93, "ATT", "A"), score("1", 93, "A", "AT")]
    assert annotated(database, text)["score"] == expected
    vcf = run("annotate", database, "-", "-O", "vcf", stdin=text.replace("|", "\t")).stdout
    assert "\t94\t.\tNTT\tN\t" in vcf and "\t97\t.\tN\tNT\t" in vcf
    assert annotated(database, vcf.replace("|", "/"), "-O", "tsv")["score"] == expected


TITLES = {
    "chrom": ["chrom", "CHR", "#Chromosome", "contig", "kromosom"],
    "pos": ["pos", "BP", "Position", "base_pair_location", "Start_Position", "pos_hg19", "coord"],
    "ref": ["ref", "REF", "Reference_Allele", "A2", "other_allele", "from"],
    "alt": ["alt", "Alt", "Tumor_Seq_Allele2", "A1", "effect_allele", "to"],
}
DECOYS = ["N", "Entrez_Gene_Id", "pos_hg38", "cDNA_position", "start", "end", "length"]
ALLELE_DECOYS = ["ancestral", "major", "minor"]


def test_shuffled_renamed_and_added_columns_give_the_right_score_or_a_refusal(database, score):
    rng, outcomes = random.Random(0), []
    for _ in range(120):
        places = rng.sample(range(1, 90), rng.randint(1, 6))
        alts = [rng.choice("ACGT".replace(GENOME[pos - 1], "")) for pos in places]
        refs = [GENOME[pos - 1] for pos in places]
        given = {"chrom": ["1"] * len(places), "pos": places, "ref": refs, "alt": alts}
        titles = {key: rng.choice(names) for key, names in TITLES.items()}
        columns = [(titles[key], values) for key, values in given.items()]
        # Each decoy is a position with the same base, so that no check of REF can expose it.
        for title in rng.sample(DECOYS, rng.randint(0, 3)):
            same = ([at for at in range(1, 90) if GENOME[at - 1] == ref] for ref in refs)
            columns.append((title, [rng.choice(choices) for choices in same]))
        columns += [
            (title, rng.choices("ACGT", k=len(refs)))
            for title in ALLELE_DECOYS[: rng.randint(0, 3)]
        ]
        rng.shuffle(columns)
        separator = rng.choice("\t,; ")
        lines = zip(*([title, *values] for title, values in columns), strict=True)
        text = "".join(separator.join(map(str, line)) + "\n" for line in lines)
        expected = [score("1", *each) for each in zip(places, refs, alts, strict=True)]
        mapped = ",".join(f"{key}={title}" for key, title in titles.items())
        rows = annotated(database, text, "--columns", mapped)
        assert rows["score"] == expected, text
        try:
            with open_variants(io.BytesIO(text.encode())) as file:
                list(file.blocks())
        except InputError:
            outcomes.append("refused")
            continue
        rows = annotated(database, text)
        assert rows["score"] == expected, text
        outcomes.append("right")
    assert min(outcomes.count("right"), outcomes.count("refused")) > 15


def test_the_users_columns_pass_unchanged_but_for_formulas(database):
    cells = ["-Inf", "+-?+", "-", "NA", "", "1e-320", "-1.5E+3", "007", "a b", "+inf", "--??"]
    formulas = ["=1+1", "@x", "-2+3", "+cmd", "-A1"]
    text = "CHR|BP|effect_allele|other_allele|note\n"
    text += "".join(f"1|92|C|T|{cell}\n" for cell in cells + formulas)
    rows = annotated(database, text)
    assert rows["note"] == cells + [f"'{each}" for each in formulas]
    assert [rows[title][0] for title in ("CHR", "BP", "effect_allele")] == ["1", "92", "C"]
    written = run("annotate", database, "-", "-O", "csv", stdin=text.replace("|", "\t")).stdout
    assert [line.rpartition(",")[2] for line in written.splitlines()[1:]] == rows["note"]


def test_quotes_comments_and_short_rows_do_not_shift_cells(database):
    text = (
        'a,chr,pos,ref,alt,b,c\n"x,""y""",1,92,C,"T,A",2,3\n# note\nz,1,92,C,T\nw, 1, 92,C,T,4,5,\n'
    )
    rows = annotated(database, text)
    assert rows["a"] == ['x,"y"', 'x,"y"', "z", "w"]
    assert (rows["b"], rows["c"]) == (["2", "2", "", "4"], ["3", "3", "", "5"])


def test_either_order(database, score):
    pairs = ["92|C|T", "92|T|C", "92|A|G", "92|CG|C", "93|A|AT", "100|G|A", "NA|A|G", "92|I|D"]
    text = "chrom|pos|ref|alt\n" + "".join(f"1|{pair}\n" for pair in pairs)
    rows = annotated(database, text, "--any-order")
    assert rows["status"] == [
        *("scored", "scored", "ref_mismatch", "scored", "ambiguous"),
        *("outside_regions", "no_position", "unsupported"),
    ]
    assert rows["reference_allele"] == ["C", "C", ".", "C", ".", ".", ".", "."]
    assert rows["score"][:5] == ["0.0920", "0.0920", ".", score("1", 92, "C", "CG"), "."]
    assert rows["ref"] == [pair.split("|")[1] for pair in pairs]
    assert rows["alt"] == [pair.split("|")[2] for pair in pairs]
    assert (rows["chrom"][6], rows["pos"][6]) == ("1", ".")
    assert "write a table" in annotated(database, text, "--any-order", "-O", "vcf", fails=True)


def test_plinks_numbers_and_rows_without_a_place(database):
    bim = "23|a|0|92|T|C\n25|b|0|92|C|T\n0|c|0|0|A|G\n1|d|0|0|A|G\n24|e|0|92|T|C\n"
    statuses = ["scored", "scored", "no_position", "no_position", "unknown_contig"]
    assert annotated(database, bim)["status"] == statuses
    ids = annotated(database, "rs1\n1:92:C:T\nNM_1.1:c.-5A>G\n")
    assert ids["status"] == ["no_position", "scored", "no_position"]
    assert ids["id"] == ["rs1", "1:92:C:T", "NM_1.1:c.-5A>G"]


def test_a_second_database_keeps_the_first_ones_scores(database, tmp_path):
    other = world_of(shift=1).write(tmp_path / "other").path
    once = run("annotate", database, "-", stdin="1 92 C T\n").stdout
    rows = annotated(other, once)
    assert (rows["score"], rows["input_score"]) == (["0.0921"], ["0.0920"])


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ("chrom|pos|ref|alt|FILTER|GT\n1|92|C|T|low|0/0\n1|92|C|A|PASS|0/1\n", ["0/0", "0/1"]),
        ("CHROM|POS|REF|ALT|FILTER|a.GT\n1|92|C|T|low|C/C\n1|92|C|A|PASS|C/A\n", ["0/0", "0/1"]),
        ("chr|pos|ref|alt|filter|zygosity\n1|92|C|T|low|hom\n1|92|C|A|PASS|het\n", ["1/1", "0/1"]),
        ("1|92|C|T|low|0/0\n1|92|C|A|PASS|0/1\n", ["0/0", "0/1"]),
        ("1|92|.|C|T|.|low|1000g|GT|0/0\n1|92|.|C|A|3|PASS|.|GT|0/1\n", ["0/0", "0/1"]),
        ("1 92 . C T . low . GT:DP 0/0:3\n1 92 . C A . PASS . GT 0/1\n", ["0/0:3", "0/1"]),
    ],
)
def test_filters_and_genotypes_reach_the_records(text, calls):
    with open_variants(io.BytesIO(text.replace("|", "\t").encode())) as file:
        records = Records(next(file.blocks()), file.columns, file.name)
    assert len(file.samples) == 1
    assert records.column(6).to_list() == ["low", "PASS"]
    assert records.column(9).to_list() == calls


def test_a_frame_is_read_as_a_file_is():
    frame = pl.DataFrame(
        {"N": [1, 2], "CHR": [8.0, None], "BP": [5.0, 6.0], "A1": ["A", "C"], "A2": ["G", "T"]}
    )
    rows, unordered = variants_in(frame)
    assert rows.rows() == [("8", 5, "G", "A", None), (".", 0, "T", "C", None)] and unordered
    rows, unordered = variants_in(pl.DataFrame({"id": ["X:1,001-2000:A:<DEL>"]}))
    assert rows.rows() == [("X", 1001, "A", "<DEL>", 2000)] and not unordered


def test_an_output_is_what_its_name_says(database, tmp_path):
    (source := tmp_path / "in.txt").write_text("chr pos ref alt n\n1 92 C T 7\n1 100 G A 8\n")
    readers = {
        "csv": pl.read_csv,
        "csv.gz": lambda path: pl.read_csv(gzip.decompress(path.read_bytes())),
        "parquet": pl.read_parquet,
        "json": lambda path: pl.DataFrame(json.loads(path.read_text())),
    }
    for suffix, read in readers.items():
        run("annotate", database, source, "-o", output := tmp_path / f"out.{suffix}")
        assert read(output).select("score", pl.col("n").cast(int)).rows() == [(0.092, 7), (None, 8)]
    for arguments in (
        ["x.xlsx"],
        ["x.parquet.gz"],
        ["x.vcf", "-O", "tsv"],
        ["x.vcf", "-O", "vcf.gz"],
    ):
        run("annotate", database, source, "-o", tmp_path / arguments[0], *arguments[1:], fails=True)
        assert not (tmp_path / arguments[0]).exists()


def test_small_inputs_cost_little(database):
    began = time.process_time()
    wide = "chrom|pos|ref|alt" + "".join(f"|c{n}" for n in range(20_000)) + "\n"
    rows = annotated(database, wide + ("1|92|C|T" + "|-1" * 20_000 + "\n") * 5)
    assert rows["c19999"] == ["-1"] * 5
    repeated = f"1|92|.|{'C' * 500_000}|{','.join('A' * 10_000)}|.|.|.\n"
    assert "past the limit" in annotated(database, repeated, "-O", "tsv", fails=True)
    for comment in ("##\n", "#\n"):
        assert "over the limit" in annotated(database, comment * 10_000_000, fails=True)
    assert time.process_time() - began < 20
