import gzip
import shutil
import subprocess
import tomllib
from collections import Counter

import bbi
import numpy as np
import pysam
import pytest

from regscore.errors import InputError, LimitError
from regscore.io.checksums import sha256_of
from regscore_builder.simulate import simulate
from regscore_builder.simulate.genome import Genome
from regscore_builder.simulate.signals import CONSERVATION, SIGNALS, runs
from support import needs, run

SIZE = 200_000  # that of the `simulated` fixture


def rows(path):
    with gzip.open(path, "rt") as file:
        return [line.rstrip("\n").split("\t") for line in file if not line.startswith("#")]


def checksums(folder):
    return {path.relative_to(folder): sha256_of(path) for path in folder.rglob("*.*")}


def track(folder, name, chromosome):
    path = str(folder / "tracks" / f"{name}.bw")
    return bbi.fetch(path, chromosome.name, 0, chromosome.length, missing=np.nan).astype("f4")


def in_elements(chromosome):
    inside = np.zeros(chromosome.length, bool)
    for start, end in zip(chromosome.elements.starts, chromosome.elements.ends, strict=True):
        assert not inside[start:end].any()
        inside[start:end] = True
    return inside


@pytest.mark.parametrize("size", [100_000, 123_457, 3_000_001, 60_000_000])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_elements_have_the_size_asked_for_and_finsurfs_shape(size, seed):
    positions = regions = length = 0
    for chromosome in Genome(size, seed):
        starts, ends = chromosome.elements.starts, chromosome.elements.ends
        assert (starts < ends).all() and (ends[:-1] <= starts[1:]).all()
        assert starts[0] >= chromosome.sequenced.start and ends[-1] <= chromosome.sequenced.stop
        positions += (ends - starts).sum()
        regions += 1 + (ends[:-1] < starts[1:]).sum()
        length += chromosome.length
    assert positions == size
    assert size / length == pytest.approx(0.16, rel=1e-3)
    assert 260 < size / regions < 400


def test_the_build_finds_exactly_those_elements_and_41_features(built):
    from regscore.store import Store

    store = Store(built)
    assert store.positions == SIZE and store.about.simulated
    groups = Counter(feature.group for feature in store.about.features)
    assert list(groups.values()) == [3, 7, 17, 14]
    for feature in store.about.features[1:]:
        assert len(np.unique(store[f"features/{feature.name}"].read())) > 1, feature.name


@pytest.mark.parametrize("name", SIGNALS)
def test_ucscs_reader_finds_the_drawn_values(simulated, name):
    for chromosome in Genome(SIZE, 0):
        expected = np.full(chromosome.length, np.nan, "f4")
        for starts, steps, counts, values in runs(chromosome, name, dense=False):
            pieces = np.split(values, np.cumsum(counts)[:-1])
            for start, step, piece in zip(starts, steps, pieces, strict=True):
                expected[start : start + step * len(piece)] = piece.repeat(step)
        np.testing.assert_array_equal(track(simulated, name, chromosome), expected)


def test_tracks_vary_as_often_as_real_ones(simulated):
    chromosome = next(iter(Genome(SIZE, 0)))
    inside = in_elements(chromosome)
    for name in SIGNALS:
        values = track(simulated, name, chromosome)
        known = ~np.isnan(values[1:] + values[:-1])
        changes = values[1:] != values[:-1]
        rate = changes[known & inside[1:]].mean()
        if name in CONSERVATION:
            assert rate > 0.85, name
            assert changes[known & ~inside[1:]].mean() < 0.01
            assert len(np.unique(values[inside])) > 900
        else:
            assert rate == pytest.approx(0.1 if name == "cdts" else 0.04, rel=0.05)
    gerp = track(simulated, "gerp", chromosome)[:5000]
    np.testing.assert_array_equal(gerp, np.array([f"{value:.3g}" for value in gerp], "f4"))


def test_dense_tracks_differ_only_between_the_regions(simulated, tmp_path):
    simulate(tmp_path, SIZE, dense=True)
    for chromosome in Genome(SIZE, 0):
        inside = in_elements(chromosome)
        sparse, dense = (track(each, "phylop_100", chromosome) for each in (simulated, tmp_path))
        np.testing.assert_array_equal(dense[inside], sparse[inside])
        assert (np.abs(np.diff(dense[~inside])) > 0).mean() > 0.9


def test_the_sequence_has_human_gc_and_cpg_content(simulated):
    with pysam.FastaFile(simulated / "genome.fa") as fasta:
        assert fasta.lengths == [chromosome.length for chromosome in Genome(SIZE, 0)]
        sequence = fasta.fetch("chrX")
    assert sequence[0] == sequence[-1] == "N"
    sequence = sequence.strip("N")
    assert (sequence.count("G") + sequence.count("C")) / len(sequence) == pytest.approx(
        0.41, abs=0.01
    )
    assert sequence.count("CG") / len(sequence) == pytest.approx(0.01, abs=0.002)


@needs("bcftools")
@pytest.mark.parametrize(
    "name", ["patient", "family", "labels/positives", "labels/controls", "labels/holdout"]
)
def test_bcftools_accepts_every_ref(simulated, name):
    check = ["bcftools", "norm", "--check-ref", "e", "-N", "-f", simulated / "genome.fa"]
    done = subprocess.run([*check, simulated / f"{name}.vcf.gz"], capture_output=True, text=True)
    assert done.returncode == 0 and "[W::" not in done.stderr, done.stderr
    assert len(rows(simulated / f"{name}.vcf.gz")) >= 20


def test_labels_are_disjoint_and_survive_the_holdout(simulated):
    positives, controls, holdout = (
        {(row[0], int(row[1])) for row in rows(simulated / "labels" / f"{name}.vcf.gz")}
        for name in ("positives", "controls", "holdout")
    )
    assert len(positives) == SIZE // 500 and len(controls) > 15 * len(positives)
    assert controls.isdisjoint(positives | holdout)
    assert all(a != b or abs(x - y) > 1000 for a, x in positives for b, y in holdout)


def test_the_patient_carries_indels_and_the_planted_variant(tmp_path):
    simulation = simulate(tmp_path, 100_000, seed=5)
    records = rows(simulation.patient)
    (planted,) = (row for row in records if row[2] == "planted")
    assert ":".join(planted[at] for at in (0, 1, 3, 4)) == simulation.planted
    assert simulation.planted_gene in simulation.patient_genes.read_text().split()
    assert planted[:2] in [row[:2] for row in rows(tmp_path / "labels" / "holdout.vcf.gz")]
    assert 0.08 < np.mean([len(row[3]) != len(row[4]) for row in records]) < 0.2
    assert {row[9][:3] for row in records} == {"0/1", "1/1", "1/2"}
    family = rows(simulation.family)
    assert [row[:10] for row in family] == records
    for row in family:
        (first, second), father, mother = (call.split(":")[0].split("/") for call in row[9:])
        fits = (first in father and second in mother) or (first in mother and second in father)
        assert fits == (row[2] != "planted")


def test_the_command_repeats_a_seed_on_any_workers(simulated, tmp_path):
    run("simulate", tmp_path / "same", "--size", "0.2 Mb", "--trees", 30, "--workers", 2)
    assert checksums(tmp_path / "same") == checksums(simulated)
    assert tomllib.loads((simulated / "recipe.toml").read_text())["simulated"] is True


def test_another_seed_replaces_only_the_simulations_own_files(simulated, tmp_path):
    folder = shutil.copytree(simulated, tmp_path / "again")
    (folder / "notes.txt").write_text("mine")
    simulate(folder, SIZE, seed=1)
    assert (folder / "notes.txt").read_text() == "mine"
    assert sha256_of(folder / "genome.fa") != sha256_of(simulated / "genome.fa")


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "recipe.toml").write_text("mine")
    with pytest.raises(InputError, match="holds no simulation"):
        simulate(tmp_path, SIZE)
    assert "holds no simulation" in run("demo", tmp_path, fails=True).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_impossible_sizes_are_refused(tmp_path):
    assert "not a size" in run("simulate", tmp_path, "--size", "big", fails=True).stderr
    for size in 99_999, 10**9 + 1:
        with pytest.raises(LimitError, match="100kb to 1Gb"):
            simulate(tmp_path, size)
    assert not any(tmp_path.iterdir())
