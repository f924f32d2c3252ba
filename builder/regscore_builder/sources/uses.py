"""What a recipe asks of each source: records, values, variants or a gene table."""

import re
from collections import defaultdict

from regscore.errors import InputError
from regscore.io.tables.columns import Kind
from regscore_builder.formats.tabix_index import INDEX_SUFFIXES
from regscore_builder.recipe import Recipe
from regscore_builder.recipe.sources import GENE_MODEL_SOURCES
from regscore_builder.sources import downloads, genes
from regscore_builder.sources.files import expand_braces
from regscore_builder.sources.parsing import Use
from regscore_builder.sources.rows import Role

_OWN_COLUMNS = ("line", "chrom", "start", "end", "pos", "reverse")
_OWN_SOURCES = ("genome", "reference", "genes", "cytobands")
# A URL that states a #sha256 does not match: only the whole file can be held to that.
_BGZIPPED_URL = re.compile(r"(https?://[^?#]+\.b?gz)(\?[^#]*)?", re.IGNORECASE)


def uses_of(recipe: Recipe) -> dict[str, list[Use]]:
    """For each of `[sources]` that the recipe uses."""
    for name in recipe.sources.keys() & _OWN_SOURCES:
        raise InputError(
            f"sources.{name}: that name belongs to [genome]. Choose another", recipe.path
        )
    uses: dict[str, list[Use]] = defaultdict(list)
    fields: dict[str, dict[str, Kind]] = defaultdict(dict)
    rules, score = recipe.regions, recipe.score
    placed = set(rules.source_names())
    if score:
        for field in score.fields.values():
            _check_field(recipe, "score", score.source, field)
        numbers: dict[str, Kind] = dict.fromkeys(score.fields.values(), "number")
        uses[score.source].append(Use("score", tuple(numbers.items())))
        # In `include`, it stands for the bases that it scores, which need no records.
        placed -= {score.source}.difference(rules.exclude, rules.links)
    for name in rules.links:
        fields[name]["gene"] = "text"
    training = recipe.training
    for title, feature in [
        *recipe.features.items(),
        *(training.compare.items() if training else ()),
    ]:
        for name, field, numeric in feature.fields():
            _check_field(recipe, f"features.{title}", name, field)
            if feature.rule.reads != "signal" and (numeric or field not in fields[name]):
                fields[name][field] = "number" if numeric else "text"
        for name in feature.sources:
            if feature.rule.reads == "signal":
                _check_field(recipe, f"features.{title}", name, feature.field or "score")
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


def _check_field(recipe: Recipe, user: str, source: str, field: str) -> None:
    if source in GENE_MODEL_SOURCES and source not in recipe.sources and field not in genes.FIELDS:
        message = f"'{source}' has no field '{field}', only 'gene'"
    elif field in _OWN_COLUMNS:
        message = f"the name '{field}' is taken. Give that column another in the source's 'columns'"
    else:
        return
    raise InputError(f"{user}: {message}", recipe.path)


def index_urls(recipe: Recipe) -> dict[str, list[str]]:
    """For each URL that could be read in parts, and is not here whole, where its index may be."""
    if not recipe.score:
        return {}
    source = recipe.sources[recipe.score.source]
    if source.member or uses_of(recipe)[recipe.score.source][1:]:
        return {}
    return {
        url: [f"{table[1]}{suffix}{table[2] or ''}" for suffix in INDEX_SUFFIXES]
        for url in expand_braces(source.path)
        if (table := _BGZIPPED_URL.fullmatch(url)) and not downloads.cached_path(url).exists()
    }


def read_in_parts(recipe: Recipe) -> dict[str, str]:
    """The URL of each table's index, where that index has been downloaded."""
    return {
        url: index
        for url, candidates in index_urls(recipe).items()
        for index in candidates
        if downloads.cached_path(index).exists()
    }
