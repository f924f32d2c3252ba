"""Every op against a twin that looks at one position at a time, or against bedtools."""

import math
import random
import statistics
import subprocess

import numpy as np
import pyBigWig
import pytest

from regscore.errors import InputError
from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Intervals
from regscore_builder.ops import windows
from regscore_builder.steps import across
from support import needs
from tiny import (
    LENGTHS,
    POSITIONS,
    WHOLE,
    annotator_of,
    covering,
    filled,
    genes_of,
    random_records,
    write_genes,
    write_table,
)

NAN = math.nan
COMBINE = {
    "sum": sum,
    "mean": statistics.fmean,
    "median": statistics.median,
    "max": max,
    "min": min,
}
CONSTRAINT = {"A": 0.9, "B": 0.2, "C": None}


def combined(how, values):
    present = [value for value in values if value is not None and not math.isnan(value)]
    return COMBINE[how](present) if present else NAN


def naive_op(feature, rows, chrom, position):
    op, kinds = feature["op"], feature.get("where", {}).get("kind", "xy")
    rows = [row for row in rows if row[6] in kinds]
    here = covering(rows, chrom, position)
    if "best" in feature:
        top = combined("max", [row[4] for row in here])
        here = [row for row in here if row[4] == top]
    if op == "distance":
        gaps = [max(r[1] - position, position - r[2] + 1, 0) for r in rows if r[0] == chrom]
        value = min(gaps, default=NAN)
    elif op in ("overlap", "count"):
        value = len(here) if op == "count" else bool(here)
    elif op == "distinct":
        names = [genes_of(row) if feature["field"] == "gene" else {row[6]} for row in here]
        value = len(set().union(*names))
    elif "table" in feature:
        value = combined(op, [CONSTRAINT.get(gene) for row in here for gene in genes_of(row)])
    else:
        value = combined(op, [row[4 if feature["field"] == "score" else 5] for row in here])
    return feature.get("missing", NAN) if math.isnan(value) else float(np.float32(value))


def naive(feature, files, chrom, position):
    if "across" not in feature:
        return naive_op(feature, [row for rows in files for row in rows], chrom, position)
    return combined(feature["across"], [naive_op(feature, rows, chrom, position) for rows in files])


def assert_same(actual, expected, message=""):
    expected = np.array(expected, np.float32)
    np.testing.assert_allclose(actual, expected, rtol=2e-7, atol=1e-15, err_msg=str(message))


def random_feature(rng, op):
    feature = {"source": "track", "op": op}
    choices = {"where": [{"kind": ["x"]}], "missing": [0, -1.5]}
    if op != "distance":
        choices["across"] = ["sum", "mean", "median", "max"]
    if op not in ("distance", "overlap"):
        choices["best"] = ["score"]
    if op == "distinct":
        feature["field"] = rng.choice(["gene", "gene", "kind"])
    if op in ("max", "min", "mean"):
        plain, linked = {"field": rng.choice(["score", "link"])}, {"field": "pLI", "table": "pli"}
        feature |= rng.choice([plain, plain, linked])
    return feature | {key: rng.choice(each) for key, each in choices.items() if rng.random() < 0.4}


@pytest.mark.parametrize("seed", range(12))
def test_interval_ops_equal_their_twins(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(across, "WINDOW_CELLS", rng.choice([1, 200, 1 << 24]))
    monkeypatch.setattr("regscore_builder.features.annotator._LOCI_A_TASK", 1 + 7 * seed)
    files = [random_records(rng, rng.choice([1, 5, 40])) for _ in range(rng.randint(1, 4))]
    files[0].append(("chr1", 3, 9, "A", 1, 5, "x"))
    sources = {
        "track": [write_table(tmp_path / f"{n}.tsv", rows) for n, rows in enumerate(files)],
        "pli": write_table(tmp_path / "pli.tsv", CONSTRAINT.items(), "gene pLI"),
    }
    ops = ["overlap", "count", "max", "min", "mean", "distinct", "distance"] * 3
    features = {f"f{number}": random_feature(rng, op) for number, op in enumerate(ops)}
    annotator = annotator_of(tmp_path, sources, features)
    picks = [rng.randrange(len(POSITIONS)) for _ in range(30)]  # unsorted, with repeats
    scattered = annotator.at(WHOLE.loci()[picks], 0)
    for column, (name, feature) in enumerate(features.items()):
        expected = np.array([naive(feature, files, *place) for place in POSITIONS])
        assert_same(filled(annotator, name), expected, feature)
        assert_same(scattered[:, column], expected[picks], feature)


@needs("bedtools")
def test_ops_equal_bedtools(tmp_path):
    rows = sorted((*row[:3], row[6], row[5]) for row in random_records(random.Random(1), 25))
    track = write_table(tmp_path / "track.bed", rows, header=None)
    bases = write_table(tmp_path / "bases.bed", [(c, p, p + 1) for c, p in POSITIONS], header=None)
    features = {op: {"op": op, "field": "score"} for op in ("max", "min", "mean")}
    features |= {"count": {"op": "count"}, "distinct": {"op": "distinct", "field": "name"}}
    features |= {"distance": {"op": "distance"}}
    features = {name: keys | {"source": "track"} for name, keys in features.items()}
    annotator = annotator_of(tmp_path, {"track": track}, features)

    def bedtools(options, columns):
        command = ["bedtools", *options.split(), "-a", bases, "-b", track]
        text = subprocess.check_output(command, cwd=tmp_path, text=True)
        return np.array([line.split("\t")[-columns:] for line in text.splitlines()], float)

    mapped = bedtools("map -c 5,5,5,5,4 -o max,min,mean,count,count_distinct -null nan", 5)
    closest = bedtools("closest -d -t first", 1)
    expected = np.hstack([mapped, np.where(closest < 0, NAN, closest)])
    assert_same(annotator.at(WHOLE.loci(), 0), expected)


@pytest.mark.parametrize("seed", range(5))
def test_shared_targets(tmp_path, seed):
    rng = random.Random(seed)
    tracks = {name: random_records(rng, 12) for name in "pqr"}
    sources = {name: write_table(tmp_path / f"{name}.tsv", rows) for name, rows in tracks.items()}
    feature = {"op": "shared", "source": list(tracks), "field": "gene"}
    expected = []
    for place in POSITIONS:
        named = [set().union(*map(genes_of, covering(rows, *place))) for rows in tracks.values()]
        votes = [sum(gene in genes for genes in named) for gene in set().union(*named)]
        expected.append(sum(count > 1 for count in votes) / max(len(votes), 1))
    assert_same(filled(annotator_of(tmp_path, sources, {"f": feature}), "f"), expected)


def test_a_huge_value_does_not_disturb_later_means(tmp_path):
    rows = [("chr1", 0, 5, "A", 1e30, 0, "x"), ("chr1", 2, 9, "A", 0.25, 0, "x")]
    feature = {"op": "mean", "source": "track", "field": "score"}
    annotator = annotator_of(
        tmp_path, {"track": write_table(tmp_path / "t.tsv", rows)}, {"f": feature}
    )
    assert filled(annotator, "f")[5:9].tolist() == [0.25] * 4


@pytest.mark.parametrize("seed", range(8))
def test_nearest_gene(tmp_path, seed):
    rng = random.Random(seed)
    genes = [(*row[:3], f"G{n}", f"ENSG{n:05}.7") for n, row in enumerate(random_records(rng, 9))]
    levels = {name: [rng.choice([0, 0, 1, 2.5, 9]) for _ in range(3)] for *_, name, _ in genes[:6]}
    pli = {name: rng.choice([None, 0.1, 0.5, 0.9]) for name in levels}
    # The table may give a gene's symbol in any case, or its id with another version.
    spelt = {
        name: rng.choice([name, name.lower(), id[:-2], id[:-1] + "2"]) for *_, name, id in genes
    }
    rows = [(spelt[name], pli[name], *levels[name]) for name in levels]
    table = write_table(tmp_path / "table.tsv", rows, "gene pLI liver lung skin")

    def summary(function):
        return {name: function(values) for name, values in levels.items()}

    everyone = {name: NAN for *_, name, _ in genes}
    cases = {
        "table": ({"field": "pLI"}, pli),
        "all": ({"field": "pLI", "among": "all"}, everyone | pli),
        "listed": ({}, {name: float(name in pli) for name in everyone}),
        "median": ({"field": "3-5", "summary": "median"}, summary(statistics.median)),
        "sd": ({"field": "3-5", "summary": "sd"}, summary(statistics.stdev)),
        "on": (
            {"field": "3-5", "summary": "nonzero_median"},
            summary(lambda values: combined("median", filter(None, values))),
        ),
    }
    features = {n: {"op": "nearest_gene", "source": "t", **keys} for n, (keys, _) in cases.items()}
    annotator = annotator_of(tmp_path, {"t": table}, features, genes=write_genes(tmp_path, genes))
    for name, (_, values) in cases.items():
        expected = []
        for chrom, position in POSITIONS:
            near = [
                (max(start - position, position - end + 1, 0), values[gene])
                for contig, start, end, gene, _ in genes
                if contig == chrom and gene in values
            ]
            least = min((distance for distance, _ in near), default=None)
            expected.append(combined("max", [value for away, value in near if away == least]))
        assert_same(filled(annotator, name), expected, name)


def test_an_id_picks_its_own_gene_among_those_of_one_symbol(tmp_path):
    genes = [("chr1", 0, 5, "Y_RNA", "ENSG01.2"), ("chr2", 0, 5, "Y_RNA", "ENSG02.2")]
    table = write_table(tmp_path / "t.tsv", [("ENSG01.1", 3), ("ENSG02", 8)], "gene tpm")
    features = {"f": {"op": "nearest_gene", "source": "t", "field": "tpm"}}
    annotator = annotator_of(tmp_path, {"t": table}, features, genes=write_genes(tmp_path, genes))
    assert annotator.at(to_loci([0, 1], 9), 0).tolist() == [[3], [8]]


@pytest.mark.parametrize("flank", [0, 2, 50])
def test_cpg_and_gc(tmp_path, flank):
    rng = random.Random(flank)
    sequences = {
        name: "".join(rng.choices("ACGTcgCGN", k=LENGTHS[name])) for name in ("chr1", "chr2")
    }
    # A C that ends one contig and a G that starts the next are no dinucleotide.
    sequences = {"chr1": sequences["chr1"][:-1] + "C", "chr2": "G" + sequences["chr2"][1:]}
    (tmp_path / "g.fa").write_text(
        "".join(f">{name}\n{text}\n" for name, text in sequences.items())
    )
    features = {"cpg": {"op": "cpg"}, "gc": {"op": "gc", "flank": flank}}
    annotator = annotator_of(tmp_path, {}, features, fasta="g.fa")
    expected = np.full((len(POSITIONS), 2), NAN)
    for row, (chrom, at) in zip(expected, POSITIONS, strict=True):
        text = sequences.get(chrom, "N" * 7).upper()
        if text[at] != "N":
            window = text[max(at - flank, 0) : at + flank + 1].replace("N", "")
            row[0] = "CG" in text[max(at - 1, 0) : at + 2]
            row[1] = (window.count("C") + window.count("G")) / len(window)
    for picks in (slice(None), slice(None, None, 7), slice(89, 91)):
        assert_same(annotator.at(WHOLE.loci()[picks], 0), expected[picks])


@pytest.mark.parametrize(("count", "cells"), [(1, 1 << 24), (4, 1 << 24), (5, 35), (98, 5000)])
def test_values_across_bigwigs(tmp_path, monkeypatch, count, cells):
    monkeypatch.setattr(across, "WINDOW_CELLS", cells)
    rng = np.random.default_rng(count)
    tracks = np.repeat(rng.normal(size=(count, 46)).astype(np.float32), 3, axis=1)[:, :137]
    tracks[rng.random(tracks.shape) < 0.3] = NAN
    tracks[:, 20:25] = NAN
    for number, values in enumerate(tracks):
        with pyBigWig.open(str(tmp_path / f"{number}.bw"), "w") as file:
            file.addHeader(list(LENGTHS.items()))
            known = [
                (c, p, v) for (c, p), v in zip(POSITIONS, values.tolist(), strict=True) if v == v
            ]
            chroms, starts, scores = map(list, zip(*known, strict=True))
            file.addEntries(chroms, starts, ends=[start + 1 for start in starts], values=scores)
    features = {"pooled": {"missing": -9}, "filled": {"across": "median", "missing": 0}}
    features |= {how: {"across": how} for how in ("sum", "mean", "median", "max")}
    features = {name: keys | {"op": "value", "source": "s"} for name, keys in features.items()}
    annotator = annotator_of(tmp_path, {"s": "*.bw"}, features)
    columns = tracks.T.tolist()
    for how in ("sum", "mean", "median", "max"):
        assert_same(filled(annotator, how), [combined(how, column) for column in columns], how)
    assert_same(filled(annotator, "filled"), np.median(np.nan_to_num(tracks), axis=0))
    assert_same(filled(annotator, "pooled"), np.nan_to_num(np.fmax.reduce(tracks), nan=-9))


@pytest.mark.parametrize("seed", range(4))
def test_windows_equal_their_twin_however_positions_are_asked_for(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(windows, "BASES_AT_ONCE", [1, 25, 1 << 22, 1 << 22][seed])
    rng = random.Random(seed)
    known = {place: float(np.float32(rng.gauss(0, 3))) for place in POSITIONS if rng.random() < 0.8}
    known = {place: value for place, value in known.items() if not 20 <= place[1] < 35}
    known["chr1", 3] = float(np.float32(1e30))  # must not disturb the means beyond its reach
    rows = sorted((chrom, at, at + 1, repr(value)) for (chrom, at), value in known.items())
    track = write_table(tmp_path / "track.bedGraph", rows, header=None)
    features = {"base": {}, "filled": {"flank": 2, "missing": 0}}
    for flank in (1, 5, 60):
        features |= {f"{how}{flank}": {"flank": flank, "window": how} for how in ("mean", "max")}
    features = {name: keys | {"op": "value", "source": "s"} for name, keys in features.items()}
    annotator = annotator_of(tmp_path, {"s": track}, features)

    def twin(feature, chrom, position):
        near = [p for p in range(LENGTHS[chrom]) if abs(p - position) <= feature.get("flank", 0)]
        values = [known.get((chrom, p), feature.get("missing")) for p in near]
        return combined(feature.get("window", "mean"), values)

    whole = annotator.at(WHOLE.loci(), 0)
    assert_same(whole, [[twin(each, *place) for each in features.values()] for place in POSITIONS])
    for count in (1, 4, 60):
        picks = rng.sample(range(len(POSITIONS)), count)
        np.testing.assert_array_equal(annotator.at(WHOLE.loci()[picks], 0), whole[picks])
    for column, name in enumerate(features):
        np.testing.assert_array_equal(filled(annotator, name), whole[:, column])


def test_keys_that_leave_the_values_alone_leave_the_work_key_alone(tmp_path):
    plain = {"op": "gc"}
    features = {"plain": plain, "stated": plain | {"flank": 50, "monotone": 1, "group": "bases"}}
    annotator = annotator_of(tmp_path, {}, features | {"narrow": plain | {"flank": 0}})
    assert annotator.key("plain") == annotator.key("stated") != annotator.key("narrow")


def test_the_allele_column_follows_each_variant(tmp_path):
    track = write_table(tmp_path / "t.bed", [("chr2", 5, 6)], header=None)
    features = {"near": {"op": "overlap", "source": "t"}, "kind": {"op": "allele"}}
    annotator = annotator_of(tmp_path, {"t": track}, features)
    assert annotator.allele_column == 1
    table = annotator.at(to_loci([1, 0, 1], 5), [True, False, False])
    assert table.tolist() == [[1, 1], [0, 0], [1, 0]]
    assert annotator.at([], []).shape == (0, 2)


def test_loci_past_two_to_the_thirty_one(tmp_path):
    far = 4_000_000_000
    track = write_table(tmp_path / "t.bed", [("chr2", far, far + 2)], header=None)
    features = {op: {"op": op, "source": "t"} for op in ("count", "distance")}
    annotator = annotator_of(tmp_path, {"t": track}, features, lengths={"chr1": 9, "chr2": far + 9})
    around = Intervals(to_loci([1], far - 2), to_loci([1], far + 3))
    assert filled(annotator, "count", around).tolist() == [0, 0, 1, 1, 0]
    assert filled(annotator, "distance", around).tolist() == [2, 1, 0, 0, 1]


def test_a_key_changes_only_with_what_the_feature_depends_on(tmp_path):
    rows = random_records(random.Random(0), 10)
    sources = {name: write_table(tmp_path / f"{name}.tsv", rows) for name in "ab"}
    features = {name: {"op": "max", "field": "score", "source": name} for name in "ab"}

    def keys(**changes):
        changed = features | {"a": features["a"] | changes}
        annotator = annotator_of(tmp_path, sources, changed)
        return annotator.key("a"), annotator.key("b")

    a, b = keys()
    assert keys(group="new", missing="keep") == (a, b)
    for change in ({"missing": 0}, {"op": "min"}, {"field": "link"}, {"where": {"kind": "x"}}):
        assert keys(**change)[0] != a
    write_table(tmp_path / "a.tsv", rows[1:])
    assert keys()[0] != a and keys()[1] == b


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ({"op": "maximum"}, "Did you mean 'max'"),
        ({"op": "max", "source": "t"}, "needs 'field'"),
        ({"op": "cpg", "missing": 1e39}, "within 3.4e"),
        ({"op": "value", "source": "t", "window": "max"}, "needs a 'flank'"),
        ({"op": "count", "source": "t", "flank": 5}, "takes no 'flank'"),
        ({"op": "allele"}, "only one can have"),
        ({"op": "overlap"}, "needs 'source'"),
        ({"op": "count", "source": "t", "field": "score"}, "takes no 'field'"),
        ({"op": "shared", "source": "t", "field": "gene"}, "two or more"),
        ({"op": "max", "source": "t", "field": "score", "summary": "sd"}, "range of columns"),
        ({"op": "count", "source": "t", "where": {"kind": "z"}}, "features.f: no record has"),
        ({"op": "max", "source": "t", "field": "link"}, "features.f: 'link' has values past"),
        ({"op": "nearest_gene", "source": "other", "field": "pLI"}, "no gene of 'other'"),
        ({"op": "max", "source": "t", "field": "pLI", "table": "other"}, "no linked gene"),
    ],
)
def test_a_feature_that_cannot_mean_what_it_says_is_refused(tmp_path, feature, message):
    sources = {
        "t": write_table(tmp_path / "t.tsv", [("chr1", 0, 5, "A", 1, 1e60, "x")]),
        "other": write_table(tmp_path / "other.tsv", [("Z", 1)], "gene pLI"),
    }
    genes = write_genes(tmp_path, [("chr1", 0, 5, "A", "1")])
    with pytest.raises(InputError, match=message):
        annotator_of(tmp_path, sources, {"f": feature, "g": {"op": "allele"}}, genes=genes)
