"""The JSON that the API takes and gives."""

from dataclasses import fields
from typing import IO, Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from regscore.errors import InputError
from regscore.lookup.rows import VARIANT_COLUMNS, VariantScore
from regscore.rank import Filters
from regscore.rank.filters import kinds_in

Position = Annotated[int, Field(ge=0, lt=1 << 53)]
Model = TypeVar("Model", bound=BaseModel)


class Allele(BaseModel):
    """One ALT. `pos` counts from 1; `end` is the last base of a symbolic ALT such as <DEL>."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    chrom: str
    pos: Position
    ref: str
    alt: str
    end: Position | None = None


class Alleles(BaseModel):
    """Many alleles, as columns of equal length."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    # Without fail_fast, millions of wrong values would each get a message.
    chrom: list[str] = Field(fail_fast=True)
    pos: list[Position] = Field(fail_fast=True)
    ref: list[str] = Field(fail_fast=True)
    alt: list[str] = Field(fail_fast=True)
    end: Annotated[list[Position | None], Field(fail_fast=True)] | None = None


_ANSWER_FIELDS: dict[str, Any] = {
    name: VariantScore.__annotations__[name] for name in VARIANT_COLUMNS
}
Answer: Any = create_model(
    "Answer",
    __doc__="Only the status `scored` has a score. Evidence bands and --with add columns.",
    __config__=ConfigDict(extra="allow"),
    **_ANSWER_FIELDS,
)


class RankOptions(BaseModel):
    """The options of `regscore rank`. `page` is for the served page, which can then sort it."""

    model_config = ConfigDict(extra="forbid")

    format: Literal["json", "tsv", "html", "page"] = "json"
    name: str = Field("upload", description="What messages and the report call the file")
    genes: str = Field("", description="Names, separated by commas or lines")
    gene_bytes: int = Field(0, ge=0, description="The size of a gene list that leads the body")
    ped: str = Field("", description="The text of a PED file")
    inheritance: str = Field("", description="Kinds, separated by commas")
    min_parent_dp: int = Field(Filters.min_parent_dp, ge=0, le=1 << 32)
    min_parent_gq: int = Field(Filters.min_parent_gq, ge=0, le=1 << 32)
    sample: str | None = None
    keep_failed: bool = False
    frequency_field: str | None = None
    max_frequency: float = Field(Filters.max_frequency, ge=0, le=1)
    near_distance: int = Field(Filters.near_distance, ge=0, le=1 << 32)
    near_percentile: float = Field(Filters.near_percentile, ge=0, le=100)
    top: Position | None = None
    assembly: str | None = None

    def filters(self) -> Filters:
        if "max_frequency" in self.model_fields_set and not self.frequency_field:
            raise InputError("max_frequency needs frequency_field, the field to compare")
        values = self.model_dump(include={field.name for field in fields(Filters)})
        values["inheritance"] = kinds_in(self.inheritance)
        return Filters(**values)


def parse_json(model: type[Model], body: IO[bytes]) -> Model:
    try:
        return model.model_validate_json(body.read())
    except ValidationError as error:
        raise InputError(first_fault(error.errors(include_input=False))) from None


def first_fault(faults: Any) -> str:
    fault = faults[0]
    return f"{'.'.join(map(str, fault['loc']))[:100] or 'body'}: {fault['msg']}"


def body_of(model: type[BaseModel] | None) -> dict[str, Any]:
    """OpenAPI for a body that the route reads itself: a model's JSON, or else a file."""
    content: dict[str, Any] = (
        {"application/json": {"schema": model.model_json_schema()}}
        if model
        else {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    )
    return {"requestBody": {"required": True, "content": content}}
