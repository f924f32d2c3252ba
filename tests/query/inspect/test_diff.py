import json

import numpy as np
import pytest
from scipy import stats

from naive_rule import published_world, random_world
from regscore.genome.contigs import contig_of, position_of
from regscore.inspect import diff
from regscore.store import Store
from support import random_store, run


def by_allele(truth):
    """Score and percentile by (contig without chr, position, allele), worked out the slow way."""
    loci = truth.regions.loci()
    pooled = np.sort(np.concatenate([truth.transition, truth.transversion]))
    return {
        (truth.contigs.names[contig].removeprefix("chr"), position + 1, allele): (
            code / 1e4,
            100 * (pooled < code).sum() / len(pooled),
        )
        for allele in ("transition", "transversion")
        for contig, position, code in zip(
            contig_of(loci), position_of(loci), getattr(truth, allele), strict=True
        )
    }


@pytest.mark.parametrize("one_score", [False, True])
@pytest.mark.parametrize("batch", [100, 1 << 18])
def test_every_figure_equals_a_naive_comparison(tmp_path, monkeypatch, one_score, batch):
    monkeypatch.setattr(diff, "BATCH", batch)
    lengths = {"2": 3000, "extra": 900, "1": 5000}  # other names, in another order
    old = by_allele(random_store(tmp_path / "old", 1))
    new = by_allele(random_store(tmp_path / "new", 2, lengths, one_score=one_score))
    result = json.loads(
        run("diff", tmp_path / "old", tmp_path / "new", "--top", 40, "--json").stdout
    )

    shared = sorted(old.keys() & new.keys())
    (before, was), (after, now) = (np.array([side[key] for key in shared]).T for side in (old, new))
    assert [2 * count for count in result["positions"].values()] == [
        len(shared),
        len(old) - len(shared),
        len(new) - len(shared),
    ]
    distance = np.abs(after - before)
    assert result["scores"] == pytest.approx(
        {
            "compared": len(shared),
            "changed": (distance > 0).sum(),
            "mean_change": (after - before).mean(),
            "mean_absolute_change": distance.mean(),
            "max_absolute_change": distance.max(),
            "pearson": stats.pearsonr(before, after).statistic,
        },
        abs=1e-8,
    )
    assert result["ranks"].pop("top_percent") == {
        "stayed": ((was >= 99) & (now >= 99)).sum(),
        "left": ((was >= 99) & (now < 99)).sum(),
        "entered": ((was < 99) & (now >= 99)).sum(),
    }
    assert result["ranks"] == pytest.approx(
        {
            "spearman": stats.spearmanr(before, after).statistic,
            "mean_percentile_shift": np.abs(now - was).mean(),
            "moved_over_1_point": (np.abs(now - was) > 1).sum(),
            "moved_over_10_points": (np.abs(now - was) > 10).sum(),
        },
        abs=1e-8,
    )
    largest = [shared[at] for at in np.argsort(-distance.round(4), kind="stable")[:40]]
    assert [tuple(row.values())[:5] for row in result["largest"]] == [
        (f"chr{key[0]}", *key[1:], old[key][0], new[key][0]) for key in largest
    ]


@pytest.mark.parametrize("higher", ["worse", "better"])
def test_a_model_against_a_published_score_for_each_alt(tmp_path, monkeypatch, higher):
    monkeypatch.setattr(diff, "BATCH", 500)
    old = random_world(1).write(tmp_path / "old")
    new = published_world(1, higher).write(tmp_path / "new")
    pairs = {
        (chrom, pos, f"{ref}>{alt}"): (old.scores_at((chrom, pos), ref + alt)[0], score)
        for (chrom, pos, alt), score in new.published.items()
        for ref in old.stored(chrom, pos)
        if score is not None
    }
    before, after = np.array(list(pairs.values())).T
    result = json.loads(run("diff", old.path, new.path, "--top", 30, "--json").stdout)
    assert result["alleles"] == {"only_old": 3 * len(old.codes) - len(pairs), "only_new": 0}
    assert result["scores"] == pytest.approx(
        {
            "compared": len(pairs),
            "changed": (before != after).sum(),
            "mean_change": (after - before).mean(),
            "mean_absolute_change": np.abs(after - before).mean(),
            "max_absolute_change": np.abs(after - before).max(),
            "pearson": stats.pearsonr(before, new.harm(after)).statistic,
        },
        abs=1e-8,
    )
    spearman = stats.spearmanr(before, new.harm(after)).statistic
    assert result["ranks"]["spearman"] == pytest.approx(spearman, abs=1e-8)
    assert len(result["largest"]) == 30
    for row in result["largest"]:
        assert pairs[row["chrom"], row["pos"], row["allele"]] == (row["old"], row["new"])
    assert "scored only in the old" in run("diff", old.path, new.path).stdout


def test_a_database_equals_itself(built):
    text = run("diff", built, built).stdout
    assert "0 of 400,000 changed" in text and "Pearson 1.0000, Spearman 1.0000" in text
    assert "Model" not in text and "\t" not in text


def test_changed_sources_features_and_models_are_named(built, tmp_path):
    old = Store(built)
    new = Store(built)
    first, *others = old.about.provenance.inputs
    inputs = [first.model_copy(update={"sha256": "0" * 64}), *others]
    provenance = old.about.provenance.model_copy(update={"inputs": inputs})
    changes = {"provenance": provenance, "features": old.about.features[:-1], "model": None}
    new.about = old.about.model_copy(update=changes)
    recipe = diff.compare(old, new)["recipe"]
    assert recipe["sources"] == {"added": [], "removed": [], "changed": [first.source]}
    assert recipe["features"]["removed"] == ["shared_targets"] and recipe["model_changed"]


def test_databases_with_nothing_in_common(built, tmp_path):
    random_store(tmp_path / "a", lengths={"chr1": 900, "chrM": 16_571})
    random_store(tmp_path / "b", lengths={"chr2": 900, "MT": 16_569})
    random_store(tmp_path / "c", lengths={"chr1": 901})
    assert "0 in both" in run("diff", tmp_path / "a", tmp_path / "b").stdout
    assert "chr1 has 901 bases" in run("diff", tmp_path / "a", tmp_path / "c", fails=True).stderr
    assert "one assembly" in run("diff", tmp_path / "a", built, fails=True).stderr
