"""An indexed table is read in parts: only those that the regions need, and each only once."""

import shutil

import pytest
from published_support import (
    HEADER,
    as_numbers,
    built,
    cadd_rows,
    random_genome,
    random_scores,
    scored,
    write_fasta,
    write_indexed,
    write_recipe,
)

from regscore.errors import InputError
from regscore_builder.sources.score import indexed
from support import serving

GENOME = random_genome(chr1=150_000, chr2=20_000)
PANEL = [("chr1", 16_380, 16_390), ("chr1", 140_000, 140_100), ("chr2", 5, 50)]
REGIONS = '[sources.panel]\npath = "panel.bed"\n[regions]\ninclude = ["panel"]'


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, scores = tmp_path_factory.mktemp("table"), random_scores(GENOME)
    write_indexed(folder / "s.tsv.gz", HEADER + "".join(cadd_rows(scores)))
    near = {snv: score for snv, score in scores.items() if in_panel(snv, margin=20)}
    return folder, near


def in_panel(snv, margin=0):
    return any(
        snv[0] == name and start - margin < snv[1] <= end + margin for name, start, end in PANEL
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REGSCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(indexed, "PART_BYTES", 1 << 18)
    write_fasta(tmp_path / "genome.fa", GENOME)
    (tmp_path / "panel.bed").write_text("".join("{}\t{}\t{}\n".format(*row) for row in PANEL))
    return tmp_path


def assert_right(database, near):
    expected = {snv: score for snv, score in as_numbers(near).items() if in_panel(snv)}
    assert scored(database, list(near)) == expected


def test_by_url_only_the_needed_parts_are_fetched_and_only_once(folder, table):
    served, near = table
    with serving(served) as site:
        recipe = write_recipe(folder, f'path = "{site.url}/s.tsv.gz"', more=REGIONS)
        assert_right(built(recipe), near)
        assert sum(size for _, size in site.requests) < 0.7 * (served / "s.tsv.gz").stat().st_size
        site.requests.clear()
        shutil.rmtree(folder / "db")
        assert_right(built(recipe), near)
        assert not site.requests


def test_a_failed_read_resumes_with_the_parts_that_are_left(folder, table, monkeypatch):
    served, near = table
    recipe = write_recipe(folder, f'path = "{served}/s.tsv.gz"', more=REGIONS)
    read, text = [], indexed.IndexedTable.text

    def failing_once(self, ranges):
        read.append(int(ranges.starts[0]))
        if len(read) == 2:
            raise KeyboardInterrupt
        return text(self, ranges)

    monkeypatch.setattr(indexed.IndexedTable, "text", failing_once)
    with pytest.raises(KeyboardInterrupt):
        built(recipe)
    assert_right(built(recipe), near)
    assert read[1] == read[2] and len(set(read)) == len(read) - 1


@pytest.mark.parametrize("rows", [3, 10_000])
def test_the_index_of_an_earlier_table_is_refused(folder, rows):
    lines = [f"chr1\t{pos}\t{pos % 97}\n" for pos in range(1, 20_000)]
    write_indexed(folder / "old.tsv.gz", "".join(lines[:rows]))
    write_indexed(folder / "s.tsv.gz", "".join(lines))
    (folder / "old.tsv.gz.tbi").replace(folder / "s.tsv.gz.tbi")
    with pytest.raises(InputError, match="not its index"):
        built(write_recipe(folder, 'path = "s.tsv.gz"\ncolumns = { pos = 2 }', "field = 3"))


def test_an_index_of_other_coordinates_loses_no_row(folder):
    rows = "".join(f"chr1\t{pos}\t{150_001 - pos}\t{pos}\n" for pos in range(1, 150_001))
    write_indexed(folder / "s.tsv.gz", "#chrom\told\tnew\tscore\n" + rows)
    source = 'path = "s.tsv.gz"\ncolumns = { pos = "new" }'
    database = built(write_recipe(folder, source, "", REGIONS))
    ref = GENOME["chr1"][140_000]
    assert database.score("chr1", 140_001, ref, "ACGT".replace(ref, "")[0]).score == 10_000
