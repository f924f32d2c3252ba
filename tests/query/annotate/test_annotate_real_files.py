"""Real callers' files and the hts-specs set, which are kept outside the repository."""

import gzip
import re
import subprocess

from naive_rule import World
from support import needs, run


def records(data):
    return [line for line in data.splitlines() if line and not line.startswith(b"#")]


def is_read_by_bcftools(path):
    return subprocess.run(["bcftools", "view", path], capture_output=True).returncode == 0


@needs("bcftools")
def test_every_file_parses_and_bcftools_reads_the_result(shared_data, tmp_path):
    paths = sorted((shared_data / "formats/vcf").rglob("*.vcf.gz"))
    assert len(paths) > 30
    # The files' own contigs would be refused, so each gets one more row, on the database's contig.
    world = World({"elsewhere": "A"}, {("elsewhere", 1): (1, 2)}).write(tmp_path / "db")
    for path in paths:
        text = gzip.decompress(path.read_bytes()).rstrip() + b"\n"
        titles = re.search(rb"(?mi)^#CHROM.*", text)[0].rstrip().split(b"\t")
        row = b"elsewhere 1 . A G . . . GT".split() + [b"."] * len(titles)
        source, output = tmp_path / "in.vcf", tmp_path / "out.vcf"
        source.write_bytes(text + b"\t".join(row[: len(titles)]) + b"\n")
        run("annotate", world.path, source, "-o", output)
        rows = records(output.read_bytes())
        assert len(rows) == len(records(text)) + 1, path
        for row in rows[:-1]:
            has_status = bool(re.search(b"REGSCORE_STATUS=(unknown_contig|no_position)", row))
            assert has_status == (row.split(b"\t")[4] != b"."), path
        assert b"REGSCORE=0.0001;" in rows[-1], path
        assert is_read_by_bcftools(output) or not is_read_by_bcftools(source), path
