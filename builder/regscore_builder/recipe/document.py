"""The whole recipe, and its reading from TOML."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import JsonValue, PrivateAttr, ValidationError, model_validator
from pydantic_core import ErrorDetails

from regscore.errors import InputError
from regscore.store.manifest import Name
from regscore_builder.recipe.features import Feature
from regscore_builder.recipe.genome import Genome
from regscore_builder.recipe.hub import Hub
from regscore_builder.recipe.model import ModelSettings
from regscore_builder.recipe.regions import RegionRules
from regscore_builder.recipe.score import Score
from regscore_builder.recipe.section import Section, suggestion
from regscore_builder.recipe.sources import GENE_MODEL_SOURCES, Source
from regscore_builder.recipe.training import Training


class Recipe(Section):
    """What to build. Paths are relative to the recipe, and may be globs, lists or URLs."""

    name: Name
    """Names the database and its files."""
    simulated: bool = False
    """Marks every output as made from simulated data."""
    genome: Genome
    sources: dict[Name, Source] = {}
    regions: RegionRules = RegionRules()
    features: dict[Name, Feature] = {}
    score: Score | None = None
    training: Training | None = None
    model: ModelSettings = ModelSettings()
    hub: Hub = Hub()

    _path: Path = PrivateAttr(default=Path("recipe.toml"))
    _command: Literal["build", "import"] = PrivateAttr(default="build")

    @property
    def path(self) -> Path:
        return self._path

    @property
    def command(self) -> Literal["build", "import"]:
        """The command that a release names as its maker."""
        return self._command

    @property
    def folder(self) -> Path:
        return self._path.parent

    def public(self) -> dict[str, JsonValue]:
        """The recipe as a release may show it: without local paths or URL credentials."""
        return self.model_dump(mode="json", context="public", exclude_unset=True, by_alias=True)

    @model_validator(mode="after")
    def _include_what_is_scored(self) -> Self:
        """Without `include`, a published score's regions are wherever it has a value."""
        if self.score and not self.regions.include:
            self.__dict__["regions"] = self.regions.model_copy(
                update={"include": [self.score.source]}
            )
        return self

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        known = [*self.sources, *(GENE_MODEL_SOURCES if self.genome.genes else ())]
        users = {f"features.{name}": item.source_names() for name, item in self.features.items()}
        users["regions"] = self.regions.source_names()
        users["training"] = self.training.source_names() if self.training else []
        users["score"] = [self.score.source] if self.score else []
        problems = [
            f"{user}: source '{name}' comes from the gene model. Set 'genes' in [genome]"
            if name in GENE_MODEL_SOURCES
            else f"{user}: unknown source '{name}'. {suggestion(name, known)}"
            for user, names in users.items()
            for name in names
            if name not in known
        ]
        problems += self._score_problems(self.score) if self.score else self._model_problems()
        if self.training:
            problems += self.training.problems(self.genome)
        if problems:
            raise ValueError("\n".join(problems))
        return self

    def _model_problems(self) -> list[str]:
        problems = []
        if not self.regions.include:
            problems.append("regions.include: this key is required, with at least one source")
        if not self.features:
            problems.append("add [features] to train a score, or [score] to take a published one")
        elif not self.training and not self.model.path:
            problems.append("add a [training] table, or give a trained model as 'path' in [model]")
        return problems

    def _score_problems(self, score: Score) -> list[str]:
        problems = [
            f"{table}: [score] takes the place of [features] and [model]. Remove one or the other"
            for table in ("features", "model")
            if table in self.model_fields_set
        ]
        if self.training and self.training.compare:
            problems.append("training.compare: a published score is reported alone. Remove this")
        source = self.sources.get(score.source)
        if source and source.optional:
            problems.append(f"score: the source '{score.source}' cannot be optional")
        if not source and score.source in GENE_MODEL_SOURCES:
            problems.append(f"score: '{score.source}' is part of the gene model, not a score")
        return problems


def load_recipe(path: Path) -> Recipe:
    try:
        text = path.read_text(encoding="utf-8-sig")
        recipe = Recipe.model_validate(tomllib.loads(text))
    except UnicodeDecodeError:
        raise InputError("a recipe is UTF-8 text. Save it in that encoding", path) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}", path) from None
    except ValidationError as error:
        problems = [problem for detail in error.errors() for problem in _describe(detail)]
        messages = [str(InputError(problem, path, _line_of(problem, text))) for problem in problems]
        raise InputError("\n".join(dict.fromkeys(messages))) from None
    recipe._path = path.absolute()
    return recipe


def _describe(detail: ErrorDetails) -> list[str]:
    # Pydantic also lists the members of a union that it tried; those are not keys of the recipe.
    keys = [str(key) for key in detail["loc"] if not re.search(r"\[|^(str|int|float)$", str(key))]
    value: Any = detail["input"]
    if detail["type"] == "value_error":
        message = str(detail["ctx"]["error"])
    elif detail["type"] == "missing":
        message = "this key is required"
    elif detail["type"] == "string_pattern_mismatch":
        message = f"{value!r} must be letters, digits and _ . + -, starting with a letter or digit"
    else:
        message = f"{detail['msg']}, not {value!r}"
    return [f"{'.'.join(keys)}: {line}" if keys else line for line in message.splitlines()]


def _line_of(problem: str, text: str) -> int | None:
    """Follow a problem's dotted keys, and then the name that it quotes, down the text."""
    place = re.match(r"(?:([\w.+-]+): )?(?:unknown \w+ '([^']+)')?", problem)
    keys = [*(place[1] or "").split("."), place[2]] if place else []
    at = None
    for key in filter(None, keys):
        word = re.compile(rf"^[^#\n]*?(?<![\w-])({re.escape(key)})(?![\w-])", re.MULTILINE)
        if found := word.search(text, text.rfind("\n", 0, at or 0) + 1):
            at = found.start(1)
    return None if at is None else text.count("\n", 0, at) + 1
