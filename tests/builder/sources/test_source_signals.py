import gzip

import bbi
import numpy as np
import pyBigWig
import pytest
from numpy.testing import assert_array_equal
from source_support import SIZES, load, signal, write, write_bigwig

from regscore.errors import AssemblyError, InputError
from regscore.genome.contigs import contig_of, position_of, to_loci
from regscore.genome.intervals import Intervals
from regscore.io import streams
from regscore_builder.sources import signals

WHOLE = Intervals(to_loci(range(3), 0), to_loci(range(3), list(SIZES.values())))


def queries(random):
    """Everything, nothing, regions and scattered bases."""
    yield WHOLE
    yield Intervals.at([])
    for longest in (1, 40, 3000):
        starts = random.choice(WHOLE.loci(), 200)
        yield (
            Intervals(starts, starts + random.integers(1, longest + 1, 200))
            .merged()
            .intersect(WHOLE)
        )


def assert_values(found, truth, random):
    for intervals in queries(random):
        loci = intervals.loci()
        assert_array_equal(found.values(intervals), truth[contig_of(loci), position_of(loci)])


def test_bigwig_sections_of_each_kind(tmp_path):
    random = np.random.default_rng(0)
    truth = np.full((3, 100_000), np.nan, np.float32)
    with pyBigWig.open(str(tmp_path / "a.bw"), "w") as file:
        file.addHeader([("2", 50_000), ("other", 10), ("1", 100_000)])
        for contig, name in ((1, "2"), (0, "1")):
            for base, span, step in (
                (0, 1, 1),
                (20_000, 3, 5),
                (30_000, 2, None),
                (40_000, None, None),
            ):
                values = random.normal(size=18_000 if step == 1 else 1500).astype(np.float32)
                starts = base + np.arange(len(values)) * (step or 6)
                ends = starts + (span or random.integers(1, 7, len(values)))
                if step:
                    file.addEntries(name, base, values=values, span=span, step=step)
                elif span:
                    file.addEntries(name, starts, values=values, span=span)
                else:
                    file.addEntries([name] * len(starts), starts, ends=ends, values=values)
                for start, end, value in zip(starts, ends, values, strict=True):
                    truth[contig, start:end] = value
    assert_values(signal(tmp_path, {"path": "a.bw"}), truth, random)


@pytest.mark.parametrize("reduce", ["max", "min"])
@pytest.mark.parametrize("ordered", [True, False])
def test_a_table_is_reduced_at_each_base(tmp_path, monkeypatch, reduce, ordered):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 9000)
    monkeypatch.setattr(signals, "_BLOCKS_AT_ONCE", 2)
    random = np.random.default_rng(1)
    rows = [(0, at, at + 1) for at in range(500, 1100) for _ in "alt"]
    rows += [
        (int(c), int(s), int(s + n))
        for c, s, n in random.integers([0, 0, 1], [2, 9000, 90], (500, 3))
    ]
    rows = sorted(rows) if ordered else random.permutation(rows).tolist()
    truth, lines = np.full((3, 100_000), np.nan, np.float32), []
    for contig, start, end in rows:
        value = np.nan if random.random() < 0.1 else round(random.normal(), 3)
        lines.append(f"{contig + 1}|{start}|{end}|{value}\n")
        part = truth[contig, start:end]
        part[:] = (np.fmax if reduce == "max" else np.fmin)(part, np.float32(value))
    write(tmp_path / "a.bedGraph.gz", "".join(lines))
    assert_values(signal(tmp_path, {"path": "a.bedGraph.gz", "reduce": reduce}), truth, random)


def test_a_score_for_each_allele(tmp_path):
    header = "## CADD\n#Chrom|Pos|Ref|Alt|RawScore|PHRED\n"
    write(tmp_path / "a.tsv.gz", header + "1|2|A|C|0|1\n1|2|A|G|0|9\n1|2|A|T|0|3\n1|4|C|A|0|0\n")
    found = signal(tmp_path, {"path": "a.tsv.gz", "columns": {"score": "PHRED"}})
    assert_array_equal(found.values(Intervals.at(range(4))), [np.nan, 9, np.nan, 0])


@pytest.mark.parametrize("block_bytes", [5, 1 << 20])
def test_wiggle_sections(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block_bytes)
    text = (
        "track type=wiggle_0\nfixedStep chrom=chr1 start=2 step=3 span=2\r\n1\n# note\n2\n\n3\n"
        "variableStep chrom=1\n11 4\n13|5e0\nfixedStep chrom=chr1 start=15\n6\n7\nchr1 17 19 8\n"
    )
    write(tmp_path / "a.wig", text)
    values = signal(tmp_path, {"path": "a.wig"}).values(Intervals.at(range(19)))
    assert "".join(f"{value:.0f}"[0] for value in values) == "n11n22n33n4n5n67n88"
    write(tmp_path / "a.wig", text.replace("11 4", "4"))
    with pytest.raises(InputError, match="line 9"):
        signal(tmp_path, {"path": "a.wig"})


@pytest.mark.parametrize(
    "name",
    ["ENCFF826FLP", "bbi_fixedStep", "bbi_variable_step", "bx_phyloP_hg18", "volvox_uncompressed"],
)
def test_public_bigwigs_equal_ucscs_reader(tmp_path, shared_data, name):
    path = str(shared_data / "formats" / "bigwig" / f"{name}.bw")
    sizes = dict(bbi.chromsizes(path))
    found = signal(tmp_path, {"path": path}, sizes=sizes)
    blocks = Intervals(*np.load(found.index)[:2]).merged()
    starts = np.unique(np.concatenate([blocks.starts, blocks.ends - 1]) // 50_000 * 50_000)
    filled = 0
    for locus in starts[:: max(1, len(starts) // 40)].tolist():
        contig, start = list(sizes)[contig_of(locus)], position_of(locus)
        length = min(50_000, sizes[contig] - start)
        expected = bbi.fetch(path, contig, start, start + length, missing=np.nan)
        window = Intervals(np.array([locus]), np.array([locus + length]))
        assert_array_equal(found.values(window), expected.astype(np.float32))
        filled += np.isfinite(expected).sum()
    assert filled


@pytest.mark.parametrize("name", ["bx_phyloP_hg18.wig.gz", "rtracklayer_test.bedGraph.gz"])
def test_public_text_tracks(tmp_path, shared_data, name):
    path = shared_data / "formats" / "bigwig" / name
    rows = [line.split() for line in gzip.decompress(path.read_bytes()).decode().splitlines()[1:]]
    rows = [row if len(row) == 4 else ["chr1", int(row[0]) - 1, row[0], row[1]] for row in rows]
    sizes = dict.fromkeys([row[0] for row in rows], 10**8)
    found = signal(tmp_path, {"path": str(path)}, sizes=sizes)
    loci = to_loci([list(sizes).index(row[0]) for row in rows], [int(row[2]) - 1 for row in rows])
    order = np.argsort(loci)
    expected = np.array([row[3] for row in rows], np.float32)
    assert_array_equal(found.values(Intervals.at(loci[order])), expected[order])


def test_a_bigwig_of_another_assembly_is_refused(tmp_path):
    write_bigwig(tmp_path / "a.bw", [("chr1", 0, 5, 1)], {"chr1": 99_000})
    with pytest.raises(AssemblyError, match="99,000 bases here, but 100,000"):
        signal(tmp_path, {"path": "a.bw"})
    write_bigwig(tmp_path / "a.bw", [("chr1", 0, 5, 1), ("MT", 0, 5, 2)], {"chr1": 5, "MT": 198})
    values = signal(tmp_path, {"path": "a.bw"}).values(Intervals.at(to_loci([0, 2], 0)))
    assert_array_equal(values, [1, np.nan])


def test_a_damaged_or_changed_bigwig_is_an_error(tmp_path):
    path = write_bigwig(tmp_path / "a.bw", [("chr1", at, at + 1, at) for at in range(900)])
    whole = path.read_bytes()
    inputs = load(tmp_path, {"s": {"path": "a.bw"}}, {"f": {"op": "value", "source": "s"}})
    path.touch()
    inputs.check_unchanged()
    path.write_bytes(whole[:1500] + bytes([whole[1500] ^ 1]) + whole[1501:])
    with pytest.raises(InputError, match=r"a\.bw: the file changed"):
        inputs.check_unchanged()
    with pytest.raises(InputError, match=r"a\.bw: .*damaged"):
        inputs.signals("s")[0].values(WHOLE)
    path.write_bytes(whole[:1500])
    with pytest.raises(InputError, match="truncated"):
        signal(tmp_path, {"path": "a.bw"})


def test_positions_past_two_to_the_31(tmp_path):
    far, sizes = 3_000_000_000, {"chr1": 4_000_000_000}
    write(tmp_path / "a.bg", f"chr1|{far}|{far + 1}|1\nchr1|{far + 2}|{far + 4}|2\n")
    values = signal(tmp_path, {"path": "a.bg"}, sizes=sizes).values(
        Intervals.at(far + np.arange(3))
    )
    assert_array_equal(values, [1, np.nan, 2])


def test_an_absent_optional_signal_is_missing_everywhere(tmp_path):
    assert np.isnan(signal(tmp_path, {"path": "a.bw", "optional": True}).values(WHOLE)).all()
