import csv
import gzip
import io
import json
import subprocess
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import regscore
from linked_store import CODING, ELEMENTS, GENES, LENGTHS, MARKUP, site, snv, vcf_text
from naive_rule import published_world, random_world
from regscore.genes import resolve_genes
from regscore.rank import Filters, rank_variants
from regscore.rank.wording import why_empty
from regscore.store.manifest import EvidenceBand, Validation
from support import needs, random_store, run

GENOTYPES = ["0/1", "1|1", "0/0", "./.", "./1", "1", "0", ".", "|0|1", "0/0/1"]
AF = "##INFO=<ID=AF,Number=A,Type=Float>"


@pytest.fixture(scope="module")
def db(truth):
    return regscore.open(truth.path)


@pytest.fixture(scope="module")
def places(truth):
    return list(truth.bases)


def ranked(db, rows, genes=None, samples=("proband",), header=(), **filters):
    panel = resolve_genes(db.store, genes) if genes else None
    text = vcf_text(rows, samples, header).encode()
    return rank_variants(db, io.BytesIO(text), panel, Filters(**filters), name="in.vcf")


def random_rows(truth, seed, count):
    """SNVs, indels, SVs and rows with two ALTs, with every kind of call, FILTER and frequency."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        chrom = str(random.choice(["chr1", "chr2"]))
        at = int(random.integers(0, LENGTHS[chrom] - 1000))
        row = site(truth, chrom, at, random.random() < 0.4, id=f"v{number}")
        calls, info = GENOTYPES, []
        match random.integers(10):
            case 0:
                row["ref"], row["alt"] = truth.genome[chrom][at : at + 30], row["ref"]
            case 1:
                row["alt"] = row["ref"] + "TTA"
            case 2:
                row["alt"], info = "<DEL>", [f"END={at + 900}"]
            case 3:
                row["alt"], calls = row["alt"] + ",*", ["1/2", "0/2", "0/1"]
        values = random.choice(["0.5", "0.01", "1e-05", "."], row["alt"].count(",") + 1)
        row["info"] = ";".join(["XAF=1", *info, *[f"AF={','.join(values)}"] * (number % 5 > 0)])
        row["filter"] = random.choice(["PASS", "PASS", ".", "LowQual"])
        rows.append(row | {"calls": [f"{random.choice(calls)}:7"]})
    return rows


def naive_ranking(db, rows, genes):
    """The counts, and the scored alleles that pass every filter, one allele at a time."""
    counts, kept = Counter(), []
    for row in rows:
        info = dict(pair.split("=") for pair in row["info"].split(";"))
        genotype = row["calls"][0].split(":")[0]
        for number, alt in enumerate(row["alt"].split(","), 1):
            answer = db.score(row["chrom"], row["pos"], row["ref"], alt, info.get("END"))
            frequency = info.get("AF", ".,.").split(",")[number - 1]
            if str(number) not in genotype:
                reason = "not_carried"
            elif row["filter"] == "LowQual":
                reason = "failed_filter"
            elif frequency != "." and float(frequency) > 0.01:
                reason = "too_frequent"
            elif answer.status != "scored":
                reason = answer.status
            elif genes and not set(genes) & set(answer.genes):
                reason = "unlinked"
            else:
                reason = "structural" if answer.kind == "sv" else "ranked"
                kept.append((reason, row["id"], answer.score, answer.percentile, genotype))
            counts.update(["alleles", reason])
    return counts, kept


@pytest.mark.parametrize("genes", [None, ["APP"], ["APP", "SELENON"]])
def test_ranking_equals_one_allele_at_a_time(db, truth, genes, monkeypatch):
    monkeypatch.setattr("regscore.io.variants.reader.BLOCK_BYTES", 3000)
    monkeypatch.setattr("regscore.rank.describe._ROWS_AT_ONCE", 25)
    rows = random_rows(truth, 1, 900)
    ranking = ranked(db, rows, genes, frequency_field="AF")
    counts, kept = naive_ranking(db, rows, genes)
    assert +Counter(ranking.counts | {"nearby": 0}) == counts
    found = []
    for reason, table in (("ranked", ranking.variants), ("structural", ranking.structural)):
        assert table.height > 5
        assert table["rank"].to_list() == list(range(1, table.height + 1))
        assert table["score"].is_sorted(descending=True)
        found += [(reason, *row) for row in table["id", "score", "percentile", "genotype"].rows()]
    assert sorted(found) == sorted(kept)


def test_the_order_of_the_file_does_not_matter(db, truth):
    rows = random_rows(truth, 2, 600)
    assert ranked(db, rows).variants.equals(ranked(db, rows[::-1]).variants)


def test_elements_and_links(db, truth):
    ranking = ranked(db, random_rows(truth, 3, 500))
    for row in ranking.variants.to_dicts() + ranking.structural.to_dicts():
        chrom, start = row["chrom"], row["scored_pos"] - 1
        own, end = truth.bases[chrom, start].row, start + 1
        while (base := truth.bases.get((chrom, start - 1))) and base.row == own:
            start -= 1
        while (base := truth.bases.get((chrom, end))) and base.row == own:
            end += 1
        assert row["element"] == f"{chrom}:{start + 1}-{end}"
        assert row["element_sources"] == ELEMENTS[own][0]
        if row["kind"] in ("snv", "sv"):
            span = range(row["pos"] - 1, row["end"] + 1 if row["end"] else row["pos"])
            sources = {}
            for base in filter(None, (truth.bases.get((chrom, at)) for at in span)):
                _, genes, links = ELEMENTS[base.row]
                for gene, names in zip(genes.split("|"), links.split("|"), strict=True):
                    sources.setdefault(gene, set()).update(names.split(","))
            sources.pop("", None)
            assert (row["genes"] or "") == "|".join(sorted(sources))
            expected = "|".join(",".join(sorted(sources[gene])) for gene in sorted(sources))
            assert (row["links"] or "") == expected


@settings(max_examples=25)
@given(st.sets(st.sampled_from(GENES[:5]), min_size=1), st.integers(0, 9000))
def test_nearby_variants_are_high_unlinked_and_near(db, truth, places, genes, distance):
    chosen = places[::40]
    rows = [site(truth, *place) for place in chosen]
    ranking = ranked(
        db, rows, [gene[0] for gene in genes], near_distance=distance, near_percentile=70
    )
    expected = {}
    for chrom, at in chosen:
        base = truth.bases[chrom, at]
        gaps = [max(s - at - 1, at - e, 0) for _, _, c, s, e in genes if f"chr{c + 1}" == chrom]
        unlinked = base.genes.isdisjoint(ranking.panel.genes)
        if unlinked and base.percentiles[0] >= 70 and min(gaps, default=1e9) <= distance:
            expected[chrom, at + 1] = min(gaps)
    found = ranking.nearby["chrom", "pos", "distance"].rows()
    assert {(chrom, pos): gap for chrom, pos, gap in found} == expected


def test_the_browser_link_names_the_assembly_as_ucsc_does(db, truth, places):
    chrom, at = places[500]
    link = ranked(db, [site(truth, chrom, at) | {"chrom": "1"}]).variants["ucsc"][0]
    assert (
        link
        == f"https://genome.ucsc.edu/cgi-bin/hgTracks?db=hg19&position=chr1:{at - 99}-{at + 101}"
    )


def test_coding_variants_are_not_assessed(db, truth):
    ranking = ranked(db, [site(truth, "chr1", CODING[0] + 5)])
    assert ("coding", "coding or splice site: not assessed", 1) in ranking.summary()
    assert ranking.variants.is_empty()
    assert "1 coding or splice site: not assessed. This rules out no gene" in why_empty(ranking)


def test_what_has_no_score_in_a_listed_gene_is_listed(db, truth):
    bare = [at for at in range(LENGTHS["chr1"]) if ("chr1", at) not in truth.bases]
    intronic, beyond = (next(at for at in bare if at >= start) for start in (2_600, 3_000))
    rows = [
        site(truth, "chr1", intronic, id="intronic"),
        site(truth, "chr1", beyond, id="beyond"),
        site(truth, "chr1", CODING[0], id="coding"),
        site(truth, "chr1", CODING[0] + 1, id="absent", calls=["0/0"]),
        site(truth, "chr1", 1_000, id="deletion", info="END=4000") | {"alt": "<DEL>"},
        site(truth, "chr1", 2_700, id="breakend") | {"alt": "N]chr2:5]"},
    ]
    ranking = ranked(db, rows, ["APP", "APPL1"])
    assert ranking.unassessed["id", "status", "listed", "rank"].rows() == [
        ("deletion", "coding", "APP", None),
        ("coding", "coding", "APP", None),
        *sorted(
            [
                ("intronic", "outside_regions", "APP", None),
                ("breakend", "unsupported", "APP", None),
            ],
            reverse=intronic < 2_700,
        ),
    ]
    assert ranked(db, rows).unassessed.is_empty()


def test_panelapp_ratings_and_regions(truth, tmp_path):
    chrom, at = next(place for place, base in truth.bases.items() if not base.genes)
    linked = next(place for place, base in truth.bases.items() if base.genes == {"APP"})
    (tmp_path / "panel.tsv").write_text(
        "Entity Name\tEntity type\tGene Symbol\tGEL_Status\tPosition Chromosome\t"
        "Position GRCh37 Start\tPosition GRCh37 End\n"
        f"APP\tgene\tAPP\t2\t\t\t\nISCA-1\tregion\t\t3\t1\t{at + 1}\t{at + 1}\n"
        "ISCA-2\tregion\t\t3\t1\t\t\n"
    )
    (tmp_path / "in.vcf").write_text(vcf_text([site(truth, chrom, at), site(truth, *linked)]))
    arguments = ["rank", truth.path, tmp_path / "in.vcf", "--genes", tmp_path / "panel.tsv"]
    result = run(*arguments)
    found = {(row["listed"], row["rating"]) for row in table_of(result.stdout)}
    assert found == {("APP", "amber"), ("ISCA-1", "green")} and "ISCA-2" in result.stderr
    report = run(*arguments, "--format", "html").stdout
    assert '<b>APP</b> <em class="rating amber">' in report and "<b>ISCA-1</b>" in report


@pytest.mark.parametrize("higher", ["worse", "better"])
def test_a_published_score_with_bands_beside_another(tmp_path, higher):
    world, other = published_world(3, higher), random_world(3)
    band = EvidenceBand(name="pathogenic_moderate", likelihood_ratio=4.33, lowest=10)
    figures = {"roc_auc": 0.7, "roc_auc_interval": (0.6, 0.8), "average_precision": 0.2}
    validation = Validation(positives=9, controls=9, verdict="So-so.", evidence=[band], **figures)
    world.write(tmp_path / "main", name="main", validation=validation)
    other.write(tmp_path / "other", name="phylo")
    alleles = [(c, pos, world.stored(c, pos), alt) for c, pos, alt in list(world.published)[::7]]
    lines = ["chrom,pos,ref,alt", *(",".join(map(str, allele)) for allele in alleles)]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    arguments = ["rank", tmp_path / "main", tmp_path / "in.csv", "--with", tmp_path / "other"]
    result = run(*arguments, "--format", "json")
    ranking, second = json.loads(result.stdout), regscore.open(tmp_path / "other")
    scores = [world.published[chrom, pos, alt] for chrom, pos, _, alt in alleles]
    assert ranking["counts"]["no_score"] == scores.count(None) > 0
    expected = sorted((score for score in scores if score is not None), reverse=higher == "worse")
    assert [row["score"] for row in ranking["variants"]] == expected
    for row in ranking["variants"]:
        assert row["evidence"] == (band.name if row["score"] >= 10 else None)
        assert row["phylo_score"] == second.score(*list(row.values())[1:5]).score
    assert table_of(run(*arguments).stdout)[0]["score"] == f"{expected[0]:.3f}"
    for text in (result.stderr, run(*arguments, "--format", "html").stdout):
        assert "So-so." in text and "is not a classification" in text


def test_columns_and_output_names(truth, places, tmp_path):
    row = site(truth, *places[0])
    (tmp_path / "in.tsv").write_text("w\tx\ty\tz\n{alt}\t{ref}\t{pos}\t{chrom}\n".format_map(row))
    for name, read in [("out.csv.gz", pl.read_csv), ("out.parquet", pl.read_parquet)]:
        options = ["--columns", "chrom=z,pos=y,ref=x,alt=w", "-o", tmp_path / name]
        run("rank", truth.path, tmp_path / "in.tsv", *options)
        assert read(tmp_path / name).select(*row).to_dicts() == [row]


def test_samples(db, truth, places):
    rows = [
        site(truth, *places[0], id="mother's", calls=["0/1", "0/0"], format="GT"),
        site(truth, *places[9], id="child's", calls=["0/0", "./1"], format="GT"),
        site(truth, *places[20], id="uncalled", calls=["9", "8"], format="DP"),
    ]
    trio = ("mother", "child")
    assert set(ranked(db, rows, None, trio, sample="child").variants["id"]) == {
        "child's",
        "uncalled",
    }
    assert ranked(db, rows, None, ()).counts["ranked"] == 3
    for sample in (None, "father"):
        with pytest.raises(regscore.InputError, match="one of mother, child with --sample"):
            ranked(db, rows, None, trio, sample=sample)
    with pytest.raises(regscore.InputError, match="no samples"):
        ranked(db, rows, None, (), sample="child")


def test_allele_eleven_is_not_allele_one(db, truth, places):
    ref, alt = snv(truth, *places[300])
    alts = [alt, *(ref + "G" * length for length in range(1, 11))]
    row = site(truth, *places[300], calls=["0/11"]) | {"alt": ",".join(alts)}
    assert ranked(db, [row]).variants["alt"].to_list() == [alts[10]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"calls": ["0/2:3"]}, "'0/2' is not a genotype"),
        ({"calls": ["01-Jan:3"]}, "'01-Jan' is not a genotype"),
        ({"calls": ["3:0/0"], "format": "DP:GT"}, "must begin with GT"),
        ({"info": "AF=0.1,0.2"}, "AF=0.1,0.2 should hold 1 value"),
        ({"info": "AF=rare"}, "'rare'"),
        ({"info": "AF=12"}, "AF=12 is over 1"),
    ],
)
def test_malformed_records_are_refused_with_their_line(db, truth, places, columns, message):
    rows = [site(truth, *places[0]), site(truth, *places[9], **columns)]
    with pytest.raises(regscore.InputError, match=f"in.vcf, line 7: .*{message}"):
        ranked(db, rows, frequency_field="AF")


def test_a_table_with_a_frequency_column(db, truth, places):
    lines = ["chrom,pos,ref,alt,gnomAD"]
    for place, frequency in zip(places[::50], ["0.2", "0.001", ""], strict=False):
        lines.append(",".join([*map(str, site(truth, *place).values()), frequency]))
    source = io.BytesIO("\n".join(lines).encode())
    counts = rank_variants(db, source, None, Filters(frequency_field="gnomAD")).counts
    assert (counts["too_frequent"], counts["ranked"]) == (1, 2)


@pytest.fixture
def vcf(truth, tmp_path):
    path = tmp_path / "patient.vcf"
    path.write_text(vcf_text(random_rows(truth, 4, 300), header=[AF]))
    return path


def table_of(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


def test_the_formats_agree(truth, vcf, tmp_path):
    (tmp_path / "genes").write_text("app, nope, LONELY\n")
    arguments = ["rank", truth.path, vcf, "--genes", tmp_path / "genes", "--frequency-field", "AF"]
    printed = run(*arguments)
    assert "Unknown to the database (1): nope" in printed.stderr
    assert "No linked element (1): LONELY" in printed.stderr
    rows = table_of(printed.stdout)
    assert {row["frequency"] for row in rows} == {".", "0.01", "0.00001"}
    run(*arguments, "-o", tmp_path / "out.json")
    result = json.loads((tmp_path / "out.json").read_text())
    listed = result["variants"] + result["structural"]
    unassessed, rows = rows[len(listed) :], rows[: len(listed)]
    assert [(row["id"], row["table"]) for row in unassessed] == [
        (row["id"], "unassessed") for row in result["unassessed"]
    ]
    assert [(row["id"], float(row["score"])) for row in rows] == [
        (r["id"], r["score"]) for r in listed
    ]
    assert all("APP" in row["genes"] and len(row["links"]) == len(row["genes"]) for row in listed)
    assert result["genes"]["unknown"] == ["nope"]
    assert len(result["nearby"]) == result["counts"]["nearby"] > 0
    best = table_of(run(*arguments, "--top", 2).stdout)
    assert best[:2] == rows[:2] and len(best) == 4 + len(unassessed)


@needs("bcftools")
def test_filters_agree_with_bcftools(truth, vcf, tmp_path):
    rows = [row for row in random_rows(truth, 5, 400) if row["calls"][0][0] != "|"]
    declared = [
        AF,
        "##INFO=<ID=XAF,Number=1,Type=Float>",
        "##INFO=<ID=END,Number=1,Type=Integer>",
        "##FILTER=<ID=LowQual>",
        "##FORMAT=<ID=GT,Number=1,Type=String>",
        "##FORMAT=<ID=DP,Number=1,Type=Integer>",
    ]
    vcf.write_text(vcf_text(rows, header=declared))
    script = f"""bcftools view -Ob -o all.bcf {vcf}
        bcftools norm -m- {vcf} | bcftools view -f PASS,. -e 'AF>0.011' |
        bcftools view -i 'GT~"1"' -G -o kept.vcf"""
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, check=True)
    ours = run("rank", truth.path, tmp_path / "all.bcf", "--frequency-field", "AF").stdout
    theirs = run("rank", truth.path, tmp_path / "kept.vcf").stdout
    assert [row["id"] for row in table_of(ours)] == [row["id"] for row in table_of(theirs)] != []


def test_gzip_on_stdin_and_windows_line_ends(truth, vcf):
    packed = gzip.compress(vcf.read_bytes().replace(b"\n", b"\r\n"))
    assert run("rank", truth.path, "-", stdin=packed).stdout == run("rank", truth.path, vcf).stdout


def test_text_stays_text(truth, tmp_path):
    place = next(place for place, base in truth.bases.items() if MARKUP in base.genes)
    ids = ["=cmd|'/c calc'!A1", "@SUM(1)", '"=1+1"', "</script><b>x"]
    (tmp_path / "in.vcf").write_text(vcf_text([site(truth, *place, id=id_) for id_ in ids]))
    rows = table_of(run("rank", truth.path, tmp_path / "in.vcf").stdout)
    assert {row["id"] for row in rows} == {*(f"'{id_}" for id_ in ids[:3]), ids[3]}
    page = run("rank", truth.path, tmp_path / "in.vcf", "--format", "html").stdout
    assert "<img" not in page and "<b>x" not in page and "&lt;img/src" in page


@pytest.mark.parametrize("suffix", ["tsv", "json", "html"])
def test_a_file_without_records(truth, tmp_path, suffix):
    (tmp_path / "in.vcf").write_text(vcf_text([]))
    result = run("rank", truth.path, tmp_path / "in.vcf", "-o", tmp_path / f"out.{suffix}")
    assert "0  Ranked" in result.stderr
    if suffix == "json":
        assert json.loads((tmp_path / "out.json").read_text())["variants"] == []


def test_refusals_leave_no_output(truth, vcf, tmp_path):
    genes, out = tmp_path / "genes.txt", tmp_path / "out.tsv"
    genes.write_text("NOPE\n")
    for arguments, message in [
        (["--genes", genes, "-o", out], "no listed gene is in the database"),
        (["--assembly", "hg38", "-o", out], "another assembly"),
        (["--max-frequency", "0.1", "-o", out], "needs --frequency-field"),
        (["--genes", genes, "-o", genes], "would be overwritten"),
        (["-o", tmp_path / "out.xlsx"], "cannot be written as xlsx"),
    ]:
        assert message in run("rank", truth.path, vcf, *arguments, fails=True).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["genes.txt", "patient.vcf"]


def test_a_database_without_elements(tmp_path):
    store = random_store(tmp_path / "db")
    at = int(store.regions.starts[0])
    ref = store.genome["chr1"][at]
    (tmp_path / "in.tsv").write_text(f"chr1\t{at + 1}\tx\t{ref}\t{'GTAC'['ACGT'.index(ref)]}\n")
    [row] = table_of(run("rank", store.path, tmp_path / "in.tsv").stdout)
    assert (float(row["score"]), row["element"]) == (store.transition[0] / 10_000, ".")
    assert (
        "Profile"
        not in run("rank", store.path, tmp_path / "in.tsv", "--format", "html").stdout.split(
            "<script>"
        )[0]
    )


def test_a_long_report_is_cut_and_says_so(truth, places, tmp_path):
    (tmp_path / "in.vcf").write_text(vcf_text([site(truth, *place) for place in places[:3000]]))
    page = run("rank", truth.path, tmp_path / "in.vcf", "--format", "html").stdout
    assert "best 1,000 of 3,000" in page
    assert page.count("<tbody data-variant") == 1000
