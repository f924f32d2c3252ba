"""Region summaries, positions and `enrich` on each kind of database, against a walk over bases."""

import io
import json
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regscore
from naive_rule import published_world, random_world
from regscore import AssemblyError, InputError
from regscore.enrich.domains import find_domains
from regscore.enrich.regions import enrich
from regscore.genes.regions import regions_of_genes
from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Intervals
from regscore.lookup.targets import Name, grouped_intervals
from regscore.store import Store
from support import run

RANGES = st.lists(
    st.tuples(
        st.sampled_from(["chr1", "chr2"]),
        st.integers(1, 1500),
        st.integers(0, 9) | st.integers(0, 1500),
    ).map(lambda drawn: (drawn[0], drawn[1], min(drawn[1] + drawn[2], 1500))),
    min_size=1,
    max_size=10,
)
COLUMNS = ["scored", "mean", "max", "max_chrom", "max_pos", "percentile"]


@pytest.fixture(scope="module", params=["trained", "worse", "better"])
def world(request, tmp_path_factory):
    world = random_world(2) if request.param == "trained" else published_world(2, request.param)
    return world.write(tmp_path_factory.mktemp("summary") / "db", chunk_length=64)


def worst_scores(world, places):
    """Each scored place's most damaging score."""
    offers = {
        place: world.scores_at(place, "") + world.scores_at(place, "AG") * (not world.published)
        for place in places
        if place in world.codes
    }
    return {place: max(scores, key=world.harm) for place, scores in offers.items() if scores}


def percentile(world, score):
    return float(np.round(100 * (world._pooled < world.harm(score)).sum() / len(world._pooled), 4))


def naive_summary(world, places):
    scores = worst_scores(world, places)
    if not scores:
        return [0, None, None, None, None, None]
    best = max(scores, key=lambda place: world.harm(scores[place]))
    mean = pytest.approx(np.mean(list(scores.values())), abs=1e-5)
    return [len(scores), mean, scores[best], *best, percentile(world, scores[best])]


def places_of(chrom, start, end):
    return [(chrom, pos) for pos in range(start, end + 1)]


def rows_of(frame):
    values = frame[COLUMNS].astype(object).to_numpy().tolist()
    return [[None if pd.isna(cell) or cell == "" else cell for cell in row] for row in values]


@given(RANGES, st.sampled_from([50, 1 << 19]))
def test_summaries_equal_a_walk_over_bases(world, ranges, block):
    targets = ["{}:{}-{}".format(*each) for each in ranges]
    with patch("regscore.lookup.segments._BLOCK", block):
        found = regscore.open(world.path).summarize(targets)
    assert found["region"].tolist() == targets
    assert rows_of(found) == [naive_summary(world, places_of(*each)) for each in ranges]


def test_genes_contigs_and_files_keep_their_order(world, tmp_path):
    bed = tmp_path / "a.bed"
    bed.write_text("2\t99\t400\t=first\nchr7\t0\t5\tlost\nchr1\t0\t1\tlast\n")
    gene = [place for place, genes in world.genes.items() if "APP" in genes]
    spans = [gene, places_of("chr2", 100, 400), [], [("chr1", 1)], [], places_of("chrM", 1, 120)]
    expected = [naive_summary(world, places) for places in spans]
    found = regscore.open(world.path).summarize(["APP", bed, "chrEmpty", "MT"])
    assert rows_of(found) == expected
    assert found["region"].tolist()[:3] == ["APP", "2:100-400", "chr7:1-5"]
    assert found["name"].tolist() == ["", "=first", "lost", "last", "", ""]

    result = run("query", world.path, "APP", bed, "chrEmpty", "MT", "--summary")
    table = pd.read_csv(io.StringIO(result.stdout), sep="\t", na_values=".")
    assert rows_of(table) == expected and table["name"][1] == "'=first"
    assert "1 of 3 rows" in result.stderr


def test_many_genes_lie_where_each_one_does(truth):
    store = Store(truth.path)
    names = ["APP", "ENSG00000157500", "c1orf43", "LONELY", "app", "SELENON", "b", "SEPN1"]
    found, owners = grouped_intervals(store, map(Name, names))
    for number, name in enumerate(names):
        alone, rows = regions_of_genes(store, [name]), owners == number
        assert np.array_equal([found.starts[rows], found.ends[rows]], [alone.starts, alone.ends])


def test_a_frame_counts_from_zero_and_keeps_its_index(world):
    db = regscore.open(world.path)
    columns = {"Chromosome": [2.0, 1.0], "copies": [3, 4], "Start": [99, 0], "End": [400, 30]}
    expected = rows_of(db.summarize(["chr2:100-400", "chr1:1-30"]))
    found = db.summarize(pd.DataFrame(columns, ["b", "a"]))
    assert rows_of(found) == expected and found.index.tolist() == ["b", "a"]
    assert rows_of(db.summarize(pl.DataFrame(columns))) == expected
    odd = pl.DataFrame(columns).rename({"Start": "left38"})
    assert rows_of(db.summarize(odd, columns={"start": "left38"})) == expected
    assert db.summarize(pd.Series(["chr1"], [7])).index.tolist() == [7]
    for nothing in [], pd.DataFrame(columns).head(0):
        assert db.summarize(nothing).dtypes.equals(found.dtypes)
    with pytest.raises(InputError, match="start"):
        db.summarize(odd)
    with pytest.raises(InputError, match="holds no base"):
        db.summarize(pd.DataFrame({"chrom": ["1"], "start": [5], "end": [5]}))
    with pytest.raises(AssemblyError):
        db.summarize(pd.DataFrame({"chrom": ["2"], "start": [5], "end": [90_000]}))


@given(RANGES)
def test_enrich_counts_only_bases_with_a_score(world, ranges):
    chroms, starts, ends = zip(*ranges, strict=True)
    contigs = [int(chrom[-1]) - 1 for chrom in chroms]
    regions = Intervals(to_loci(contigs, np.array(starts) - 1), to_loci(contigs, ends))
    table = enrich(Store(world.path), regions, regions).regions
    for row, each in zip(table.drop("chrom", "start", "end").rows(), ranges, strict=True):
        found = [percentile(world, s) for s in worst_scores(world, places_of(*each)).values()]
        high = [sum(height >= at for height in found) for at in (95, 99, 99.5, 99.9)]
        assert row == (len(found), max(found, default=None), *high)


def test_domains_follow_the_direction_of_the_score(world):
    scores = worst_scores(world, world.codes)
    high = [place for place, score in scores.items() if percentile(world, score) >= 80]
    domains = pl.concat(find_domains(Store(world.path), 80, 0)).select("chrom", "start", "end")
    assert [at for c, s, e in domains.rows() for at in places_of(c, s + 1, e)] == high != []


def test_positions_have_a_score_for_each_alt(tmp_path):
    world = published_world(4, "better").write(tmp_path / "db")
    rows = json.loads(run("query", world.path, "chr2", "--json").stdout)
    assert [(row["chrom"], row["pos"]) for row in rows] == [p for p in world.codes if "chr2" in p]
    for row in rows:
        scores = {alt: world.published.get(("chr2", row["pos"], alt)) for alt in "ACGT"}
        assert {alt: row[f"score_{alt}"] for alt in "ACGT"} == scores
        assert row["transition"] == scores.pop(
            row["ref"].translate(str.maketrans("ACGTN", "GTACA"))
        )
        known = [score for score in scores.values() if score is not None]
        assert row["transversion"] == min(known, default=None)
    assert "\t23.400" in (text := run("query", world.path, "chr2").stdout) and "23.4000" not in text


def test_with_adds_another_database_to_every_kind_of_answer(tmp_path):
    main, other = random_world(4).write(tmp_path / "main"), published_world(4)
    # The other database has fewer positions, and its contigs in another order.
    other.genome = {chrom: other.genome[chrom] for chrom in ("chr2", "chr1")}
    other.codes = {p: () for c in other.genome for p in other.codes if p[0] == c and p[1] % 50}
    other.coding = set()
    other.write(tmp_path / "other", name="cadd")

    def query(database, *arguments):
        return json.loads(run("query", database, *arguments, "--json").stdout)

    both = ["--with", other.path]
    theirs = {(row["chrom"], row["pos"]): row for row in query(other.path, "chr1", "chr2")}
    rows = query(main.path, "chr1", "chr2", "chrM", *both)
    assert [row["transition"] for row in rows] == [c[0] / 10_000 for c in main.codes.values()]
    for name in "transversion", "score_G":
        expected = [theirs.get(place, {}).get(name) for place in main.codes]
        assert [row[f"cadd_{name}"] for row in rows] == expected

    found = query(main.path, "chr2:5-900", "chrM", "--summary", *both)
    alone = query(other.path, "chr2:5-900", "--summary")[0]
    assert [found[0][f"cadd_{name}"] for name in COLUMNS] == [alone[name] for name in COLUMNS]
    assert found[1]["cadd_scored"] == 0 < found[1]["scored"]

    (chrom, pos, alt), score = next(
        item for item in other.published.items() if item[1] and item[0][:2] in other.codes
    )
    variants = [f"{chrom}:{pos}:{main.stored(chrom, pos)}:{alt}", "chrM:1:N:NA"]
    found = query(main.path, *variants, *both)
    assert [(row["cadd_score"], row["cadd_status"]) for row in found] == [
        (score, "scored"),
        (None, "unknown_contig"),
    ]
    assert f"\t{score:.3f}\t" in run("query", main.path, *variants, *both).stdout
    run("query", main.path, *variants, *both, "-o", tmp_path / "out.parquet")
    assert (
        pl.read_parquet(tmp_path / "out.parquet")
        .drop("genes")
        .equals(pl.DataFrame(found).drop("genes"))
    )

    elsewhere = random_world(4).write(tmp_path / "elsewhere", assembly="sim2", name="far")
    assert (
        "one assembly"
        in run("query", main.path, "chr1", "--with", elsewhere.path, fails=True).stderr
    )
