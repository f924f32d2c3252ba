import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_whole_package_needs_all_that_the_query_layer_does():
    whole, thin = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "query")
    )
    needed = set(thin["dependencies"]).union(*thin["optional-dependencies"].values())
    assert needed <= set(whole["dependencies"])
