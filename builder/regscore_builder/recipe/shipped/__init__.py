"""The shipped recipes, which `regscore init` writes out."""

from pathlib import Path

SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
