import csv
import gzip
import io
import itertools
import random
import subprocess

import numpy as np
import polars as pl
import pytest

import regscore
from linked_store import CODING, LENGTHS, site, vcf_text
from naive_family import check_table, expected_rows, read_alts
from regscore.genes import resolve_genes
from regscore.genome.contigs import HUMAN, Contigs, to_loci
from regscore.genome.intervals import Intervals, Regions
from regscore.rank import Filters, rank_variants, read_pedigree
from regscore.store.manifest import DatabaseInfo, Provenance
from regscore_builder.store import StoreWriter, new_release
from support import needs, run

TRIO = ("child", "dad", "mum")
PED = "f child dad mum {sex} 2\nf dad 0 0 1 1\nf mum 0 0 2 1\n"
SEX_CODES = {"male": 1, "female": 2, None: 0}


@pytest.fixture(scope="module")
def db(truth):
    return regscore.open(truth.path)


def pedigree(text=PED, sex="male"):
    return read_pedigree(io.BytesIO(text.format(sex=SEX_CODES[sex]).encode()), "in.ped")


def ranked(db, text, genes=None, ped=PED, sex="male", **filters):
    panel = resolve_genes(db.store, genes) if genes else None
    people = ped and pedigree(ped, sex)
    source = io.BytesIO(text.encode())
    return rank_variants(db, source, panel, Filters(**filters), pedigree=people, assembly="hg19")


def sparse_store(folder, places, genes=()):
    """hg19 with scores at these (contig, 1-based position) alone, and no reference bases."""
    contigs = Contigs([*HUMAN, "MT"], [*(hg19 for _, hg19, _ in HUMAN.values()), 16_569])
    loci = to_loci([contigs.index(chrom) for chrom, _ in places], [pos - 1 for _, pos in places])
    regions = Regions.of(Intervals.at(loci).merged())
    with new_release(folder) as staged:
        writer = StoreWriter(staged)
        writer.append(
            "score", np.random.default_rng(0).integers(1, 10_001, regions.size, np.uint16)
        )
        writer.append("ref", np.full(regions.size, ord("N"), np.uint8))
        if genes:
            names, chroms, starts, ends = zip(*genes, strict=True)
            texts = {"name": np.array(names, object), "id": np.full(len(names), "", object)}
            spans = {
                "contig": contigs.indices(chroms),
                "start": np.array(starts),
                "end": np.array(ends),
            }
            writer.add_table("genes", texts | spans | {"strand": np.ones(len(names), np.int8)})
        provenance = Provenance(command="import", versions={})
        about = DatabaseInfo(
            name="sparse", assembly="hg19", reference_complete=True, provenance=provenance
        )
        writer.finish(about, contigs, regions)
    return regscore.open(folder)


def random_trio(truth, seed, count):
    chance, rows = random.Random(seed), []
    places = [(chrom, at) for chrom in ("chr1", "chr2") for at in range(LENGTHS[chrom])]
    places = chance.sample(places, count) + [("chr1", CODING[0] + at) for at in range(seed % 3)]
    for chrom, at in dict.fromkeys(places):
        row, child = site(truth, chrom, at), ["0/1", "0/1", "0|1", "1|0", "1/1", "./1", "0/0"]
        parents = ["0/0"] * 4 + ["0/1", "0/1", "1/1", "./.", "0/."]
        if chance.random() < 0.1:
            row["alt"] += "," + site(truth, chrom, at, True)["alt"]
            child, parents = ["1/2", "2|1", "0/2"], [*parents, "0/2"]
        extra = chance.choice([":5:.:.", ":9:.:.", ":.:0|1:7", ":.:1|0:7", ""])
        quality = [":30:99"] * 6 + [":9:99", ":30:19", ":10:20", ":.:99", ""]
        row["calls"] = [
            f"{chance.choice(child)}:30:99{extra}",
            *(chance.choice(parents) + chance.choice(quality) for _ in range(2)),
        ]
        rows.append(row | {"format": "GT:DP:GQ:PS:PGT:PID"})
    return vcf_text(rows, TRIO)


@pytest.mark.parametrize("genes", [None, ["APP", "SELENON"]])
def test_inheritance_equals_one_pair_at_a_time(db, truth, genes, monkeypatch):
    monkeypatch.setattr("regscore.io.variants.reader.BLOCK_BYTES", 4000)
    seen = set()
    for seed, count in enumerate([15, 20, 25, 30, 40, 60, 300]):
        monkeypatch.setattr("regscore.rank.partners._FEW_GENES", seed % 2 * 100)
        text = random_trio(truth, seed, count)
        ranking = ranked(db, text, genes)
        listed = genes and ranking.panel.genes
        expected = expected_rows(db, read_alts(text.splitlines(), "male"), listed)
        for table in ranking.tables().values():
            check_table(table, expected)
            seen |= set(table["inheritance", "partner_phase"].rows())
        kept = ranked(db, text, genes, inheritance=("compound", "de_novo"))
        wanted = ranking.variants.filter(pl.col("inheritance").is_in(["compound", "de_novo"]))
        assert kept.variants.drop("rank").equals(wanted.drop("rank"))
        read, *reasons = (count for _, _, count in kept.summary())
        assert read == sum(reasons)
    assert {("compound", "trans"), ("inherited", "unknown"), ("de_novo", "trans")} <= seen


@pytest.mark.parametrize("sex", SEX_CODES)
def test_x_y_and_the_pseudoautosomal_regions_follow_sex(tmp_path, sex):
    starts = [
        ("1", 100),
        ("X", 100_000),
        ("X", 2_699_521),
        ("Y", 20_000),
        ("Y", 3_000_000),
        ("MT", 9),
    ]
    parents = ["0/0:30", "0/1:30", "1/1:30", "0:30", "1:30", "./.:0", "0/0:3"]
    trios = list(itertools.product(["0/1:30", "1/1:30", "1:30", "./1:30"], parents, parents))
    rows = [
        {
            "chrom": chrom.replace("MT", "chrM"),
            "pos": first + at,
            "ref": "A",
            "alt": "G",
            "calls": calls,
        }
        for chrom, first in starts
        for at, calls in enumerate(trios)
    ]
    db = sparse_store(tmp_path / "db", [(row["chrom"], row["pos"]) for row in rows])
    lines = [line for line in vcf_text(rows, TRIO).splitlines() if "##contig" not in line]
    table = ranked(db, "\n".join(lines), sex=sex).variants
    found = {
        row[:4]: row[4:]
        for row in table[
            "chrom", "pos", "ref", "alt", "zygosity", "inheritance", "inherited_from"
        ].rows()
    }
    assert found == {alt.key: (alt.zygosity, alt.kind, alt.origin) for alt in read_alts(lines, sex)}

    def kind(chrom, first, *calls):
        return found[chrom, first + trios.index(calls), "A", "G"][1]

    if sex == "male":
        assert kind("X", 2_699_521, "1/1:30", "0/0:30", "0/1:30") == "hemizygous"
        assert kind("X", 2_699_521, "1/1:30", "./.:0", "0/0:30") == "de_novo"
        assert kind("X", 2_699_521, "1/1:30", "0/0:30", "0/0:3") == "hemizygous"
        assert kind("Y", 3_000_000, "1:30", "0:30", "./.:0") == "de_novo"
    else:
        assert kind("X", 2_699_521, "0/1:30", "./.:0", "0/0:30") == "unknown"
    assert kind("X", 100_000, "1/1:30", "0/1:30", "0/1:30") == "homozygous"


@needs("bcftools")
def test_the_real_trio(shared_data, tmp_path):
    """Every variant has a score, and each 65 kb is a gene."""
    vcf, ped = (
        shared_data / "genomes" / name for name in ("ashk-trio.b37.vcf.gz", "ashk-trio.ped")
    )
    alts = read_alts(gzip.decompress(vcf.read_bytes()).decode().splitlines(), "male")
    places = [(alt.key[0], alt.key[1] + at) for alt in alts for at in range(len(alt.key[2]))]
    genes = {(f"G{c}_{pos >> 16}", c, pos >> 16 << 16, (pos >> 16) + 1 << 16) for c, pos in places}
    db = sparse_store(tmp_path / "db", places, sorted(genes))
    table = rank_variants(db, vcf, pedigree=read_pedigree(ped)).variants
    check_table(table, expected_rows(db, alts))
    assert table.height > 5000 and table["inheritance"].n_unique() == 5

    sure = [f'GT[{n}]="RR" && FMT/DP[{n}]>=10 && FMT/GQ[{n}]>=20' for n in (1, 2)]
    for kind, expression in [
        ("de_novo", " && ".join(['GT[0]="het"', *sure])),
        ("homozygous", 'GT[0]="AA"'),
    ]:
        script = f"""bcftools norm -m- {vcf} | bcftools view -f PASS,. -e 'ALT~"[*<]"' |
            bcftools view -H -i '{expression}'"""
        lines = subprocess.check_output(["bash", "-eo", "pipefail", "-c", script], text=True)
        theirs = [tuple(line.split("\t")[at] for at in (0, 1, 3, 4)) for line in lines.splitlines()]
        printed = run("rank", tmp_path / "db", vcf, "--ped", ped, "--inheritance", kind).stdout
        rows = csv.DictReader(io.StringIO(printed), delimiter="\t")
        ours = [(row["chrom"], row["pos"], row["ref"], row["alt"]) for row in rows]
        assert sorted(ours) == sorted(theirs) != []


@pytest.fixture(scope="module")
def pair(truth):
    """A variant in an enhancer of APP, and a coding one in APP."""
    place = next(place for place, base in truth.bases.items() if base.genes == {"APP"})
    return site(truth, *place), site(truth, "chr1", CODING[0] + 5)


def test_the_partner_may_be_coding_but_not_common(db, pair):
    def row(info):
        calls = [["0/1:30", "0/1:30", "0/0:30"], ["0/1:30", "0/0:30", "0/1:30"]]
        rows = [
            pair[0] | {"calls": calls[0], "info": "F=0"},
            pair[1] | {"calls": calls[1], "info": info},
        ]
        return ranked(db, vcf_text(rows, TRIO), frequency_field="F").variants.row(0, named=True)

    assert (
        row("F=0.001").items()
        >= {
            "sample": "child",
            "inheritance": "compound",
            "father_genotype": "0/1",
            "mother_genotype": "0/0",
            "partner": "{chrom}:{pos}:{ref}:{alt}".format_map(pair[1]),
            "partner_gene": "APP",
            "partner_status": "coding",
        }.items()
    )
    assert (row("F=0.2")["inheritance"], row("F=0.2")["partner"]) == ("inherited", None)


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        (["0/1:.", "0/1:."], ("unknown", "unknown")),
        (["0|1:5", "1|0:5"], ("compound", "trans")),
        (["0|1:5", "1|0:6"], ("unknown", "unknown")),
        (["0|1:5", "0|1:5"], ("unknown", None)),
    ],
)
def test_one_sample_has_only_its_phase(db, pair, calls, expected):
    rows = [
        row | {"calls": [call], "format": "GT:PS"} for row, call in zip(pair, calls, strict=True)
    ]
    assert (
        ranked(db, vcf_text(rows), ped=None).variants["inheritance", "partner_phase"].row(0)
        == expected
    )


def test_a_missing_parent_makes_no_de_novo_and_is_named(truth, pair, tmp_path):
    (tmp_path / "in.vcf").write_text(
        vcf_text([pair[0] | {"calls": ["0/0:30", "0/1:30"]}], ["mum", "child"])
    )
    (tmp_path / "in.ped").write_text(PED.format(sex=2))
    result = run("rank", truth.path, tmp_path / "in.vcf", "--ped", tmp_path / "in.ped")
    assert "\tchild\theterozygous\tunknown\t" in result.stdout
    assert "the father dad is not in the file" in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "\ufefff\tchild\tdad\tmum\t1\t2\r\nf\tdad\t0\t0\t1\t1\r\nf\tmum\t0\t0\t2\t1\r\n\r\n",
        "#Family ID\tIndividual ID\tPaternal ID\tMaternal ID\tSex\tPhenotype\n"
        + PED.replace(" ", "\t"),
        "FID,IID,MAT,PAT,SEX,PHENO\nf,child,mum,dad,M,affected\nf,dad,,,male,1\nf,mum,.,.,F,-9\n",
        PED.replace("\n", "  A A\n"),
        PED.replace("\n", ".0\n"),
    ],
)
def test_ped_files_as_people_write_them(text):
    assert pedigree(text) == pedigree()


@pytest.mark.parametrize(
    ("ped", "filters", "message"),
    [
        (
            PED.replace("0 1 1", "0 1 2").replace("f dad 0", "f dad x"),
            {},
            "several children are affected; choose one of child, dad",
        ),
        (PED.replace("{sex} 2", "1 1"), {}, "marks none with phenotype 2"),
        (PED.replace("dad mum", "mum dad"), {}, "father mum is female"),
        (PED.replace("dad mum", "child mum"), {}, "three people"),
        (PED.replace("{sex} 2", "1 yes?"), {}, "line 1: .*phenotype"),
        ("f a b c 1 2\n", {}, "has a, but the samples are child, dad, mum"),
        ("f child dad mum 1 2\n", {"sample": "dad"}, "no row for the sample dad"),
        (None, {"sample": "child", "inheritance": ("de_novo",)}, "give --ped"),
        (PED, {"inheritance": ("recessive",)}, "no kind of inheritance"),
    ],
)
def test_a_family_that_does_not_fit_is_refused(db, pair, ped, filters, message):
    with pytest.raises(regscore.InputError, match=message):
        ranked(db, vcf_text(pair, TRIO), ped=ped, **filters)


def test_people_named_like_columns_are_no_header():
    people = pedigree("family sample father mother 1 2\nfamily father 0 0 1 1\n")
    assert list(people) == ["sample", "father"] and people["sample"].mother == "mother"


def test_a_copy_number_stands_in_for_an_uncalled_genotype(db):
    def found(alt, *copies):
        calls = [f"./.:{number}" for number in copies]
        row = {"chrom": "chr1", "pos": 5000, "ref": "N", "alt": alt, "info": "END=6000"}
        text = vcf_text([row | {"format": "GT:CN", "calls": calls}], TRIO)
        return ranked(db, text).structural["zygosity", "inheritance"].rows()

    assert found("<CNV>", 0, 1, 1) == [("homozygous", "homozygous")]
    assert found("<DEL>", 1, 2, 2) == [("heterozygous", "de_novo")]
    assert found("<DEL>", 1, 2, ".") == [("heterozygous", "unknown")]
    assert found("<CNV>", 3, 3, 2) == [("unknown", "inherited")]
    assert found("<CNV>", 2, 1, 1) == found("<DUP>", 1, 2, 2) == found("<CNV>", ".", 2, 2) == []
