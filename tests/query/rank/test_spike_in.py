import json

import pytest

from linked_store import CODING, site, vcf_text
from support import run


@pytest.fixture
def case(truth, tmp_path):
    """A background, and known variants: some in it, some not, some linked to APP, one coding."""
    places = list(truth.bases)
    background, known = places[::7], [*places[3::90], ("chr1", CODING[0])]
    (tmp_path / "background.vcf").write_text(vcf_text([site(truth, *p) for p in background]))
    (tmp_path / "known.vcf").write_text(vcf_text([site(truth, *p) for p in known], samples=()))
    (tmp_path / "genes").write_text("APP\nSELENON\n")

    def place_among(place, genes=None):
        others = [truth.bases[other] for other in background if other != place]
        scores = [base.scores[0] for base in others if genes is None or base.genes & genes]
        return 1 + sum(score >= truth.bases[place].scores[0] for score in scores), len(scores) + 1

    def spike(variants, *arguments):
        files = [tmp_path / variants, "--background", tmp_path / "background.vcf"]
        return json.loads(run("spike-in", truth.path, *files, "--json", *arguments).stdout)

    assert set(background) & set(known)
    return known, place_among, spike


def test_ranks_equal_a_count_of_better_variants(truth, case, tmp_path):
    known, place_among, spike = case
    result = spike("known.vcf", "--genes", tmp_path / "genes")
    *rows, coding = result["variants"]
    assert (coding["status"], coding["rank"], coding["linked"]) == ("coding", None, False)
    listed = {"APP", "SELENON"}
    for place, row in zip(known[:-1], rows, strict=True):
        own = truth.bases[place].genes & listed
        assert (row["rank"], row["total"]) == place_among(place)
        assert row["linked"] == bool(own)
        nothing = (None, None)
        assert (row["gene_rank"], row["gene_total"]) == (
            place_among(place, own) if own else nothing
        )
        assert (row["panel_rank"], row["panel_total"]) == (
            place_among(place, listed) if own else nothing
        )
    summary = result["summary"]["all"]
    assert (summary["variants"], summary["scored"]) == (len(known), len(known) - 1)
    assert 0 < summary["linked"] == sum(row["linked"] for row in rows) < len(rows)
    assert summary["overall_top_100"] == sum(row["rank"] <= 100 for row in rows)


def test_a_gene_column_and_training_genes(truth, case, tmp_path):
    known, place_among, spike = case
    place = next(place for place in known if truth.bases[place].genes == {"APP"})
    variant = ",".join(map(str, site(truth, *place).values()))
    (tmp_path / "known.csv").write_text(
        f"Chr,Position,Ref,Alt,Gene\n{variant},app\n{variant},SELENON\n"
    )
    (tmp_path / "trained").write_text("SELENON\n")
    result = spike("known.csv", "--training-genes", tmp_path / "trained")
    right, wrong = result["variants"]
    assert (right["gene_rank"], right["gene_total"]) == place_among(place, {"APP"})
    assert (wrong["linked"], wrong["gene_rank"]) == (False, None)
    assert (right["shares_training_gene"], wrong["shares_training_gene"]) == (False, True)
    linked = {group: figures["linked"] for group, figures in result["summary"].items()}
    assert linked == {"all": 1, "independent": 1, "shared_gene": 0}


def test_an_empty_background_is_refused(truth, case, tmp_path):
    (tmp_path / "empty.vcf").write_text(vcf_text([]))
    files = [tmp_path / "known.vcf", "--background", tmp_path / "empty.vcf"]
    assert "every rank would be 1" in run("spike-in", truth.path, *files, fails=True).stderr


def test_without_genes_variants_are_ranked_among_all(case):
    known, place_among, spike = case
    *rows, _ = spike("known.vcf")["variants"]
    assert [(row["rank"], row["total"]) for row in rows] == list(map(place_among, known[:-1]))
    assert all(row["gene_rank"] is None for row in rows)
