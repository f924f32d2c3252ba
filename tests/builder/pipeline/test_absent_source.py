from published_support import built, random_genome, write_fasta, write_recipe


def test_the_download_page_says_which_optional_source_was_absent(tmp_path):
    write_fasta(tmp_path / "genome.fa", random_genome(chr1=500))
    (tmp_path / "score.bedGraph").write_text("chr1\t10\t90\t0.5\n")
    (tmp_path / "here.bed").write_text("chr1\t0\t50\n")
    more = '[regions]\ninclude = ["here", "gone"]\n'
    for name in ("here", "gone"):
        more += f'[sources.{name}]\npath = "{name}.bed"\noptional = true\n'
    built(write_recipe(tmp_path, 'path = "score.bedGraph"', "", more), export=True)
    page = (tmp_path / "db" / "index.html").read_text()
    assert "were absent, and count as empty: gone." in page
    entries = page.split('<div id="source-')[1:]
    assert [entry.partition('"')[0] for entry in entries if "was absent" in entry] == ["gone"]
