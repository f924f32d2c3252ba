"""bigWig and bigBed files, read by UCSC's own C library (pybbi) and by pyBigWig."""

import struct
import zlib
from itertools import pairwise

import bbi
import numpy as np
import pyBigWig
import pytest
from export_support import (
    ANNOTATIONS,
    GENES,
    export_here,
    make_database,
    naive_runs,
    rows_of,
)

from regscore_builder.formats.bbi import writing as container

BIGWIGS = ["transition", "transversion", "percentile", "percentile10"]


def dense(database, values):
    tracks = {name: np.full(size, np.nan, np.float32) for name, size in database.lengths.items()}
    for (contig, position), value in zip(database.places, values, strict=True):
        tracks[contig][position] = value
    return tracks


def expected_track(database, exported, name):
    if hasattr(database, name):
        return dense(database, getattr(database, name) / 1e4)
    rows = rows_of(exported / f"test.{name}.bed.gz")
    return dense(database, [float(x) for _, a, b, x in rows for _ in range(int(a), int(b))])


def assert_values(path, tracks):
    with bbi.open(str(path)) as ucsc, pyBigWig.open(str(path)) as other:
        assert dict(ucsc.chromsizes) == other.chroms() == {c: len(x) for c, x in tracks.items()}
        for contig, values in tracks.items():
            np.testing.assert_array_equal(
                ucsc.fetch(contig, 0, len(values), missing=np.nan), values
            )
            np.testing.assert_array_equal(other.values(contig, 0, len(values), numpy=True), values)


@pytest.mark.parametrize("name", BIGWIGS)
def test_bigwigs_hold_every_value_and_nothing_else(database, exported, name):
    path, tracks = exported / f"test.{name}.bw", expected_track(database, exported, name)
    assert_values(path, tracks)
    values = np.concatenate(list(tracks.values())).astype(float)
    summary = bbi.info(str(path))["summary"]
    assert summary["basesCovered"] == len(database.places)
    assert (summary["min"], summary["max"]) == (np.nanmin(values), np.nanmax(values))
    assert summary["mean"] == pytest.approx(np.nanmean(values))
    assert summary["std"] == pytest.approx(np.nanstd(values, ddof=1))


def zoom_levels(path):
    """The bin size and the records of each level, read straight from the file."""
    data = path.read_bytes()
    for level in range(struct.unpack_from("<H", data, 6)[0]):
        size, _, first, stop = struct.unpack_from("<IIQQ", data, 64 + 24 * level)
        raw, rest = b"", data[first + 4 : stop]
        while rest:
            block = zlib.decompressobj()
            raw, rest = raw + block.decompress(rest), block.unused_data
        records = list(struct.iter_unpack("<4I4f", raw))
        assert struct.unpack_from("<I", data, first) == (len(records),)
        yield size, records


def assert_zooms(path, tracks):
    by_id = [tracks[name] for name in (sorted(tracks) if path.suffix == ".bb" else tracks)]
    levels = dict(zoom_levels(path))
    assert levels
    for size, records in levels.items():
        assert all(a[0] != b[0] or a[2] <= b[1] for a, b in pairwise(records))
        assert sum(each[3] for each in records) == sum(
            np.isfinite(x).sum() for x in tracks.values()
        )
        for contig, start, end, *summary in records:
            values = by_id[contig][start:end].astype(float)
            assert np.isfinite(values[[0, -1]]).all() and end - start <= size
            values = values[np.isfinite(values)]
            exact = len(values), values.min(), values.max(), values.sum(), (values**2).sum()
            assert summary == pytest.approx(exact, rel=1e-6)
        # What a browser draws: bins just wide enough for UCSC's reader to take this level.
        for contig, values in tracks.items():
            if bins := len(values) // (2 * size):
                stop = bins * 2 * size
                drawn = bbi.fetch(str(path), contig, 0, stop, bins, np.nan, summary="max")
                np.testing.assert_array_equal(
                    drawn, np.fmax.reduce(values[:stop].reshape(bins, -1), 1)
                )


@pytest.mark.parametrize("name", BIGWIGS)
def test_zoom_levels_are_exact_and_empty_in_the_gaps(database, exported, name):
    assert_zooms(exported / f"test.{name}.bw", expected_track(database, exported, name))


def test_indexes_of_several_levels(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "FANOUT", 3)
    database = make_database(tmp_path / "db", {f"s{n * 7 % 40}": 3000 + n for n in range(40)})
    path = export_here(database, "bigwig", to=tmp_path / "out") / "test.transition.bw"
    tracks = dense(database, database.transition / 1e4)
    assert_values(path, tracks)
    assert_zooms(path, tracks)


def items_of(path):
    with bbi.open(str(path)) as file:
        rows = [
            row
            for name, size in file.chromsizes.items()
            for row in file.fetch_intervals(name, 0, size, iterator=True)
        ]
        assert file.info["summary"]["basesCovered"] and file.schema["columns"][0] == "chrom"
        assert {len(row) for row in rows} == {len(file.schema["columns"])}
    return sorted(list(map(str, row)) for row in rows)


def name_by_id(data, contig_id):
    """UCSC's bbiCachedChromLookup, which takes the id for a place among the tree's sorted keys."""
    (tree,) = struct.unpack_from("<Q", data, 8)
    _, block_size, key_size, value_size = struct.unpack_from("<4I", data, tree)
    at = tree + 32
    while not data[at]:  # bptDataStart: down the first children to the first leaf
        (at,) = struct.unpack_from("<Q", data, at + 4 + key_size)
    block, within = divmod(contig_id, block_size)  # bptDataOffset
    at += block * (4 + block_size * (key_size + value_size)) + 4 + within * (key_size + value_size)
    return data[at : at + key_size].rstrip(b"\0").decode()


@pytest.mark.parametrize("fanout", [3, 256])
def test_bigbed_ids_resolve_as_ucsc_resolves_them(tmp_path, monkeypatch, fanout):
    monkeypatch.setattr(container, "FANOUT", fanout)
    lengths = {f"chr{name}": 170_000 for name in (2, 1)} | {f"chr{n}": 3000 for n in range(3, 23)}
    database = make_database(tmp_path / "db", lengths)
    out = export_here(database, "hub", "elements", to=tmp_path / "out")
    for name in "links", "elements":
        data = (out / f"test.{name}.bb").read_bytes()
        first, stop = struct.unpack_from("<2Q", data, 16)
        rest, places = data[first + 8 : stop], []
        while rest:
            block = zlib.decompressobj()
            raw, rest = block.decompress(rest), block.unused_data
            while raw:
                contig, start, end = struct.unpack_from("<3I", raw)
                places.append([name_by_id(data, contig), str(start), str(end)])
                raw = raw[raw.index(0, 12) + 1 :]
        assert sorted(places) == [row[:3] for row in items_of(out / f"test.{name}.bb")]
    assert places == [row[:3] for row in rows_of(out / "test.elements.bed.gz")]
    assert_zooms(out / "test.elements.bb", dense(database, np.ones(len(database.places))))


def test_element_track_holds_the_element_table(database, exported):
    expected = [
        [
            contig,
            start,
            end,
            genes,
            str(round(float(score) * 1e4) // 10),
            score,
            sources,
            genes,
            links,
        ]
        for contig, start, end, _, genes, sources, links, score in rows_of(
            exported / "test.elements.bed.gz"
        )
    ]
    path = exported / "test.elements.bb"
    assert items_of(path) == sorted(expected)
    assert_zooms(path, dense(database, np.ones(len(database.places))))
    with pyBigWig.open(str(path)) as file:
        assert b"database=test" in file.SQL() and b"assembly=hg19" in file.SQL()


def test_an_arc_joins_each_linked_stretch_to_the_nearest_start_of_its_gene(database, exported):
    contigs, expected = list(database.lengths), []
    scores = dense(database, np.maximum(database.transition, database.transversion))
    for gene, source in ("ALPHA", "promoter"), ("ALPHA", "abc"), ("BETA", "abc"):
        linked = [
            source in dict(zip(genes.split("|"), links.split("|"), strict=True)).get(gene, "")
            for _, genes, links in ANNOTATIONS
        ]
        for contig, start, end, on in naive_runs(
            database.places, np.take(linked, database.element)
        ):
            starts = [
                (first, "+") if strand > 0 else (stop - 1, "-")
                for name, index, first, stop, strand in GENES
                if (name, contigs[index]) == (gene, contig)
            ]
            if on and starts:
                tss, strand = min(starts, key=lambda each: abs(each[0] - start))
                code = int(scores[contig][start:end].max())
                row = [contig, min(start, tss), max(end, tss + 1), f"{gene}/{source}", code // 10]
                row += [
                    f"{code / 1e4:.4f}",
                    source,
                    0,
                    contig,
                    start,
                    end,
                    f"{contig}:{start + 1}-{end}",
                    ".",
                ]
                expected.append(list(map(str, [*row, contig, tss, tss + 1, gene, strand])))
    path = exported / "test.links.bb"
    assert items_of(path) == sorted(expected)
    depth = {contig: np.zeros(length) for contig, length in database.lengths.items()}
    for contig, start, end, *_ in expected:
        depth[contig][int(start) : int(end)] += 1
    assert_zooms(path, {contig: np.where(x > 0, x, np.nan) for contig, x in depth.items()})
