import json

import pytest

from regscore.errors import InputError
from regscore_builder.recipe import load_recipe

RECIPE = """\
name = "tiny"

[genome]
assembly = "sim1"
sizes = "/home/someone/private/sizes.txt"

[sources]
peaks = { path = "https://user:secret@example.org/peaks.bed?token=secret" }
labels = { path = ["../private/a.vcf"] }

[regions]
include = ["peaks"]

[features]
in_peak = { source = "peaks", op = "overlap" }

[training]
positives = "labels"
controls = "peaks"
sampling = "all"

[model]
trees = 10
"""


def load(tmp_path, text):
    path = tmp_path / "recipe.toml"
    path.write_bytes(text.encode())
    return load_recipe(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trees =", "tress =", "line 23: model: unknown key 'tress'. Did you mean 'trees'"),
        ("[regions]", "[Regions]", "line 11: unknown key 'Regions'. Did you mean 'regions'"),
        ('{ source = "peaks"', '{ source = "peak"', "line 15: .*Did you mean 'peaks'"),
        ('"overlap"', '"overlaps"', "line 15: features.in_peak.*overlaps"),
        ('["peaks"]', '["promoter"]', "line 11: .*Set 'genes'"),
        ("trees = 10", 'trees = "many"', "line 23: model.trees: .*'many'"),
        ('"tiny"', '"../tiny"', "line 1: name: '../tiny' must be letters"),
        ('assembly = "sim1"', "", "genome.assembly: this key is required"),
        ('"all"', "all", "not valid TOML.*line 20"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"recipe\.toml.*{message}"):
        load(tmp_path, RECIPE.replace(old, new))


def test_a_recipe_saved_on_windows_is_the_same_recipe(tmp_path):
    assert load(tmp_path, "\ufeff" + RECIPE.replace("\n", "\r\n")) == load(tmp_path, RECIPE)


def test_the_published_recipe_holds_no_folders_or_credentials(tmp_path):
    public = json.dumps(load(tmp_path, RECIPE).public())
    assert "https://example.org/peaks.bed" in public
    assert "sizes.txt" in public
    assert not any(word in public for word in ("secret", "private", "user"))
