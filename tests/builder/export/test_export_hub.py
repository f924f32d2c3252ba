"""The hub and the download page: UCSC's rules, text from recipes, and igv.js in a browser."""

import os
import re
import shutil
from pathlib import Path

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
            assert set(file.chroms()) == {"chr2", "chr10", "chrMT"}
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
        assert "<script>alert" not in text and "<y>" not in text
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


@pytest.mark.parametrize(
    ("assembly", "hosted", "genome", "is_ucscs"),
    [
        ("GRCh38", None, "hg38", True),
        ("DANRER11", None, "danRer11", True),
        ("GRCz12tu", None, "GRCz12tu", True),
        ("araTha1", None, "araTha1", False),
        ("felTes1", None, "felTes1", False),
        ("GCF_000001735.4", True, "GCF_000001735.4", True),
        ("hg38", False, "hg38_test", False),
    ],
)
def test_a_hub_brings_its_genome_unless_ucsc_hosts_it(
    tmp_path, caplog, assembly, hosted, genome, is_ucscs
):
    """UCSC's trackHubGenomeReadRa takes a genome without a twoBitPath for one of its own."""
    labels = Labels(ucsc_hosted=hosted)
    lengths = {"chr1": 160_000, "chr2": 900}
    folder = make_database(tmp_path / "db", lengths, assembly=assembly, labels=labels).path
    with caplog.at_level("INFO", "regscore_builder"):
        export_release(folder, Workers())
    said = caplog.text
    check_hub(folder / "hub" / "hub.txt")
    stanza = stanzas(folder / "hub")["genome"]
    assert (stanza["genome"], "twoBitPath" not in stanza) == (genome, is_ucscs)
    page = (folder / "index.html").read_text()
    assert ("assembly hub" in said, "assembly hub" in page) == (not is_ucscs, not is_ucscs)
    assert f"hgTracks?{'db' if is_ucscs else 'genome'}={genome}" in page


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
