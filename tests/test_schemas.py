import json
import runpy
import tomllib
from pathlib import Path

import jsonschema
import pytest

SCHEMAS = Path(__file__).parents[1] / "schemas"


def schema(name):
    return json.loads((SCHEMAS / f"{name}.schema.json").read_text())


def test_the_published_schemas_are_current():
    for path, text in runpy.run_path(str(SCHEMAS / "generate.py"))["schemas"]().items():
        assert json.loads(path.read_text()) == json.loads(text), "run python schemas/generate.py"


def test_real_files_fit_the_schemas(simulated, built):
    recipe = tomllib.loads((simulated / "recipe.toml").read_text())
    jsonschema.validate(recipe, schema("recipe"))
    manifest = json.loads((built / "scores.zarr/manifest.json").read_text())
    jsonschema.validate(manifest, schema("manifest"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(recipe | {"nmae": "typo"}, schema("recipe"))
