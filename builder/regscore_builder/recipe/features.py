"""`[features.NAME]`: one column of the model."""

import re
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, FiniteFloat, ValidationInfo, field_validator, model_validator

from regscore_builder.ops.table import OPS, Op
from regscore_builder.ops.windows import WindowKind
from regscore_builder.recipe.section import Section, Where, one_of
from regscore_builder.steps.across import Across

LARGEST_VALUE = 3.4e38  # features are float32
# Keys for the model and its plots, which leave a feature's values as they are.
NOT_VALUE_KEYS = frozenset({"group", "monotone"})
_COLUMN_RANGE = re.compile(r"(\d{1,4})-(\d{1,4})")


class FieldUse(NamedTuple):
    source: str
    field: str
    numeric: bool


class Feature(Section):
    """One column of the model."""

    op: Annotated[str, one_of("op", OPS)]
    """How the records at a position become one number."""
    source: str | list[str] | None = None
    """The source to read. The records of several are pooled, and `shared` compares them."""
    field: str | None = None
    """The field that `op` reduces; with `summary`, a range of column numbers such as "3-55"."""
    group: str = "other"
    """For plots and ablation."""
    where: Where = {}
    """Use only the records whose fields have these values."""
    best: str | None = None
    """At each position, use only the records with the highest value of this field."""
    table: str | None = None
    """Take `field` from this gene table, for each gene that a record names."""
    summary: Literal["median", "nonzero_median", "sd"] | None = None
    """How the columns that `field` spans become one number for each row."""
    among: Literal["table", "all"] = "table"
    """Whether `nearest_gene` looks only at the genes of its table, or at all in the gene model."""
    flank: int | None = Field(default=None, ge=0, le=10_000)
    """The bases on each side that count too: 50 for `gc` and 0 for `value`, unless given."""
    window: WindowKind = "mean"
    """What `value` takes of the values within `flank`."""
    across: Across | None = None
    """Apply `op` to each file and combine the results. Files are otherwise pooled."""
    missing: FiniteFloat | Literal["median", "keep"] | None = None
    """A number (applied to each file before `across`), the training median, or NaN."""
    monotone: Literal[-1, 0, 1] = 0
    """1 if a higher value may only raise a boosted model's score; -1 if it may only lower it."""

    @property
    def rule(self) -> Op:
        return OPS[self.op]

    @property
    def flank_bases(self) -> int:
        return self.rule.flank if self.flank is None else self.flank

    @property
    def sources(self) -> list[str]:
        """Those of `source`, without the gene `table`."""
        return [self.source] if isinstance(self.source, str) else list(self.source or [])

    @property
    def gene_table(self) -> str | None:
        """The source that has a row for each gene, and needs no coordinates."""
        return self.sources[0] if self.rule.reads == "gene_table" else self.table

    @property
    def fill_value(self) -> float | None:
        """`missing` if it is a number. The other choices are the model's to apply."""
        return self.missing if isinstance(self.missing, float) else None

    @property
    def value_fields(self) -> list[str]:
        """The columns behind `field`. A name of digits is a 1-based column number."""
        if self.summary and (span := _COLUMN_RANGE.fullmatch(self.field or "")):
            return [str(number) for number in range(int(span[1]), int(span[2]) + 1)]
        return [self.field] if self.field else []

    def source_names(self) -> list[str]:
        return [*self.sources, *([self.table] if self.table else [])]

    def fields(self) -> list[FieldUse]:
        """What must be parsed for this feature, beside coordinates."""
        uses = []
        numeric = self.rule.reads != "names"
        for source in self.sources:
            uses += [FieldUse(self.table or source, name, numeric) for name in self.value_fields]
            uses += [FieldUse(source, name, False) for name in self.where]
            uses += [FieldUse(source, self.best, True)] if self.best else []
        if self.gene_table:
            uses += [FieldUse(source, "gene", False) for source in self.source_names()]
        return list(dict.fromkeys(uses))

    @field_validator("flank")
    @classmethod
    def _omit_default(cls, flank: int | None, info: ValidationInfo) -> int | None:
        """A saved model knows a feature by its keys, and stating the default must not differ."""
        op = OPS.get(info.data.get("op", ""))
        return None if op and flank == op.flank else flank

    @model_validator(mode="after")
    def _fits_its_op(self) -> Self:
        needed, taken = self.rule.needs, self.rule.needs | self.rule.takes
        given = set(self.model_dump(exclude_defaults=True)) - {"op", "missing", *NOT_VALUE_KEYS}
        problems = [f"op '{self.op}' needs '{key}'" for key in needed if not getattr(self, key)]
        problems += [f"op '{self.op}' takes no '{key}'. Remove it" for key in given - taken]
        if "window" in self.model_fields_set & taken and not self.flank:
            problems.append("'window' needs a 'flank', the number of bases on each side")
        if len(set(self.sources)) < len(self.sources):
            problems.append("'source' names a source twice")
        if self.op == "shared" and len(self.sources) == 1:
            problems.append("op 'shared' compares sources. List two or more in 'source'")
        if self.rule.reads == "gene_table" and len(self.sources) > 1:
            problems.append(f"op '{self.op}' reads one gene table. Give one 'source'")
        if abs(self.fill_value or 0) > LARGEST_VALUE:
            problems.append(f"'missing' must be within {LARGEST_VALUE:.1e} of zero")
        if self.summary and len(self.value_fields) < 2:
            problems.append("'summary' needs a range of columns, such as field = \"3-55\"")
        if problems:
            raise ValueError("\n".join(sorted(problems)))
        return self
