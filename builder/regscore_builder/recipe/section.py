"""What every table of a recipe shares."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetPydanticSchema,
    PlainSerializer,
    SerializationInfo,
    model_validator,
)
from pydantic_core import core_schema

from regscore.io.urls import public_name


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    choices = {choice.lower(): choice for choice in known}
    if close := get_close_matches(name.lower(), choices, 1):
        return f"Did you mean '{choices[close[0]]}'?"
    return f"Choose from: {', '.join(choices.values())}"


def one_of(what: str, table: Collection[str]) -> GetPydanticSchema:
    """Marks text as a key of `table`: the schema lists the keys, and a misspelling gets a hint."""

    def check(name: object) -> object:
        if isinstance(name, str) and name not in table:
            raise ValueError(f"unknown {what} '{name}'. {suggestion(name, table)}")
        return name

    keys = core_schema.literal_schema(list(table))
    return GetPydanticSchema(lambda *_: core_schema.no_info_before_validator_function(check, keys))


def _serialize_location(location: str, info: SerializationInfo) -> str:
    return public_name(location) if info.context == "public" else location


# Any path or URL in a recipe has this type, which keeps it out of the published provenance.
Location = Annotated[str, PlainSerializer(_serialize_location)]


def _as_list_of_text(allowed: Any) -> Any:
    values = allowed if isinstance(allowed, list) else [allowed]
    return [str(value) if type(value) is int else value for value in values]


# The allowed values of each field. One value needs no list, and a whole number no quotes.
Where = dict[
    str,
    Annotated[
        list[str],
        BeforeValidator(_as_list_of_text, json_schema_input_type=str | int | list[str | int]),
    ],
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _suggest_keys(cls, table: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        unknown = [key for key in table if key not in known] if isinstance(table, dict) else []
        if unknown:
            raise ValueError(
                " ".join(f"unknown key '{key}'. {suggestion(key, known)}" for key in unknown)
            )
        return table
