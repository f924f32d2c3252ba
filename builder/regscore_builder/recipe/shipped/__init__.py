"""The shipped recipes, which `regscore init` writes out.

Each is a template, so that what several share is written once, in `templates/parts`.
"""

from pathlib import Path

SHIPPED = sorted(path.stem for path in Path(__file__).with_name("templates").glob("*.toml"))


def shipped_recipe(name: str) -> str:
    """The whole recipe, as one file to edit."""
    from regscore.pages import render

    return render(__name__, f"{name}.toml")
