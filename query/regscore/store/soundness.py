"""What a store's arrays must be like. A stranger's checksums may be right for wrong values."""

from typing import NamedTuple

from regscore.errors import StoreError
from regscore.limits import MAX_CONTIG_LENGTH
from regscore.store.manifest import Manifest
from regscore.store.scores import SCORE_ARRAYS, SCORE_SCALE

_TYPES = {
    **dict.fromkeys(SCORE_ARRAYS, "uint16"),
    **dict.fromkeys(["contigs/name", "genes/name", "genes/id"], "str"),
    **dict.fromkeys(["elements/sources", "elements/genes", "elements/links"], "str"),
    "percentile": "float32",
    "ref": "uint8",
}
_WHOLE = ("int8", "int32", "int64")


class Bounds(NamedTuple):
    lowest: int
    highest: int


def check_layouts(manifest: Manifest, path: str) -> None:
    """Refuse arrays of the wrong type, and the columns of a table that differ in length."""
    rows = {"": manifest.positions, "features": manifest.positions, "histogram": SCORE_SCALE + 1}
    for name, layout in manifest.arrays.items():
        table = name.rpartition("/")[0]
        if table == "model":  # the model checks itself
            continue
        usual = ["float32"] if table == "features" else _WHOLE
        types = [_TYPES[name]] if name in _TYPES else usual
        if layout.dtype not in types or rows.setdefault(table, layout.length) != layout.length:
            raise StoreError(f"the array {name} has the wrong type or length", path)
    for table, firsts in manifest.directories.items():
        layout_of_table = manifest.arrays.get(f"{table}/start")
        chunks = layout_of_table and -(-layout_of_table.length // layout_of_table.chunk_length)
        edges = [0, *firsts, 1 << 62]
        if len(firsts) != chunks or edges != sorted(edges):
            raise StoreError(f"the directory of {table} does not fit that table", path)


def bounds_of(manifest: Manifest) -> dict[str, Bounds]:
    """The values that arrays may hold, where others would be used as indexes or shown as scores."""

    def rows_of(column: str) -> Bounds:
        return Bounds(0, manifest.arrays[column].length - 1 if column in manifest.arrays else -1)

    return {
        **dict.fromkeys(SCORE_ARRAYS, Bounds(0, SCORE_SCALE)),
        **dict.fromkeys(
            ["regions/contig", "coding/contig", "genes/contig"], rows_of("contigs/name")
        ),
        "contigs/length": Bounds(0, MAX_CONTIG_LENGTH),
        "element": rows_of("elements/genes"),
        "histogram/count": Bounds(0, 1 << 48),
        "percentile": Bounds(0, 100),
        "regions/offset": Bounds(0, manifest.positions - 1),
    }
