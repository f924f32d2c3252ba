"""The one table of a store's arrays. schemas/store.md says what each of them means.

The reader holds every array to it, since a stranger's checksums may be right for wrong values.
"""

from typing import NamedTuple

from regscore.errors import StoreError
from regscore.limits import MAX_CONTIG_LENGTH
from regscore.model.model import CHECK_ARRAYS
from regscore.model.trees import NODE_ARRAYS
from regscore.store.flanks import FLANK_BASES
from regscore.store.manifest import Manifest
from regscore.store.scores import MAX_CODE, PER_ALT_ARRAYS, SCORE_ARRAYS, SCORE_SCALE

POSITION = "position"


class Bounds(NamedTuple):
    lowest: int
    highest: int


class ArraySpec(NamedTuple):
    """Arrays of one `dimension` have one length. `dtypes` starts with the type that is written.

    The values lie within `bounds`, or are indices along the dimension `indexes`.
    """

    dimension: str
    dtypes: tuple[str, ...]
    bounds: Bounds | None = None
    indexes: str | None = None


_TEXT, _WHOLE = ("str",), ("int32", "int64", "int8")


def _table(name: str, /, **columns: tuple[str, ...]) -> dict[str, ArraySpec]:
    return {f"{name}/{key}": ArraySpec(f"{name}_row", dtypes) for key, dtypes in columns.items()}


def _intervals(name: str) -> dict[str, ArraySpec]:
    contig = ArraySpec(f"{name}_row", _WHOLE, indexes="contigs_row")
    return {f"{name}/contig": contig, **_table(name, start=_WHOLE, end=_WHOLE)}


ARRAYS = {
    **dict.fromkeys(SCORE_ARRAYS, ArraySpec(POSITION, ("uint16", "int32"))),
    "percentile": ArraySpec(POSITION, ("float32",), Bounds(0, 100)),
    "ref": ArraySpec(POSITION, ("uint8",)),
    "element": ArraySpec(POSITION, _WHOLE, indexes="elements_row"),
    "features/*": ArraySpec(POSITION, ("float32",)),
    "histogram/code": ArraySpec("histogram_row", _WHOLE, Bounds(-MAX_CODE, MAX_CODE)),
    "histogram/count": ArraySpec("histogram_row", _WHOLE, Bounds(0, 1 << 48)),
    **_table("contigs", name=_TEXT),
    "contigs/length": ArraySpec("contigs_row", _WHOLE, Bounds(0, MAX_CONTIG_LENGTH)),
    **_intervals("regions"),
    "regions/offset": ArraySpec("regions_row", _WHOLE, indexes=POSITION),
    **_intervals("flanks"),
    "flanks/offset": ArraySpec("flanks_row", _WHOLE, indexes="flank_position"),
    FLANK_BASES: ArraySpec("flank_position", ("uint8",)),
    **_intervals("coding"),
    **_intervals("omitted"),
    **_intervals("genes"),
    **_table("genes", name=_TEXT, id=_TEXT, strand=_WHOLE),
    **_table("elements", sources=_TEXT, genes=_TEXT, links=_TEXT, start=_WHOLE, end=_WHOLE),
    # The model's arrays differ in length, and `Model` checks them.
    **{
        f"model/{name}": ArraySpec(f"{name}_index", (dtype,))
        for name, dtype in (NODE_ARRAYS | CHECK_ARRAYS).items()
    },
}


def spec_of(name: str, path: str | None = None) -> ArraySpec:
    if spec := ARRAYS.get("features/*" if name.startswith("features/") else name):
        return spec
    raise StoreError(f"no database has an array named {name}", path)


def dimensions_of(manifest: Manifest) -> dict[str, int]:
    """The length of each dimension."""
    stated = {spec_of(name).dimension: layout.length for name, layout in manifest.arrays.items()}
    if "histogram/code" not in manifest.arrays:  # format 1 has a row for every code
        stated["histogram_row"] = SCORE_SCALE + 1
    return stated | {POSITION: manifest.positions}


def score_arrays_of(manifest: Manifest) -> tuple[str, ...]:
    """The array of transitions, and then the one or two of transversions."""
    if PER_ALT_ARRAYS[-1] in manifest.arrays:
        return PER_ALT_ARRAYS
    return ("score", "score") if "score" in manifest.arrays else ("transition", "transversion")


def check_layouts(manifest: Manifest, path: str) -> None:
    """Refuse arrays that are unknown, or of the wrong type or length."""
    specs = {name: spec_of(name, path) for name in manifest.arrays}
    lengths = dimensions_of(manifest)
    for name, layout in manifest.arrays.items():
        if (
            layout.dtype not in specs[name].dtypes
            or (name in SCORE_ARRAYS and manifest.about.model and layout.dtype != "uint16")
            or layout.length != lengths[specs[name].dimension]
        ):
            raise StoreError(f"the array {name} has the wrong type or length", path)
    for table, firsts in manifest.directories.items():
        layout_of_table = manifest.arrays.get(f"{table}/start")
        chunks = layout_of_table and -(-layout_of_table.length // layout_of_table.chunk_length)
        edges = [0, *firsts, 1 << 62]
        if len(firsts) != chunks or edges != sorted(edges):
            raise StoreError(f"the directory of {table} does not fit that table", path)


def bounds_of(manifest: Manifest) -> dict[str, Bounds | None]:
    """The values that each array may hold."""
    lengths, specs = dimensions_of(manifest), {name: spec_of(name) for name in manifest.arrays}
    bounds = {
        name: Bounds(0, lengths.get(spec.indexes, 0) - 1) if spec.indexes else spec.bounds
        for name, spec in specs.items()
    }
    for name in set(SCORE_ARRAYS) & set(specs):
        if manifest.arrays[name].dtype == "uint16":
            bounds[name] = Bounds(0, SCORE_SCALE)
    return bounds
