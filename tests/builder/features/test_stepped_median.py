"""The median that is updated at each step, against the one that sorts the values of each base."""

import numpy as np
import pyBigWig
import pytest

from regscore.errors import InputError
from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Intervals
from regscore_builder.features import median
from tiny import annotator_of

LENGTHS = {"chr1": 9000, "chr2": 3000}
VALUES = [-3e38, -2.5, -0.0, 0.0, 1e-40, 0.5, 0.5, 7, 3e38, np.inf, np.nan]
# Forward with a gap; reversed onto part of the same bases; and nothing onto the rest of chr2.
CHAIN = """chain 9 chr1 9000 + 0 8100 chr1 9000 + 500 8550 1
4000 100 50
4000

chain 5 chr2 3000 + 100 2100 chr1 9000 - 200 2200 2
2000

chain 5 chr2 3000 + 2200 2900 chr2 3000 - 0 700 3
700
"""


def write_track(path, rng, step):
    with pyBigWig.open(str(path), "w") as track:
        track.addHeader(list(LENGTHS.items()), maxZooms=0)
        for chrom, length in LENGTHS.items():
            edges = np.unique([0, length, *rng.integers(0, length, length // step)])
            kept = np.flatnonzero(rng.random(len(edges) - 1) < rng.choice([0.3, 0.9, 1]))
            rare, common = rng.choice(VALUES, len(kept)), rng.normal(size=len(kept)).round(1)
            values = np.where(rng.random(len(kept)) < 0.2, rare, common).tolist()
            if len(kept):
                ends = edges[kept + 1].tolist()
                track.addEntries([chrom] * len(kept), edges[kept].tolist(), ends, values)


def annotator_with(folder, rng, files, step, **keys):
    for number in range(files):
        write_track(folder / f"{number}.bw", rng, step)
    (folder / "c.chain").write_text(CHAIN)
    plain = {"source": "s", "op": "value", "across": "median"}
    features = {"plain": plain, "filled": plain | {"missing": 0.25}}
    return annotator_of(folder, {"s": {"path": "*.bw", **keys}}, features, lengths=LENGTHS)


def some_intervals(rng, count):
    contigs = rng.integers(0, 2, count)
    limits = np.array(list(LENGTHS.values()))[contigs]
    starts = rng.integers(0, limits)
    ends = np.minimum(starts + rng.choice([1, 40, 5000], count, p=[0.6, 0.35, 0.05]), limits)
    return Intervals(to_loci(contigs, starts), to_loci(contigs, ends)).merged()


def twin(annotator, name, intervals):
    rows = np.array([signal.values(intervals) for signal in annotator.signals(name)], np.float64)
    rows = np.nan_to_num(rows, nan=0.25) if name == "filled" else rows
    return np.ma.median(np.ma.masked_invalid(rows), axis=0).filled(np.nan).astype(np.float32)


@pytest.mark.parametrize("keys", [{}, {"liftover": "c.chain"}], ids=["plain", "lifted"])
@pytest.mark.parametrize(("files", "step"), [(2, 300), (7, 15), (33, 40), (3, 1)])
def test_the_stepped_median_equals_its_twin(tmp_path, monkeypatch, files, step, keys):
    rng = np.random.default_rng(files)
    annotator = annotator_with(tmp_path, rng, files, step, **keys)
    slow, original = [], median._base_by_base
    monkeypatch.setattr(median, "_base_by_base", lambda *a: (slow.append(a[2].size), original(*a)))
    whole, asked = Intervals(to_loci([0, 1], 0), to_loci([0, 1], list(LENGTHS.values()))), 0
    unaligned = Intervals(to_loci([1], 0), to_loci([1], 100))
    for intervals in (whole, unaligned, *(some_intervals(rng, count) for count in (1, 10, 200))):
        monkeypatch.setattr(median, "WINDOW_CELLS", int(rng.choice([files * 1000, 1 << 27])))
        for name in annotator.names:
            annotator.fill(name, intervals, found := np.empty(intervals.size, np.float32))
            np.testing.assert_array_equal(found, twin(annotator, name, intervals))
            asked += intervals.size
    assert (sum(slow) > asked / 3) == (step == 1)  # so that both ways were tested


def test_runs_carry_on_from_one_block_to_the_next(tmp_path):
    rng, length = np.random.default_rng(0), 120_000
    for number in range(3):
        edges = np.unique([0, *rng.integers(0, length, length // 10)]).tolist()
        with pyBigWig.open(str(tmp_path / f"{number}.bw"), "w") as track:
            track.addHeader([("chr1", length)], maxZooms=0)
            values = rng.random(len(edges) - 1).tolist()
            track.addEntries(["chr1"] * len(values), edges[:-1], edges[1:], values)
    feature = {"source": "s", "op": "value", "across": "median"}
    annotator = annotator_of(tmp_path, {"s": "*.bw"}, {"f": feature}, lengths={"chr1": length})
    starts = np.arange(0, length, 1000)
    for intervals in (Intervals(starts, starts + width).merged() for width in (1, 700, 1000)):
        assert annotator.signals("f")[0].blocks(intervals).shape[1] > 3
        annotator.fill("f", intervals, found := np.empty(intervals.size, np.float32))
        np.testing.assert_array_equal(found, twin(annotator, "f", intervals))


def test_intervals_that_overlap_within_a_file_are_not_taken_for_steps(tmp_path):
    (tmp_path / "a.bedGraph").write_text("chr1\t0\t900\t1\nchr1\t300\t600\t5\n")
    (tmp_path / "b.bedGraph").write_text("chr1\t0\t900\t3\n")
    feature = {"source": "s", "op": "value", "across": "median"}
    annotator = annotator_of(tmp_path, {"s": "*.bedGraph"}, {"f": feature}, lengths=LENGTHS)
    annotator.fill("f", Intervals(np.array([0]), np.array([900])), found := np.empty(900, "f4"))
    assert found.tolist() == [2] * 300 + [4] * 300 + [2] * 300


def test_a_damaged_block_is_reported(tmp_path):
    annotator = annotator_with(tmp_path, np.random.default_rng(0), 3, 20)
    signal = annotator.signals("plain")[1]
    data = bytearray(signal.file.path.read_bytes())
    data[np.load(signal.index)[3, 0] + 40] ^= 0xFF
    signal.file.path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        annotator.fill("plain", Intervals(np.array([0]), np.array([900])), np.empty(900, "f4"))
