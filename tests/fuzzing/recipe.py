from regscore_builder.recipe import load_recipe
from regscore_builder.recipe.shipped import SHIPPED, shipped_recipe

SEEDS = [shipped_recipe(name).encode() for name in SHIPPED]


def parse(data, folder):
    (folder / "recipe.toml").write_bytes(data)
    load_recipe(folder / "recipe.toml").public()
