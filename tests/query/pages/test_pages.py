"""The report and the served page, in Chromium."""

import gzip
import json

import pytest
from playwright.sync_api import expect

from chromium import browser_page
from linked_store import MARKUP, site, vcf_text
from support import needs, run

pytestmark = needs("chromium")


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


@pytest.fixture(scope="module")
def patient(simulated):
    return simulated / "patient.vcf.gz"


def column(page, title):
    table = page.locator("#ranked table")
    number = table.locator("th").all_text_contents().index(title) + 1
    return table.locator(f"tbody tr:first-child td:nth-child({number})").all_text_contents()


def check_sorting_and_profiles(page, expected):
    scores = [f"{row['score']:.4f}" for row in expected]
    assert column(page, "Score") == scores and len(set(scores)) > 2
    first = page.locator("#ranked tbody").first
    first.get_by_role("button", name="Profile").click()
    expect(first.locator("svg")).to_contain_text(scores[0])

    page.locator("#ranked").get_by_role("button", name="Variant").click()
    names = [
        f"{row['chrom']}:{row['pos']}"
        for row in sorted(expected, key=lambda row: (row["chrom"], row["pos"]))
    ]
    assert [text.split()[0] for text in column(page, "Variant")] == names
    for order in (scores, scores[::-1]):
        page.locator("#ranked").get_by_role("button", name="Score").click()
        assert column(page, "Score") == order
    opened = page.locator("#ranked tbody", has=page.locator("svg"))  # it moved with its row
    expect(opened.locator("td").first).to_have_text("1")
    opened.get_by_role("button", name="Profile").click()
    expect(page.locator("svg")).to_have_count(0)


def test_the_report(page, built, patient, tmp_path):
    expected = json.loads(run("rank", built, patient, "--format", "json").stdout)["variants"]
    run("rank", built, patient, "-o", tmp_path / "report.html", "--profiles", 3)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#ranked button.profile")).to_have_count(3)
    expect(page.locator(".notice")).to_contain_text("simulated")
    check_sorting_and_profiles(page, expected[:1000])


def test_the_page(page, start_server, built, patient, tmp_path):
    printed = run("rank", built, patient, "--format", "json").stdout
    page.goto(str(start_server(built).base_url))
    page.set_input_files("#vcf", patient)
    page.get_by_role("button", name="Rank", exact=True).click()
    page.wait_for_selector("#ranked")
    check_sorting_and_profiles(page, json.loads(printed)["variants"][:1000])
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save table").click()
    assert saved.value.path().read_text() == run("rank", built, patient).stdout

    (tmp_path / "cut.vcf.gz").write_bytes(
        gzip.compress(gzip.decompress(patient.read_bytes()))[:-40]
    )
    page.set_input_files("#vcf", tmp_path / "cut.vcf.gz")
    page.locator("button.primary").click()
    expect(page.get_by_role("alert")).to_contain_text("cut.vcf.gz")
    expect(page.locator("#ranked")).to_have_count(0)


def test_markup_stays_text(page, start_server, truth, tmp_path):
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
    page.goto(str(start_server(truth.path).base_url))
    page.set_input_files("#gene-file", tmp_path / "panel.csv")
    expect(page.locator("textarea")).to_have_value(f"{MARKUP}\n<i>x</i>")
    page.set_input_files("#vcf", vcf)
    page.locator("button.primary").click()
    check()
