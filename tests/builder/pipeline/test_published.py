"""Recipes with `[score]`: every kind of source comes back as it was published."""

import gzip
import json
import random
import tarfile

import numpy as np
import pyBigWig
import pytest
from published_support import (
    COMPLEMENT,
    HEADER,
    answers,
    as_numbers,
    built,
    cadd_rows,
    random_genome,
    random_scores,
    scored,
    snvs_of,
    write_fasta,
    write_indexed,
    write_recipe,
)

from regscore.errors import AssemblyError, InputError
from regscore.io import streams
from regscore.store import Store
from regscore_builder.pipeline import published
from regscore_builder.pipeline.check import review_recipe
from regscore_builder.recipe import load_recipe
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources.score import spans
from regscore_builder.sources.score.plain import PlainReader
from support import run

GENOME = random_genome(chr1=3000, chr2=2000)
SNVS, SCORES = snvs_of(GENOME), random_scores(GENOME)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(spans, "WINDOW", 512)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 40_000)
    write_fasta(tmp_path / "genome.fa", GENOME)
    return tmp_path


def untidy(rows):
    """The same scores, with a few rows that only the table reader understands."""
    rows = list(rows)
    for at in range(100, len(rows), 4000):
        *place, score = rows[at].split("\t")
        rows[at] = "\t".join([*place, f"{float(score):e}\r\n"])
        rows[at] += "\t".join([*place[:3], "TTT", "0", "99\n"]) + "\t".join([*place, "NA\n"])
        rows[at + 1] *= 2
    return rows


@pytest.mark.parametrize("form", ["plain", "shuffled", "untidy", "csv", "vcf", "tbi", "untidy csi"])
def test_a_score_for_each_alt_comes_back_exactly(folder, form):
    rows = untidy(cadd_rows(SCORES)) if "untidy" in form else cadd_rows(SCORES)
    if form in ("tbi", "untidy csi"):
        write_indexed(folder / "s.tsv.gz", HEADER + "".join(rows), csi="csi" in form)
    elif form == "shuffled":
        random.Random(0).shuffle(rows)
        for part in 0, 1:
            (folder / f"s{part}.gz").write_bytes(
                gzip.compress((HEADER + "".join(rows[part::2])).encode())
            )
    elif form == "vcf":
        records = [
            f"{c}\t{p}\t.\t{r}\t{a}\t.\t.\tPHRED={s}\n" for (c, p, r, a), s in SCORES.items()
        ]
        header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        (folder / "s.vcf").write_text(header + "".join(records))
    else:
        (folder / "s.txt").write_text((HEADER + "".join(rows)).replace("\t", "\t,"[form == "csv"]))
    database = built(write_recipe(folder, 'path = "s*"'))
    bases = {snv[:2] for snv in SCORES}
    assert answers(database, SNVS) == {
        snv: float(SCORES[snv])
        if snv in SCORES
        else "no_score"
        if snv[:2] in bases
        else "outside_regions"
        for snv in SNVS
    }


def test_the_compiled_reader_equals_the_table_reader(folder, monkeypatch):
    chance = random.Random(1)
    numbers = ["-0", "1.", ".5", "001", "0.123456789", "-1.000", "1e-3", "+1", "1.2" + "0" * 16]
    scores = {snv: f"{float(score) / 100:.5f}" for snv, score in SCORES.items()}
    scores |= {snv: chance.choice(numbers) for snv in chance.sample(sorted(SCORES), 100)}
    (folder / "s.txt").write_text(HEADER + "".join(cadd_rows(scores)))
    monkeypatch.setattr(streams, "BLOCK_BYTES", 4000)
    results, read = [], PlainReader.read
    monkeypatch.setattr(PlainReader, "read", lambda *a: results.append(read(*a)) or results[-1])
    assert scored(built(write_recipe(folder, 'path = "s.txt"')), SNVS) == as_numbers(scores)
    assert {rows is None for rows in results} == {True, False}


@pytest.mark.parametrize("indexed", [False, True])
def test_a_fault_deep_in_a_table_is_placed(folder, indexed):
    rows = cadd_rows(SCORES)
    rows[9000] = rows[9000].rpartition("\t")[0] + "\thigh\n"
    if indexed:
        write_indexed(folder / "s.tsv.gz", HEADER + "".join(rows))
    else:
        (folder / "s.tsv").write_text(HEADER + "".join(rows))
    place = rows[9000].strip() if indexed else "line 9003"
    with pytest.raises(InputError, match="should be a finite number") as caught:
        built(write_recipe(folder, 'path = "s.*"'))
    assert place in str(caught.value)


def test_more_decimals_far_from_the_sample_are_kept(folder, monkeypatch):
    monkeypatch.setattr(published, "_SAMPLE_LENGTH", 1)
    scores = SCORES | {list(SCORES)[-5]: "1.234567"}
    (folder / "s.txt").write_text(HEADER + "".join(cadd_rows(scores)))
    assert scored(built(write_recipe(folder, 'path = "s.txt"')), SNVS) == as_numbers(scores)


def test_without_a_sequence_the_tables_ref_stands_in(folder):
    (folder / "sizes").write_text("chr1\t3000\nchr2\t2000\n")
    (folder / "s.txt").write_text(HEADER + "1\t5\tA\tG\t0\t1.5\n")
    database = built(write_recipe(folder, 'path = "s.txt"', genome='sizes = "sizes"'))
    assert database.score("chr1", 5, "A", "G").score == 1.5
    assert database.score("chr1", 5, "C", "T").status == "ref_mismatch"


def test_a_table_of_another_assembly_is_refused(folder):
    (folder / "s.txt").write_text(
        HEADER + "".join(cadd_rows(random_scores(random_genome(5, chr1=900))))
    )
    with pytest.raises(AssemblyError, match="REF alleles differ"):
        built(write_recipe(folder, 'path = "s.txt"'))


@pytest.mark.parametrize(("reduce", "expected"), [("", None), ("max", 3), ("min", -2)])
def test_two_scores_for_one_base_need_a_rule(folder, reduce, expected):
    (folder / "s.bedGraph").write_text("chr1\t0\t10\t3\nchr1\t9\t20\t-2\n")
    recipe = write_recipe(folder, f'path = "s.bedGraph"\n{reduce and f"reduce = {reduce!r}"}', "")
    if reduce:
        assert scored(built(recipe), SNVS[27:28]) == {SNVS[27]: expected}
    else:
        with pytest.raises(InputError, match="line 2: this row and line 1 both score chr1:10"):
            built(recipe)


def write_bigwig(path, genome, values):
    with pyBigWig.open(str(path), "w") as file:
        file.addHeader([(name, len(bases)) for name, bases in genome.items()])
        for name, first, some in values:
            file.addEntries(name, first, values=some, span=1, step=1)


@pytest.mark.parametrize("higher", ["worse", "better"])
def test_a_bigwig_keeps_its_digits_and_its_direction(folder, higher):
    values = np.random.default_rng(0).normal(0, 3, 1500).round(3).tolist()
    write_bigwig(folder / "s.bw", GENOME, [("chr1", 100, values), ("chr2", 0, [-1.207])])
    (folder / "r.bed").write_text("chr1\t0\t2000\nchr2\t0\t1\n")
    more = '[sources.r]\npath = "r.bed"\n[regions]\ninclude = ["r"]'
    database = built(write_recipe(folder, 'path = "s.bw"', f'higher = "{higher}"', more))
    by_base = {("chr1", at): value for at, value in enumerate(values, 101)} | {("chr2", 1): -1.207}
    assert scored(database, SNVS) == {snv: by_base[snv[:2]] for snv in SNVS if snv[:2] in by_base}
    assert database.score(*SNVS[0]).status == "no_score"
    worst = max if higher == "worse" else min
    deletion = database.score("chr1", 200, GENOME["chr1"][199:210], GENOME["chr1"][199])
    assert deletion.score == worst(values[100:110])
    assert database.score(*SNVS[3 * (100 + values.index(worst(values)))]).percentile > 99.9


def test_a_member_of_an_archive_gets_genes_and_exports(folder):
    (folder / "scores.tsv").write_text("chr1\t10\t30\tx\ty\t0.25\tz\t0.75\n")
    with tarfile.open(folder / "data.tgz", "w:gz") as archive:
        archive.add(folder / "scores.tsv", "data/scores.tsv")
    (folder / "links.bed").write_text("chr1\t0\t20\tABC\n")
    more = '[sources.l]\npath = "links.bed"\ncolumns = { gene = 4 }\n[regions]\nlinks = ["l"]'
    source, score = (
        'path = "data.tgz"\nmember = "scores.tsv"',
        'transition = 6\ntransversion = "-1"',
    )
    database = built(write_recipe(folder, source, score, more), export=True)
    for snv, found in scored(database, SNVS).items():
        assert 10 < snv[1] <= 30 and found == (0.25 if snv[2] + snv[3] in "AGA CTC" else 0.75)
    assert "ABC" in run("query", folder / "db", "{}:{}:{}:{}".format(*SNVS[40])).stdout
    exported = gzip.decompress((folder / "db/downloads/theirs.bed.gz").read_bytes())
    assert b"chr1\t10\t30\t0.25\t0.75" in exported


# The old chr1 maps forward with a gap in each assembly, and the old chr2 maps in reverse.
CHAIN = """chain 9 chr1 3000 + 100 2900 chr1 3000 + 0 2770 1\n1000\t50\t20\n1750\n
chain 8 chr2 2000 + 0 1500 chr2 2000 - 300 1800 2\n1500\n"""
MOVES = {
    **{("chr1", 101 + at): ("chr1", 1 + at) for at in range(1000)},
    **{("chr1", 1151 + at): ("chr1", 1021 + at) for at in range(1750)},
    **{("chr2", 1 + at): ("chr2", 1700 - at) for at in range(1500)},
}


def new_genome():
    """The old one after the chain, with every fiftieth base changed."""
    bases = {name: list(text) for name, text in random_genome(9, chr1=3000, chr2=2000).items()}
    for (name, pos), (_, new) in MOVES.items():
        base = GENOME[name][pos - 1]
        turns = (name == "chr2") != (pos % 50 == 0)
        bases[name][new - 1] = base.translate(COMPLEMENT) if turns else base
    return {name: "".join(letters) for name, letters in bases.items()}


@pytest.mark.parametrize("form", ["plain", "indexed", "indexed, in regions"])
def test_lifting_turns_alleles_and_counts_what_it_loses(folder, form):
    genome = new_genome()
    write_fasta(folder / "genome.fa", genome)
    (folder / "old.chain").write_text(CHAIN)
    write_indexed(folder / "s.tsv.gz", HEADER + "".join(cadd_rows(SCORES)))
    if form == "plain":
        (folder / "s.tsv.gz.tbi").unlink()
    more = '[regions]\ninclude = ["genome"]' * ("regions" in form)
    database = built(write_recipe(folder, 'path = "s.tsv.gz"\nliftover = "old.chain"', more=more))
    expected = {}
    for (name, pos, *alleles), score in SCORES.items():
        if (name, pos) in MOVES and pos % 50:
            alleles = [each.translate(COMPLEMENT) if name == "chr2" else each for each in alleles]
            expected[*MOVES[name, pos], *alleles] = float(score)
    assert scored(database, snvs_of(genome)) == expected
    bases, lifted = {snv[:2] for snv in SCORES}, Store(folder / "db").about.published.lifted
    assert lifted.lost == len(bases - MOVES.keys()) / len(bases)
    assert lifted.ref_changed == sum(pos % 50 == 0 for _, pos in bases & MOVES.keys())
    assert lifted.unaligned == (5000 - len(MOVES) if more else 0)


def test_a_lifted_bigwig_keeps_its_scores_where_the_base_changed(folder):
    genome = new_genome()
    write_fasta(folder / "genome.fa", genome)
    (folder / "old.chain").write_text(CHAIN)
    runs = [(name, 0, [at / 100 for at in range(1, len(GENOME[name]) + 1)]) for name in GENOME]
    write_bigwig(folder / "s.bw", GENOME, runs)
    database = built(write_recipe(folder, 'path = "s.bw"\nliftover = "old.chain"', ""))
    found = {snv[:2]: score for snv, score in scored(database, snvs_of(genome)).items()}
    assert found == {new: pos / 100 for (_, pos), new in MOVES.items()}
    assert Store(folder / "db").about.published.lifted.lost == (5000 - len(MOVES)) / 5000


def test_of_two_old_bases_the_better_chains_counts_if_it_has_a_score(folder):
    chains = [(5, "chr1", 3000), (90, "chr2", 2000)]
    (folder / "old.chain").write_text(
        "".join(f"chain {s} {c} {n} + 0 20 chr1 3000 + 0 20 1\n20\n\n" for s, c, n in chains)
    )
    (folder / "s.bedGraph").write_text("chr1\t0\t20\t9\nchr2\t0\t10\t1\n")
    database = built(write_recipe(folder, 'path = "s.bedGraph"\nliftover = "old.chain"', ""))
    assert scored(database, SNVS) == {snv: 1 if snv[1] <= 10 else 9 for snv in SNVS[:60]}


@pytest.mark.parametrize(
    ("row", "outcome"),
    [
        ("chr1\t2999\t3001\t1", "line 201: chr1:3000-3001 lies beyond"),
        ("chr1\t300\t300\t1", "line 201: start 300 is not below"),
        ("chr1\t300\t301\t7", "line 201: score 7.0 is outside"),
        ("chr1\t100\t101\t1", "line 201: this row and line 101 both"),
        ("chr9\t300\t301\t1", "kept 200 rows; dropped 1 on other contigs (chr9)"),
    ],
)
def test_the_compiled_reader_lets_no_fault_through(folder, caplog, row, outcome):
    rows = [f"chr1\t{at}\t{at + 1}\t0.5" for at in range(200)]
    (folder / "s.bedGraph").write_text("\n".join([*rows, row]))
    with caplog.at_level("INFO", "regscore_builder"):
        try:
            built(write_recipe(folder, 'path = "s.bedGraph"', "range = [0, 1]"))
            said = caplog.text
        except InputError as error:
            said = str(error)
    assert outcome in said


def labels_for(folder):
    """Positives among the highest scores, and controls from anywhere."""
    chance, ranked = random.Random(0), sorted(SCORES, key=lambda snv: -float(SCORES[snv]))
    positives = chance.sample(ranked[:300], 150)
    controls = chance.sample(sorted(set(SNVS) - set(positives)), 1500)
    for name, snvs in ("positives", positives), ("controls", controls):
        rows = ["\t".join(map(str, snv)) for snv in [("chrom", "pos", "ref", "alt"), *snvs]]
        (folder / f"{name}.tsv").write_text("\n".join(rows))
    sources = "".join(
        f'[sources.{name}]\npath = "{name}.tsv"\n' for name in ("positives", "controls")
    )
    training = '[training]\npositives = "positives"\ncontrols = "controls"\nsampling = "all"'
    return sources + training, positives, controls


def test_labels_give_a_report_of_the_scores_that_look_ups_give(folder):
    from sklearn.metrics import roc_auc_score

    (folder / "s.txt").write_text(HEADER + "".join(cadd_rows(SCORES)))
    more, positives, controls = labels_for(folder)
    built(write_recipe(folder, 'path = "s.txt"', more=more))
    known = [snv for snv in positives + controls if snv in SCORES]
    expected = roc_auc_score([snv in positives for snv in known], [float(SCORES[s]) for s in known])
    validation = Store(folder / "db").about.validation
    assert validation.roc_auc == pytest.approx(expected, abs=1e-4)
    assert validation.positives + validation.controls == len(known)
    assert "trained on" in (folder / "db/report/report.html").read_text()


def test_check_gives_the_coverage_and_the_size_or_the_fault(folder):
    write_indexed(folder / "s.tsv.gz", HEADER + "".join(cadd_rows(SCORES)))
    more = '[regions]\ninclude = ["genome"]\n' + labels_for(folder)[0]

    def checked(score):
        recipe = load_recipe(write_recipe(folder, 'path = "s.tsv.gz"', score, more))
        return review_recipe(recipe, Work(folder / "work"), Workers())

    review = checked('field = "PHRED"')
    assert review.coverage[0].percent == pytest.approx(len({snv[:2] for snv in SCORES}) / 50)
    assert review.estimate.positions == 5000 and not review.problems
    assert "CADD_PHRED" in checked('field = "CADD_PHRED"').listed_problems()
    assert "outside 0 to 1" in checked('field = "PHRED"\nrange = [0, 1]').listed_problems()


def test_an_export_in_which_lower_is_worse_is_not_rebuilt_upside_down(folder):
    (folder / "s.bedGraph").write_text("chr1\t0\t10\t0.5\n")
    built(write_recipe(folder, 'path = "s.bedGraph"', 'higher = "better"'), export=True)
    (folder / "db/downloads/theirs.bed.gz").rename(folder / "copy.bed.gz")
    with pytest.raises(InputError, match='Set higher = "better"'):
        built(write_recipe(folder, 'path = "copy.bed.gz"', ""))


def test_published_percentiles_of_each_alt_are_refused(folder):
    (folder / "s.txt").write_text(HEADER + "1\t5\tA\tG\t0\t1.5\n")
    with pytest.raises(InputError, match="one value a base"):
        built(write_recipe(folder, 'path = "s.txt"', 'field = "PHRED"\npercentiles = true'))


def test_an_unchanged_build_keeps_what_export_added(folder):
    (folder / "s.bedGraph").write_text("chr1\t0\t10\t3\n")
    recipe = write_recipe(folder, 'path = "s.bedGraph"', "")
    built(recipe, export=True)
    run("export", folder / "db", "vcf", "-o", folder / "db", "--workers", 1)
    listed = (folder / "db/SHA256SUMS").read_text()
    assert "theirs.vcf.gz" in listed
    built(recipe, export=True)
    assert (folder / "db/SHA256SUMS").read_text() == listed
    assert json.loads(run("info", folder / "db", "--json").stdout)["positions"] == 10


def test_an_insertion_beside_a_region_has_one_answer(folder):
    write_fasta(folder / "genome.fa", {"chr1": "ACGG" + "T" * 30 + "GCA"})
    (folder / "s.bedGraph").write_text("chr1\t0\t5\t3\n")
    database = built(write_recipe(folder, 'path = "s.bedGraph"', ""))
    assert database.score("chr1", 4, "G", "GT").score == 3
    assert database.score("chr1", 34, "T", "TT").score == 3


@pytest.mark.parametrize("value", ["causal", "Benign"])
def test_where_counts_what_it_drops_and_refuses_a_near_miss(folder, caplog, value):
    rows = f"chrom\tstart\tend\tscore\tkind\nchr1\t0\t5\t1\tCausal\nchr1\t5\t9\t2\t{value}\n"
    (folder / "s.tsv").write_text(rows)
    recipe = write_recipe(folder, 'path = "s.tsv"\nwhere = { kind = "Causal" }', "")
    if value == "causal":
        with pytest.raises(InputError, match="kind = 'causal'"):
            built(recipe)
    else:
        with caplog.at_level("INFO", "regscore_builder"):
            built(recipe)
        assert "kept 1 rows; dropped 1 filtered out" in caplog.text


@pytest.mark.parametrize(
    ("score", "message"),
    [
        ('field = "a"\ntransition = 6\ntransversion = 7', "either 'field'"),
        ("transition = 6", "either 'field'"),
        ("[model]\nseed = 1", "takes the place of"),
        ('higher = "lower"', "score.higher"),
    ],
)
def test_a_score_table_that_makes_no_sense_is_refused(tmp_path, score, message):
    with pytest.raises(InputError, match=message):
        load_recipe(write_recipe(tmp_path, 'path = "s"', score))
