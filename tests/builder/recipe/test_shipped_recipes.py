"""Each shipped recipe from `init` to a hub, with every URL turned to a server on loopback."""

import math
import re
import shutil
import statistics
import tomllib
from pathlib import Path

import pytest
from miniatures import CHROMS, GAP, LENGTH, PROBE, SHIFT, epigenome, state_of, write_miniature

import regscore
from regscore.genome.contigs import to_loci
from regscore.io.urls import is_url
from regscore_builder.features import prepare_annotator
from regscore_builder.pipeline import build
from regscore_builder.recipe import Recipe, load_recipe
from regscore_builder.recipe.shipped import SHIPPED, shipped_recipe
from regscore_builder.runtime.work import work_beside
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import load_inputs
from regscore_builder.sources.fetching import locations_by_source
from regscore_builder.sources.files import expand_braces
from support import run, serving

RECIPES = {name: Recipe.model_validate(tomllib.loads(shipped_recipe(name))) for name in SHIPPED}
STATE_FILES = expand_braces(RECIPES["finsurf-hg19"].sources["states"].path)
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


CORE = {
    **{name: 1.5 for name in RECIPES["core-hg38"].features if name.startswith("ph")},
    **{"cpg": 1, "gc_content": 50 / 101, "conserved_element": 412, "gnocchi": 1.25},
    **dict.fromkeys(["in_promoter", "in_utr5", "in_utr3", "in_ncrna_exon", "in_intron"], 0),
    **{"ccre": 1, "ccre_promoter": 0, "ccre_enhancer": 1},
    **{"link_score": 0.25, "link_targets": 3, "linked_pli": 0.5},
    **{"pli": 0.5, "loeuf": 0.375, "missense_z": 2.5, "ncrvis": -0.25, "ncgerp": -0.375},
    **{"rvis": 4.5, "gene_damage": 121.5, "dn_ds": 0.0625, "gene_age": 7},
}


def urls_of(recipe):
    locations = (location for each in locations_by_source(recipe).values() for location in each)
    return list(dict.fromkeys(filter(is_url, locations)))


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
            for url in urls_of(load_recipe(path)):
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
        ("core-hg38", SHIFT, CORE, {}),
    ],
    ids=["finsurf-hg19", "finsurf-hg38", "ncer-hg19", "core-hg38"],
)
def test_a_shipped_recipe_builds(tmp_path, mirror, name, shift, expected, originals):
    path, output = tmp_path / "recipe.toml", tmp_path / "db"
    text = run("init", name).stdout
    mirror(text, path)
    rehearsal = run("fetch", "--dry-run", path).stdout.splitlines()
    parsed = [line.split("\t")[-1] for line in rehearsal[1:] if not line.startswith("#")]
    assert len(parsed) == len(urls_of(RECIPES[name])) and "nothing" not in parsed
    run("fetch", path)
    build(path, output, Workers(), report=False)

    db = regscore.open(output)
    assert len(db.store.about.features) == len(expected) + (name != "ncer-hg19")
    [offset] = db.store.regions().locate(to_loci([0], PROBE + shift))
    stored = [each.name for each in db.store.about.features if each.op != "allele"]
    found = {feature: db.store[f"features/{feature}"].item(offset) for feature in stored}
    assert found == pytest.approx(expected, nan_ok=True)
    positive = db.score("chr1", PROBE + shift + 1, "C", "T")
    control = db.score("chr1", 3000 + shift + 1, "C", "T")
    assert positive.score > control.score and "G1" in positive.genes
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


@pytest.mark.parametrize(
    ("score", "by_alt"),
    [
        ("cadd", {"A": 4.5, "G": 21.5, "T": 11}),
        ("finsurf", {"A": 0.9375, "G": 0.9375, "T": 0.8125}),
        ("ncer", dict.fromkeys("AGT", 98.7654)),
        ("phylop", dict.fromkeys("AGT", 1.5)),
        ("remm", dict.fromkeys("AGT", 0.875)),
    ],
)
def test_a_published_score_builds(tmp_path, mirror, score, by_alt):
    path, output = tmp_path / "recipe.toml", tmp_path / "db"
    mirror(run("init", f"published-{score}-hg38").stdout, path)
    in_parts = score in ("cadd", "remm")
    assert ("read in parts" in run("fetch", "--dry-run", path).stdout) == in_parts
    assert (".tbi" in run("fetch", path).stdout) == in_parts
    build(path, output, Workers(), report=False)

    db = regscore.open(output)
    found = {alt: db.score("chr2", PROBE + SHIFT + 1, "C", alt) for alt in "AGT"}
    assert {alt: each.score for alt, each in found.items()} == by_alt
    assert db.store.about.name == score and "G2" in found["A"].genes
    assert db.score("chr2", 3000 + SHIFT + 1, "C", "T").status == "no_score"
    assert db.score("chr2", 4300 + SHIFT + 1, "C", "T").status == "coding"
    if in_parts:
        assert ".tbi" not in run("fetch", "--whole", path, score).stdout
        assert "read in parts" not in run("fetch", "--dry-run", path).stdout


def test_the_recipes_keep_their_promises():
    core = RECIPES["core-hg38"]
    assert f"Download: {len(urls_of(core))} files" in shipped_recipe("core-hg38")
    assert len(urls_of(core)) <= 20 and len(set(EPIGENOMES)) == 98
    assert [name for name, source in core.sources.items() if source.liftover] == ["abc"]
    assert [len(RECIPES[name].features) for name in ("finsurf-hg38", "ncer-hg19")] == [41, 38]
    for name in set(SHIPPED) - {"minimal"}:
        recipe = RECIPES[name]
        assert "ftp://" not in shipped_recipe(name)
        for credited in (recipe.genome, *recipe.sources.values()):
            assert credited.description and credited.citation and credited.terms
        if recipe.score:
            assert (recipe.genome, recipe.regions) == (core.genome, core.regions)


def test_the_docs_list_every_recipe_and_feature():
    page = (Path(__file__).parents[3] / "docs" / "shipped-recipes.md").read_text(encoding="utf-8")
    features = [each for name in ("finsurf-hg19", "ncer-hg19") for each in RECIPES[name].features]
    assert [each for each in [*SHIPPED, *features] if f"`{each}`" not in page] == []


def test_init_keeps_an_edited_recipe(tmp_path):
    path = tmp_path / "new" / "recipe.toml"
    for _ in range(2):
        run("init", "minimal", "-o", path)
    assert path.read_text() == run("init", "minimal").stdout
    path.write_text("# mine")
    assert "may hold your edits" in run("init", "minimal", "-o", path, fails=True).stderr
    assert path.read_text() == "# mine"
