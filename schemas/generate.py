"""Write the JSON Schemas from the typed models: `python schemas/generate.py`."""

import json
from pathlib import Path

from regscore.store.manifest import Manifest
from regscore_builder.recipe import Recipe

FOLDER = Path(__file__).parent


def schemas() -> dict[Path, str]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        FOLDER / f"{name}.schema.json": json.dumps(dialect | model.model_json_schema(), indent=2)
        + "\n"
        for name, model in {"recipe": Recipe, "manifest": Manifest}.items()
    }


if __name__ == "__main__":
    for path, text in schemas().items():
        path.write_text(text, encoding="utf-8")
