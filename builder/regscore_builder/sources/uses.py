"""What a recipe asks of each source: records, values, variants or a gene table."""

from collections import defaultdict

from regscore.errors import InputError
from regscore.io.tables.columns import Kind
from regscore_builder.recipe import Recipe
from regscore_builder.recipe.sources import GENE_MODEL_SOURCES
from regscore_builder.sources import genes
from regscore_builder.sources.files import expand_braces
from regscore_builder.sources.parsing import Use
from regscore_builder.sources.rows import Role

_OWN_COLUMNS = ("line", "chrom", "start", "end", "pos", "reverse")
_OWN_SOURCES = ("genome", "reference", "genes", "cytobands")


def uses_of(recipe: Recipe) -> dict[str, list[Use]]:
    """For each of `[sources]` that the recipe uses."""
    for name in recipe.sources.keys() & _OWN_SOURCES:
        raise InputError(
            f"sources.{name}: that name belongs to [genome]. Choose another", recipe.path
        )
    uses: dict[str, list[Use]] = defaultdict(list)
    fields: dict[str, dict[str, Kind]] = defaultdict(dict)
    placed = set(recipe.regions.source_names())
    for name in recipe.regions.links:
        fields[name]["gene"] = "text"
    training = recipe.training
    for title, feature in [
        *recipe.features.items(),
        *(training.compare.items() if training else ()),
    ]:
        for name, field, numeric in feature.fields():
            _check_field(recipe, title, name, field)
            if feature.rule.reads != "signal" and (numeric or field not in fields[name]):
                fields[name][field] = "number" if numeric else "text"
        for name in feature.sources:
            if feature.rule.reads == "signal":
                _check_field(recipe, title, name, feature.field or "score")
                uses[name].append(Use("signal", ((feature.field or "score", "number"),)))
            elif feature.rule.reads != "gene_table":
                placed.add(name)
    for name in {*placed, *fields}:
        role: Role = "records" if name in placed else "gene_table"
        uses[name].append(Use(role, tuple(sorted(fields[name].items()))))
    labels = [training.positives, training.controls, training.holdout] if training else []
    for name in filter(None, labels):
        if name not in recipe.sources:
            raise InputError(
                f"training: '{name}' is part of the gene model, not labels", recipe.path
            )
        uses[name].append(Use("variants"))
    return {name: list(dict.fromkeys(uses[name])) for name in recipe.sources if uses[name]}


def _check_field(recipe: Recipe, feature: str, source: str, field: str) -> None:
    if source in GENE_MODEL_SOURCES and source not in recipe.sources and field not in genes.FIELDS:
        message = f"'{source}' has no field '{field}', only 'gene'"
    elif field in _OWN_COLUMNS:
        message = f"the name '{field}' is taken. Give that column another in the source's 'columns'"
    else:
        return
    raise InputError(f"features.{feature}: {message}", recipe.path)


def locations_of(recipe: Recipe) -> dict[str, bool]:
    """Each path, glob and URL that the recipe uses, and whether a build needs it."""
    genome = recipe.genome
    groups = [(each, True) for each in (genome.sizes, genome.fasta, genome.cytobands, genome.genes)]
    for source in (recipe.sources[name] for name in uses_of(recipe)):
        groups += [(source.path, not source.optional), (source.liftover, not source.optional)]
    locations: dict[str, bool] = {}
    for group, needed in groups:
        for location in expand_braces(group):
            locations[location] = needed or locations.get(location, False)
    return locations
