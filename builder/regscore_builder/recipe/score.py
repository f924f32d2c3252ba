"""`[score]`: a published score, which takes the place of `[features]` and `[model]`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from regscore.store.scores import MAX_DECIMALS
from regscore_builder.recipe.section import Section


class Score(Section):
    """A published score. A source with `ref` and `alt` gives one for each ALT."""

    source: str
    """The source that holds the score."""
    field: str | None = None
    """The score's field, header name or column number. The default is `score`."""
    transition: str | None = None
    """With `transversion`, in place of `field`: one score for each class of allele."""
    transversion: str | None = None
    higher: Literal["worse", "better"] = "worse"
    """Whether a higher score is more damaging or less."""
    range: tuple[float, float] | None = None
    """The lowest and highest value that the source may hold. Any other is refused."""
    percentiles: bool = False
    """The values are percentiles, which look-ups give as published and do not rank again."""
    divide_by: float = Field(default=1, gt=0, allow_inf_nan=False)
    """The score is the source's value divided by this."""
    decimals: int | None = Field(default=None, ge=0, le=MAX_DECIMALS)
    """Rounds the score. The default keeps the source's precision."""

    @property
    def fields(self) -> dict[str, str]:
        """The source's field for `score`, or for `transition` and `transversion`."""
        if self.transition and self.transversion:
            return {"transition": self.transition, "transversion": self.transversion}
        return {"score": self.field or "score"}

    @property
    def allowed(self) -> tuple[float, float] | None:
        return self.range or ((0, 100) if self.percentiles else None)

    @model_validator(mode="before")
    @classmethod
    def _numbers_need_no_quotes(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        columns = ("field", "transition", "transversion")
        return table | {key: str(table[key]) for key in columns if type(table.get(key)) is int}

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        by_class = [self.transition, self.transversion]
        if any(by_class) and (self.field or not all(by_class)):
            raise ValueError("give either 'field', or both 'transition' and 'transversion'")
        if "0" in self.fields.values():
            raise ValueError("columns count from 1")
        if self.range and not self.range[0] < self.range[1]:
            raise ValueError("'range' is the lowest value and then the highest")
        if self.percentiles and (any(by_class) or self.higher == "better"):
            raise ValueError("'percentiles' needs one 'field', in which higher is worse")
        return self
