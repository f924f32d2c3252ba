"""bcftools and vcfanno, run with the shipped settings."""

import subprocess

import numpy as np
import pysam
import pytest

from support import needs, run


@pytest.fixture(scope="module")
def variants(database, tmp_path_factory):
    """SNVs with one to three ALTs in any order, some unscored, and some beside an insertion."""
    random = np.random.default_rng(0)
    index = {place: at for at, place in enumerate(database.places)}
    lines = ["##fileformat=VCFv4.2"]
    lines += [f"##contig=<ID={name},length={size}>" for name, size in database.lengths.items()]
    lines.append("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO")
    for contig, length in database.lengths.items():
        for position in np.unique([0, length - 1, *random.integers(0, length, length // 30)]):
            at = index.get((contig, position))
            ref = "N" if at is None else chr(database.ref[at])
            ref = ref.replace("N", random.choice(list("ACGT")))
            alts = random.permutation([*sorted(set("ACGT") - {ref}), ref + "TT"])
            alts = ",".join(alts[: random.integers(1, 4)])
            lines.append(f"{contig}\t{position + 1}\t.\t{ref}\t{alts}\t.\t.\t.")
    path = tmp_path_factory.mktemp("variants") / "variants.vcf"
    path.write_text("\n".join(lines) + "\n")
    return pysam.tabix_index(str(path), preset="vcf")


def annotate(tool, exported, kind, variants):
    if tool == "bcftools":
        command = ["sh", exported / f"test.{kind}.bcftools.sh", variants]
    else:
        command = [
            "vcfanno",
            "-base-path",
            exported,
            exported / f"test.{kind}.vcfanno.toml",
            variants,
        ]
    return subprocess.check_output(command, text=True)


def records(text):
    for line in text.splitlines():
        if not line.startswith("#"):
            contig, position, _, _, alts, _, _, info = line.split("\t")
            fields = dict(pair.split("=") for pair in info.split(";") if pair != ".")
            yield contig, int(position), alts.split(","), fields


def snv_values(text, field):
    return {
        (contig, position, alt): float(value)
        for contig, position, alts, info in records(text)
        if field in info
        for alt, value in zip(alts, info[field].split(","), strict=True)
        if len(alt) == 1 and value != "."
    }


TOOLS = [pytest.param(tool, marks=needs(tool)) for tool in ("bcftools", "vcfanno")]


@pytest.mark.parametrize("tool", TOOLS)
def test_the_sites_vcf_gives_snvs_what_regscore_annotate_does(database, exported, variants, tool):
    ours = run("annotate", database.path, variants).stdout
    theirs = annotate(tool, exported, "vcf", variants)
    for field in "REGSCORE", "REGSCORE_PCT":
        expected = snv_values(ours, field)
        assert len(expected) > 1000
        assert snv_values(theirs, field) == expected


@pytest.mark.parametrize("tool", TOOLS)
def test_the_bed_gives_each_position_both_scores(database, exported, variants, tool):
    scores = zip(database.transition / 1e4, database.transversion / 1e4, strict=True)
    expected = dict(zip(database.places, scores, strict=True))
    annotated = list(records(annotate(tool, exported, "bed", variants)))
    assert sum(bool(info) for *_, info in annotated) > 1000
    for contig, position, _, info in annotated:
        found = [info.get(f"REGSCORE_{name}") for name in ("TRANSITION", "TRANSVERSION")]
        assert tuple(float(x) for x in found if x) == expected.get((contig, position - 1), ())
