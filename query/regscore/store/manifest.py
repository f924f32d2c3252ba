"""The manifest: what a database is, and a checksum for each of its files."""

import hashlib
import math
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, JsonValue

from regscore.errors import StoreError
from regscore.io.documents import NEWEST_FORMATS, Record, read_document
from regscore.io.layout import MANIFEST as MANIFEST
from regscore.io.layout import STORE_FOLDER as STORE_FOLDER
from regscore.model.description import ModelInfo
from regscore.store.scores import Scale

FORMAT_VERSION = NEWEST_FORMATS["manifest"]
UNSIGNED = "0" * 32

# Names become file names, Zarr paths and hub tracks, so they hold nothing that needs escaping.
_NAME = r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}"
Name = Annotated[str, Field(pattern=f"^{_NAME}$")]
RelativePath = Annotated[str, Field(pattern=f"^{_NAME}(/{_NAME})*$")]


class FeatureInfo(Record):
    """One column of the model. `quantiles` are 101 steps over a regular sample of positions."""

    name: Name
    group: str
    op: str
    quantiles: list[float] = []


class Threshold(Record):
    """The cross-validated best-F1 score, which means little without the other two figures."""

    score: float
    prevalence: float
    false_positive_rate: float


def verdict_of_lead(low: float, high: float) -> Literal["better", "worse", "unclear"]:
    """How a score did against a baseline, from the interval of its lead."""
    return "better" if low > 0 else "worse" if high < 0 else "unclear"


class Baseline(Record):
    """Something simpler than the score, and how the score fares against it on the same variants."""

    name: str
    roc_auc: float
    verdict: Literal["better", "worse", "unclear"]


class EvidenceBand(Record):
    """The scores from `lowest` to `highest` reach this likelihood ratio. None is an open end."""

    name: str
    likelihood_ratio: float
    lowest: float | None = None
    highest: float | None = None

    def holds(self, scores: Any) -> Any:
        """Whether a score, or each of an array, lies in the band."""
        lowest = -math.inf if self.lowest is None else self.lowest
        highest = math.inf if self.highest is None else self.highest
        return (lowest <= scores) & (scores <= highest)


class Validation(Record):
    """How the score did on held-out labels. `verdict` is one sentence that any output can repeat.

    `evidence` has disjoint bands, which hold only for variants like the labels.
    """

    positives: int
    controls: int
    roc_auc: float
    roc_auc_interval: tuple[float, float]
    average_precision: float
    verdict: str
    baselines: list[Baseline] = []
    evidence: list[EvidenceBand] = []
    notes: list[str] = []
    trained_on: tuple[int, int] | None = None  # the final model's positives and controls


class Labels(Record):
    """The publisher's words for the hub and the download page."""

    short_label: str | None = None
    long_label: str | None = None
    email: str | None = None
    description: str | None = None
    ucsc_hosted: bool | None = None


class Lift(Record):
    """How a score came from another assembly.

    `lost` is the share of its bases that the chain does not map, if all of it was read. Of this
    database's positions, `unaligned` have no counterpart there, and at `ref_changed` the reference
    base differs, so that their per-ALT scores were dropped.
    """

    chain: str
    from_assembly: str | None = None
    lost: float | None = None
    unaligned: int = 0
    ref_changed: int = 0

    @property
    def sentence(self) -> str:
        parts = [f"Lifted from {self.from_assembly or 'another assembly'} with {self.chain}"]
        if self.lost is not None:
            share = "under 0.01%" if 0 < self.lost < 1e-4 else f"{self.lost:.2%}"
            parts.append(f"{share} of its bases could not be mapped")
        if self.unaligned:
            parts.append(f"{self.unaligned:,} positions here have no counterpart there")
        if self.ref_changed:
            parts.append(f"{self.ref_changed:,} positions lost their scores, as REF differs")
        return "; ".join(parts) + "."


class PublishedScore(Record):
    """The source, and its fields, that a database without a model takes its scores from."""

    source: str
    fields: list[str] = []
    lifted: Lift | None = None


class SubsetInfo(Record):
    """`genes` are those that a subset was cut for, and whose every element it holds."""

    parent_name: str
    genes: list[str] = []


class InputFile(Record):
    """One input, by its bare name. `lost` is the share that a liftover could not map."""

    source: str
    name: str
    sha256: str
    size: int
    lost: float | None = None


class Provenance(Record):
    """How a database was made. `parent` is the build that a subset was cut from."""

    command: Literal["build", "import", "subset"]
    versions: dict[str, str]
    recipe: dict[str, JsonValue] = {}
    inputs: list[InputFile] = []
    parent: str | None = None


class DatabaseInfo(Record):
    """The description of a database.

    `reference_complete` says that the FASTA held every contig that has regions.
    """

    name: Name
    assembly: Name
    simulated: bool = False
    reference_complete: bool = False
    scale: Scale = Scale.model_construct()
    published: PublishedScore | None = None
    subset: SubsetInfo | None = None
    features: list[FeatureInfo] = []
    model: ModelInfo | None = None
    threshold: Threshold | None = None
    validation: Validation | None = None
    labels: Labels = Labels()
    provenance: Provenance

    @property
    def title(self) -> str:
        return f"{self.name} ({self.assembly}{', simulated data' * self.simulated})"

    @property
    def bands(self) -> list[EvidenceBand]:
        return self.validation.evidence if self.validation else []


class ArrayLayout(Record):
    """A one-dimensional array's type, and how it is cut into shards and chunks."""

    dtype: Literal["bool", "int8", "uint8", "uint16", "int32", "int64", "float32", "float64", "str"]
    length: int = Field(ge=0)
    chunk_length: int = Field(gt=0, le=1 << 20)
    chunks_per_shard: int = Field(gt=0, le=1 << 20)

    @property
    def shard_length(self) -> int:
        return self.chunk_length * self.chunks_per_shard


class FileRecord(NamedTuple):
    """A file's size and SHA-256, and for a shard its seal: a digest of its tail."""

    size: int
    sha256: str
    seal: str = ""


class Manifest(Record):
    """`directories` gives the first locus in each chunk of the tables of intervals."""

    format_version: int = FORMAT_VERSION
    build_id: str = UNSIGNED
    positions: int
    about: DatabaseInfo
    arrays: dict[RelativePath, ArrayLayout]
    directories: dict[str, list[int]]
    files: dict[RelativePath, FileRecord]


def _build_id(unsigned: bytes) -> str:
    return hashlib.sha256(unsigned).hexdigest()[: len(UNSIGNED)]


def dump_manifest(manifest: Manifest) -> bytes:
    """The file's bytes. The build id is their digest, so it also exposes a damaged manifest."""
    unsigned = manifest.model_copy(update={"build_id": UNSIGNED}).model_dump_json().encode()
    return unsigned.replace(UNSIGNED.encode(), _build_id(unsigned).encode(), 1)


def parse_manifest(data: bytes, path: str) -> Manifest:
    manifest = read_document("manifest", Manifest, data, path)
    unsigned = data.replace(manifest.build_id.encode(), UNSIGNED.encode(), 1)
    if _build_id(unsigned) != manifest.build_id:
        raise StoreError("damaged: it does not match its build id. Copy it again", path)
    return manifest
