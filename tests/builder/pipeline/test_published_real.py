"""Real published values come back exactly, on their own assembly and after lifting."""

import csv
import gzip

import pytest
from published_support import COMPLEMENT, answers, built, scored
from pyliftover import LiftOver

from regscore.genome.contigs import HUMAN


def recipe_on(assembly, folder, source, score):
    column = 1 + (assembly == "hg38")
    (folder / "sizes").write_text("".join(f"chr{n}\t{row[column]}\n" for n, row in HUMAN.items()))
    (folder / "recipe.toml").write_text(
        f'name = "real"\n[genome]\nassembly = "{assembly}"\nsizes = "sizes"\n'
        f'[sources.real]\n{source}\n[score]\nsource = "real"\n{score}\n'
    )
    return folder / "recipe.toml"


def rows_of(path):
    with gzip.open(path, "rt") as file:
        return list(csv.DictReader((line for line in file if line[:2] != "##"), delimiter="\t"))


@pytest.mark.parametrize("field", ["PHRED", "RawScore"])
@pytest.mark.parametrize(("assembly", "chrom"), [("hg19", "chr11"), ("hg38", "chr5")])
def test_cadd(shared_data, tmp_path, assembly, chrom, field):
    path = shared_data / f"scores/cadd_v1.6_anno.{chrom}.{assembly}.tsv.gz"
    theirs = {(chrom, int(r["Pos"]), r["Ref"], r["Alt"]): float(r[field]) for r in rows_of(path)}
    snvs = sorted({(*snv[:3], alt) for snv in theirs for alt in "ACGT".replace(snv[2], "")})
    database = built(recipe_on(assembly, tmp_path, f'path = "{path}"', f'field = "{field}"'))
    assert answers(database, snvs) == {snv: theirs.get(snv, "no_score") for snv in snvs}
    assert len(snvs) > 2 * len(theirs) > 2000


@pytest.mark.parametrize("column", ["FINSURF", "ncER_perc"])
def test_finsurf_and_ncer_lifted_to_hg38(shared_data, tmp_path, column):
    rows = [r for r in rows_of(shared_data / "tables/greenvaran.tsv.gz") if r[column] != "."]
    theirs = {(f"chr{r['CHROM']}", int(r["POS"]), r["REF"], r["ALT"]): r[column] for r in rows}
    by_base = {}
    for (chrom, pos, ref, alt), text in theirs.items():
        by_base.setdefault((chrom, pos), {})[ref + alt in "AGA CTC"] = text
    with (tmp_path / "scores.tsv").open("w") as file:
        for (chrom, pos), texts in by_base.items():
            # The table has FINSURF's score for each variant's own class; the other is made up.
            finsurf = f"x\tx\t{texts.get(True, 0)}\tx\t{texts.get(False, 0)}"
            values = finsurf if column == "FINSURF" else next(iter(texts.values()))
            file.write(f"{chrom}\t{pos - 1}\t{pos}\t{values}\n")
    chain = shared_data / "formats/chain/hg19ToHg38.over.chain.gz"
    score = (
        "transition = 6\ntransversion = -1"
        if column == "FINSURF"
        else "field = 4\npercentiles = true"
    )
    database = built(
        recipe_on("hg38", tmp_path, f'path = "scores.tsv"\nliftover = "{chain}"', score)
    )

    peer, expected = LiftOver(str(chain)), {}
    for (chrom, pos, *alleles), text in theirs.items():
        for new_chrom, start, strand, _ in peer.convert_coordinate(chrom, pos - 1):
            turned = [each.translate(COMPLEMENT) if strand == "-" else each for each in alleles]
            if new_chrom.removeprefix("chr") in HUMAN:
                expected[new_chrom, start + 1, *turned] = float(text)
    assert scored(database, list(expected)) == expected and len(expected) > 0.99 * len(theirs) > 500
