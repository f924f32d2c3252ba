"""Each shipped recipe from `init` to a hub, with every URL turned to a server on loopback."""

import math
import re
import shutil
import statistics
from pathlib import Path

import pytest
from miniatures import CHROMS, GAP, LENGTH, PROBE, SHIFT, epigenome, state_of, write_miniature

import regscore
from regscore.genome.contigs import to_loci
from regscore.io.urls import is_url
from regscore_builder.features import prepare_annotator
from regscore_builder.pipeline import build
from regscore_builder.recipe import load_recipe
from regscore_builder.recipe.shipped import SHIPPED
from regscore_builder.runtime.work import work_beside
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import load_inputs
from regscore_builder.sources.files import expand_braces
from regscore_builder.sources.uses import locations_of
from support import run, serving

STATE_FILES = expand_braces(load_recipe(SHIPPED["finsurf-hg19"]).sources["states"].path)
EPIGENOMES = [epigenome(Path(url).name) for url in STATE_FILES]


def epigenomes_in(word):
    return sum(word in state_of(number) for number in EPIGENOMES)


# What the miniatures hold at the probe.
FINSURF = {
    **dict.fromkeys(["cpg", "cpg_island", "gerp_element"], 1),
    **dict.fromkeys(["phylop_100", "phylop_20", "phastcons_100", "phastcons_20", "gerp"], 1.5),
    **{"cdts": 1.25, "dnase": 640},
    **{"promoter_state": epigenomes_in("Tss"), "enhancer_state": epigenomes_in("Enh")},
    **{"znf_repeats_state": epigenomes_in("ZNF"), "quiescent_state": epigenomes_in("Quies")},
    **{"transcribed_state": epigenomes_in("Tx"), "repressed_state": epigenomes_in("Repr")},
    "heterochromatin_state": epigenomes_in("Het"),
    **dict.fromkeys(
        ["h3k4me1", "h3k4me3", "h3k27ac"], statistics.median(n % 3 for n in EPIGENOMES)
    ),
    **{"tfbs_motif_count": 1, "tfbs_conserved_count": 2, "tfbs_clustered_count": 1},
    **{"tfbs_motif_score": 2.5, "tfbs_conserved_score": 3.25, "tfbs_clustered_score": 976},
    **{"pegasus_score": 0.25, "pegasus_targets": 3, "fantom_score": 0.5, "fantom_targets": 1},
    **{"genehancer_score": 8.5, "genehancer_targets": 2, "genehancer_link_score": 0.125},
    **{f"focs_{assay}_score": 1 for assay in ("fantom", "groseq", "roadmap")},
    **{f"focs_{assay}_targets": 2 for assay in ("fantom", "groseq", "roadmap")},
    "shared_targets": 0.5,
}
FINSURF_ORIGINALS = {
    **{"cdts": -2.5, "tfbs_motif_score": 9.5, "pegasus_score": 0.875, "pegasus_targets": 2},
    **{"genehancer_score": 1.5, "genehancer_targets": 1, "genehancer_link_score": 10.5},
    "shared_targets": 1,
}
SCREENS = ["starr_naive", "starr_primed", "super_enhancers_primed", "super_enhancers_naive"]
NCER = {
    **{"cadd": 21.5, "eigen": 1.125, "fathmm": 0.25, "funseq2": 1.5, "linsight": 1.5},
    **{"orion": 0.75, "remm": 0.875, "anchors": 8, "domains": 8, "loops": 8, "fires": 0, "tads": 0},
    **{"enhancer_link": 1, "enhancer_pli": 0.5, "pchic_link": 1, "pchic_pli": 0.5},
    **{"nucleosomes_gm12878": 1.5, "nucleosomes_k562": 1.5},
    **{"tissue_expression": 4, "global_expression": 0},
    "expression_variance": statistics.stdev([0] * 27 + [4] * 26),
    **dict.fromkeys(["ncrvis", "vista_activity", *SCREENS], math.nan),
    **dict.fromkeys(["vista", "lncrna_permissive", "lncrna_robust", "lncrna_stringent"], 1),
    **{"cdts": 1.25, "pli": 0.5, "haploinsufficiency": 0.375, "clingen": 3},
    **{"recessive": 0, "dominant": 1, "omim": 1},
}
NCER_ORIGINALS = {
    **{"orion": -0.25, "cdts": -2.5, "haploinsufficiency": 0.625, "ncrvis": -0.5},
    **dict.fromkeys(["pli", "enhancer_pli", "pchic_pli"], 0.25),
    **dict.fromkeys(["vista_activity", *SCREENS], 2.5),
    **{"fires": 1, "tads": 1},
}


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """Writes a recipe with its URLs on loopback, and the miniatures that they point to."""
    root = tmp_path_factory.mktemp("mirror")
    with serving(root) as site, pytest.MonkeyPatch.context() as patch:
        patch.setenv("REGSCORE_CACHE", str(tmp_path_factory.mktemp("cache")))

        def localise(text, path):
            text = re.sub(r"\b(https?|ftp)://", f"{site.url}/", text)
            text = text.replace("trees = 1000", "trees = 20")
            path.write_text(text.replace('"xgboost"', '"xgboost"\nmin_child_weight = 0'))
            for url in filter(is_url, locations_of(load_recipe(path))):
                assert url.startswith(f"{site.url}/")
                if not (file := root / url.removeprefix(f"{site.url}/")).exists():
                    write_miniature(file)

        yield localise


def with_originals(text):
    """Follow the recipe's advice: the lines marked `#>` replace the table above them."""
    return re.sub(r"(?m)^(\[sources\.\w+\])\n(?:\w.*\n)+#> \1\n", r"\1\n", text).replace(
        "\n#> ", "\n"
    )


@pytest.mark.parametrize(
    ("name", "shift", "expected", "originals"),
    [
        ("finsurf-hg19", 0, FINSURF, FINSURF_ORIGINALS),
        ("finsurf-hg38", SHIFT, FINSURF, FINSURF_ORIGINALS),
        ("ncer-hg19", 0, NCER, NCER_ORIGINALS),
    ],
    ids=["finsurf-hg19", "finsurf-hg38", "ncer-hg19"],
)
def test_a_shipped_recipe_builds(tmp_path, mirror, name, shift, expected, originals):
    path, output = tmp_path / "recipe.toml", tmp_path / "db"
    text = run("init", name).stdout
    mirror(text, path)
    run("fetch", path)
    build(path, output, Workers(), report=False)

    db = regscore.open(output)
    assert len(db.store.about.features) == (38 if name == "ncer-hg19" else 41)
    [offset] = db.store.regions().locate(to_loci([0], PROBE + shift))
    stored = [each.name for each in db.store.about.features if each.op != "allele"]
    found = {feature: db.store[f"features/{feature}"].item(offset) for feature in stored}
    assert found == pytest.approx(expected, nan_ok=True)
    positive = db.score("chr1", PROBE + shift + 1, "C", "T")
    assert positive.score > 0.5 and "G1" in positive.genes
    assert (output / "hub" / "hub.txt").exists()
    if name == "ncer-hg19":
        coding = 200 + 4 + 300
        assert db.store.positions == (len(CHROMS) - 1) * (LENGTH - GAP - coding)

    mirror(with_originals(text), path)
    for supplied in re.findall(r'"(supplied/.*?)"', text):
        on_hg38 = shift and "liftover" not in text.partition(supplied)[2].partition("\n\n")[0]
        file = tmp_path / supplied.replace("*", "sample")
        write_miniature(miniature := tmp_path / ("hg38" if on_hg38 else "hg19") / file.name)
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(miniature, file)
    recipe, work = load_recipe(path), work_beside(output)
    annotator = prepare_annotator(recipe, load_inputs(recipe, work, Workers()), work, Workers())
    [row] = annotator.at(to_loci([0], PROBE + shift), 0)
    found = {feature: row[annotator.names.index(feature)] for feature in stored}
    assert found == pytest.approx(expected | originals)


def test_both_finsurf_recipes_define_one_model():
    old, new = (load_recipe(SHIPPED[name]) for name in ("finsurf-hg19", "finsurf-hg38"))
    parts = {"features", "regions", "training", "model"}
    assert old.model_dump(include=parts) == new.model_dump(include=parts)
    assert len(set(EPIGENOMES)) == 98


def test_the_docs_list_every_feature():
    page = (Path(__file__).parents[3] / "docs" / "shipped-recipes.md").read_text(encoding="utf-8")
    for name in ("finsurf-hg19", "ncer-hg19"):
        assert [
            each for each in load_recipe(SHIPPED[name]).features if f"`{each}`" not in page
        ] == []


def test_init_keeps_an_edited_recipe(tmp_path):
    path = tmp_path / "new" / "recipe.toml"
    for _ in range(2):
        run("init", "minimal", "-o", path)
    assert path.read_text() == run("init", "minimal").stdout
    path.write_text("# mine")
    assert "may hold your edits" in run("init", "minimal", "-o", path, fails=True).stderr
    assert path.read_text() == "# mine"
