"""What a model needs beside its trees."""

from typing import Literal

from regscore.io.documents import Record


class ModelInfo(Record):
    """What a model needs beside its node arrays.

    A score is the `mean` of the trees' leaves, or the `logistic` of their sum. `fill`
    replaces each feature's missing values (null keeps them). `definitions` says how each feature
    was made, so that a recipe that makes it otherwise can be refused.
    """

    kind: str
    link: Literal["mean", "logistic"]
    features: list[str]
    fill: list[float | None]
    allele_column: int | None = None
    definitions: dict[str, str] = {}
