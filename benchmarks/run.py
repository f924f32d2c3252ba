"""Run benchmarks, and print each figure beside its peer and its target as Markdown."""

import importlib
import sys
from pathlib import Path

import click

from harness import Row

NAMES = sorted(
    path.stem
    for path in Path(__file__).parent.glob("*.py")
    if "\ndef measure(" in path.read_text(encoding="utf-8")
)


def amount(value: float, unit: str) -> str:
    if unit == "s" and value < 0.1:
        value, unit = (value * 1e6, "µs") if value < 1e-3 else (value * 1e3, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def cells(row: Row) -> list[str]:
    def target(value: float | None) -> str:
        if value is None:
            return ""
        text = amount(value, row.unit) if row.peer_value is None else f"{value:.3g}x"
        return text if row.reaches(value) else f"{text} (missed)"

    peer = ["", ""]
    if row.peer_value is not None:
        ratio = amount(row.peer_value / row.value, "x").replace(" ", "")
        peer = [f"{row.peer}: {amount(row.peer_value, row.unit)}", ratio]
    return [row.work, amount(row.value, row.unit), *peer, target(row.must), target(row.goal)]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--folder", type=click.Path(path_type=Path), default="out/benchmarks")
@click.option("--full", is_flag=True, help="Use genome-sized inputs.")
def main(names: tuple[str, ...], folder: Path, full: bool) -> None:
    """Run the named benchmarks, or all. Generated inputs are kept in FOLDER between runs."""
    folder.mkdir(parents=True, exist_ok=True)
    missed = False
    for name in names or NAMES:
        rows = importlib.import_module(name).measure(folder.resolve(), full)
        print(f"\n### {name}\n\n| Work | regscore | Peer | Ratio | Must | Goal |\n|-|-|-|-|-|-|")
        for row in rows:
            print(f"| {' | '.join(cells(row))} |", flush=True)
            missed |= row.must is not None and not row.reaches(row.must)
    sys.exit(missed)


if __name__ == "__main__":
    main()
