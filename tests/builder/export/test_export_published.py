"""Every export of scores on their own scale: by ALT or not, either way round, and with gaps."""

import subprocess
from collections import defaultdict
from fractions import Fraction

import bbi
import numpy as np
import pysam
import pytest
from export_support import (
    KINDS,
    SHORT_SPAN,
    export_here,
    make_database,
    naive_percentiles,
    naive_runs,
    rows_of,
)
from hub_rules import check_hub

from regscore.store import Scale
from regscore.store.manifest import Lift, PublishedScore
from regscore_builder.export import spans
from support import needs, run

LIFT = Lift(chain='hg19"To\nHg38.chain', from_assembly="hg19", lost=0.0123)


@pytest.fixture(
    scope="module",
    params=[(True, 3, "worse"), (True, 1, "better"), (False, 0, "better")],
    ids=str,
)
def world(request, tmp_path_factory):
    per_alt, decimals, higher = request.param
    folder, scale = tmp_path_factory.mktemp("published"), Scale(decimals=decimals, higher=higher)
    origin = PublishedScore(source="phylop", lifted=LIFT)
    world = make_database(
        folder / "db", {"chr2": 170_000, "chr10": 9000}, per_alt=per_alt, scale=scale, origin=origin
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spans, "SPAN_LENGTH", SHORT_SPAN)
        world.out = export_here(world, *KINDS, to=folder / "out")
    world.scale, world.per_alt = scale, per_alt
    world.columns = world.scores
    if not per_alt:
        world.columns = dict.fromkeys(["transition", "transversion"], world.scores[""])
    harm = np.array(list(world.scores.values())) * scale.sign
    world.worst, world.pooled = np.fmax.reduce(harm), harm[~np.isnan(harm)]
    return world


def printed(values, decimals):
    return ["." if np.isnan(value) else f"{value + 0:.{decimals}f}" for value in values]


def percentiles(harm, among):
    found = np.full(len(harm), np.nan)
    found[~np.isnan(harm)] = naive_percentiles(harm[~np.isnan(harm)], among)
    return found


def bed_rows(places, *columns):
    runs = naive_runs(places, *columns)
    return [list(map(str, run)) for run in runs if set(run[3:]) != {"."}]


def test_the_bed_has_each_score_as_published_and_no_row_for_a_gap(world):
    columns = (printed(scores, world.scale.decimals) for scores in world.columns.values())
    assert rows_of(world.out / "test.bed.gz") == bed_rows(world.places, *columns)
    header = pysam.TabixFile(str(world.out / "test.bed.gz")).header
    assert header[-1].split("\t")[3:] == list(world.columns)


def test_the_bigwigs_hold_no_value_in_a_gap(world):
    contigs, positions = map(np.array, zip(*world.places, strict=True))
    tracks = world.columns | {"percentile": percentiles(world.worst, world.pooled)}
    for name, scores in tracks.items():
        for contig, length in world.lengths.items():
            expected = np.full(length, np.nan, np.float32)
            expected[positions[contigs == contig]] = scores[contigs == contig]
            found = bbi.fetch(str(world.out / f"test.{name}.bw"), contig, 0, length, missing=np.nan)
            np.testing.assert_array_equal(found, expected)


def test_the_vcf_gives_each_alt_its_own_score(world):
    scores = {alt: printed(x, world.scale.decimals) for alt, x in world.scores.items()}
    ranks = {
        alt: printed(percentiles(x * world.scale.sign, world.pooled), 4)
        for alt, x in world.scores.items()
    }
    expected = []
    for at in np.flatnonzero(~np.isnan(world.worst)):
        contig, position = world.places[at]
        for ref in chr(world.ref[at]).replace("N", "ACGT"):
            alts = [a for a in "ACGT".replace(ref, "") if scores[a * world.per_alt][at] != "."]
            score, rank = (
                ",".join(each[alt * world.per_alt][at] for alt in alts) for each in (scores, ranks)
            )
            info = f"REGSCORE={score};REGSCORE_PCT={rank}"
            expected.append([contig, str(position + 1), ".", ref, ",".join(alts), ".", ".", info])
    assert rows_of(world.out / "test.vcf.gz") == expected


def test_percentiles_follow_the_direction_and_skip_the_gaps(world):
    expected = bed_rows(world.places, printed(percentiles(world.worst, world.pooled), 4))
    assert rows_of(world.out / "test.percentile.bed.gz") == expected
    bins, keys = defaultdict(list), [(contig, at // 10) for contig, at in world.places]
    for key, harm in zip(keys, world.worst, strict=True):
        if not np.isnan(harm):
            bins[key].append(round(harm * 10 ** (world.scale.decimals + 1)))
    means = {key: round(Fraction(sum(held), len(held))) for key, held in bins.items()}
    # Means are ranked by their first five digits.
    means = {key: mean // 10 * 10 if abs(mean) >= 10**5 else mean for key, mean in means.items()}
    per_base = np.array([means.get(key, np.nan) for key in keys]) + 0 * world.worst
    ranks = printed(percentiles(per_base, means.values()), 4)
    found = rows_of(world.out / "test.percentile10.bed.gz")
    assert [x for _, a, b, x in found for _ in range(int(a), int(b))] == [
        rank for rank in ranks if rank != "."
    ]


def test_an_element_has_its_most_damaging_score_or_none(world):
    runs = naive_runs(world.places, world.element)
    firsts = np.cumsum([0, *(end - start for _, start, end, _ in runs)])[:-1]
    worst = printed(np.fmax.reduceat(world.worst, firsts) * world.scale.sign, world.scale.decimals)
    assert [row[-1] for row in rows_of(world.out / "test.elements.bed.gz")] == worst
    with bbi.open(str(world.out / "test.elements.bb")) as file:
        items = [
            row for name in world.lengths for row in file.fetch_intervals(name, 0, 10**6, True)
        ]
    assert [row[5].replace("nan", ".") for row in items] == worst and "." in worst
    shades = sorted(
        (float(row[5]) * world.scale.sign, int(row[4])) for row in items if row[5] != "nan"
    )
    assert (np.diff([shade for _, shade in shades]) >= 0).all() and 900 < shades[-1][1] <= 1000


def test_the_hub_shows_the_whole_scale_and_its_damaging_end(world):
    check_hub(world.out / "hub.txt")
    stanzas = (world.out / "hub.txt").read_text().split("\n\n")
    graphs = [
        dict(line.split(" ", 1) for line in s.splitlines()) for s in stanzas if ".scores." in s
    ]
    assert len(graphs) == (4 if world.per_alt else 1)
    scores = world.pooled * world.scale.sign
    for graph in graphs:
        low, high = map(float, graph["viewLimits"].split(":"))
        assert np.mean((low <= scores) & (scores <= high)) >= 0.999
        assert high - low < 2 * np.ptp(scores)
        assert graph["windowingFunction"] == ("maximum" if world.scale.sign > 0 else "minimum")


def test_headers_and_pages_say_what_the_lift_lost(world):
    for table in world.out.glob("*.gz"):
        header = pysam.TabixFile(str(table)).header
        assert any(
            line.startswith("##lifted=Lifted from hg19") and "1.23%" in line for line in header
        )
        assert any("##direction" in line for line in header) == (world.scale.sign < 0)
    assert all("1.23%" in page.read_text() for page in world.out.glob("*.html"))
    with bbi.open(str(world.out / "test.links.bb")) as file:
        assert "1.23%" in str(file.schema)


@pytest.mark.parametrize("tool", [pytest.param(t, marks=needs(t)) for t in ("bcftools", "vcfanno")])
def test_other_tools_give_what_annotate_does(world, tmp_path, tool):
    lines = ["##fileformat=VCFv4.2", "##contig=<ID=chr2>", "##contig=<ID=chr10>"]
    lines.append("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO")
    rows = [at for at in range(0, len(world.places), 11) if world.ref[at] != ord("N")]
    for at in rows:
        (contig, position), ref = world.places[at], chr(world.ref[at])
        alts = ",".join("TGCA".replace(ref, "")[at % 2 :])
        lines.append(f"{contig}\t{position + 1}\t.\t{ref}\t{alts}\t.\t.\t.")
    (tmp_path / "in.vcf").write_text("\n".join(lines) + "\n")
    variants = pysam.tabix_index(str(tmp_path / "in.vcf"), preset="vcf")

    def values(text, field):
        infos = [line.split("\t")[7] for line in text.splitlines() if line[0] != "#"]
        fields = [dict(p.split("=") for p in info.split(";") if "=" in p) for info in infos]
        lists = [each.get(field, ".").split(",") for each in fields]
        return [{at: np.float32(x) for at, x in enumerate(xs) if x != "."} for xs in lists]

    def theirs(kind):
        command = ["sh", world.out / f"test.{kind}.bcftools.sh"]
        if tool == "vcfanno":
            command = [tool, "-base-path", world.out, world.out / f"test.{kind}.vcfanno.toml"]
        return subprocess.check_output([*command, variants], text=True)

    ours = run("annotate", world.path, variants).stdout
    assert values(theirs("vcf"), "REGSCORE") == values(ours, "REGSCORE")
    if tool == "vcfanno" and world.per_alt:  # it would give the reference base a score of zero
        assert not (world.out / "test.bed.vcfanno.toml").exists()
        return
    by_position = theirs("bed")
    for name, scores in world.columns.items():
        expected = [{} if np.isnan(scores[at]) else {0: np.float32(scores[at])} for at in rows]
        assert values(by_position, f"REGSCORE_{name.upper()}") == expected
