from importlib.resources import files

from regscore_builder.recipe import load_recipe

SEEDS = [
    path.read_bytes()
    for path in sorted((files("regscore_builder") / "recipe" / "shipped").iterdir(), key=str)
    if path.name.endswith(".toml")
]


def parse(data, folder):
    (folder / "recipe.toml").write_bytes(data)
    load_recipe(folder / "recipe.toml").public()
