"""The Parquet export, read by DuckDB."""

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
from export_support import export_here, make_database

import regscore
from regscore.store import Scale
from regscore_builder.export import parquet

TRANSITIONS = {"AG", "GA", "CT", "TC"}
DATABASES = {
    "by class": {},
    "published percentiles": {"published": True},
    "by ALT": {"per_alt": True, "scale": Scale(decimals=3, higher="better")},
}


@pytest.mark.parametrize("options", DATABASES.values(), ids=DATABASES)
def test_duckdb_reads_what_lookup_gives(tmp_path, monkeypatch, options):
    monkeypatch.setattr(parquet, "ROW_GROUP", 5000)
    database = make_database(tmp_path / "db", **options)
    out = export_here(database, "parquet", to=tmp_path / "out")
    query = "select * from read_parquet(?) where ref != 'N'"
    rows = duckdb.execute(query, [f"{out}/*.parquet"]).df().sample(10_000, random_state=0)
    random = np.random.default_rng(0)
    alts = [random.choice(list("ACGT".replace(ref, ""))) for ref in rows.ref]
    found = regscore.open(database.path).lookup(rows.chrom, rows.pos, rows.ref, alts)
    if options.get("per_alt"):
        names = [(f"score_{alt}", f"percentile_{alt}") for alt in alts]
    else:
        changes = map(str.__add__, rows.ref, alts)
        classes = ["transition" if each in TRANSITIONS else "transversion" for each in changes]
        names = [(name, f"{name}_percentile") for name in classes]
    records = zip(rows.to_dict("records"), names, strict=True)
    read = np.array([[row[name] for name in pair] for row, pair in records], float)
    np.testing.assert_array_equal(read, found[["score", "percentile"]].to_numpy(float))
    assert np.isfinite(read).mean() > 0.5


def test_a_sorted_file_for_each_contig_with_statistics(database, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "ROW_GROUP", 5000)
    out = export_here(database, "parquet", to=tmp_path, naming="plain")
    assert len(list(out.glob("*.parquet"))) == 3
    for own, plain in ("chr2", "2"), ("chr10", "10"), ("chrM", "MT"):
        file = pq.ParquetFile(out / f"test.{plain}.parquet", page_checksum_verification=True)
        expected = [position + 1 for contig, position in database.places if contig == own]
        table = file.read()
        assert table["pos"].to_pylist() == expected and set(table["chrom"].to_pylist()) == {plain}
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        bounds = [(g.column(1).statistics.min, g.column(1).statistics.max) for g in groups]
        firsts = range(0, len(expected), 5000)
        assert bounds == [(expected[at], expected[at : at + 5000][-1]) for at in firsts]
        assert file.metadata.metadata[b"assembly"] == b"hg19"
