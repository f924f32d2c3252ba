"""What a database adds to a file: other databases' scores, evidence, and its own story."""

import random
import subprocess

import pytest

import regscore
from naive_rule import World, published_world, random_site, random_world
from regscore.store.manifest import EvidenceBand, Lift, PublishedScore, Validation
from support import needs, run

TITLES = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"
VALIDATION = Validation(
    positives=10,
    controls=100,
    roc_auc=0.9,
    roc_auc_interval=(0.8, 1),
    average_precision=0.5,
    verdict="The model is better\nthan position.",
    evidence=[EvidenceBand(name="pathogenic_moderate", likelihood_ratio=4.33, lowest=0.7)],
)
LIFT = Lift(chain="old.chain", from_assembly="sim0", lost=0.0125)


@pytest.fixture(scope="module")
def worlds(tmp_path_factory):
    folder, lifted = tmp_path_factory.mktemp("beside"), PublishedScore(source="s", lifted=LIFT)
    return [
        random_world(3).write(folder / "main", validation=VALIDATION),
        published_world(3).write(folder / "a", name="cadd-1.7", published=lifted),
        published_world(3, "better").write(folder / "b", name="gpn"),
    ]


def annotated(path, text, *options, fails=False):
    result = run("annotate", path, "-", *options, stdin=text, fails=fails)
    return result.stderr if fails else result.stdout


def vcf(rows, *header):
    lines = ["##fileformat=VCFv4.2", *header, TITLES, *(row.replace(" ", "\t") for row in rows)]
    return "\n".join([*lines, ""])


def number(text):
    return None if text == "." else float(text)


def test_three_databases_give_what_each_gives_alone(worlds):
    chance = random.Random(0)
    sites = [random_site(worlds[0], chance, wrong=0) for _ in range(300)]
    sites = [site for site in sites if site[3] != ["."]]
    text = vcf(
        f"{c} {p} . {r} {','.join(a)} . . {f'END={e}' if e else '.'}" for c, p, r, a, e in sites
    )
    options = "--with", worlds[1].path, "--with", worlds[2].path
    output = annotated(worlds[0].path, text, *options)
    infos = [line.split("\t")[7] for line in output.splitlines() if line[0] != "#"]
    header, *table = (
        row.split("\t")
        for row in annotated(worlds[0].path, text, *options, "-O", "tsv").splitlines()
    )
    rows, bands = iter(table), set()
    databases = [regscore.open(world.path) for world in worlds]
    names = [("REGSCORE", ""), ("REGSCORE_CADD_1_7", "cadd-1.7_"), ("REGSCORE_GPN", "gpn_")]
    for (chrom, pos, ref, alts, end), info in zip(sites, infos, strict=True):
        fields = {
            key: text.split(",") for key, text in (each.split("=") for each in info.split(";"))
        }
        for at, alt in enumerate(alts):
            row = dict(zip(header, next(rows), strict=True))
            answers = [db.score(chrom, pos, ref, alt, end) for db in databases]
            for answer, (key, prefix) in zip(answers, names, strict=True):
                assert number(fields[key][at]) == number(row[f"{prefix}score"]) == answer.score
                assert number(fields[f"{key}_PCT"][at]) == answer.percentile
                assert fields[f"{key}_STATUS"][at] == row[f"{prefix}status"] == answer.status
            band = fields.get("REGSCORE_EVIDENCE", "." * len(alts))[at]
            assert band == row["evidence"] == (answers[0].evidence or ".")
            bands.add(band)
    assert bands == {".", "pathogenic_moderate"}
    assert annotated(worlds[0].path, output, *options) == output
    assert annotated(worlds[0].path, output).count("REGSCORE_GPN=") == len(sites)


def test_the_header_tells_the_verdict_and_the_liftover(worlds):
    header = annotated(worlds[0].path, vcf([]), "--with", worlds[1].path, "--with", worlds[2].path)
    assert "##regscoreValidation=The model is better than position.\n" in header
    assert f"##regscoreLifted_CADD_1_7={LIFT.sentence}\n" in header and "1.25%" in header
    assert "gpn (sim1, simulated data); lower is worse" in header
    assert "##regscoreValidation" not in annotated(worlds[1].path, header)


def test_each_database_orients_alleles_by_its_own_reference(tmp_path):
    genome = {"chr1": "ACGTACGT"}
    main = World(genome, {("chr1", 1): (1, 2)}).write(tmp_path / "a")
    other = World(genome, {("chr1", 6): (3, 4)}).write(tmp_path / "b", name="b")
    row = annotated(main.path, "chr pos A1 A2\n1 6 C T\n", "--with", other.path).splitlines()[1]
    assert "outside_regions" in row and "0.0003" in row


@needs("bcftools")
def test_a_row_without_an_alt_is_left_alone(tmp_path):
    path = World({"chr1": "ACGT"}, {("chr1", 2): (1, 2)}).write(tmp_path / "db").path
    header = "##contig=<ID=chr1,length=4>", '##INFO=<ID=DP,Number=1,Type=Integer,Description="">'
    rows = ["chr1 2 . C . . . .", "chr1 2 . C T . . .", "chr1 3 . G . . . DP=3"]
    output = annotated(path, vcf(rows, *header))
    assert output.replace("\t", " ").splitlines()[-3::2] == rows[::2]
    assert annotated(path, output) == output
    merged = subprocess.run(
        ["bcftools", "norm", "-m+any"], input=output, text=True, capture_output=True
    )
    assert merged.returncode == 0, merged.stderr


def test_what_vouches_for_an_assembly(tmp_path):
    world = World({"chr1": "ACGTACGT", "chrX": "ACGT"}, {("chr1", 2): (1, 2), ("chrX", 2): (3, 4)})
    path, deletion = world.write(tmp_path / "db", assembly="hg19").path, ["1 1 . N <DEL> . . END=3"]
    assert "no REF could be compared" in annotated(path, vcf(deletion), fails=True)
    for line in ("##reference=GRCh38", "##reference=file:///hg19/Homo_sapiens_assembly38.fasta"):
        assert "is on hg38" in annotated(
            path, vcf(deletion, line), "--assembly", "hg19", fails=True
        )
    maf = "NCBI_Build,chr,pos,ref,alt\n38,1,2,C,T\n"
    assert "is on hg38" in annotated(path, maf, fails=True)
    stale = "##reference=GRCh38", "##contig=<ID=1,length=8>"
    for header in (["##reference=human_g1k_v37.fasta"], stale):
        assert "=scored" in annotated(path, vcf(deletion, *header))
    placeholder = "##contig=<ID=23,length=3>"
    assert "has 3 bases here" in annotated(path, vcf(["23 2 . C T . . ."], placeholder), fails=True)
    assert "=0.0003" in annotated(
        path, vcf(["23 2 . C T . . ."], "##source=PLINKv1.90", placeholder)
    )
    assert "count from 1" in annotated(path, vcf(["1 0 . C T . . ."]), fails=True)
