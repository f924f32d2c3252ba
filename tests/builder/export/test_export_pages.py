"""A release's pages as a visitor meets them: their figures, links, layout and commands."""

import gzip
import html
import json
import os
import re
import shutil
import subprocess
import sys
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from export_support import make_database

from chromium import browser_page
from regscore.genome.intervals import Intervals
from regscore.pages.card import score_card
from regscore.store import Store
from regscore.store.manifest import EvidenceBand, Threshold, Validation
from regscore_builder.export import Request, export, export_release
from regscore_builder.pipeline import build
from regscore_builder.pipeline.subset import subset
from regscore_builder.runtime.workers import Workers
from support import needs, run, serving

FORMAT_1 = Path(__file__).parents[2] / "query" / "store" / "format-1" / "database"
NUMBER = r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?%?(?![\w-])"
CREDIT = {"description": "Made-up conservation", "citation": "doi:10.0/x", "terms": "<Free> to use"}


@pytest.fixture(autouse=True)
def short_spans():
    """These releases are made as any other."""


@pytest.fixture(scope="module")
def published(simulated, tmp_path_factory):
    """The simulated genome's phyloP as a published score, tested on the same labels."""
    inputs = shutil.copytree(simulated, tmp_path_factory.mktemp("published") / "inputs")
    tables = re.split(r"(?m)^(?=\[)", (inputs / "recipe.toml").read_text())
    text = "".join(t for t in tables if not t.startswith(("[features", "[model", "[training.")))
    credit = "".join(f'{key} = "{value}"\n' for key, value in CREDIT.items())
    text += f'\n[score]\nsource = "mine"\n[sources.mine]\n{credit}'
    text += f'path = "{next(inputs.rglob("phylop_100*")).relative_to(inputs)}"\n'
    (inputs / "recipe.toml").write_text(text)
    build(inputs / "recipe.toml", inputs.parent / "db", Workers())
    return inputs.parent / "db"


@pytest.fixture(scope="module")
def cut(built, tmp_path_factory):
    parent, folder = Store(built), tmp_path_factory.mktemp("cut") / "db"
    regions = parent.regions()
    subset(parent, Intervals(regions.starts[:5], regions.ends[:5]), folder)
    export(Store(folder), Request(("bed", "hub")), folder, Workers())
    return folder


def pages_of(release):
    return [release / "index.html", *sorted(release.glob("hub/*.html"))]


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def card_on(page):
    card = re.search(r'(?s)id="card">(.*?)</dl>', page.read_text())[1]
    rows = re.findall(r"(?s)<dt>(.*?)</dt>(.*?)</dd>", card)
    return {heading: text_of(text) for heading, text in rows}


def figures(text):
    return re.findall(NUMBER, text)


def expected_figures(manifest, metrics):
    """Every number of the card, under its heading, from the release's own JSON files."""
    about = manifest["about"]
    score = f"{{:.{about['scale']['decimals']}f}}".format
    counts = metrics["positives"], metrics["controls"]
    accuracy = [metrics["roc_auc"], *metrics["roc_auc_interval"], metrics["average_precision"]]
    auc, low, high, precision = map("{:.3f}".format, accuracy)
    rivals = metrics["baselines"]["rivals"].values()
    bands = about["validation"]["evidence"]
    expected = {
        "Verdict": figures(about["validation"]["verdict"]),
        "Accuracy": [
            *(auc, "95%", low, high, "0.5", precision),
            *map("{:,}".format, counts),
            f"{counts[0] / sum(counts):.1%}",
            *(f"{rival['roc_auc']:.3f}" for rival in rivals),
            *figures(" ".join(about["validation"]["notes"])),
        ],
        "Evidence": [
            figure
            for band in bands
            for figure in (
                *(
                    score(Decimal(str(band[end])).quantize(Decimal(score(0)), inward))
                    for end, inward in [("lowest", ROUND_CEILING), ("highest", ROUND_FLOOR)]
                    if band[end] is not None
                ),
                f"{band['likelihood_ratio']:.3g}",
            )
        ],
        "Threshold": [
            score(metrics["threshold"]),
            f"{metrics['prevalence']:.1%}",
            f"{metrics['false_positive_rate']:.1%}",
        ],
        "Scored bases": [
            f"{manifest['positions']:,}",
            f"{manifest['arrays']['regions/start']['length']:,}",
        ],
        "Percentiles": ["100"],
    }
    if about["model"]:
        trained = [*metrics["trained_on"], len(about["features"])]
        expected |= {"Predicts": ["0", "1"], "Trained on": list(map("{:,}".format, trained))}
    return {heading: found for heading, found in expected.items() if found}


@pytest.mark.parametrize("kind", ["built", "published", "cut"])
def test_every_figure_is_that_of_the_metrics_and_the_manifest(request, kind):
    release = request.getfixturevalue(kind)
    tested = request.getfixturevalue("built") if kind == "cut" else release
    manifest = json.loads((release / "scores.zarr" / "manifest.json").read_text())
    metrics = json.loads((tested / "report" / "metrics.json").read_text())
    expected = expected_figures(manifest, metrics)
    info = " ".join(run("info", release).stdout.split())
    assert len(pages_of(release)) == 6
    for page in pages_of(release):
        card = card_on(page)
        assert {h: figures(text) for h, text in card.items() if figures(text)} == expected
        assert card["Verdict"] == manifest["about"]["validation"]["verdict"]
        assert all(f"{heading} {text}" in info for heading, text in card.items())
        assert "simulated" in page.read_text() and manifest["build_id"] in page.read_text()


def test_a_subset_says_whose_ranks_and_accuracy_it_shows(built, cut):
    parent = Store(built).about.name
    card = card_on(next(cut.glob("hub/*.percentile.html")))
    assert f"scores of {parent}, not of this subset" in card["Percentiles"]
    assert f"whole of {parent}" in card["Accuracy"] and "subset of" in card["Scored bases"]


def test_a_published_score_credits_its_source_and_claims_no_training(published):
    page = published / "index.html"
    card, text = card_on(page), text_of(page.read_text())
    assert CREDIT["description"] in card["Predicts"] and "0 to 1" not in card["Predicts"]
    assert card["Trained on"].startswith("Not trained") and "not seen" not in card["Accuracy"]
    assert all(credit in text for credit in CREDIT.values())


def test_features_elements_and_links_are_tied_to_their_sources(built):
    recipe = Store(built).about.provenance.recipe

    def sources(page):
        rows = re.findall(r'(?s)<div id="source-([^"]+)">(.*?)</div>', page.read_text())
        return {name: text_of(text) for name, text in rows}

    listed = sources(built / "index.html")
    for name, feature in recipe["features"].items():
        named = feature.get("source", [])
        for source in [named] if isinstance(named, str) else named:
            assert name in re.findall(r"\w+", listed[source].partition("features")[2])
    for track, key in ("elements", "include"), ("links", "links"):
        assert set(sources(next(built.glob(f"hub/*.{track}.html")))) == set(recipe["regions"][key])
    assert not re.search(r"[0-9a-f]{64}", (built / "index.html").read_text())


def test_evidence_bands_are_stated_with_their_ends(tmp_path):
    bands = [
        EvidenceBand(name="pathogenic_moderate", likelihood_ratio=4.33, lowest=0.91),
        EvidenceBand(
            name="pathogenic_supporting", likelihood_ratio=2.08, lowest=0.7, highest=0.91 - 1e-9
        ),
        EvidenceBand(name="benign_supporting", likelihood_ratio=1 / 2.08, highest=0.1),
    ]
    accuracy = {"roc_auc": 0.9, "roc_auc_interval": (0.8, 0.95), "average_precision": 0.5}
    validation = Validation(positives=9, controls=90, verdict="Good.", evidence=bands, **accuracy)
    database = make_database(tmp_path / "db", {"chr1": 3000}, validation=validation)
    assert score_card(Store(database.path))["Evidence"][:3] == [
        "Pathogenic, moderate: from 0.9100 up (likelihood ratio 4.33).",
        "Pathogenic, supporting: from 0.7000 to 0.9099 (likelihood ratio 2.08).",
        "Benign, supporting: up to 0.1000 (likelihood ratio 0.481).",
    ]


@pytest.mark.parametrize(
    ("unknown", "claim"),
    [((), "Checked at every"), (["chr2"], "Checked on chr10 only"), (["chr2", "chr10"], "Cannot")],
)
def test_the_card_claims_to_check_ref_only_where_it_can(tmp_path, unknown, claim):
    lengths = {"chr2": 160_000, "chr10": 9000}
    database = make_database(tmp_path / "db", lengths, unknown=unknown, reference_complete=False)
    export_release(database.path, Workers())
    assert card_on(database.path / "index.html")["REF"].startswith(claim)


def test_a_format_1_release_is_judged_by_its_own_report_only(tmp_path):
    release = shutil.copytree(FORMAT_1, tmp_path / "db")
    store = Store(release)
    threshold = Threshold(score=0.325, prevalence=1 / 9, false_positive_rate=0.264)
    store.about = store.about.model_copy(update={"threshold": threshold})
    assert "does not record" in score_card(store)["Verdict"][0]
    rivals = {"tss_distance": {"roc_auc": 0.732, "model_lead_interval": [-0.16, 0.06]}}
    metrics = {
        **{"positives": 306, "controls": 584, "roc_auc": 0.681, "roc_auc_interval": [0.57, 0.76]},
        **{"average_precision": 0.48, "threshold": 0.325, "baselines": {"rivals": rivals}},
    }
    (release / "report").mkdir()
    (release / "report" / "metrics.json").write_text(json.dumps(metrics))
    card = score_card(store)
    assert card["Verdict"] == ["The model does not clearly beat the distance to the nearest TSS."]
    assert "34.4% of these variants were positive" in card["Accuracy"][0]
    (release / "report" / "metrics.json").write_text(json.dumps(metrics | {"threshold": 0.5}))
    assert "Accuracy" not in score_card(store)


def test_the_pages_and_the_report_lead_to_one_another_and_to_every_download(built):
    def targets(page):
        text = page.read_text()
        links = {
            urlsplit(html.unescape(link)) for link in re.findall(r'<a[^>]* href="([^"]+)', text)
        }
        assert all(f'id="{link.fragment}"' in text for link in links if link.fragment)
        local = (link.path for link in links if link.path and not link.netloc)
        return {(page.parent / unquote(path)).resolve() for path in local}

    pages, report = set(pages_of(built)), built / "report" / "report.html"
    for page in pages:
        assert all(map(Path.is_file, targets(page))) and pages - {page} | {report} <= targets(page)
    assert {*built.glob("downloads/*"), built / "hub" / "hub.txt"} <= targets(built / "index.html")
    assert built / "index.html" in targets(report)


@needs("chromium")
def test_every_page_fits_a_phone(built):
    with serving(built) as site, browser_page() as desktop:
        # Only a mobile browser shrinks a page that does not state its viewport.
        phone = {"viewport": {"width": 390, "height": 800}, "is_mobile": True}
        page = desktop.context.browser.new_page(**phone)
        titles, fonts = set(), set()
        for path in [*pages_of(built), built / "report" / "report.html"]:
            page.goto(f"{site.url}/{path.relative_to(built)}")
            assert page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]
            titles.add(page.title())
            fonts.add(page.locator("h1").evaluate("h => getComputedStyle(h).font"))
    assert len(titles) == 7 and all(titles) and len(fonts) == 1


@needs("chromium")
def test_a_track_page_leaves_ucscs_page_as_it_was(built):
    """UCSC's trackHubAddDescription keeps the file's text, which is then printed into its page."""
    fragment = next(built.glob("hub/*.scores.html")).read_text()
    with browser_page() as page:
        styles = []
        for inside in "", fragment:
            page.set_content(f"<h1>UCSC</h1><table><tr><td>{inside}</table>")
            theirs = "[document.body, document.querySelector('h1')].map(e => getComputedStyle(e))"
            styles.append(page.evaluate(f"{theirs}.map(s => [s.font, s.margin, s.padding])"))
        assert styles[0] == styles[1] and page.locator("#card").is_visible()


def shell(command, folder):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "text": True}
    return subprocess.run(["sh", "-c", command], capture_output=True, check=False, **options)


@needs("chromium")
@needs("sha256sum")
def test_the_commands_run_as_copied_from_a_served_release(built, tmp_path):
    shutil.copytree(built, tmp_path / "site" / "Ana's scores")
    with serving(tmp_path / "site") as site, browser_page(390) as page:
        address = f"{site.url}/Ana's%20scores/"
        page.context.grant_permissions(["clipboard-read"])
        page.goto(f"{address}index.html#card")

        def copied(kind):
            for button in page.locator(f".copyable.{kind} button").all():
                button.click()
                yield page.evaluate("navigator.clipboard.readText()")

        (hub,), (query, *others) = copied("address"), copied("command")
        assert hub == f"{address}hub/hub.txt"
        assert parse_qs(urlsplit(page.get_attribute("a.ucsc", "href")).query)["hubUrl"] == [hub]

        chrom, pos, ref, transition, _ = shell(query, tmp_path).stdout.splitlines()[1].split("\t")
        length = Store(built).contigs.lengths[Store(built).contigs.index(chrom)]
        vcf = f"##fileformat=VCFv4.2\n##contig=<ID={chrom},length={length}>\n"
        vcf += "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        vcf += f"{chrom}\t{pos}\t.\t{ref}\t{'GTAC'['ACGT'.index(ref)]}\t.\t.\t.\n"
        (tmp_path / "variants.vcf.gz").write_bytes(gzip.compress(vcf.encode()))
        for command in others:
            assert (done := shell(command, tmp_path)).returncode == 0, done.stderr
        scored = gzip.decompress((tmp_path / "scored.vcf.gz").read_bytes()).decode()
        assert float(re.search(r"\tREGSCORE=([\d.]+)", scored)[1]) == float(transition)
        assert list(tmp_path.glob("files/*.vcf.gz"))

        for ending in ".sha256", ".transition.bw":
            with page.expect_download() as started:
                page.click(f'a[href$="{ending}"]')
            saved = tmp_path / "Downloads" / started.value.suggested_filename
            started.value.save_as(saved)
        (check,) = copied("check")
    assert shell(check, saved.parent).stdout == f"{saved.name}: OK\n"
    saved.write_bytes(saved.read_bytes()[:-1])
    assert shell(check, saved.parent).returncode
