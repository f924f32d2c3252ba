"""The hub and the download page: UCSC's rules, text from recipes, and igv.js in a browser."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pyBigWig
import pytest
from export_support import export_here, make_database
from hub_rules import check_hub

from chromium import browser_page
from regscore.errors import RegscoreError
from regscore.store.manifest import Labels, Threshold
from regscore_builder.export import export_release
from regscore_builder.runtime.workers import Workers
from support import needs, serving

BROWSER = Path(__file__).parents[2] / "browser"
IGV = BROWSER / "node_modules" / "igv" / "dist" / "igv.min.js"
needs_igv = pytest.mark.skipif(
    not IGV.exists() and not os.environ.get("CI"), reason="run `npm install` in tests/browser"
)


def stanzas(hub):
    blocks = (hub / "hub.txt").read_text().split("\n\n")
    parsed = [dict(line.split(" ", 1) for line in block.splitlines()) for block in blocks]
    return {stanza.get("track", next(iter(stanza))): stanza for stanza in parsed}


def test_the_hub_has_ucsc_names_the_threshold_and_the_publishers_words(tmp_path):
    database = make_database(
        tmp_path / "db",
        {"2": 200_000, "10": 5000, "MT": 16_569},
        assembly="GRCh37",
        labels=Labels(short_label="Heart", email="lab@example.org"),
        threshold=Threshold(score=0.51, prevalence=0.013, false_positive_rate=0.004),
    )
    export_release(database.path, Workers())
    hub = stanzas(database.path / "hub")
    assert (hub["hub"]["shortLabel"], hub["hub"]["email"]) == ("Heart", "lab@example.org")
    assert hub["genome"] == {"genome": "hg19"}
    overlay = {"aggregate": "transparentOverlay", "yLineMark": "0.5100", "yLineOnOff": "on"}
    assert (overlay | {"windowingFunction": "maximum"}).items() <= hub["regscore_scores"].items()
    files = [stanza["bigDataUrl"] for stanza in hub.values() if "bigDataUrl" in stanza]
    assert len(files) == 5
    for name in files:
        with pyBigWig.open(str(database.path / "hub" / name)) as file:
            assert list(file.chroms()) == ["chr2", "chr10", "chrMT"]
    with pyBigWig.open(str(database.path / "downloads" / "test.transition.bw")) as file:
        assert list(file.chroms()) == ["2", "10", "MT"]


def test_a_recipes_words_stay_text(tmp_path):
    words = 'A\\\n\ntrack x\r\u2028<script>alert("x")</script> {{ 7 * 7 }} ' + "long " * 30
    labels = Labels(short_label=words, long_label=words, description=words, email="a@b\ntrack <y>")
    database = make_database(tmp_path / "db", labels=labels)
    export_release(database.path, Workers())
    hub = database.path / "hub"
    assert all(name.startswith("regscore_") for name in list(stanzas(hub))[2:])
    assert not re.search(r"[\\<>\r\u2028]", (hub / "hub.txt").read_bytes().decode())
    for page in [database.path / "index.html", *hub.glob("*.html")]:
        text = page.read_text()
        assert "<script" not in text and "<y>" not in text
        assert "&lt;script&gt;" in text and "{{ 7 * 7 }}" in text


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("email ", "mail ", "lacks email"),
        ("genome hg19\n\n", "", "must be a hub, a genome"),
        ("track regscore_percentile", "track 9.lives", "invalid track"),
        ("track regscore_percentile", "track regscore_links", "is there twice"),
        ("shortLabel Percentile", "shortLabel Percentiles of scores", "too long a shortLabel"),
        ("viewLimits 0:100", "viewLimits 0-100", "invalid viewLimits"),
        ("viewLimits 0:100", "viewLimits 0:100\nviewLimits 0:1", "repeats a setting"),
        ("test.percentile.bw", "gone.bw", "missing file gone.bw"),
        ("test.percentile.bw", "test.links.bb", "is not a bigWig file"),
        ("test.links.bb", "test.elements.bb", "fewer than 18 fields"),
        ("parent regscore_scores\n", "", "two or more children"),
        ("parent regscore_scores", "parent nobody", "inside a multiWig"),
        ("$sources", "$origin", "unknown field origin"),
    ],
)
def test_each_broken_rule_is_found(exported, tmp_path, old, new, fault):
    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    hub = tmp_path / "hub.txt"
    hub.write_text(hub.read_text().replace(old, new, 1))
    with pytest.raises(RegscoreError, match=fault):
        check_hub(hub)


def test_every_link_of_the_download_page_leads_to_a_file(built):
    page = (built / "index.html").read_text()
    links = {unquote(link) for link in re.findall(r'<a href="([^"]+)"', page)}
    assert all((built / link).is_file() for link in links)
    downloads = {f"downloads/{path.name}" for path in (built / "downloads").iterdir()}
    assert links == downloads | {"hub/hub.txt", "SHA256SUMS", "report/report.html"}
    assert "simulated" in page


def open_hub(page, site, hub, locus):
    shutil.copy(IGV, hub)
    shutil.copy(BROWSER / "hub.html", hub / "view.html")
    page.goto(f"{site.url}/view.html")
    return page.evaluate("locus => showHub(locus)", locus)


@needs("chromium")
@needs_igv
def test_igv_loads_the_hub_and_draws_it(tmp_path):
    database = make_database(tmp_path / "db", assembly="my-assembly")
    hub = export_here(database, "hub", to=tmp_path / "hub")
    bases = dict(zip(database.places, map(chr, database.ref), strict=True))
    with serving(hub) as site, browser_page() as page:
        tracks = open_hub(page, site, hub, "chr2:1-60000")
        for contig, length in database.lengths.items():
            sequence = page.evaluate("x => browser.genome.getSequence(...x)", [contig, 0, length])
            assert sequence == "".join(bases.get((contig, at), "N") for at in range(length))
        values = page.evaluate("baseValues('Transitions', 'chr10', 0, 60000)")
    assert list(tracks) == ["Transitions", "Transversions", "Percentile", "Elements", "Gene links"]
    assert all(painted > 500 for painted in tracks.values()), tracks
    scores = zip(database.places, database.transition.tolist(), strict=True)
    expected = {at: code for (contig, at), code in scores if contig == "chr10"}
    assert {at: round(value * 1e4) for at, value in values} == expected
