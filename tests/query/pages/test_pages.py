"""The report and the served page, in Chromium."""

import csv
import gzip
import json
import re
import subprocess
from datetime import date

import pytest
from playwright.sync_api import expect

import regscore
from chromium import browser_page
from linked_store import CODING, MARKUP, linked_store, site, vcf_text
from support import needs, run

pytestmark = needs("chromium")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def page():
    with browser_page(width=1100) as page:
        yield page


@pytest.fixture(scope="module")
def patient(simulated):
    return simulated / "patient.vcf.gz"


@pytest.fixture(scope="module")
def simulated_url(start_server, built):
    return str(start_server(built).base_url)


@pytest.fixture(scope="module")
def linked_url(start_server, truth):
    return str(start_server(truth.path).base_url)


def column(page, title, section="ranked"):
    table = page.locator(f"#{section} table")
    number = table.locator("th").all_text_contents().index(title) + 1
    return table.locator(f"tbody tr:first-child td:nth-child({number})").all_text_contents()


def choose(page, selector, path):
    page.set_input_files(selector, path)
    expect(page.get_by_text("Reading")).to_have_count(0)


def rank(page):
    page.locator("button.primary").click()
    page.wait_for_selector("#ranked")


def sort_by(page, title, order):
    page.locator("#ranked").get_by_role("button", name=title).click()
    expect(page.locator("#ranked th", has_text=title)).to_have_attribute("aria-sort", order)


def saved(page, what, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Save {what}").click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def rows_of(path, delimiter="\t"):
    """A saved table's rows, and its notes."""
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter=delimiter))
    notes = [row["rank"] for row in rows if row["rank"].startswith("#")]
    return rows[: len(rows) - len(notes)], notes


def check_sorting_and_profiles(page, expected):
    scores = [f"{row['score']:.4f}" for row in expected]
    assert column(page, "Score") == scores and len(set(scores)) > 2
    first = page.locator("#ranked tbody").first
    button = first.get_by_role("button", name="Profile")
    box = button.bounding_box()
    assert box["x"] + box["width"] <= page.viewport_size["width"]
    button.click()
    expect(first.locator("svg")).to_contain_text(scores[0])
    button.click()
    expect(page.locator("svg")).to_have_count(0)

    sort_by(page, "Variant", "ascending")
    places = sorted((row["chrom"], row["pos"]) for row in expected)
    assert [text.split()[0] for text in column(page, "Variant")] == [f"{c}:{p}" for c, p in places]
    for order, values in (("descending", scores), ("ascending", scores[::-1])):
        sort_by(page, "Score", order)
        assert column(page, "Score") == values


def test_the_report(page, built, patient, tmp_path):
    expected = json.loads(run("rank", built, patient, "--format", "json").stdout)["variants"]
    run("rank", built, patient, "-o", tmp_path / "report.html", "--profiles", 3)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#ranked button.profile")).to_have_count(3)
    expect(page.locator("header .notice")).to_contain_text("simulated")
    expect(page.locator("#filters")).to_contain_text("No frequency filter")
    check_sorting_and_profiles(page, expected)


@needs("pdftotext")
def test_the_printed_report_loses_nothing(page, built, simulated, tmp_path):
    genes = [*regscore.open(built).store.genes()["name"], *(f"NOPE{n}" for n in range(300))]
    (tmp_path / "genes").write_text("\n".join(genes))
    arguments = ["rank", built, simulated / "family.vcf.gz", "--ped", simulated / "family.ped"]
    arguments += ["--genes", tmp_path / "genes", "--frequency-field", "AF", "--top", 5]
    rows = json.loads(run(*arguments, "--format", "json").stdout)["variants"]
    run(*arguments, "-o", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    page.locator("button.profile").first.click()
    labels = page.locator("svg text").all_text_contents()
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    printed = subprocess.check_output(
        ["pdftotext", "-raw", tmp_path / "report.pdf", "-"], text=True
    )
    cells = [
        text
        for row in rows
        for text in (row["element"], row["element_sources"], f"{row['score']:.4f}", *row["links"])
    ]
    assert len(rows) == 5 and len(labels) > 40
    for text in (str(date.today()), "de novo", *genes, *cells, *labels):
        assert "".join(text.split()) in "".join(printed.split())


def test_the_form_offers_what_the_file_has(page, simulated_url, built, simulated, tmp_path):
    page.goto(simulated_url)
    expect(page.get_by_label("Highest frequency")).to_be_hidden()
    assert "Ensembl" not in page.locator("textarea").get_attribute("placeholder")
    choose(page, "#vcf", simulated / "family.vcf.gz")
    options = page.get_by_label("Sample").locator("option")
    expect(options).to_have_text(["Choose…", "PATIENT", "FATHER", "MOTHER"])
    page.locator("button.primary").click()
    expect(page.get_by_role("alert")).to_contain_text("choose one in the Sample list")

    choose(page, "#ped", simulated / "family.ped")
    expect(page.get_by_label("Sample")).to_have_value("PATIENT")
    choose(page, "#gene-file", simulated / "patient_genes.txt")
    rank(page)
    expect(page.locator("#filters")).to_contain_text("AF at most 0.01")
    assert column(page, "Inheritance")[column(page, "ID").index("planted")].startswith("de novo")
    assert max(float(text or 0) for text in column(page, "Frequency")) <= 0.01

    page.fill("textarea", "")
    page.get_by_label("Frequency field").select_option("")
    expect(page.locator("#ranked")).to_have_count(0)
    rank(page)
    expect(page.locator("#filters")).to_contain_text("No frequency filter")
    printed = run("rank", built, simulated / "patient.vcf.gz", "--format", "json").stdout
    check_sorting_and_profiles(page, json.loads(printed)["variants"])
    page.locator("#view").get_by_label("Inheritance").select_option("de_novo")
    expect(page.locator("#ranked .id")).to_have_text(["planted"])
    report = saved(page, "report", tmp_path)
    assert report.name == "family.PATIENT.ranked.html"
    page.goto(report.as_uri())
    assert column(page, "ID") == ["planted"]
    expect(page.locator("#narrowing")).to_contain_text("inheritance de_novo")


def test_a_new_file_forgets_the_last(page, start_server, tmp_path):
    truth = linked_store(tmp_path / "db", reference_complete=False)
    rows = [
        site(truth, *place, info="AF=0.5") | {"ref": "N", "alt": "NA"}
        for place in list(truth.bases)[:200:50]
    ]
    text = vcf_text(rows, header=["##INFO=<ID=AF,Number=A,Type=Float>"])
    for name in ("first.vcf", "second.vcf"):
        (tmp_path / name).write_text(re.sub("##contig.*\n", "", text))
    page.goto(str(start_server(truth.path).base_url))
    choose(page, "#vcf", tmp_path / "first.vcf")
    expect(page.get_by_label("Frequency field")).to_be_disabled()  # this AF is the caller's
    page.get_by_label("This file is on").check()
    rank(page)
    expect(page.locator(".caution")).to_contain_text("only asserted")

    choose(page, "#vcf", tmp_path / "second.vcf")
    expect(page.locator("#ranked")).to_have_count(0)
    expect(page.get_by_role("button", name="Save table")).to_be_hidden()
    page.locator("button.primary").click()
    expect(page.get_by_role("alert")).to_contain_text('tick "This file is on GRCh37"')


def test_every_row_is_sorted_and_narrowed(page, linked_url, truth, tmp_path, monkeypatch):
    monkeypatch.setattr("regscore.rank.report.REPORT_ROWS", 10)
    places = list(truth.bases)[::100]
    (tmp_path / "in.vcf").write_text(vcf_text([site(truth, *place) for place in places]))
    page.goto(linked_url)
    choose(page, "#vcf", tmp_path / "in.vcf")
    rank(page)
    sort_by(page, "Score", "descending")
    page.route("**/page/rankings/*", lambda route: route.fulfill(status=410), times=1)
    sort_by(page, "Score", "ascending")
    bases = sorted((truth.bases[place] for place in places), key=lambda base: base.scores[0])
    assert column(page, "Score") == [f"{base.scores[0]:.4f}" for base in bases[:10]]

    page.get_by_label("Gene", exact=True).fill("app")
    page.get_by_label("Score at least").fill("0.3")
    rows, _ = rows_of(saved(page, "table", tmp_path))
    wanted = [base.scores[0] for base in bases if "APP" in base.genes and base.scores[0] >= 0.3]
    assert [float(row["score"]) for row in rows] == wanted and len(wanted) > 10
    assert column(page, "Score") == [row["score"] for row in rows[:10]]
    expect(page.locator("#ranked h2")).to_contain_text(f"first 10 of {len(wanted)}")


@needs("ssconvert")
def test_the_saved_table_survives_a_spreadsheet(page, linked_url, truth, tmp_path):
    calls = [["1/1:30", "0/1:30", "1/1:30"], ["0/1:30", "0/0:30", "0/1:30"]]
    places = [*list(truth.bases)[::60], ("chr1", CODING[0])]
    rows = [site(truth, *place, id="=1+1", calls=calls[n % 2]) for n, place in enumerate(places)]
    (tmp_path / "in.vcf").write_text(vcf_text(rows, ["kid", "dad", "mum"]))
    (tmp_path / "in.ped").write_text("f kid dad mum 1 2\n")
    page.goto(linked_url)
    choose(page, "#vcf", tmp_path / "in.vcf")
    choose(page, "#ped", tmp_path / "in.ped")
    page.fill("textarea", "APP\nAPPP")
    rank(page)
    sort_by(page, "Variant", "ascending")
    table = saved(page, "table", tmp_path)
    assert table.name == "in.kid.ranked.tsv"
    for source, target in ((table, "book.xlsx"), ("book.xlsx", "back.csv")):
        subprocess.run(["ssconvert", source, target], cwd=tmp_path, check=True, capture_output=True)

    (before, _), (after, notes) = rows_of(table), rows_of(tmp_path / "back.csv", ",")
    sections = [column(page, "Variant", name) for name in ("ranked", "unassessed", "nearby")]
    shown = [text.split()[0] for section in sections for text in section]
    assert [f"{row['chrom']}:{row['pos']}" for row in after] == shown and all(sections)
    assert "# Unknown to the database: APPP" in notes
    assert {row["zygosity"] for row in after} == {"homozygous", "heterozygous"}
    for old, new in zip(before, after, strict=True):
        for name, value in old.items():
            if re.fullmatch(r"\d+\.\d+", value):
                assert float(new[name]) == pytest.approx(float(value), abs=1e-9)
            else:
                assert new[name].lstrip("'").lower() == value.lstrip("'").lower(), name


def test_the_search_box(page, simulated_url, built):
    def search(text):
        page.get_by_role("searchbox").fill(text)
        page.get_by_role("searchbox").press("Enter")

    db, found = regscore.open(built), page.locator("#found")
    page.goto(simulated_url)
    search("sim2")
    expect(found.locator("svg")).to_contain_text("SIM2")
    scores = db.region("SIM2")
    best = f"{max(scores.transition.max(), scores.transversion.max()).item():.4f}"
    expect(found.locator("td.number").first).to_have_text(best)
    assert any(best in title for title in found.locator("svg title").all_text_contents())

    found.locator("button.link").first.click()
    expect(found.get_by_label("Functional profile")).to_contain_text(best)
    expect(found.locator("tr", has_text="Status")).to_contain_text("scored")
    search("chr1:1-20")
    expect(found).to_contain_text("0 of these 20 bases have a score")
    search("chr1:5:N:NA")
    expect(found).to_contain_text("outside the scored regions: not assessed")
    search("NOPE")
    expect(page.get_by_role("alert")).to_contain_text("Unknown to the database")
    expect(found).to_be_empty()


def test_failures_are_explained(page, simulated_url, patient, tmp_path):
    page.goto(simulated_url)
    alert = page.get_by_role("alert")
    wrong = {
        "a.pdf": b"%PDF-1.7\n\0\xff",
        "a.fq": b"@r1\nACGT\n+\nIIII\n",
        "a.txt": b"SIM1\nSIM2\n",
    }
    for name, content in wrong.items():
        (tmp_path / name).write_bytes(content)
        choose(page, "#vcf", tmp_path / name)
        expect(alert).to_contain_text(re.compile(f"{name}.*not a VCF or a list of variants"))

    whole = gzip.compress(gzip.decompress(patient.read_bytes()))
    (tmp_path / "cut.vcf.gz").write_bytes(whole[:-40])
    choose(page, "#vcf", tmp_path / "cut.vcf.gz")
    page.locator("button.primary").click()
    expect(alert).to_contain_text("truncated")
    choose(page, "#vcf", patient)
    for failure, message in [
        (lambda route: route.fulfill(status=413, body="<html>nginx</html>"), "too large"),
        (lambda route: route.abort(), "connection to the server was lost"),
    ]:
        page.route("**/api/rank?*", failure, times=1)
        page.locator("button.primary").click()
        expect(alert).to_contain_text(message)
    expect(page.locator("#ranked")).to_have_count(0)


def test_markup_stays_text(page, linked_url, truth, tmp_path):
    place = next(place for place, base in truth.bases.items() if MARKUP in base.genes)
    hostile = "</script>'\"><img/src=x>"
    vcf = tmp_path / "<img src=x>.vcf"
    vcf.write_text(vcf_text([site(truth, *place, id=hostile)], samples=[MARKUP]))
    (tmp_path / "panel.csv").write_text(f"Disease,Gene\none,{MARKUP}\ntwo,<i>x</i>\n")
    run("rank", truth.path, vcf, "--genes", tmp_path / "panel.csv", "-o", tmp_path / "report.html")

    def check():
        expect(page.locator("#ranked .listed b")).to_have_text(MARKUP)
        expect(page.locator("#genes")).to_contain_text("<i>x</i>")
        assert column(page, "ID") == [hostile]
        expect(page.locator("img")).to_have_count(0)

    page.goto((tmp_path / "report.html").as_uri())
    check()
    page.goto(linked_url)
    choose(page, "#gene-file", tmp_path / "panel.csv")
    expect(page.locator("textarea")).to_have_value(f"{MARKUP}\n<i>x</i>")
    choose(page, "#vcf", vcf)
    page.get_by_role("searchbox").fill(MARKUP)
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#found svg").first).to_be_visible()
    rank(page)
    check()
