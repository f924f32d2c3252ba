"""Features and contributions of chosen positions, against the commands that look them up."""

import json
from contextlib import nullcontext

import numpy as np
import pysam
import pytest

from regscore.genome.contigs import contig_of, position_of
from regscore.store import Store
from regscore_builder.export import explanations
from regscore_builder.runtime.workers import Workers
from support import run


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    monkeypatch.setattr(
        "regscore_builder.runtime.cluster.start_workers", lambda *_: nullcontext(Workers())
    )
    monkeypatch.setattr(explanations.Features, "part_length", 37)
    monkeypatch.setattr(explanations.Contributions, "part_length", 37)


@pytest.fixture
def targets(built):
    """Ranges around the first and the last scored position, which lie on different contigs."""
    store = Store(built)
    ends = store.regions().loci_at(np.array([0, store.positions - 1]))
    names = [store.contigs.names[contig] for contig in contig_of(ends)]
    return [
        f"{c}:{max(at - 100, 1)}-{at + 100}" for c, at in zip(names, position_of(ends), strict=True)
    ]


def table(folder, kind):
    (path,) = folder.glob(f"*.{kind}.tsv.gz")
    with pysam.TabixFile(str(path)) as file:
        header = file.header[-1].removeprefix("#").split("\t")
        return [dict(zip(header, line.split("\t"), strict=True)) for line in file.fetch()]


def values(row):
    return {k: x if k in ("chrom", "ref") or x == "." else float(x) for k, x in row.items()}


def test_features_are_those_that_a_query_prints(built, targets, tmp_path):
    run("export", built, "features", "--target", targets[1], "--target", targets[0], "-o", tmp_path)
    header, *lines = run("query", built, *targets, "--features").stdout.splitlines()
    queried = [dict(zip(header.split("\t"), line.split("\t"), strict=True)) for line in lines]
    assert len(queried) > 50
    assert list(map(values, table(tmp_path, "features"))) == list(map(values, queried))


def test_contributions_sum_to_the_score_and_match_explain(built, targets, tmp_path):
    run(
        "export",
        built,
        "features",
        "contributions",
        *(f"--target={t}" for t in targets),
        "-o",
        tmp_path,
    )
    features, rows = table(tmp_path, "features"), table(tmp_path, "contributions")
    assert [(row["chrom"], row["pos"], row["class"], row["score"]) for row in rows] == [
        (row["chrom"], row["pos"], kind, row[kind])
        for row in features
        for kind in ("transition", "transversion")
    ]
    for row in rows:
        score, *shares = map(float, list(row.values())[3:])
        assert sum(shares) == pytest.approx(score, abs=1e-4)
    ref = features[-1]["ref"]
    variant = f"{rows[-1]['chrom']}:{rows[-1]['pos']}:{ref}:{'C' if ref in 'AG' else 'A'}"
    explained = json.loads(run("explain", built, variant, "--json").stdout)["contributions"]
    assert {name: float(rows[-1][name]) for name in explained} == pytest.approx(explained, abs=1e-6)


def test_genes_and_bed_files_choose_positions(built, tmp_path):
    gene = Store(built)["genes/name"].item(0)
    (tmp_path / "genes.txt").write_text(f"{gene}\n")
    run("export", built, "features", "--genes", tmp_path / "genes.txt", "-o", tmp_path / "a")
    rows = table(tmp_path / "a", "features")
    assert len(rows) == len(run("query", built, gene).stdout.splitlines()) - 1
    (tmp_path / "a.bed").write_text(
        f"{rows[5]['chrom']}\t{int(rows[5]['pos']) - 1}\t{rows[5]['pos']}\n"
    )
    run(
        "export",
        built,
        "features",
        "--regions",
        tmp_path / "a.bed",
        "--per-contig",
        "-o",
        tmp_path / "b",
    )
    assert table(tmp_path / "b", "features") == [rows[5]]


def test_a_choice_is_needed_and_is_never_ignored(built, targets, tmp_path):
    assert "--target" in run("export", built, "features", "-o", tmp_path, fails=True).output
    ignored = run("export", built, "bed", "--target", targets[0], "-o", tmp_path, fails=True)
    assert "regscore subset" in ignored.output
    assert not list(tmp_path.iterdir())
