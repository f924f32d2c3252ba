"""The sources of a database and what each was used for, from the recipe in its manifest."""

from collections import defaultdict
from dataclasses import dataclass

from pydantic import ValidationError

from regscore.errors import StoreError
from regscore.io.documents import Record
from regscore.store.manifest import DatabaseInfo, InputFile

GENE_MODEL = "genes"  # its name among the input files


class _Credit(Record):
    description: str = ""
    citation: str = ""
    terms: str = ""


class _Feature(Record):
    source: str | list[str] = []
    table: str | None = None

    @property
    def sources(self) -> list[str]:
        named = [self.source] if isinstance(self.source, str) else self.source
        return [*named, *filter(None, [self.table])]


class _Regions(Record):
    include: list[str] = []
    exclude: list[str] = []
    links: list[str] = []


class _Training(Record):
    positives: str | list[str] = []
    controls: str | list[str] = []
    holdout: str | list[str] | None = None
    compare: dict[str, _Feature] = {}

    def sources_of(self, role: str) -> list[str]:
        named = getattr(self, role) or []
        return [named] if isinstance(named, str) else named


class Recipe(Record):
    """The parts of a recipe that pages show. An import of format 1 has none of them."""

    sources: dict[str, _Credit] = {}
    regions: _Regions = _Regions.model_construct()
    features: dict[str, _Feature] = {}
    training: _Training | None = None

    def cited(self, name: str) -> str:
        """A source's name, with its description if it has one."""
        description = self.sources.get(name, _Credit()).description.rstrip(".")
        return f"{name} ({description})" if description else name


def recipe_of(about: DatabaseInfo) -> Recipe:
    try:
        return Recipe.model_validate(about.provenance.recipe)
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise StoreError(f"the recipe in {about.name}'s manifest is damaged ({reason})") from None


@dataclass(frozen=True)
class Source:
    """`uses` lists, under `features`, the features made from it. Other uses have no items."""

    name: str
    description: str
    citation: str
    terms: str
    uses: dict[str, list[str]]
    files: list[InputFile]

    @property
    def lost(self) -> list[float]:
        """The share that a liftover lost of each file; empty if none was lifted."""
        return [file.lost for file in self.files if file.lost is not None]


def sources_of(about: DatabaseInfo) -> list[Source]:
    """Every source that the database uses, and the genome's own files."""
    recipe = recipe_of(about)
    uses: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    roles = {
        "the score": [about.published.source] if about.published else [],
        "elements": recipe.regions.include,
        "gene links": recipe.regions.links,
        "excluded bases": recipe.regions.exclude,
    }
    if training := recipe.training:
        roles |= {role: training.sources_of(role) for role in ("positives", "controls", "holdout")}
        roles["comparison"] = [name for each in training.compare.values() for name in each.sources]
    for role, names in roles.items():
        for name in names:
            uses[name][role] = []
    for feature in about.features:
        for name in recipe.features.get(feature.name, _Feature()).sources:
            uses[name]["features"].append(feature.name)
    files = defaultdict(list)
    for file in about.provenance.inputs:
        files[file.source].append(file)

    def credit(name: str) -> _Credit:
        if name in recipe.sources or name in files:
            return recipe.sources.get(name, _Credit(description=_GENOME_FILES.get(name, "")))
        if name == "genome":
            return _Credit(description="Every base of the reference that is not an N")
        gene_model = ", ".join(file.name for file in files.get(GENE_MODEL, []))
        return _Credit(description=f"From the gene model, {gene_model}" if gene_model else "")

    return [
        Source(name, **credit(name).model_dump(), uses=dict(uses[name]), files=files.get(name, []))
        for name in dict.fromkeys([*uses, *files])
    ]


_GENOME_FILES = {
    "fasta": "The reference sequence",
    "sizes": "The lengths of the contigs",
    "cytobands": "Chromosome bands",
    GENE_MODEL: "The gene model",
}
